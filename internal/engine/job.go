// Package engine is one root's life: plan, show, approve, apply, and again. The planner
// chooses each stage, and a strategy carries it out.
package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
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
	// Deleted is a root whose code has gone while its objects live on.
	Deleted Status = "deleted"
)

// Succeeded reports whether what depends on the root may go ahead.
func (s Status) Succeeded() bool {
	return s == Applied || s == Planned || s == Unchanged || s == Deleted
}

// Outcome is what happened in one root.
type Outcome struct {
	Name, Path string
	Status     Status
	// Kind is set by plan.
	Kind   stage.Exactness
	Stages []*stage.Stage
	// Invokes has the actions of -invoke, which no stage shows.
	Invokes []addr.Address
	// Reason says why the root did not succeed, or is not exact. It holds no secret.
	Reason  string
	Retries []Retry
	// Drift is what has changed outside Terraform.
	Drift []tfplan.Change
	// Secrets must be kept out of any values that are shown. It is set for a run that is reported.
	Secrets  tfplan.Secrets
	Duration time.Duration
}

// Retry is one time that a stage was planned again, or held up, after a failure.
type Retry struct {
	Stage int
	Kind  planner.RemedyKind
	// Reason holds no secret.
	Reason string
	Waited time.Duration
}

// Console is one root's share of the terminal.
type Console interface {
	terraform.Observer
	// Show presents a stage, and Reviewed says that it needs the terminal no longer.
	Show(*stage.Stage)
	Reviewed()
	// Ask gets a variable's value.
	Ask(name, description string, hidden bool) (string, error)
	// Approve asks about the stage that was last shown.
	Approve(question string) (bool, error)
	Fail(err error)
	Finish(outcome *Outcome)
}

// Options are what the user asked of a run.
type Options struct {
	stage.Selection
	terraform.Flags
	Minimal, AutoApprove, NoInput bool
	// RefreshChanged is -refresh=changed.
	RefreshChanged bool
	// Bootstrap lets a root make or remove the place that holds its own state.
	Bootstrap bool
	// OnlyPlans is set for the command plan.
	OnlyPlans bool
	// Invokes has the actions of -invoke.
	Invokes    []addr.Address
	StageCheck string
	// KeptPermit is what the apply of a plan for review may do unseen. It is nil for any other run.
	KeptPermit review.Permit
	// Reported is set when a report needs each plan's JSON.
	Reported bool
	// Brief leaves out the outputs after an apply that has nothing to do.
	Brief bool
	// onlyLooks is set for the refresh that looks for drift.
	onlyLooks bool
}

// Preview is what a plan takes as given, although other roots have only planned it.
type Preview struct {
	Note string
	// Moves are the objects that change roots first.
	Moves []tfplan.Change
	// Secrets are taken out of whatever is shown.
	Secrets tfplan.Secrets
}

// Job is one command in one root.
type Job struct {
	Options
	Root    *root.Root
	TF      *terraform.Client
	Console Console
	Outcome Outcome
	Preview Preview
	planner.Neighbours
	// SecretOutputs has, for each terraform_remote_state, the outputs that are sensitive where they come from.
	SecretOutputs map[*graph.Node][]string
	// Creator names another root of the run that creates an address, if there is one.
	Creator func(addr.Address) string
	// History is what the job has applied.
	History planner.History
	// AsTyped, where set, runs the user's own command line in place of a stage that has no plan.
	AsTyped func() error

	// earlier, where set, is a review that stands in for the question.
	earlier *earlierReview
	started time.Time
	// changed is set for changes that no stage shows: those of a remote run, and objects that a move has brought.
	changed bool
}

// New makes a job.
func New(host *terraform.Host, r *root.Root, options Options, console Console) *Job {
	return &Job{
		Options: options, Root: r, TF: terraform.New(host, r, console), Console: console,
		Outcome: Outcome{Name: r.Name, Path: r.Path},
	}
}

