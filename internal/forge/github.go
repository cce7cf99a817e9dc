package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"tfstage.internal/tfstage/internal/environ"
)

type gitHub struct {
	client      *github.Client
	env         environ.Env
	owner, repo string
	self        string
	event       github.PullRequestEvent
}

func newGitHub(env environ.Env) (Forge, error) {
	g := &gitHub{env: env}
	g.owner, g.repo, _ = strings.Cut(env.Get("GITHUB_REPOSITORY"), "/")
	if strings.HasPrefix(env.Get("GITHUB_EVENT_NAME"), "pull_request") {
		document, err := os.ReadFile(env.Get("GITHUB_EVENT_PATH"))
		if err = cmp.Or(err, json.Unmarshal(document, &g.event)); err != nil {
			return nil, fmt.Errorf("the event in GITHUB_EVENT_PATH cannot be read: %w", err)
		}
	}
	token := cmp.Or(env.Get(TokenVariable), env.Get("GITHUB_TOKEN"), env.Get("GH_TOKEN"))
	if token == "" && g.isFork() {
		return nil, ErrFork
	} else if token == "" {
		return nil, errors.New("-pull-request needs GITHUB_TOKEN, with the permission pull-requests: write")
	}
	api := cmp.Or(env.Get("GITHUB_API_URL"), "https://api.github.com") + "/"
	var err error
	g.client, err = github.NewClient(github.WithAuthToken(token), github.WithURLs(&api, nil), github.WithTimeout(timeout))
	return g, err
}

func (g *gitHub) isFork() bool {
	from := g.event.GetPullRequest().GetHead().GetRepo().GetFullName()
	return from != "" && !strings.EqualFold(from, g.owner+"/"+g.repo)
}

func (g *gitHub) MaxComment() int { return 65_536 }

const mostTries, longestWait = 5, 15 * time.Minute

