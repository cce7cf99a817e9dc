package planner

import (
	"maps"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/diff"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// With -refresh=changed, guard plans refresh what the gates read, and the stage is planned without a
// refresh. That plan stands if a refresh of just what it changes finds nothing. In doubt, all is refreshed.

// hasDriftedSource reports whether a guard plan found a server gone, or other than the state has it.
func hasDriftedSource(d *draft) bool {
	return len(d.gates) > 0 && len(d.Plan.Vanished) > 0 || slices.ContainsFunc(d.gates, func(gate *graph.Gate) bool {
		return slices.ContainsFunc(gate.Sources(), func(read graph.Read) bool {
			return slices.ContainsFunc(d.Plan.Drift, func(c tfplan.Change) bool {
				return c.Address.Block().Equal(read.Node.Address) && tfplan.DiffersAt(c.Change, read.Path)
			})
		})
	})
}

// planDrifted plans, with a refresh, what changes and what uses the objects that have drifted.
func planDrifted(s *search) *draft {
	if s.drifted == nil || len(s.deferred.list) > 0 {
		return nil
	}
	return &draft{goal: whole, narrowed: true, request: stage.Request{
		Selection: stage.Selection{Mode: stage.Normal, Targets: s.drifted, Replaces: s.Replaces},
	}}
}

// refreshChanged asks for another plan unless what this one changes is as the state has it.
func refreshChanged(s *search, d *draft) (bool, error) {
	existing := lists.Except(d.Plan.Effective(), func(c tfplan.Change) bool { return c.Actions.Create() })
	if s.Refresh != Changed || len(existing) == 0 {
		return false, nil
	}
	addresses := func(changes []tfplan.Change) []addr.Address {
		return addr.Distinct(lists.Map(changes, func(c tfplan.Change) addr.Address { return c.Address }))
	}
	if s.Refresh = Everything; isTooLong(addresses(existing)) {
		return true, nil
	}
	found, err := s.tf.Plan(stage.Request{
		Selection: stage.Selection{Mode: stage.RefreshOnly, Targets: addresses(existing)}, Guard: true, Aside: true,
		Suffices: func(outline *tfplan.Plan) bool { return !outline.Drifted },
	})
	if err != nil || found.Failed {
		return true, err
	}
	var users []*graph.Node
	drift := lists.Where(found.Plan.Drift, func(c tfplan.Change) bool {
		return c.Address.Mode == addr.Managed && (c.Deletes() || len(diff.Lines("", c.Change, nil)) > 0)
	})
	for _, change := range drift {
		if node := s.Graph.Resource(change.Address); node != nil {
			users = append(users, node.Users...)
		}
	}
	if len(drift) == 0 {
		s.Refresh = Changed
		return false, nil
	}
	// A stage of its own is not worth it after another, and would run twice what changes in every plan.
	if d.goal != whole || s.Stages+len(s.Targets)+len(s.Excludes) > 0 ||
		slices.ContainsFunc(s.Graph.Nodes, func(n *graph.Node) bool {
			return n.Kind == graph.Managed &&
				n.MayChangeEveryRun()
		}) {
		return true, nil
	}
	err = s.loadState()
	targets := slices.Concat(addresses(d.Plan.Effective()),
		targetsFor(s.inv, graph.Downstream(users...), nil, s.inv.Moving()))
	if targets = lists.Except(targets, nothing.Equal); !isTooLong(targets) {
		s.drifted = targets
	}
	return true, err
}

func noteRefresh(s *search, d *draft, next *stage.Stage) error {
	if d.goal == whole && d.narrowed && s.drifted != nil {
		next.Waits = []stage.Wait{{Reason: "Something that is about to change has drifted, so this stage is limited to it."}}
		next.Unevaluated = slices.Collect(maps.Keys(s.Graph.Root.Module.Outputs))
	} else if s.Refresh == Everything {
		return nil
	}
	next.Notes = append(next.Notes,
		"Only what is about to change, and what providers read, was refreshed. Drift elsewhere was not looked for.")
	return nil
}
