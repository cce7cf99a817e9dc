//go:build real

package real

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
)

// team is a repository with a generated pipeline, and its forge.
type team struct {
	sandbox
	*fixture.Forge
	system, base string
}

// TestPipelines runs the GitHub workflow under act, and the GitLab one under gitlab-ci-local.
func TestPipelines(t *testing.T) {
	t.Parallel()
	for system, runner := range map[string]string{"github": "act", "gitlab": "gitlab-ci-local"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			needs(t, "actionlint", "git", "rsync", runner)
			s := &team{sandbox: newSandbox(t, ""), Forge: fixture.ServeForge(t), system: system}
			files := layered("pg", postgresStates(s.sandbox))
			files["stages.yaml"] += "ci:\n  unreviewed: [create]\n" +
				"  jobs:\n    - { match: sddc, environment: prod, setup: ['true'] }\n"
			files[".gitignore"] += ".gitlab-ci-local\n"
			s.ok("sh", "-ec", "git init -qb main . && git remote add origin http://127.0.0.1/acme/infra.git")
			s.base = s.commit(nil)
			must(t, s.Write(files))
			s.regenerate()
			s.lifeOfARepository()
		})
	}
}

func (s *team) lifeOfARepository() {
	const inner = "resource \"nsxt_policy_segment\" \"inner\" {\nprovider = nsxt.edge\ndisplay_name = \"inner\"\n" +
		"description = %q\n}\n"
	s.request(nil, "create: `vmc_sddc.main`", "nsxt_policy_segment.inner")
	s.holds("")
	s.merge(nil, true, "**applied**")
	s.holds(built)

	s.request(map[string]string{"network/inner.tf": fmt.Sprintf(inner, "reviewed")}, `description = `, `"reviewed"`)
	s.ClearLogs()
	s.merge(map[string]string{"network/inner.tf": fmt.Sprintf(inner, "slipped in")}, false, "differs from the review")
	if calls := s.Calls("^(update|read sddc )"); len(calls) > 0 {
		s.t.Errorf("an unreviewed change, or an unchanged root, was run: %q", calls)
	}

	s.request(map[string]string{"network/inner.tf": ""}, "**delete**: `nsxt_policy_segment.inner`")
	s.merge(nil, true, "**applied**")
	s.holds("edge-gw sddc-a sddc-a/edge.gw")
	s.event("schedule", s.base, true)

	must(s.t, s.Write(map[string]string{"stages.yaml": "ci: { drift: off }\n" +
		strings.Split(s.ok("cat", "stages.yaml"), "ci:")[0]}))
	if said := s.event("pull_request", s.commit(nil), false); !strings.Contains(said, "is out of date") {
		s.t.Error(said)
	}
}

func (s *team) regenerate() {
	file := map[string]string{"github": ".github/workflows/tfstage.yml", "gitlab": ".gitlab-ci.yml"}[s.system]
	if must(s.t, s.Write(map[string]string{file: s.ok("tfstage", "ci", s.system, "-all")})); s.system == "github" {
		s.ok("actionlint")
	}
}

func (s *team) commit(files map[string]string) string {
	must(s.t, s.Write(files))
	return strings.TrimSpace(s.ok("sh", "-ec", "git add -A && git commit -qm change --allow-empty && git rev-parse HEAD"))
}

func (s *team) request(files map[string]string, shown ...string) {
	s.Comments = s.Comments[:3]
	s.event("pull_request", s.commit(files), true)
	s.commentSays(shown...)
}

func (s *team) merge(files map[string]string, passes bool, shown ...string) {
	s.Merged = s.commit(files)
	s.event("push", s.Merged, passes)
	s.commentSays(shown...)
	s.base = s.Merged
}

func (s *team) commentSays(phrases ...string) {
	s.t.Helper()
	own := s.Own()
	if len(own) != 1 {
		s.t.Fatalf("there are %d comments", len(own))
	}
	s.t.Log(own[0].Body)
	for _, phrase := range phrases {
		if !strings.Contains(own[0].Body, phrase) {
			s.t.Fatalf("the comment does not say %q", phrase)
		}
	}
}

func (s *team) event(name, commit string, passes bool) string {
	s.t.Helper()
	if name == "pull_request" {
		s.Head, s.Merged = commit, ""
	}
	words := s.gitlabCILocal(name, commit)
	if s.system == "github" {
		words = s.act(name, commit)
	}
	if passes {
		return s.ok(words...)
	}
	return s.fails(words...)
}

func (s *team) act(name, commit string) []string {
	event := map[string]string{
		"push": fmt.Sprintf(`{"before": %q, "after": %q, "ref": "refs/heads/main"}`, s.base, commit), "schedule": "{}",
		"pull_request": fmt.Sprintf(`{"number": 7, "pull_request": {"number": 7, "head": {"sha": %q, "ref": "change"},
			"base": {"sha": %q, "ref": "main"}}}`, commit, s.base),
	}[name]
	file := filepath.Join(s.Top, "event.json")
	must(s.t, os.WriteFile(file, []byte(event), 0o600))
	return []string{
		"ACT_DISABLE_VERSION_CHECK=1", "act", name, "--platform=ubuntu-latest=-self-hosted", "--action-offline-mode",
		"--no-cache-server", "--container-daemon-socket=-", "--eventpath=" + file, "--secret=GITHUB_TOKEN=forge-token",
		"--env=GITHUB_API_URL=" + s.URL + "/api/v3", "--env=GITHUB_GRAPHQL_URL=" + s.URL + "/api/graphql",
		"--env=GITHUB_REPOSITORY=acme/infra",
	}
}

func (s *team) gitlabCILocal(name, commit string) []string {
	variables := []string{
		"CI_API_V4_URL=" + s.URL + "/api/v4", "CI_PROJECT_ID=1", "GITLAB_TOKEN=forge-token", "CI_COMMIT_SHA=" + commit,
		"CI_DEFAULT_BRANCH=main", "CI_PIPELINE_SOURCE=" + strings.Replace(name, "pull_request", "merge_request_event", 1),
		"CI_COMMIT_BEFORE_SHA=" + s.base,
	}
	if name == "pull_request" {
		variables = append(variables, "CI_MERGE_REQUEST_IID=7", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main")
	}
	return append([]string{"gitlab-ci-local", "--shell-isolation", "--no-artifacts-to-source"},
		lists.Map(variables, func(v string) string { return "--variable=" + v })...)
}
