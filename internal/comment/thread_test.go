package comment

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/forge"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/record"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/tfplan"
)

// job is one CI job's view of the stand-in forge.
type job struct {
	*testing.T
	*fixture.Forge
	system string
}

func onBoth(t *testing.T, test func(job)) {
	for _, system := range []string{"github", "gitlab"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			j := job{t, fixture.ServeForge(t), system}
			j.Head = "one"
			test(j)
		})
	}
}

func (j job) env(commit string) environ.Env {
	if j.system == "gitlab" {
		return environ.Env{
			"CI_API_V4_URL=" + j.URL + "/api/v4", "CI_PROJECT_ID=1", "CI_MERGE_REQUEST_IID=7", "CI_COMMIT_SHA=" + commit,
			"GITLAB_TOKEN=forge-token", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2",
		}
	}
	dir := fixture.Dir(j, fmt.Sprintf("-- event.json --\n"+
		`{"pull_request": {"number": 7, "head": {"sha": %q, "repo": {"full_name": "a/fork"}}}}`, commit))
	return environ.Env{
		"GITHUB_API_URL=" + j.URL + "/api/v3", "GITHUB_REPOSITORY=acme/infra", "GITHUB_SHA=" + commit,
		"GITHUB_TOKEN=forge-token", "GITHUB_EVENT_NAME=pull_request", "GITHUB_EVENT_PATH=" + filepath.Join(dir, "event.json"),
	}
}

func (j job) plan(commit, root string, changes int) error {
	thread := fixture.Must(OfOpen(j.Context(), fixture.Must(forge.Find(j.env(commit)))))
	thread.Settle = 300 * time.Millisecond
	part, details := record.Root{ID: root}, "\n### "+root+"\n"
	for i := range changes {
		address := addr.Address{Type: "a", Name: "b", Key: addr.IntKey(i)}
		values := map[string]any{}
		for name := range 20 {
			values[fmt.Sprint("argument", name)] = fmt.Sprint(i, name)
		}
		part.Approval.Sealed = append(part.Approval.Sealed, review.Seal(tfplan.Change{
			Address: address, Change: &tfjson.Change{Actions: tfjson.Actions{"create"}, After: values},
		}, nil))
		details += "- create: " + address.String() + strings.Repeat(".", 80) + "\n"
	}
	return thread.Publish(j.Context(), []report.Section{{Name: root, Details: details}}, record.Record{part})
}

func (j job) reviewed() (string, error) {
	j.Merged = "merge"
	thread := fixture.Must(OfMerged(j.Context(), fixture.Must(forge.Find(j.env("merge")))))
	reviewed, err := thread.Reviewed(j.Context())
	return strings.Join(lists.Map(reviewed, func(r record.Root) string { return r.ID }), " "), err
}

func TestJobsShareOneComment(t *testing.T) {
	onBoth(t, func(j job) {
		var jobs sync.WaitGroup
		for _, root := range []string{"a", "b", "c", "d", "e"} {
			jobs.Go(func() { fixture.Error(j, j.plan("one", root, 1), "") })
		}
		jobs.Wait()
		fixture.Equal(j, fixture.Must(j.reviewed()), "a b c d e")
		fixture.Equal(j, []int{len(j.Own()), strings.Count(j.Own()[0].Body, "- create")}, []int{1, 5})
	})
}

func TestOnlyAnUntouchedCommentOfTheLastCommitCounts(t *testing.T) {
	onBoth(t, func(j job) {
		j.Limited = 2
		fixture.Error(j, j.plan("one", "a", 1), "")
		own := j.Own()[0]
		for want, spoil := range map[string]func(){
			"mallory has edited": func() { own.Editor = "mallory" }, "no comment": func() { own.Author = "mallory" },
			"last planned at commit one": func() { j.Head = "two" }, "cannot be read": func() { own.Body = opening },
		} {
			before := *own
			spoil()
			_, err := j.reviewed()
			fixture.Error(j, err, want)
			*own, j.Head = before, "one"
		}
		// What a person has touched is not carried into the next version.
		own.Editor = "mallory"
		fixture.Error(j, j.plan("one", "b", 1), "")
		fixture.Equal(j, fixture.Must(j.reviewed()), "b")
		j.Head = "two"
		fixture.Error(j, j.plan("one", "c", 1), "newer commit")
		fixture.Error(j, j.plan("two", "d", 1), "")
		fixture.Equal(j, fixture.Must(j.reviewed()), "d")
	})
}

func TestSize(t *testing.T) {
	j := job{t, fixture.ServeForge(t), "github"}
	j.Head = "one"
	fixture.Error(t, errors.Join(j.plan("one", "a", 1000), j.plan("one", "b", 2)), "")
	body := j.Own()[0].Body
	fixture.Equal(
		t,
		[]bool{strings.Contains(body, "cut short"), strings.Contains(body, "### b\n- create")},
		[]bool{true, true},
	)
	fixture.Error(t, j.plan("one", "c", 4000), "does not fit")
	fixture.Equal(t, fixture.Must(j.reviewed()), "a b")
}

func TestForks(t *testing.T) {
	onBoth(t, func(j job) {
		_, err := forge.Find(j.env("one").Without("GITHUB_TOKEN").Without("GITLAB_TOKEN"))
		fixture.Error(j, err, "from a fork")
		if j.ReadOnly = true; j.system == "github" {
			fixture.Error(j, j.plan("one", "a", 1), "from a fork")
		}
	})
}
