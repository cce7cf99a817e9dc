package planner

import (
	"errors"
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// expandsDeferred plans again, with some modules switched off, where targets could not leave them out. A targeted
// plan keeps each root output, and under OpenTofu each validated variable, that needs no resource but the targeted.
// One in or behind a module has that module's count evaluated.
func expandsDeferred(s *search, d *draft) error {
	calls := callsExpanded(s, d)
	if others := lists.Except(calls, s.deferred.Has); len(others) > 0 {
		s.deferAll(others, others[0].WithPlace()+" has the same code as a module that waits.")
		return errAgain
	} else if len(calls) == 0 {
		return nil
	}
	failed := d.Draft
	d.request.SwitchedOff = calls
	switch err := makePlan(s, d); {
	case errors.Is(err, stage.ErrNoStandIn), err == nil && !d.Failed && !haveSameActions(failed.Plan, d.Plan):
		d.Draft = failed // the real code has the last word
		return nil
	case err != nil:
		return err
	}
	return unsettledProviders(s, d)
}

// callsExpanded returns the calls at each error that can only be about one which is deferred already.
func callsExpanded(s *search, d *draft) (calls []*graph.Node) {
	for _, problem := range d.Errors() {
		kind, isGate := problem.Gate()
		if !isGate || !slices.Contains([]graph.GateKind{graph.CountGate, graph.ForEachGate, graph.EnabledGate}, kind) {
			continue
		}
		here := lists.Where(s.Graph.At(problem.File, problem.Line), func(n *graph.Node) bool { return n.Kind == graph.Call })
		if found, _ := failedGates(s, kind, problem, d.Plan); found == nil && slices.ContainsFunc(here, s.deferred.Has) {
			calls = append(calls, here...)
		}
	}
	return lists.Distinct(calls)
}

func haveSameActions(a, b *tfplan.Plan) bool {
	actions := func(plan *tfplan.Plan) []string {
		return lists.Sorted(lists.Map(lists.Where(plan.Changes, tfplan.Change.Alters), tfplan.Change.String))
	}
	return slices.Equal(actions(a), actions(b))
}
