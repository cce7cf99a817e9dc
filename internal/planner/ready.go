package planner

import (
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
)

// planReady asks for everything that is not deferred.
func planReady(s *search) *draft {
	d := &draft{goal: whole, request: stage.Request{Selection: s.Selection}}
	d.request.NoRefresh, d.request.MinimalRefresh = s.NoRefresh || s.Refresh == Changed, s.Refresh == ChangedByTerraform
	if len(s.deferred.list) == 0 {
		return d
	}
	d.goal, d.narrowed = partial, true
	d.request.Excludes = nil // they cannot be mixed with targets, which leave them out
	if !s.narrowed {
		if d.request.Targets = targetsFor(s.inv, ready(s), s.deferred.nodes, s.inv.Moving()); !isTooLong(d.request.Targets) {
			return d
		}
		s.narrowed, s.tooLong = true, true
		needed := needed(s)
		s.add(deferAll(s, "It is left for a later stage, to keep the list of targets short.", func(node *graph.Node) bool {
			return node.Kind == graph.Managed && !needed[node]
		})...)
	}
	d.request.Targets = targetsFor(s.inv, needed(s), s.deferred.nodes, s.inv.Moving())
	return d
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
	return &draft{goal: unplanned, request: stage.Request{Selection: s.Selection}}
}

// planRefresh leaves out the providers whose source does not exist, since nothing will create it.
func planRefresh(s *search) *draft {
	if s.Mode != stage.RefreshOnly {
		return nil
	}
	found, _ := sourcelessProviders(s, nil) // it has no error
	s.add(found...)
	d := planReady(s)
	d.goal = refreshing
	return d
}

func deferAll(s *search, reason string, test func(*graph.Node) bool) []deferral {
	var found []deferral
	for _, node := range s.inv.Resources() {
		if test(node) {
			found = append(found, deferral{node: node, reason: reason})
		}
	}
	return found
}

// needed returns what the stage must hold for the run to get further: what the
// deferrals need, what waiting providers read, and what is being moved.
func needed(s *search) graph.Set {
	var nodes []*graph.Node
	for _, b := range s.deferred.list {
		nodes = append(nodes, b.needs...)
	}
	for _, gate := range s.inv.Gates {
		for _, source := range graph.NodesOf(gate.Sources()) {
			if s.deferred.nodes[gate.Node] && !s.wasApplied(source) {
				nodes = append(nodes, source)
			}
		}
	}
	for _, object := range s.inv.Moving() {
		nodes = append(nodes, s.inv.NodeOf[object])
	}
	needed := graph.Upstream(nodes...)
	for node := range s.deferred.nodes {
		delete(needed, node)
	}
	return needed
}

// ready returns the resources that can be planned now.
func ready(s *search) graph.Set {
	var partly []*graph.Node
	for _, address := range s.Excludes {
		partly = append(partly, s.inv.Graph.Select(address)...)
	}
	excluded, ready := graph.Downstream(partly...), graph.Set{}
	for _, node := range s.inv.Resources() {
		if !s.deferred.nodes[node] && !excluded[node] {
			ready[node] = true
		}
	}
	return ready
}
