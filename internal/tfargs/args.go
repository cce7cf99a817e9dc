// Package tfargs reads command lines as Terraform does: flags take one dash or
// two, and a value after "=" or a space.
package tfargs

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-shellwords"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/suggest"
)

// DefaultJobs is how many roots run at once.
const DefaultJobs = 8

// Args is a parsed command line.
type Args struct {
	Command string
	Mode    runner.Mode

	Variables                   []Variable
	Targets, Excludes, Replaces []addr.Address
	TargetFiles, ExcludeFiles   []string
	Refresh, Input, Lock        bool
	AutoApprove, JSON, NoColor  bool
	DetailedExitCode            bool
	Out, GenerateConfigOut      string
	State, StateOut, Backup     string
	// Shared has the flags that go to every plan and apply as they were typed.
	Shared []string
	// PlanOnly and ApplyOnly have the flags that only the program's own help knows.
	PlanOnly, ApplyOnly []string
	// Invokes is set by -invoke, which runs an action and is not staged.
	Invokes bool
	// Operands are the words after the flags.
	Operands []string

	Minimal         bool
	Unreviewed      *Permit
	StageCheck      string
	Report, Summary string
	Selection
	Format string
	Fix    bool
	Dir    string

	// Native is the command line as typed, without tfstage's own flags.
	Native []string
}

// Selection says which roots to run.
type Selection struct {
	All                              bool
	Roots                            []string
	WithDependencies, WithDependents bool
	ChangedSince                     string
	Jobs                             int
	// Assumed has, by root, the variables that a saved plan was made with.
	Assumed map[string]map[string]json.RawMessage
}

// Variable is a -var or -var-file flag.
type Variable struct {
	eval.Assignment
	// Private is set for a value that was not on the command line, and so may not
	// be put on one.
	Private bool
}

// FromEnvironment returns the words of TF_CLI_ARGS_<command> and TF_CLI_ARGS, in
// the order in which Terraform puts them before the user's own.
func FromEnvironment(command string, getenv func(string) string) ([]string, error) {
	var words []string
	for _, name := range []string{"TF_CLI_ARGS_" + command, "TF_CLI_ARGS"} {
		more, err := shellwords.Parse(getenv(name))
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read: %w", name, err)
		}
		words = append(words, more...)
	}
	return words, nil
}

// Parse reads a command's words, after those that the environment adds. It also takes
// the flags that the program in use has listed.
func Parse(command string, fromEnvironment, typed []string, listed ...Listed) (*Args, error) {
	a := &Args{Command: command, Mode: runner.Normal, Refresh: true, Input: true, Lock: true, Format: "text"}
	a.Jobs = DefaultJobs
	p := newParser(a)
	p.defineListed(listed)
	p.private = true
	if err := p.parse(fromEnvironment); err != nil {
		return nil, fmt.Errorf("in TF_CLI_ARGS: %w", err)
	}
	p.private, a.Native = false, nil
	if err := p.parse(typed); err != nil {
		return nil, err
	}
	switch {
	case p.destroy && p.refreshOnly, p.refreshOnly && command == "destroy":
		return nil, errors.New("-destroy and -refresh-only are different modes; give one")
	case p.destroy || command == "destroy":
		a.Mode = runner.Destroy
	case p.refreshOnly:
		a.Mode = runner.RefreshOnly
	}
	return a, a.validate()
}

func (a *Args) validate() error {
	switch {
	case a.Mode == runner.RefreshOnly && !a.Refresh:
		return errors.New("-refresh-only has nothing to do with -refresh=false")
	case len(a.Targets)+len(a.TargetFiles) > 0 && len(a.Excludes)+len(a.ExcludeFiles) > 0:
		return errors.New("-target and -exclude cannot be used together")
	case a.Mode != runner.Normal && len(a.Replaces) > 0:
		return fmt.Errorf("-replace cannot be used in %s mode", a.Mode)
	case (a.WithDependencies || a.WithDependents) && len(a.Roots) == 0 && a.ChangedSince == "":
		return errors.New("-with-dependencies and -with-dependents add to -root or -changed-since")
	case len(a.Operands) > operandLimits[a.Command]:
		return fmt.Errorf("too many arguments: %q. To run in a folder, put -chdir=DIR before the command", a.Operands[operandLimits[a.Command]:])
	}
	return nil
}