// AskVariables asks once for each variable that has no value. Where it may not,
// Terraform reports them.
func (j *Job) AskVariables() error {
	if program := j.TF.Program; len(j.Excludes) > 0 && !program.Tofu {
		return fmt.Errorf("-exclude and -exclude-file are flags of OpenTofu's, which %s %s does not have", program.Name(),
			program.Version)
	}
	if input := j.Root.Env.Get("TF_INPUT"); j.NoInput || j.JSON || input == "0" || strings.EqualFold(input, "false") {
		return nil
	}
	if len(j.Root.Missing()) > 0 {
		if err := j.TF.Login(terraform.FreshLogin); err != nil { // it may set them
			return err
		}
		if _, err := j.Root.CheckBackend(); err != nil && j.Root.WorkingDir != "" { // no answer would help
			return err
		}
	}
	for _, variable := range j.Root.Missing() {
		answer, err := j.Console.Ask(variable.Name, variable.Text("description"), variable.Flag("sensitive"))
		if err != nil {
			return fmt.Errorf("%s: no value for the required variable %q: %w", tfconfig.Place(variable.Header), variable.Name,
				err)
		}
		if err := j.Root.Answer(variable.Name, answer); err != nil {
			return err
		}
	}
	return nil
}

// Begin starts the job's clock.
func (j *Job) Begin() { j.started = time.Now() }

// Plan plans the first stage, in the root or in a scratch copy of it. There is none
// to return under remote execution.
func (j *Job) Plan(in *terraform.Client, kind stage.Exactness) (*stage.Stage, error) {
	return j.plan(newRun(j, in, nil), kind)
}

func (j *Job) plan(r *run, kind stage.Exactness) (first *stage.Stage, err error) {
	r.stopsAtPlan, r.review = true, func(s *stage.Stage, _ []tfplan.Change) error { return j.check(s) }
	if err = r.loop(nil); len(j.Outcome.Stages) > 0 {
		first = j.Outcome.Stages[0]
	}
	if err == nil || first != nil {
		j.Outcome.Kind = kind
	}
	return first, err
}

// Peek plans the first stage out of sight, without a refresh or a lock.
func (j *Job) Peek() (*stage.Stage, error) {
	defer j.Console.Working("")
	return j.unseen(Options{
		Selection: stage.Selection{Mode: stage.Normal, NoRefresh: true}, Flags: terraform.Flags{NoLock: true},
		OnlyPlans: true,
	})
}

// unseen makes a plan that is never applied, and so cannot harm the roots that depend on this one.
func (j *Job) unseen(options Options) (*stage.Stage, error) {
	looker := &Job{Options: options, Root: j.Root, TF: j.TF, Console: j.Console}
	looker.Withdrawn = j.Withdrawn
	return newRun(looker, j.TF, nil).next()
}

// Apply runs every stage.
func (j *Job) Apply() error { return newRun(j, j.TF, j.approve).loop(nil) }

// HasChanges reports whether the root has, or had, anything to do.
func (j *Job) HasChanges() bool {
	return j.changed || slices.ContainsFunc(j.Outcome.Stages,
		func(s *stage.Stage) bool { return s.HasChanges || !s.Final })
}

// End records and shows how the job ended, and reports whether it succeeded.
func (j *Job) End(err error) bool {
	if j.Conclude(err); j.Outcome.Status == Failed {
		j.Console.Fail(err)
	}
	j.Console.Finish(&j.Outcome)
	return j.Outcome.Status.Succeeded()
}

// Conclude only records how the job ended.
func (j *Job) Conclude(err error) {
	if !j.started.IsZero() {
		j.Outcome.Duration = time.Since(j.started)
	}
	if j.Outcome.Status = j.statusAfter(err); j.Outcome.Status == Failed {
		j.Outcome.Reason = err.Error()
	}
}

func (j *Job) statusAfter(err error) Status {
	switch {
	case errors.Is(err, ErrDeclined):
		return Declined
	case errors.Is(err, terraform.ErrUnsaved): // even after an interrupt, the same command must not go on
		return Failed
	case errors.Is(err, runner.ErrInterrupted), err != nil && j.TF.Host.Stopped():
		return Interrupted
	case err != nil:
		return Failed
	case !j.HasChanges() && j.AsTyped == nil:
		return Unchanged
	case j.OnlyPlans:
		return Planned
	}
	return Applied
}

// Skip ends a job that never began.
func (j *Job) Skip(reason string) {
	j.Outcome.Status, j.Outcome.Reason = Skipped, reason
	j.Console.Finish(&j.Outcome)
}
