// Package tfargs reads command lines as Terraform does: flags take one dash or
// two, and a value after "=" or a space.
package tfargs

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/orchestrate"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/suggest"
)

// defaultJobs is how many roots run at once.
func defaultJobs(command string) int {
	if command == "run" { // its programs write straight to the terminal
		return 1
	}
	return 8
}

// Args is a command line as typed options.
type Args struct {
	Command string
	// Options say how roots are run, and Repo which.
	orchestrate.Options
	Repo repo.Options

	TargetFiles, ExcludeFiles   []string
	NoColor, DetailedExitCode   bool
	Out, Report, Summary        string
	Record, Reviewed, At, Check string
	PullRequest                 bool
	Unreviewed                  *review.Permit
	Format, Dir                 string
	Fix, Write                  bool
	// Takes has what split is to move.
	Takes []addr.Address
	// Operands are the words that are no flags.
	Operands []string
	// Native has the words that can go to Terraform as they are: not tfstage's own flags, the variables or -out.
	Native []string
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
	p := newParser(command)
	a := p.Args
	p.defineListed(listed)
	p.private = true
	if err := p.parse(fromEnvironment); err != nil {
		return nil, fmt.Errorf("in TF_CLI_ARGS: %w", err)
	}
	p.private = false
	if err := p.parse(typed); err != nil {
		return nil, err
	}
	switch {
	case p.destroy && p.refreshOnly, p.refreshOnly && command == "destroy":
		return nil, errors.New("-destroy and -refresh-only are different modes; give one")
	case p.destroy || command == "destroy":
		a.Mode = stage.Destroy
	case p.refreshOnly:
		a.Mode = stage.RefreshOnly
	}
	a.OnlyPlans, a.Saves = p.in("plan", "drift"), a.Out != ""
	a.Reported = a.Report+a.Summary+a.Record != "" || a.PullRequest || p.in("drift")
	if a.OnlyPlans && (a.Record+a.Out != "" || a.PullRequest) {
		a.KeptPermit = a.Permit(review.DefaultPermit())
	}
	a.Repo.Lists, a.Repo.Runs, a.Repo.Destroys = p.in("roots", "ci"), Runs(command), a.Mode == stage.Destroy
	return a, a.validate()
}

func (a *Args) validate() error {
	switch {
	case a.Mode == stage.RefreshOnly && a.NoRefresh:
		return errors.New("-refresh-only has nothing to do with -refresh=false")
	case a.RefreshChanged && (a.Mode == stage.RefreshOnly || a.Command == "drift"):
		return errors.New("-refresh=changed looks for no drift, which is all that this command does")
	case len(a.Targets)+len(a.TargetFiles) > 0 && len(a.Excludes)+len(a.ExcludeFiles) > 0:
		return errors.New("-target and -exclude cannot be used together")
	case a.Reviewed != "" && a.PullRequest, a.FollowsReview() && len(a.Operands) > 0:
		return errors.New("a saved plan, -reviewed and -pull-request each say what is approved; give one")
	case a.At != "" && (a.Mode != stage.Destroy || len(a.Repo.Names) == 0 || a.Saves || a.Repo.ChangedSince != ""):
		return errors.New("-at is for destroying a root by name, without -out or -changed-since: destroy -root=NAME -at=REF")
	case a.Command == "drift" && (a.Mode != stage.Normal || a.NoRefresh || len(a.Replaces)+len(a.Invokes) > 0):
		return errors.New("drift takes no flag that changes what is planned, other than -target and -exclude")
	case len(a.Invokes) > 0 && (a.StageCheck+a.Record+a.Reviewed != "" || a.PullRequest):
		return errors.New("-invoke gives no plan for a policy check or a review. Save one with " +
			"`tfstage plan -invoke=ADDRESS -out=FILE`, and have that checked: `tfstage apply -stage-check=COMMAND FILE`")
	case a.Mode != stage.Normal && len(a.Replaces) > 0:
		return fmt.Errorf("-replace cannot be used in %s mode", a.Mode)
	case (a.Repo.WithDependencies || a.Repo.WithDependents) && a.Repo.ChangedSince == "" &&
		len(a.Repo.Names)+len(a.Repo.Environments)+len(a.Repo.Tags) == 0:
		return errors.New("-with-dependencies and -with-dependents add to -root, -env, -tag or -changed-since")
	case len(a.Operands) > operandLimits[a.Command]:
		return fmt.Errorf("too many arguments: %q. To run in a folder, put -chdir=DIR before the command",
			a.Operands[operandLimits[a.Command]:])
	}
	return nil
}

var operandLimits = map[string]int{"apply": 1, "ci": 1, "pool": 1, "split": 1, "run": math.MaxInt}

type parser struct {
	*Args
	set                  *flag.FlagSet
	own                  map[string]bool
	private              bool
	destroy, refreshOnly bool
}

func (p *parser) parse(words []string) error {
	for _, piece := range pieces(words, p.takesValue) {
		if err := p.set.Parse(piece); err != nil {
			return p.explain(err)
		}
		p.Operands = append(p.Operands, p.set.Args()...)
		if name := flagName(piece[0]); !p.own[name] && !setsVariables(name) && name != "out" {
			p.Native = append(p.Native, piece...)
		}
	}
	return nil
}

// pieces cuts a command line into flags, each with its value, and operands. A "--" takes all that follows.
func pieces(words []string, takesValue func(flag string) bool) (all [][]string) {
	for len(words) > 0 {
		length := 1
		if words[0] == "--" {
			length = len(words)
		} else if takesValue(flagName(words[0])) && !strings.Contains(words[0], "=") {
			length = min(2, len(words))
		}
		all, words = append(all, words[:length]), words[length:]
	}
	return all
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

func (p *parser) takesValue(name string) bool {
	f := p.set.Lookup(name)
	if f == nil {
		return false
	}
	value, mayBeSwitch := f.Value.(interface{ IsBoolFlag() bool })
	return !mayBeSwitch || !value.IsBoolFlag()
}

var errVariable = errors.New("-var takes NAME=VALUE")

func newParser(command string) *parser {
	p := &parser{set: flag.NewFlagSet(command, flag.ContinueOnError), own: map[string]bool{}}
	p.Args = &Args{Command: command, Format: "text", Repo: repo.Options{Command: command}}
	p.Mode, p.Jobs = stage.Normal, defaultJobs(command)
	p.set.SetOutput(io.Discard)
	p.defineOwn()
	p.set.VisitAll(func(f *flag.Flag) { p.own[f.Name] = true })
	p.defineTerraform()
	return p
}

func (p *parser) in(commands ...string) bool { return slices.Contains(commands, p.Command) }

// Runs reports whether a command plans or applies.
func Runs(command string) bool {
	return slices.Contains([]string{"plan", "apply", "destroy", "drift"}, command)
}

// FollowsReview reports whether an earlier review stands in for the question.
func (a *Args) FollowsReview() bool { return a.Reviewed != "" || (a.PullRequest && !a.OnlyPlans) }

// Permit is the value of -unreviewed, if that was given.
func (a *Args) Permit(otherwise review.Permit) review.Permit {
	return *cmp.Or(a.Unreviewed, &otherwise)
}