var operandLimits = map[string]int{"apply": 1, "ci": 1, "pool": 1}

type parser struct {
	*Args
	set                  *flag.FlagSet
	own                  map[string]bool
	private              bool
	destroy, refreshOnly bool
}

func (p *parser) parse(words []string) error {
	for len(words) > 0 {
		if err := p.set.Parse(words); err != nil {
			return p.explain(err)
		}
		rest := p.set.Args()
		taken := 1 // flags may follow an operand, unless a "--" came before it
		if ended := p.sortWords(words[:len(words)-len(rest)]); ended || len(rest) == 0 {
			taken = len(rest)
		}
		p.Operands, p.Native = append(p.Operands, rest[:taken]...), append(p.Native, rest[:taken]...)
		words = rest[taken:]
	}
	return nil
}

// UnknownFlagError is about a flag that the program in use may still have.
type UnknownFlagError struct{ error }

func (p *parser) explain(err error) error {
	if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: "); unknown {
		var valid []string
		p.set.VisitAll(func(f *flag.Flag) { valid = append(valid, "-"+f.Name) })
		return UnknownFlagError{fmt.Errorf("%s has no flag %s.%s", p.Command, name, suggest.Nearest(name, valid))}
	}
	if strings.HasSuffix(err.Error(), errVariable.Error()) {
		return errVariable // without the value, which may be a secret
	}
	return err
}

// sortWords tells tfstage's flags from Terraform's among words that have parsed,
// and reports whether a "--" ended them.
func (p *parser) sortWords(words []string) bool {
	for len(words) > 0 && words[0] != "--" {
		name, _, inline := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
		length := 2
		if inline || isSwitch(p.set.Lookup(name)) {
			length = 1
		}
		if !p.own[name] {
			p.Native = append(p.Native, words[:length]...)
		}
		words = words[length:]
	}
	p.Native = append(p.Native, words...) // a "--" keeps what follows from being read as a flag
	return len(words) > 0
}

func isSwitch(f *flag.Flag) bool {
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}

var errVariable = errors.New("-var takes NAME=VALUE")

func newParser(a *Args) *parser {
	p := &parser{Args: a, set: flag.NewFlagSet(a.Command, flag.ContinueOnError), own: map[string]bool{}}
	p.set.SetOutput(io.Discard)
	p.defineOwn()
	p.set.VisitAll(func(f *flag.Flag) { p.own[f.Name] = true })
	p.defineTerraform()
	return p
}

func (p *parser) in(commands ...string) bool { return slices.Contains(commands, p.Command) }

// Runs reports whether the command plans or applies.
func (a *Args) Runs() bool {
	return a.Command == "plan" || a.Command == "apply" || a.Command == "destroy"
}

