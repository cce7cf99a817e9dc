package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// atFault returns the resource that an error names, or nil.
func atFault(g *graph.Graph, d *tfdiag.Diagnostic) *graph.Node {
	address, _ := addr.Parse(d.Address) // a provider's is none
	return g.Resource(address)
}

// failedResources defers the resource that a provider could not plan, if it has a dependency still to be applied.
func failedResources(s *search, d *tfdiag.Diagnostic, plan *tfplan.Plan) []deferral {
	if d.Address == "" {
		return unnamedResources(s, d, plan)
	}
	node := atFault(s.Graph, d)
	// An error that points at one argument says that the argument is wrong.
	if node == nil || d.File != "" && (d.File != node.Range().Filename || d.Line != node.Range().Start.Line) {
		return nil
	}
	return tryingAgain(s, node, pendingDependencies(s, node, plan))
}

// unnamedResources is for an error that names nothing, and so may be about any resource that the plan lacks.
// Should it defer the wrong ones, the next plan fails again.
func unnamedResources(s *search, d *tfdiag.Diagnostic, plan *tfplan.Plan) []deferral {
	lacking := lists.Except(ready(s).Managed(), func(node *graph.Node) bool {
		return len(plan.For(node.Address)) > 0 || s.inv.IsSwitchedOff(node)
	})
	// Only of one that has objects is it sure that the plan should have it: another's count may be zero.
	isStored := func(node *graph.Node) bool { return len(s.inv.Objects[node]) > 0 }
	stored, others := lists.Where(lacking, isStored), lists.Except(lacking, isStored)
	byDependency := func(node *graph.Node) []deferral { return tryingAgain(s, node, pendingDependencies(s, node, plan)) }
	found := lists.FlatMap(stored, byDependency)
	if len(found) == 0 && d.Is(tfdiag.UnknownType) {
		// The type of a stored object is no slip of the pen. It went with its server, and comes back with the rest.
		created := lists.Where(ready(s).Managed(), func(node *graph.Node) bool {
			return !s.wasApplied(node) &&
				slices.ContainsFunc(plan.For(node.Address), func(c tfplan.Change) bool { return c.Actions.Create() })
		})
		found = lists.FlatMap(stored, func(node *graph.Node) []deferral { return tryingAgain(s, node, created) })
	}
	if len(found) == 0 {
		found = lists.FlatMap(others, byDependency)
	}
	behind := graph.Behind(lists.Map(found, func(b deferral) *graph.Node { return b.node }))
	return lists.Except(found, func(b deferral) bool { return behind[b.node] })
}

// pendingDependencies stops at providers: a server with an unrelated update pending is no reason to expect a cure.
func pendingDependencies(s *search, node *graph.Node, plan *tfplan.Plan) []*graph.Node {
	return slices.DeleteFunc(pendingIn(graph.UpTo(node.Deps, graph.Provider), plan), s.wasApplied)
}

// tryingAgain defers a resource that has a server to ask, and something to wait for.
func tryingAgain(s *search, node *graph.Node, needs []*graph.Node) []deferral {
	awaited := awaiting(s, node, needs)
	if awaited == "" || node.Provider == nil || graph.IsLogical(node.Provider.Source) && node.IsManaged() {
		return nil
	}
	return because(node, needs, "%s cannot be planned yet, and is tried again once %s.", node.WithPlace(), awaited)
}
