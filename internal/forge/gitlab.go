package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"tfstage.internal/tfstage/internal/environ"
)

// gitLab leaves rate limits and passing failures to its client.
type gitLab struct {
	client  *gitlab.Client
	env     environ.Env
	project string
	self    *gitlab.User
}

func newGitLab(env environ.Env) (Forge, error) {
	g := &gitLab{env: env, project: cmp.Or(env.Get("CI_MERGE_REQUEST_PROJECT_ID"), env.Get("CI_PROJECT_ID"))}
	token := cmp.Or(env.Get(TokenVariable), env.Get("GITLAB_TOKEN"))
	if token == "" && cmp.Or(env.Get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID"), g.project) != g.project {
		return nil, ErrFork
	} else if token == "" {
		return nil, errors.New("-pull-request needs GITLAB_TOKEN, an access token with the scope api. " +
			"A job's own token may not write comments")
	}
	var err error
	g.client, err = gitlab.NewClient(token, gitlab.WithBaseURL(env.Get("CI_API_V4_URL")),
		gitlab.WithHTTPClient(&http.Client{Timeout: timeout}))
	return g, err
}

func (g *gitLab) MaxComment() int { return 1_000_000 }

func (g *gitLab) Open(ctx context.Context) (Request, string, error) {
	number, err := strconv.ParseInt(g.env.Get("CI_MERGE_REQUEST_IID"), 10, 64)
	if err != nil {
		return Request{}, "", errors.New("plan -pull-request is for a job of a merge request's pipeline")
	}
	now, _, err := g.client.MergeRequests.GetMergeRequest(g.project, number, nil, gitlab.WithContext(ctx))
	if err != nil {
		return Request{}, "", err
	}
	// The first is set where the pipeline runs on a trial merge.
	head := cmp.Or(g.env.Get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), g.env.Get("CI_COMMIT_SHA"))
	return Request{number, now.SHA}, head, nil
}

func (g *gitLab) Merged(ctx context.Context) (Request, error) {
	commit := g.env.Get("CI_COMMIT_SHA")
	requests, err := gitlab.ScanAndCollect(
		func(page gitlab.PaginationOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
			return g.client.Commits.ListMergeRequestsByCommit(g.project, commit, page, gitlab.WithContext(ctx))
		})
	for _, request := range requests {
		// A fast-forward has no merge commit.
		if request.State == "merged" && cmp.Or(request.MergeCommitSHA, request.SquashCommitSHA, request.SHA) == commit {
			return Request{request.IID, request.SHA}, nil
		}
	}
	return Request{}, cmp.Or(err, notMerged(commit))
}

func (g *gitLab) Comments(ctx context.Context, number int64) (own []Comment, err error) {
	if g.self == nil {
		if g.self, _, err = g.client.Users.CurrentUser(gitlab.WithContext(ctx)); err != nil {
			return nil, err
		}
	}
	notes, err := gitlab.ScanAndCollect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
		options := &gitlab.ListMergeRequestNotesOptions{ListOptions: gitlab.ListOptions{PerPage: 100}}
		return g.client.Notes.ListMergeRequestNotes(g.project, number, options, page, gitlab.WithContext(ctx))
	})
	for _, note := range notes {
		if note.Author.ID == g.self.ID && !note.System {
			own = append(own, Comment{ID: note.ID, Body: note.Body})
		}
	}
	return own, err
}

func (g *gitLab) OtherEditor(ctx context.Context, comment Comment) (string, error) {
	var answer struct {
		Data struct {
			Note *struct {
				Body         string
				LastEditedBy struct{ Username string }
			}
		}
	}
	query := fmt.Sprintf(`{ note(id: "gid://gitlab/Note/%d") { body lastEditedBy { username } } }`, comment.ID)
	_, err := g.client.GraphQL.Do(gitlab.GraphQLQuery{Query: query}, &answer, gitlab.WithContext(ctx))
	switch now := answer.Data.Note; {
	case err != nil:
		return "", err
	case now == nil || now.Body != comment.Body:
		return "", ErrChanged
	case now.LastEditedBy.Username == g.self.Username:
		return "", nil
	default:
		return now.LastEditedBy.Username, nil
	}
}

func (g *gitLab) Write(ctx context.Context, number int64, comment Comment) (err error) {
	if comment.ID == 0 {
		_, _, err = g.client.Notes.CreateMergeRequestNote(g.project, number,
			&gitlab.CreateMergeRequestNoteOptions{Body: &comment.Body}, gitlab.WithContext(ctx))
	} else {
		_, _, err = g.client.Notes.UpdateMergeRequestNote(g.project, number, comment.ID,
			&gitlab.UpdateMergeRequestNoteOptions{Body: &comment.Body}, gitlab.WithContext(ctx))
	}
	return err
}

func (g *gitLab) Delete(ctx context.Context, number, id int64) error {
	_, err := g.client.Notes.DeleteMergeRequestNote(g.project, number, id, gitlab.WithContext(ctx))
	return err
}