func (p *parser) defineOwn() {
	set := p.set
	if p.Runs() {
		set.Func("scope", "what an early stage holds: `ready` (everything that can be planned) or minimal", func(value string) error {
			if p.Minimal = value == "minimal"; !p.Minimal && value != "ready" {
				return errors.New("it is ready or minimal")
			}
			return nil
		})
		set.Func("unreviewed", "what a saved plan's deferred work may do: none, or a `list` of create, update, delete (default create,update)", func(value string) error {
			permit, err := ParsePermit(value)
			p.Unreviewed = &permit
			return err
		})
		set.StringVar(&p.StageCheck, "stage-check", "", "shell `command` that gets each stage's plan JSON and may veto it")
		set.StringVar(&p.Report, "report", "", "write the run as JSON to `file`")
		set.StringVar(&p.Summary, "summary", "", "write the run as Markdown to `file`")
		set.Func("jobs", "run `n` roots at once (default 8)", func(value string) (err error) {
			if p.Jobs, err = strconv.Atoi(value); err != nil || p.Jobs < 1 {
				return errors.New("it is a whole number from 1 up")
			}
			return nil
		})
	}
	if p.in("pool") {
		set.StringVar(&p.Dir, "dir", "", "the filesystem mirror `folder` to install into")
		return
	}
	set.BoolVar(&p.All, "all", false, "every root that stages.yaml lists, or else every root under this folder")
	set.Func("root", "the root with this `name`; may be repeated", appendTo(&p.Roots))
	set.BoolVar(&p.WithDependencies, "with-dependencies", false, "add the roots that the selected ones read")
	set.BoolVar(&p.WithDependents, "with-dependents", false, "add the roots that read the selected ones")
	set.StringVar(&p.ChangedSince, "changed-since", "", "the roots touched since this git `commit`, and their dependents")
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
	if p.in("pool") {
		return
	}
	set.Func("var", "set a variable: `name=value`", func(value string) error {
		name, text, ok := strings.Cut(value, "=")
		if !ok {
			return errVariable
		}
		p.Variables = append(p.Variables, Variable{eval.Assignment{Name: name, Text: text}, p.private})
		return nil
	})
	set.Func("var-file", "read variables from `file`", func(value string) error {
		if value == "" {
			return errors.New("it names no file")
		}
		p.Variables = append(p.Variables, Variable{Assignment: eval.Assignment{File: value}})
		return nil
	})
	if p.Runs() || p.in("check") {
		set.BoolVar(&p.JSON, "json", false, "machine-readable output")
	}
	if !p.Runs() {
		return
	}
	set.Func("target", "limit the run to `address` and what it needs", addressTo(&p.Targets))
	set.Func("exclude", "leave out `address` and what needs it (OpenTofu)", addressTo(&p.Excludes))
	set.Func("replace", "replace the instance at `address`, once", addressTo(&p.Replaces))
	set.Func("target-file", "read targets from `file` (OpenTofu)", appendTo(&p.TargetFiles))
	set.Func("exclude-file", "read excludes from `file` (OpenTofu)", appendTo(&p.ExcludeFiles))
	set.BoolVar(&p.destroy, "destroy", false, "plan to destroy everything")
	set.BoolVar(&p.refreshOnly, "refresh-only", false, "only bring the state up to date")
	set.BoolVar(&p.Refresh, "refresh", true, "read real objects before planning")
	set.BoolVar(&p.Input, "input", true, "ask for missing variables")
	set.BoolVar(&p.Lock, "lock", true, "lock the state")
	set.StringVar(&p.State, "state", "", "local state `file`")
	set.StringVar(&p.StateOut, "state-out", "", "write the local state to `file`")
	set.StringVar(&p.Backup, "backup", "", "back up the local state to `file`")
	set.Func("invoke", "run the action at `address`, unstaged", func(string) error { p.Invokes = true; return nil })
	for _, name := range []string{"lock-timeout", "parallelism", "deprecation"} {
		p.passOn(name, true, &p.Shared)
	}
	for _, name := range []string{"compact-warnings", "consolidate-warnings", "consolidate-errors", "concise", "show-sensitive"} {
		p.passOn(name, false, &p.Shared)
	}
	if p.in("plan") {
		set.StringVar(&p.Out, "out", "", "save the plan to `file`")
		set.StringVar(&p.GenerateConfigOut, "generate-config-out", "", "write blocks for imported resources to `file`")
		set.BoolVar(&p.DetailedExitCode, "detailed-exitcode", false, "exit with 2 when anything is changing or deferred")
	} else {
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
	p := newParser(&Args{Command: command})
	var flags []Flag
	p.set.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		if isSwitch(f) {
			value = ""
		}
		flags = append(flags, Flag{f.Name, value, usage, p.own[f.Name]})
	})
	return flags
}
