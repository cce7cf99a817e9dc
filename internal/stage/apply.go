package stage

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfplan"
)

// apply applies exactly one stage's plan.
func (r *Run) apply(stage *Stage) error {
	started := time.Now()
	defer func() { stage.Duration += time.Since(started) }()
	if stage.Saved { // the folder may owe what the plan knows nothing of
		stored, err := readLedger(r.ledger)
		if err != nil {
			return err
		}
		stage.Owed = append(stage.Owed, stored.Debts...)
	}
	r.debts, r.ledgerRead = stage.Owed, true
	// Written first, so that not even kill -9 loses a replacement. A run of one
	// stage keeps none, like plain Terraform.
	keepsLedger := r.options.Mode == runner.Normal && (!stage.IsOnly() || r.inherited || stage.Saved)
	save := func() error {
		if !keepsLedger {
			return nil
		}
		return writeLedger(r.ledger, r.lineage, r.debts)
	}
	if !stage.Final {
		if err := save(); err != nil {
			return err
		}
	}

	var err error
	if !stage.HasChanges && !stage.Saved && r.options.Mode == runner.Normal && !r.options.JSON && r.options.StateOut == "" && r.keepsState(stage) {
		err = r.reportNothingToDo()
	} else {
		err = r.runApply(stage, func(address string) {
			if left := without(r.debts, address); len(left) < len(r.debts) {
				r.debts = left
				_ = save() // tried again when the stage ends
			}
		})
	}
	if err == nil {
		r.record(stage)
		r.settleDebts(stage)
		if r.options.StateOut != "" {
			r.root.FollowState(r.options.StateOut)
			r.options.StateOut = ""
		}
		r.options.Backup = "-" // the backup is of the state before the run
	}
	_ = os.Remove(stage.PlanFile) // the scratch folder goes anyway
	if err != nil && stage.IsOnly() {
		return err
	}
	return errors.Join(err, save())
}

func (r *Run) keepsState(stage *Stage) bool {
	glance := tfplan.GlanceAt(stage.PlanFile)
	if !glance.Idle {
		return false
	}
	state, err := r.root.State()
	return err == nil && glance.Keeps(state.Raw)
}

// settleDebts drops what a stage has paid. Its triggers have now surely fired.
func (r *Run) settleDebts(stage *Stage) {
	for _, change := range stage.Plan.Effective() {
		if len(r.debts) > 0 && !change.Deposed && (change.Creates() || change.Deletes()) {
			r.debts = without(r.debts, change.Address.String())
		}
	}
	var left []Debt
	limited := len(r.options.Targets)+len(r.options.Excludes) > 0
	for _, debt := range r.debts {
		// A last stage that was planned with every debt ignores only what does not exist.
		if !stage.Final || ((limited || stage.Saved) && !slices.ContainsFunc(r.options.Replaces, debt.Address.Equal)) {
			left = append(left, Debt{Address: debt.Address})
		}
	}
	r.debts = left
}

func (r *Run) runApply(stage *Stage, paid func(address string)) error {
	flags := stage.ApplyFlags
	if !stage.Saved {
		var err error
		if flags, err = r.root.ApplyFlags(); err != nil {
			return err
		}
	}
	flags = slices.Concat([]string{"apply", "-input=false"}, flags, r.applyFlags())
	filter := applyFilter{stage: stage, destroying: r.options.Mode == runner.Destroy}
	done := newCompletions()
	result, err := r.root.TF.Stream(append(flags, stage.PlanFile), func(message runner.Message) {
		done.note(message)
		if address := message.Created + message.Destroyed; address != "" {
			paid(address)
		}
		if message, shown := filter.pass(message); shown && !r.isRepeatedVersion(message) {
			r.observer.Output(message)
		}
	})
	if result.Status == statusFailed && !stage.Final && !r.root.Host.Supervisor.Stopped() && failedOnlyPrematurely(r.root.Graph, stage.Plan, result.Errors(), done) {
		result = runner.Result{Trailer: slices.DeleteFunc(result.Trailer, runner.Message.IsError)}
	}
	r.showTrailer(result)
	return r.root.TF.Check("apply", result, err)
}

func (r *Run) applyFlags() []string {
	flags := append(r.commonFlags(r.root), r.options.ApplyFlags...)
	if r.options.StateOut != "" {
		flags = append(flags, "-state-out="+r.options.StateOut)
	}
	if r.options.Backup != "" {
		flags = append(flags, "-backup="+r.options.Backup)
	}
	return flags
}

// showTrailer shows what a failure does not carry. After an interrupt it is all
// that tells what was left undone.
func (r *Run) showTrailer(result runner.Result) {
	if result.Status == 0 || r.root.Host.Supervisor.Stopped() {
		for _, message := range result.Trailer {
			r.observer.Output(message)
		}
	}
}

// reportNothingToDo ends a run as Terraform would, without starting it and every
// provider once more to write nothing.
func (r *Run) reportNothingToDo() error {
	text := "\n" + success("Apply complete! Resources: 0 added, 0 changed, 0 destroyed.")
	if len(r.root.Graph.Root.Module.Outputs) > 0 && !r.options.Brief {
		outputs, err := r.root.Outputs()
		if err != nil {
			return err
		}
		text += "\n\n" + success("Outputs:") + "\n\n" + strings.TrimRight(string(outputs), "\n")
	}
	for line := range strings.SplitSeq(text, "\n") {
		r.observer.Output(runner.Message{Text: line})
	}
	return nil
}

func success(text string) string { return "\x1b[1m\x1b[32m" + text + "\x1b[0m" }

// applyFilter makes the apply of a plan file read like part of one command.
type applyFilter struct {
	stage      *Stage
	destroying bool
	inOutputs  bool
}

var (
	destroySummary = regexp.MustCompile(`Apply complete! Resources: 0 added, 0 changed, (\d+) destroyed`)
	applyOperation = strings.NewReplacer(`"operation":"apply"`, `"operation":"destroy"`)
)

func (f *applyFilter) pass(message runner.Message) (runner.Message, bool) {
	if f.destroying && strings.Contains(message.Text, "Apply complete!") {
		message.Text = applyOperation.Replace(destroySummary.ReplaceAllString(message.Text, "Destroy complete! Resources: $1 destroyed"))
	}
	if !f.stage.Saved && (message.Type == "planned_change" || message.Type == "resource_drift") {
		return message, false // shown with the plan
	}
	if f.stage.Final && len(f.stage.Waits) == 0 {
		return message, true
	}
	// Outputs are stale until the last stage.
	f.inOutputs = f.inOutputs || (message.Type == "" && message.Plain() == "Outputs:")
	if message.Type == "outputs" || (f.inOutputs && message.Diagnostic == nil) {
		return message, false
	}
	return message.WithoutTargetingWarning()
}
