package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
)

// planReady asks for everything that is not deferred.
func planReady(s *search) *draft {
	d := asAsked(s, whole)
	d.request.NoRefresh, d.request.MinimalRefresh = s.NoRefresh || s.Refresh == Changed, s.Refresh == ChangedByTerraform
	if len(s.deferrals) == 0 {
		return d
	}
	d.goal, d.narrowed = partial, true
	d.request.Excludes = nil // they cannot be mixed with targets, which leave them out
	moving := s.inv.Moving()
	if s.OnlyLooks && slices.ContainsFunc(moving, s.isDeferred) { // targets must name each move that the state has
		d.request.State = s.inv.State.Without(lists.Where(moving, s.isDeferred))
		moving = lists.Except(moving, s.isDeferred)
	}
	if d.request.NoRefresh && awaitsLostFile(s) {
		d.request.NoRefresh = false // or the plan would not write it again
		keepToNeeded(s, "It is left for a later stage, since this one must refresh.")
	} else if !s.narrowed {
		if d.request.Targets = targetsFor(s.inv, ready(s), s.deferred, moving); !isTooLong(d.request.Targets) {
			return d
		}
		s.tooLong = true
		keepToNeeded(s, "It is left for a later stage, to keep the list of targets short.")
	}
	d.request.Targets = targetsFor(s.inv, needed(s), s.deferred, moving)
	return d
}

// keepToNeeded defers all that the deferrals do not need.
func keepToNeeded(s *search, reason string) {
	s.narrowed = true
	s.deferAll(lists.Except(lists.Where(s.inv.Resources(), (*graph.Node).IsManaged), needed(s).Has), reason)
}

// awaitsLostFile is false where more has vanished, since a refresh would make that again too.
func awaitsLostFile(s *search) bool {
	lost := lists.Where(lists.FlatMap(s.vanished, s.Graph.Select), needed(s).Has)
	return len(lost) > 0 && lists.All(lost, (*graph.Node).IsFile)
}

// planNothing leaves the plan to the apply. In one process that saves two starts of every
// provider, and is right only where the files show no gate for a rule to be about.
func planNothing(s *search) *draft {
	ungated := s.Execution == InOneProcess && s.Mode == stage.Normal && !s.hasState && s.Refresh == Everything &&
		len(s.Graph.Forecast().Gates) == 0 &&
		len(s.Served)+len(awaited(s.Snapshot)) == 0 && !holdsHome(s)
	if !ungated && s.Execution != Remotely && s.Execution != Invoking {
		return nil
	}
	return asAsked(s, unplanned)
}

// planRefresh asks for all that planGuard has not left out.
func planRefresh(s *search) *draft {
	if s.Mode != stage.RefreshOnly {
		return nil
	}
	d := planReady(s)
	d.goal = refreshing
	return d
}

// needed returns what the stage must hold for the run to get further: what the
// deferrals need, what goes along with that, what waiting providers read, and what is being moved.
func needed(s *search) graph.Set {
	nodes := append(lists.FlatMap(s.deferrals, func(b deferral) []*graph.Node { return b.needs }),
		lists.Except(s.along, s.deferred.Has)...)
	for _, gate := range s.inv.Gates {
		if s.deferred[gate.Node] {
			nodes = append(nodes, lists.Except(graph.NodesOf(gate.Sources()), s.wasApplied)...)
		}
	}
	above := graph.Upstream(append(nodes, s.inv.NodesOf(s.inv.Moving()).Sorted()...)...)
	return lists.Set(lists.Except(above.Sorted(), s.deferred.Has))
}

// ready returns the resources that can be planned now.
func ready(s *search) graph.Set {
	excluded := graph.Downstream(lists.FlatMap(s.Excludes, s.Graph.Select)...)
	return lists.Set(lists.Except(s.inv.Resources(), func(n *graph.Node) bool { return s.deferred[n] || excluded[n] }))
}
