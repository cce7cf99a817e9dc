package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// inOneProcess is the strategy for a stage whose plan nobody needs to see first. If the
// plan fails where a stage may help, nothing has been changed or shown, and it is made again.
func (r *run) inOneProcess(s *stage.Stage) error {
	started := time.Now()
	var changes []tfplan.Change
	seen := map[tfdiag.Event]bool{}
	// The plan's text is kept until it is whole, to be shown in one piece.
	show := sync.OnceFunc(func() {
		s.Plan = tfplan.Of(changes...)
		r.show(s)
		r.Console.Reviewed()
	})
	result, err := r.tf.Unplanned(true, s.Selection, r.Flags, func(message tfdiag.Message) {
		if s.Number > 0 {
			r.Console.Output(message)
			return
		}
		s.Rendering, s.HasChanges = append(s.Rendering, message), s.HasChanges || message.ShowsChanges()
		// Headings are good enough for the counts in a table. Reports are made from plan JSON.
		if address, err := addr.Parse(message.Address); message.Event == tfdiag.Planned && err == nil {
			changes = append(changes, tfplan.Outlined(address, actionsOf(message.Action)...))
		}
		seen[message.Event] = true
		if message.Event == tfdiag.Started {
			s.HasChanges = true
			show()
		}
	})
	// Once changes may have begun there is no second try, though a provisioner's error may speak of init.
	if tfdiag.FailureIn(err) != nil && !seen[tfdiag.Actions] && s.Number == 0 {
		curable := seen[tfdiag.PlanFailed] && slices.ContainsFunc(result.Errors(), (*tfdiag.Diagnostic).MayBeCurable)
		if curable || tfdiag.Says(err, tfdiag.NeedsInit) || tfdiag.Names(err, pool.Source) {
			r.execution = planner.FromFile
			return errReplan
		}
		result.Trailer = slices.Concat(s.Rendering, result.Trailer)
		return result.Err("plan")
	}
	show()
	r.showTrailer(result, err)
	if s.Applied, s.Duration = err == nil, time.Since(started); s.Applied {
		r.History.Record(s)
	}
	return err
}

func actionsOf(action tfjson.Action) tfjson.Actions {
	if action == tfdiag.Replace {
		return tfjson.Actions{tfjson.ActionDelete, tfjson.ActionCreate}
	}
	return tfjson.Actions{action}
}

// unstaged is the strategy for remote execution and for -invoke: one command does it all.
func (r *run) unstaged(s *stage.Stage) error {
	switch {
	case r.earlier != nil:
		return errors.New("a review can only be held against a plan file, which remote execution does not give")
	case r.StageCheck != "":
		return errors.New("-stage-check needs a plan file, which remote execution does not give")
	case r.AsTyped == nil && !r.stopsAtPlan && !r.AutoApprove:
		return errors.New("a root with remote execution cannot be asked about among others; " +
			"run it from its own folder, or pass -auto-approve")
	}
	for _, note := range s.Notes {
		r.Console.Notice(note)
	}
	r.Console.Working("")
	if r.changed = !r.stopsAtPlan || r.AsTyped != nil; r.AsTyped != nil {
		return r.asTyped()
	}
	_, err := r.tf.Unplanned(!r.stopsAtPlan, s.Selection, r.Flags, func(message tfdiag.Message) {
		r.changed = r.changed || message.ShowsChanges()
		r.Console.Output(message)
	})
	return err
}

// asTyped does not see the output, and Terraform may report success for an action that an interrupt has cut short.
func (r *run) asTyped() error {
	err := r.AsTyped()
	if len(r.Invokes) > 0 && !r.OnlyPlans && r.tf.Host.Stopped() {
		r.Console.Notice(fmt.Sprintf("The interrupt came before %s was seen to finish.", addr.Listed(r.Invokes)))
		return runner.ErrInterrupted
	}
	return err
}
