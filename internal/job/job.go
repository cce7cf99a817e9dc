// Package job carries out one command in one root: it asks for what is missing,
// has each stage reviewed, and says how the root ended.
package job

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Status is how a root ended.
type Status string

// The statuses, as the report spells them.
const (
	Applied     Status = "applied"
	Planned     Status = "planned"
	Unchanged   Status = "unchanged"
	Failed      Status = "failed"
	Skipped     Status = "skipped"
	Declined    Status = "declined"
	Interrupted Status = "interrupted"
)

// Succeeded reports whether what depends on the root may go ahead.
func (s Status) Succeeded() bool { return s == Applied || s == Planned || s == Unchanged }

// Outcome is what happened in one root.
type Outcome struct {
	Name, Path string
	Status     Status
	// Kind is set by plan.
	Kind   planfile.Kind
	Stages []*stage.Stage
	// Reason says why the root did not succeed, or is not exact. It holds no secret.
	Reason   string
	Duration time.Duration
}

// Console is one root's share of the terminal.
type Console interface {
	stage.Observer
	// Ask gets a variable's value.
	Ask(name, description string, hidden bool) (string, error)
	// Approve asks about the stage that was last shown.
	Approve(question string) (bool, error)
	Fail(err error)
	Finish(outcome *Outcome)
}

// Job is one command in one root.
type Job struct {
	Root    *root.Root
	Args    *tfargs.Args
	Options stage.Options
	Console Console
	Outcome Outcome

	started time.Time
	changed bool
}

// New makes a job with the options that the command line asks for.
func New(r *root.Root, args *tfargs.Args, console Console) *Job {
	return &Job{
		Root: r, Args: args, Console: console, Outcome: Outcome{Name: r.Name, Path: r.Path},
		Options: stage.Options{
			Mode: args.Mode, Targets: args.Targets, Excludes: args.Excludes, Replaces: args.Replaces,
			NoRefresh: !args.Refresh, Minimal: args.Minimal, JSON: args.JSON, NoLock: !args.Lock, Flags: args.Shared, PlanFlags: args.PlanOnly, ApplyFlags: args.ApplyOnly,
			StateOut: args.StateOut, Backup: args.Backup, GenerateConfigOut: args.GenerateConfigOut, Inspect: args.StageCheck != "",
		},
	}
}

// AskVariables asks once for each variable that has no value. Where it may not,
// Terraform reports them.
func (j *Job) AskVariables() error {
	if len(j.Args.Excludes) > 0 && !j.Root.TF.Tofu || len(j.Args.TargetFiles) > 0 && !j.Root.TF.AtLeast("99.0.0", "1.10.0") {
		return fmt.Errorf("-exclude, -exclude-file and -target-file are flags of OpenTofu's, which %s %s does not have", j.Root.TF.Name(), j.Root.TF.Version)
	}
	input := j.Root.Env().Get("TF_INPUT")
	if !j.Args.Input || j.Args.JSON || input == "0" || strings.EqualFold(input, "false") {
		return nil
	}
	return j.ask(j.Root.Missing())
}

func (j *Job) ask(variables []*tfconfig.Block) error {
	for _, variable := range variables {
		answer, err := j.Console.Ask(variable.Name, variable.Text("description"), variable.Flag("sensitive"))
		if err != nil {
			return fmt.Errorf("%s: no value for the required variable %q: %w", tfconfig.Place(variable.Header), variable.Name, err)
		}
		if err := j.Root.Answer(variable.Name, answer); err != nil {
			return err
		}
	}
	return nil
}

// Begin starts the job's clock.
func (j *Job) Begin() { j.started = time.Now() }

// Plan plans the first stage in the job's root, or in a scratch copy of it.
func (j *Job) Plan(in *root.Root, kind planfile.Kind) (*stage.Stage, error) {
	run := stage.New(in, j.Options, j.Console)
	first, err := run.Plan()
	if err != nil {
		return nil, err
	}
	j.Console.Reviewed()
	j.Outcome.Stages, j.Outcome.Kind = run.Stages, kind
	return first, j.check(first)
}

