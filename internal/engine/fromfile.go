package engine

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// fromFile is the usual strategy: it applies exactly the plan that was shown.
func (r *run) fromFile(s *stage.Stage) error {
	started, owedBefore := time.Now(), r.owed.List
	defer func() {
		s.Duration += time.Since(started)
		_ = os.Remove(s.PlanFile) // the scratch folder goes anyway
	}()
	err := r.owed.begin(s, r.drafts.lineage)
	if err != nil {
		return err
	}
	if r.wouldWriteNothing(s) {
		err = r.reportNothingToDo()
	} else {
		err = r.apply(s)
	}
	switch {
	case err == nil:
		r.record(s)
	case tfdiag.Says(err, tfdiag.StalePlan) && !s.Saved:
		r.Console.Notice("Another run changed the state before this plan was applied, so it is made again.")
		r.Outcome.Stages, r.recovery = r.Outcome.Stages[:s.Number-1], recovery{}
		r.owed.List, err = owedBefore, errReplan
	}
	return errors.Join(err, r.owed.end(s))
}

func (r *run) record(s *stage.Stage) {
	s.Applied = true
	r.recovery.end(s)
	r.History.Record(s)
	r.owed.settle(s)
	r.drafts.written = len(r.History.Applied) > 0
	// Later stages read what this one wrote, and the backup is of the state before the run.
	r.tf.StatePath, r.StateOut, r.Backup = cmp.Or(r.StateOut, r.tf.StatePath), "", "-"
}

func (r *run) apply(s *stage.Stage) error {
	done, inOutputs, apply := planner.Completions{}, false, r.tf.Apply
	if s.InOneProcess || r.recovery.tried[planner.OneProcess] > 0 {
		apply = r.tf.ApplyAnew
	}
	result, err := apply(s, r.Flags, func(message tfdiag.Message) {
		r.owed.begun = r.owed.begun || message.Event == tfdiag.Started
		if message.Event == tfdiag.Completed || message.Event == tfdiag.Invoked {
			done[planner.Completion{Address: message.Address, Action: message.Action}]++
		}
		if message.Event == tfdiag.Completed && message.Action != tfjson.ActionUpdate && r.owed.made(message.Address) {
			_ = r.owed.save(s) // tried again when the stage ends
		}
		// The apply of a plan file should read like part of one command.
		if r.Mode == stage.Destroy {
			message = message.AsDestroy()
		}
		shown := s.Saved || (message.Event != tfdiag.Planned && message.Event != tfdiag.Drifted)
		if inOutputs = inOutputs || message.Event == tfdiag.Outputs; shown && (!s.Final || len(s.Waits) > 0) {
			message, shown = message.Without(tfdiag.Targeting)
			shown = shown && (!inOutputs || message.Diagnostic != nil) // outputs are stale until the last stage
		}
		if shown && !r.isRepeatedVersion(message) {
			r.Console.Output(message)
		}
	})
	if tfdiag.FailureIn(err) != nil && !s.Final && !s.Plan.IsOutline &&
		planner.FailedOnlyPrematurely(r.Root.Graph, s.Plan, result.Errors(), done) {
		result, err = tfdiag.Result{Trailer: slices.DeleteFunc(result.Trailer, tfdiag.Message.IsError)}, nil
	}
	if r.showTrailer(result, err); err != nil {
		r.noteFailure(s, done)
		r.owed.Replacements = append(r.owed.Replacements, stage.Replacing(done.Untriggered(r.Root.Graph, s.Plan))...)
	}
	return err
}

func (r *run) wouldWriteNothing(s *stage.Stage) bool {
	if s.HasChanges || s.Saved || r.Mode != stage.Normal || r.JSON || r.StateOut != "" {
		return false
	}
	state, err := r.tf.State()
	return err == nil && terraform.GlanceAt(s.PlanFile).Keeps(state.Raw)
}

// reportNothingToDo ends a run as Terraform would, without starting it and every
// provider once more to write nothing.
func (r *run) reportNothingToDo() error {
	success := func(text string) string { return "\n\x1b[1m\x1b[32m" + text + "\x1b[0m\n" }
	text := success("Apply complete! Resources: 0 added, 0 changed, 0 destroyed.")
	if len(r.Root.Graph.Root.Outputs) > 0 && !r.Brief {
		outputs, err := r.tf.Outputs()
		if err != nil {
			return err
		}
		text += success("Outputs:") + "\n" + string(outputs)
	}
	r.output(tfdiag.Lines(text))
	return nil
}
