package planner

import (
	"errors"
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// gatesBeyondTargets plans again, with some closed gates switched off, where targets could not leave them out.
// A targeted plan keeps each root output, and under OpenTofu each validated variable, that needs no resource but
// the targeted ones. It evaluates whatever those need, such as a module's count or a call of file.
func gatesBeyondTargets(s *search, d *draft) error {
	gates := closedGatesReached(s, d)
	if others := lists.Except(nodesOf(gates), s.deferred.Has); len(others) > 0 {
		s.deferAll(others, others[0].WithPlace()+" has the same code as a part that waits.")
		return errAgain
	} else if len(gates) == 0 {
		return nil
	}
	failed := d.Draft
	d.request.SwitchedOff = gates
	switch err := makePlan(s, d); {
	case errors.Is(err, stage.ErrNoStandIn),
		err == nil && !d.Failed && !haveSameActions(failed.Plan, d.Plan, tfplan.Change.String):
		d.Draft = failed // the real code has the last word
		return nil
	case err != nil:
		return err
	}
	return unsettledProviders(s, d)
}

// closedGatesReached returns the gates at each error that can only be about one which is deferred already.
func closedGatesReached(s *search, d *draft) (gates []*graph.Gate) {
	for _, problem := range d.Errors() {
		kind, isGate := problem.Gate()
		if !isGate {
			continue
		}
		here := lists.Where(gatesAt(s.Graph, kind, problem), func(gate *graph.Gate) bool {
			return gate.Node.Kind == graph.Call || (kind == graph.FileGate && !gate.Node.IsTargetable())
		})
		if !slices.ContainsFunc(nodesOf(here), s.deferred.Has) {
			continue
		}
		if found, _ := failedGates(s, kind, problem, d.Plan); found == nil { // its error is for failedAtGates to give
			gates = append(gates, here...)
		}
	}
	return gates
}

func haveSameActions(a, b *tfplan.Plan, describe func(tfplan.Change) string) bool {
	actions := func(plan *tfplan.Plan) []string {
		return lists.Sorted(lists.Map(lists.Where(plan.Changes, tfplan.Change.Alters), describe))
	}
	return slices.Equal(actions(a), actions(b))
}