// Apply runs every stage.
func (j *Job) Apply() error {
	if args := j.Args; args.AutoApprove && args.StageCheck+args.Report+args.Summary == "" {
		run := stage.New(j.Root, j.Options, j.Console)
		if done, err := run.Direct(); done {
			j.Outcome.Stages = run.Stages
			return err
		}
	}
	return j.run(nil, func(s *stage.Stage) error {
		if err := j.check(s); err != nil || j.Args.AutoApprove || !s.HasChanges {
			return err
		}
		if approved, err := j.Console.Approve(j.question(s)); err != nil {
			return err
		} else if !approved {
			return stage.ErrDeclined
		}
		return nil
	})
}

func (j *Job) run(first *stage.Stage, review func(*stage.Stage) error) error {
	run := stage.New(j.Root, j.Options, j.Console)
	if first != nil {
		run.Adopt(first)
	}
	err := run.Apply(first, review)
	j.Outcome.Stages = run.Stages
	return err
}

func (j *Job) question(s *stage.Stage) string {
	question := "Do you want to perform these actions"
	switch {
	case j.Options.Mode == runner.Destroy:
		question = "Do you really want to destroy all resources"
	case j.Options.Mode == runner.RefreshOnly || s.Kind == stage.Moves:
		question = "Would you like to update the state to reflect these detected changes"
	}
	if workspace := j.Root.CurrentWorkspace(); workspace != "default" {
		question += fmt.Sprintf(" in workspace %q", workspace)
	}
	return question + "?"
}

// check lets the -stage-check command veto a stage.
func (j *Job) check(s *stage.Stage) error {
	if j.Args.StageCheck == "" || s.Plan.JSON == nil {
		return nil
	}
	shell := []string{"/bin/sh", "-c"}
	if runtime.GOOS == "windows" {
		shell = []string{"cmd", "/C"}
	}
	var output bytes.Buffer
	cmd := exec.Command(shell[0], shell[1], j.Args.StageCheck) //nolint:noctx // the supervisor passes signals on
	cmd.Env = j.Root.Env().With("TFSTAGE_ROOT", j.Root.Name).With("TFSTAGE_STAGE", fmt.Sprint(s.Number))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(s.Plan.JSON), &output, &output
	status, err := j.Root.Host.Supervisor.Run(cmd)
	for line := range strings.Lines(output.String()) {
		j.Console.Output(runner.Message{Text: strings.TrimRight(line, "\r\n"), Stderr: true})
	}
	if err == nil && status != 0 {
		err = fmt.Errorf("the -stage-check command refused stage %d with status %d, so it was not applied", s.Number, status)
	}
	return err
}

// End records and shows how the job ended, and reports whether it succeeded.
func (j *Job) End(err error) bool {
	outcome := &j.Outcome
	if !j.started.IsZero() {
		outcome.Duration = time.Since(j.started)
	}
	changed := j.changed || slices.ContainsFunc(outcome.Stages, func(s *stage.Stage) bool { return s.HasChanges || !s.Final })
	switch {
	case errors.Is(err, stage.ErrDeclined):
		outcome.Status = Declined
	case errors.Is(err, runner.ErrInterrupted), err != nil && j.Root.Host.Supervisor.Stopped():
		outcome.Status = Interrupted
	case err != nil:
		outcome.Status, outcome.Reason = Failed, err.Error()
		j.Console.Fail(err)
	case !changed:
		outcome.Status = Unchanged
	case j.Args.Command == "plan":
		outcome.Status = Planned
	default:
		outcome.Status = Applied
	}
	j.Console.Finish(outcome)
	return outcome.Status.Succeeded()
}

// Skip ends a job that never began.
func (j *Job) Skip(reason string) {
	j.Outcome.Status, j.Outcome.Reason = Skipped, reason
	j.Console.Finish(&j.Outcome)
}
