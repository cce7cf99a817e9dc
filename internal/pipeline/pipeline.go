// Package pipeline writes CI pipelines with one job a root, so that the CI
// system's own runners do the distribution.
package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/source"
)

// Job is one root's job.
type Job struct {
	ID    string
	Needs []string
	// State is the same for all jobs that write one state, and safe in any name.
	State string
	// Plan and Apply are shell commands. Plan lacks the value of its last flag, -summary=.
	Plan, Apply string
}

const header = "# Written by `tfstage ci %s`. Run that again when roots or their order change.\n" +
	"# Each job needs tfstage on PATH, or a variable TFSTAGE_INSTALL with a shell command that\n" +
	"# puts it there, and the credentials of its root and of the roots that it reads.\n"

const install = `command -v tfstage >/dev/null || ` +
	`eval "${TFSTAGE_INSTALL:?set it to a command that puts tfstage on PATH}"`

// Write returns the pipeline for the selected roots. If some can have no job, it comes with an error.
func Write(system string, roots *repo.Repo, variables []source.Assignment) (string, error) {
	render, known := map[string]func([]Job) *yaml.Node{"github": github, "gitlab": gitlab}[system]
	if !known {
		return "", errors.New("say which system: tfstage ci github, or tfstage ci gitlab")
	}
	left := leaveOut(roots)
	if left != "" && len(roots.Selection()) == 0 {
		return "", errors.New("no selected root can have a job")
	}
	jobs, err := jobsOf(roots, variables)
	if err != nil {
		return "", err
	}
	out := bytes.NewBufferString(fmt.Sprintf(header, system) + left)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(render(jobs)), encoder.Close())
	if err == nil && left != "" {
		err = errors.New("the pipeline lacks the roots named above. Correct them, or leave them out with -skip or exclude")
	}
	return out.String(), err
}

// obstacle says why a root can have no job.
func obstacle(member *repo.Root) string {
	switch {
	case member.Fault != "":
		return "has a fault, which `tfstage roots` shows"
	case member.BackendType() == backend.Local:
		return "keeps its state in a local file, which a job would lose. Give it a remote backend, or exclude it"
	case member.Location == nil:
		return "leaves its state's location to -backend-config or a workspace, which a job would not have. " +
			"Set backend_config or workspace in stages.yaml, as `tfstage adopt` suggests"
	}
	return ""
}

// leaveOut takes the roots that can have no job out of the selection, and returns a comment
// that names them.
func leaveOut(roots *repo.Repo) (comment string) {
	for _, member := range roots.Selection() {
		if why := obstacle(member); why != "" {
			member.Selected, comment = false, comment+fmt.Sprintf("# No job for %q: it %s.\n", member.Name, why)
			roots.Warn(why, member.Name, "Root %s %s.", member.Name, why)
		}
	}
	return comment
}

func jobsOf(roots *repo.Repo, variables []source.Assignment) ([]Job, error) {
	program := []string{"tfstage"}
	// Jobs start at the top of the checkout. Outside git, this folder is taken for it.
	if top, err := roots.Top(); err == nil && top != roots.Dir {
		dir, _ := filepath.Rel(top, roots.Dir) // both are absolute
		program = append(program, "-chdir="+filepath.ToSlash(dir))
	}
	flags := []string{"-input=false", "-lock-timeout=20m"}
	for _, variable := range variables {
		if variable.File == "" {
			return nil,
				fmt.Errorf("-var %s would put its value in the pipeline; use -var-file, or set TF_VAR_%[1]s in the CI system",
					variable.Name)
		}
		flags = append(flags, "-var-file="+variable.File)
	}
	var jobs []Job
	for _, member := range roots.Selection() {
		command := func(words ...string) string {
			return environ.ShellLine(slices.Concat(program, words[:1], []string{"-root=" + member.Name}, flags, words[1:]))
		}
		jobs = append(jobs, Job{
			ID: jobID(member), Needs: needs(member), State: "tfstage-" + repo.Slug(member.Location.Type+":"+member.Location.Key),
			Plan: command("plan", "-summary="), Apply: command("apply", "-auto-approve"),
		})
	}
	if len(jobs) == 0 {
		return nil, errors.New("no root is selected")
	}
	return jobs, nil
}

// jobID has a prefix so that it is never one of a CI system's own keywords.
func jobID(member *repo.Root) string { return "root-" + repo.Slug(member.Name) }

// needs looks through unselected roots, so that the order holds without them.
func needs(member *repo.Root) []string {
	ids := []string{}
	seen := map[*repo.Root]bool{}
	for queue := member.Upstream(); len(queue) > 0; queue = queue[1:] {
		if upstream := queue[0]; seen[upstream] {
			continue
		} else if seen[upstream] = true; upstream.Selected {
			ids = append(ids, jobID(upstream))
		} else {
			queue = append(queue, upstream.Upstream()...)
		}
	}
	slices.Sort(ids)
	return ids
}

// mapping keeps its keys in the order given.
func mapping(pairs ...any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, item := range pairs {
		var child yaml.Node
		_ = child.Encode(item) // strings, lists and nodes always encode
		node.Content = append(node.Content, &child)
	}
	return node
}

func github(jobs []Job) *yaml.Node {
	const isPull = "github.event_name == 'pull_request'"
	// GitHub expands ${{ before the shell runs. Within single quotes, '' is nothing.
	inert := strings.NewReplacer("${{", "$''{{").Replace
	var entries []any
	for _, job := range jobs {
		fields := []any{"runs-on", "ubuntu-latest"}
		if len(job.Needs) > 0 {
			fields = append(fields, "needs", job.Needs)
		}
		entries = append(entries, job.ID, mapping(append(fields,
			// A group keeps one waiting job, so a plan in it could push out an apply.
			// Plans queue at Terraform's state lock instead.
			"concurrency", mapping("group", job.State+"-${{ "+isPull+" && github.ref || 'apply' }}", "cancel-in-progress",
				false),
			"steps", []*yaml.Node{
				mapping("uses", "actions/checkout@v4"),
				mapping("name", "Find tfstage", "env", mapping("TFSTAGE_INSTALL", "${{ vars.TFSTAGE_INSTALL }}"), "run", install),
				mapping("name", "Plan", "if", isPull, "run", inert(job.Plan)+`"$GITHUB_STEP_SUMMARY"`),
				mapping("name", "Apply", "if", "github.event_name == 'push'", "run", inert(job.Apply)),
			})...))
	}
	return mapping(
		"name", "tfstage",
		"on", mapping("pull_request", mapping(), "push", mapping("branches", []string{"main"})),
		"permissions", mapping("contents", "read"),
		"jobs", mapping(entries...))
}

func gitlab(jobs []Job) *yaml.Node {
	const summary = "tfstage-summary.md"
	entries := []any{"workflow", mapping("rules", []*yaml.Node{
		mapping("if", `$CI_PIPELINE_SOURCE == "merge_request_event"`),
		mapping("if", `$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH`),
	})}
	for _, job := range jobs {
		run := fmt.Sprintf(
			"if [ \"$CI_PIPELINE_SOURCE\" = merge_request_event ]; then\n  %s\"$CI_PROJECT_DIR/%s\"\nelse\n  %s\nfi\n", job.Plan,
			summary, job.Apply)
		entries = append(entries, job.ID, mapping(
			"needs", job.Needs, "resource_group", job.State, "interruptible", false,
			"script", []string{install, run},
			"artifacts", mapping("when", "always", "paths", []string{summary})))
	}
	return mapping(entries...)
}
