package tfargs

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/source"
)

func (p *parser) defineOwn() {
	set := p.set
	if Runs(p.Command) {
		set.Func("scope", "what an early stage holds: `ready` (everything that can be planned) or minimal",
			func(value string) error {
				if p.Minimal = value == "minimal"; !p.Minimal && value != "ready" {
					return errors.New("it is ready or minimal")
				}
				return nil
			})
		set.Func("unreviewed", "what deferred work may do after a review: none, or a `list` of create, update, delete "+
			"(default create,update)", func(value string) error {
			permit, err := review.ParsePermit(value)
			p.Unreviewed = &permit
			return err
		})
		set.BoolVar(&p.Bootstrap, "bootstrap", false, "let a root make, or remove, the place that holds its own state")
		set.StringVar(&p.StageCheck, "stage-check", "", "shell `command` that gets each stage's plan JSON and may veto it")
		set.StringVar(&p.Report, "report", "", "write the run as JSON to `file`")
		set.StringVar(&p.Summary, "summary", "", "write the run as Markdown to `file`")
	}
	if p.in("plan", "apply", "destroy") {
		set.BoolVar(&p.PullRequest, "pull-request", false, "keep the review in a comment on the job's pull or merge request")
		set.StringVar(&p.At, "at", "", "destroy with the code as it was at this git `commit`")
	}
	if p.in("plan") {
		set.StringVar(&p.Record, "record", "", "save what was shown, without secrets, to `file`")
	} else if p.in("apply", "destroy") {
		set.StringVar(&p.Reviewed, "reviewed", "", "apply, unasked, only what the record in `file` admits")
	}
	if p.in("ci") {
		set.StringVar(&p.Check, "check", "", "print nothing, and fail unless `file` holds the pipeline")
	}
	if Runs(p.Command) || p.in("run") {
		set.Func("jobs", fmt.Sprintf("run `n` roots at once (default %d)", p.Jobs), func(value string) (err error) {
			if p.Jobs, err = strconv.Atoi(value); err != nil || p.Jobs < 1 {
				return errors.New("it is a whole number from 1 up")
			}
			return nil
		})
	}
	if p.in("adopt") {
		set.BoolVar(&p.Write, "write", false, "save it as stages.yaml, unless there is one")
		return
	}
	if p.in("split") {
		set.Func("take", "move the resource or module at `address`; may be repeated", addressTo(&p.Takes))
		return
	}
	if p.in("pool") {
		set.StringVar(&p.Dir, "dir", "", "the filesystem mirror `folder` to install into")
		return
	}
	set.BoolVar(&p.Repo.All, "all", false, "every root that stages.yaml lists, or else every root under this folder")
	set.Func("root", "the roots that this name or `pattern` matches; may be repeated", appendTo(&p.Repo.Names))
	set.Func("skip", "leave out the roots that this `pattern` matches", appendTo(&p.Repo.Skips))
	set.Func("env", "the roots of the environment with this `name`", appendTo(&p.Repo.Environments))
	set.Func("tag", "the roots that have this `tag`", appendTo(&p.Repo.Tags))
	set.BoolVar(&p.Repo.WithDependencies, "with-dependencies", false, "add the roots that the selected ones read")
	set.BoolVar(&p.Repo.WithDependents, "with-dependents", false, "add the roots that read the selected ones")
	set.StringVar(&p.Repo.ChangedSince, "changed-since", "",
		"the roots touched since this git `commit`, and their dependents")
	if p.in("explain") {
		set.Func("format", "`text`, json, dot or mermaid", func(value string) error {
			if p.Format = value; !slices.Contains([]string{"text", "json", "dot", "mermaid"}, value) {
				return errors.New("it is text, json, dot or mermaid")
			}
			return nil
		})
	}
	if p.in("check") {
		set.BoolVar(&p.Fix, "fix", false, "apply the corrections that are certain")
	}
}

