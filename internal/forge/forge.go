// Package forge reaches the pull or merge request of a CI job, on GitHub or GitLab.
package forge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tfstage.internal/tfstage/internal/environ"
)

// Request is a pull or merge request.
type Request struct {
	Number int64
	// Head is its newest commit.
	Head string
}

// Comment is one that the job's own account has written.
type Comment struct {
	ID   int64
	Body string
	// node is GitHub's other name for it.
	node string
}

// Forge is a repository, as one job sees it.
type Forge interface {
	// Open returns the request that the job is for, and the commit of it that the job has.
	Open(ctx context.Context) (request Request, commit string, err error)
	// Merged returns the request whose merge made the job's commit.
	Merged(ctx context.Context) (Request, error)
	// Comments leaves out those of other accounts.
	Comments(ctx context.Context, number int64) ([]Comment, error)
	// OtherEditor names whoever last edited a comment, unless that was its author.
	OtherEditor(ctx context.Context, comment Comment) (string, error)
	// Write makes a new comment if the ID is 0.
	Write(ctx context.Context, number int64, comment Comment) error
	Delete(ctx context.Context, number, id int64) error
	// MaxComment is the size that a comment may have.
	MaxComment() int
}

// ErrFork says that the request comes from a fork, whose jobs may not write.
var ErrFork = errors.New("the request comes from a fork, and its job has no token that may write a comment")

// ErrChanged says that a comment is no longer as it was just read.
var ErrChanged = errors.New("the comment keeps changing, or who edited it cannot be told")

// TokenVariable wins over a forge's usual one, which its Terraform provider reads too.
const TokenVariable = "TFSTAGE_FORGE_TOKEN"

const timeout = time.Minute

// Find reads the CI system's own variables.
func Find(env environ.Env) (Forge, error) {
	switch {
	case env.Get("GITHUB_REPOSITORY") != "":
		return newGitHub(env)
	case env.Get("CI_API_V4_URL") != "":
		return newGitLab(env)
	}
	return nil, errors.New("-pull-request is for a job of GitHub Actions or GitLab CI. " +
		"Elsewhere, use -record and -reviewed")
}

func notMerged(commit string) error {
	return fmt.Errorf("commit %.12s is not the merge of any request, so it has no review. Nothing was changed", commit)
}