// patiently waits as long as GitHub asks, and tries again after its own failures.
func patiently(ctx context.Context, call func() error) error {
	for tries := 1; ; tries++ {
		err, wait := call(), time.Second<<tries
		if primary, is := errors.AsType[*github.RateLimitError](err); is {
			wait = time.Until(primary.Rate.Reset.Time) + time.Second
		} else if secondary, is := errors.AsType[*github.AbuseRateLimitError](err); is {
			wait = *cmp.Or(secondary.RetryAfter, new(time.Minute))
		} else if statusOf(err) < http.StatusInternalServerError && statusOf(err) != http.StatusTooManyRequests {
			return err
		}
		if tries == mostTries || wait > longestWait {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func statusOf(err error) int {
	if failure, is := errors.AsType[*github.ErrorResponse](err); is {
		return failure.Response.StatusCode
	}
	return 0
}

func collect[T any](ctx context.Context, pages func() iter.Seq2[T, error]) (all []T, err error) {
	err = patiently(ctx, func() error {
		all = nil
		for item, err := range pages() {
			if err != nil {
				return err
			}
			all = append(all, item)
		}
		return nil
	})
	return all, err
}

func (g *gitHub) Open(ctx context.Context) (request Request, commit string, err error) {
	own := g.event.GetPullRequest()
	if own == nil {
		return request, "", errors.New("plan -pull-request is for a job that a pull_request event has started")
	}
	err = patiently(ctx, func() error {
		now, _, err := g.client.PullRequests.Get(ctx, g.owner, g.repo, own.GetNumber())
		request = Request{int64(own.GetNumber()), now.GetHead().GetSHA()}
		return err
	})
	return request, own.GetHead().GetSHA(), err
}

func (g *gitHub) Merged(ctx context.Context) (Request, error) {
	commit := g.env.Get("GITHUB_SHA")
	requests, err := collect(ctx, func() iter.Seq2[*github.PullRequest, error] {
		return g.client.PullRequests.ListPullRequestsWithCommitIter(ctx, g.owner, g.repo, commit, nil)
	})
	for _, request := range requests {
		// An open request has a merge_commit_sha too: that of its trial merge.
		if request.MergedAt != nil && request.GetMergeCommitSHA() == commit {
			return Request{int64(request.GetNumber()), request.GetHead().GetSHA()}, nil
		}
	}
	return Request{}, cmp.Or(err, notMerged(commit))
}

func (g *gitHub) query(ctx context.Context, query string, variables map[string]any, data any) error {
	address := strings.TrimSuffix(cmp.Or(g.env.Get("GITHUB_API_URL"), "https://api.github.com"), "/v3") + "/graphql"
	return patiently(ctx, func() error {
		request, err := g.client.NewRequest(ctx, http.MethodPost, cmp.Or(g.env.Get("GITHUB_GRAPHQL_URL"), address),
			map[string]any{"query": query, "variables": variables})
		if err == nil {
			_, err = g.client.Do(request, &struct{ Data any }{data})
		}
		return err
	})
}

// whoAmI asks in two ways: an app's token, as a workflow's is, may not call /user.
func (g *gitHub) whoAmI(ctx context.Context) error {
	err := patiently(ctx, func() error {
		user, _, err := g.client.Users.Get(ctx, "")
		g.self = user.GetLogin()
		return err
	})
	if statusOf(err) != http.StatusForbidden {
		return err
	}
	var data struct{ Viewer struct{ Login string } }
	_ = g.query(ctx, "{ viewer { login } }", nil, &data) // the workflow's own name is the safe guess
	g.self = strings.TrimSuffix(cmp.Or(data.Viewer.Login, "github-actions"), "[bot]") + "[bot]"
	return nil
}

func (g *gitHub) Comments(ctx context.Context, number int64) (own []Comment, err error) {
	if g.self == "" {
		if err := g.whoAmI(ctx); err != nil {
			return nil, err
		}
	}
	all, err := collect(ctx, func() iter.Seq2[*github.IssueComment, error] {
		return g.client.Issues.ListCommentsIter(ctx, g.owner, g.repo, int(number),
			&github.IssueListCommentsOptions{ListOptions: github.ListOptions{PerPage: 100}})
	})
	for _, comment := range all {
		if comment.GetUser().GetLogin() == g.self {
			own = append(own, Comment{comment.GetID(), comment.GetBody(), comment.GetNodeID()})
		}
	}
	return own, err
}

// OtherEditor uses GraphQL, since the REST API names only the author. The text is compared
// too, or an edit that another job has since written over would pass for that job's.
func (g *gitHub) OtherEditor(ctx context.Context, comment Comment) (string, error) {
	if comment.node == "" {
		return "", nil
	}
	type actor struct{ Login, Kind string }
	var data struct {
		Node *struct {
			Body, LastEditedAt string
			Author, Editor     actor
		}
	}
	err := g.query(ctx, `query($id: ID!) { node(id: $id) { ... on IssueComment {
		body lastEditedAt author { login kind: __typename } editor { login kind: __typename } } } }`,
		map[string]any{"id": comment.node}, &data)
	switch now := data.Node; {
	case err != nil:
		return "", err
	case now == nil || now.Body != comment.Body:
		return "", ErrChanged
	case now.LastEditedAt == "" || now.Editor == now.Author:
		return "", nil
	default:
		return cmp.Or(now.Editor.Login, "a deleted account"), nil
	}
}

func (g *gitHub) Write(ctx context.Context, number int64, comment Comment) error {
	body := github.IssueCommentRequest{Body: comment.Body}
	err := patiently(ctx, func() (err error) {
		if comment.ID == 0 {
			_, _, err = g.client.Issues.CreateComment(ctx, g.owner, g.repo, int(number), body)
		} else {
			_, _, err = g.client.Issues.UpdateComment(ctx, g.owner, g.repo, comment.ID, body)
		}
		return err
	})
	if statusOf(err) == http.StatusForbidden && g.isFork() {
		return ErrFork
	}
	return err
}

func (g *gitHub) Delete(ctx context.Context, _, id int64) error {
	return patiently(ctx, func() error {
		_, err := g.client.Issues.DeleteComment(ctx, g.owner, g.repo, id)
		return err
	})
}