func (p *parser) defineTerraform() {
	set := p.set
	set.BoolVar(&p.NoColor, "no-color", false, "no colour")
	if p.in("pool", "adopt", "run") {
		return
	}
	set.Func("var", "set a variable: `name=value`", func(value string) error {
		name, text, ok := strings.Cut(value, "=")
		if !ok {
			return errVariable
		}
		p.Repo.Variables = append(p.Repo.Variables, source.Assignment{Name: name, Text: text, Private: p.private})
		return nil
	})
	set.Func("var-file", "read variables from `file`", func(value string) error {
		if value == "" {
			return errors.New("it names no file")
		}
		p.Repo.Variables = append(p.Repo.Variables, source.Assignment{File: value})
		return nil
	})
	if Runs(p.Command) || p.in("check") {
		set.BoolVar(&p.JSON, "json", false, "machine-readable output")
	}
	if !Runs(p.Command) {
		return
	}
	set.Func("target", "limit the run to `address` and what it needs", addressTo(&p.Targets))
	set.Func("exclude", "leave out `address` and what needs it (OpenTofu)", addressTo(&p.Excludes))
	set.Func("replace", "replace the instance at `address`, once", addressTo(&p.Replaces))
	set.Func("target-file", "read targets from `file` (OpenTofu)", appendTo(&p.TargetFiles))
	set.Func("exclude-file", "read excludes from `file` (OpenTofu)", appendTo(&p.ExcludeFiles))
	set.BoolVar(&p.destroy, "destroy", false, "plan to destroy everything")
	set.BoolVar(&p.refreshOnly, "refresh-only", false, "only bring the state up to date")
	set.BoolFunc("refresh", "read real objects before planning; with =changed, only what changes and what gates read",
		func(value string) error {
			if p.RefreshChanged, p.NoRefresh = value == "changed", false; p.RefreshChanged {
				return nil
			}
			return turnsOff(&p.NoRefresh)(value)
		})
	set.BoolFunc("input", "ask for missing variables", turnsOff(&p.NoInput))
	set.BoolFunc("lock", "lock the state", turnsOff(&p.NoLock))
	set.StringVar(&p.Repo.StatePath, "state", "", "local state `file`")
	set.StringVar(&p.StateOut, "state-out", "", "write the local state to `file`")
	set.StringVar(&p.Backup, "backup", "", "back up the local state to `file`")
	set.Func("invoke", "run the action at `address`, unstaged", addressTo(&p.Invokes))
	for _, name := range []string{"lock-timeout", "parallelism", "deprecation"} {
		p.passOn(name, true, &p.Shared)
	}
	for _, name := range []string{
		"compact-warnings", "consolidate-warnings", "consolidate-errors", "concise", "show-sensitive",
	} {
		p.passOn(name, false, &p.Shared)
	}
	if p.in("plan") {
		set.StringVar(&p.Out, "out", "", "save the plan to `file`")
		set.StringVar(&p.GenerateConfigOut, "generate-config-out", "", "write blocks for imported resources to `file`")
		set.BoolVar(&p.DetailedExitCode, "detailed-exitcode", false, "exit with 2 when anything is changing or deferred")
	} else if !p.in("drift") {
		set.BoolVar(&p.AutoApprove, "auto-approve", false, "do not ask before each stage")
	}
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func addressTo(list *[]addr.Address) func(string) error {
	return func(value string) error {
		address, err := addr.Parse(value)
		*list = append(*list, address)
		return err
	}
}

// Flag describes a flag for help and completion.
type Flag struct {
	Name, Value, Usage string
	// Own is set for a flag that Terraform does not have.
	Own bool
}

// Flags lists a command's flags by name.
func Flags(command string) []Flag {
	p := newParser(command)
	var flags []Flag
	p.set.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		if !p.takesValue(f.Name) {
			value = ""
		}
		flags = append(flags, Flag{f.Name, value, usage, p.own[f.Name]})
	})
	return flags
}

func turnsOff(off *bool) func(string) error {
	return func(value string) error {
		on, err := strconv.ParseBool(value)
		*off = !on
		return err
	}
}
