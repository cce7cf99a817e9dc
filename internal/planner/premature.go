package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// FailedOnlyPrematurely reports whether a targeted apply made all its changes, and
// failed only in values that read what it left out.
//
// OpenTofu and Terraform 1.5 evaluate an output that reads both a targeted resource
// and one left out, taking the latter as empty, though their plan did not. A later
// stage's plan evaluates it properly, and so reports any error that is real.
func FailedOnlyPrematurely(g *graph.Graph, plan *tfplan.Plan, failures []*tfdiag.Diagnostic, done Completions) bool {
	leftOut := lists.Except(g.Nodes, func(node *graph.Node) bool {
		return !node.IsTargetable() || len(plan.For(node.Address)) > 0
	})
	premature := graph.Downstream(leftOut...)
	var suspects []*graph.Node
	for _, d := range failures {
		nodes := g.At(d.File, d.Line) // one in each call of a module
		if d.Address != "" || slices.ContainsFunc(nodes, actsOnServers) || !slices.ContainsFunc(nodes, premature.Has) {
			return false
		}
		suspects = append(suspects, nodes...)
	}
	// An error skips only what depends on its place.
	skippable := graph.Downstream(suspects...)
	return len(suspects) > 0 && !slices.ContainsFunc(plan.Effective(), func(change tfplan.Change) bool {
		node := g.Resource(change.Address)
		return (node == nil || skippable[node]) && !done.Has(change)
	})
}

func actsOnServers(node *graph.Node) bool {
	return node.IsTargetable() || node.Kind == graph.Ephemeral || node.Kind == graph.Provider
}
