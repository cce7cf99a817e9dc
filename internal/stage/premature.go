package stage

import (
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfplan"
)

// completions has the instances that an apply has reported done, by action.
type completions struct{ created, updated, destroyed map[string]bool }

func newCompletions() completions {
	return completions{created: map[string]bool{}, updated: map[string]bool{}, destroyed: map[string]bool{}}
}

func (c completions) note(message runner.Message) {
	c.created[message.Created], c.updated[message.Updated], c.destroyed[message.Destroyed] = true, true, true
}

func (c completions) has(change tfplan.Change) bool {
	address := change.Address.String()
	return (!change.Creates() || c.created[address]) && (!change.Deletes() || c.destroyed[address]) && (!change.Actions.Update() || c.updated[address])
}

// failedOnlyPrematurely reports whether a targeted apply made all its changes, and
// failed only in values that read what it left out.
//
// OpenTofu and Terraform 1.5 evaluate an output that reads both a targeted resource
// and one left out, taking the latter as empty, though their plan did not. A later
// stage's plan evaluates it properly, and so reports any error that is real.
func failedOnlyPrematurely(g *graph.Graph, plan *tfplan.Plan, failures []*runner.Diagnostic, done completions) bool {
	leftOut := slices.DeleteFunc(slices.Clone(g.Nodes), func(node *graph.Node) bool {
		return !node.IsTargetable() || len(plan.For(node.Address)) > 0
	})
	premature := graph.Downstream(leftOut...)
	var suspects []*graph.Node
	for _, d := range failures {
		nodes := g.At(d.File, d.Line) // one in each call of a module
		if d.Address != "" || slices.ContainsFunc(nodes, actsOnServers) || !slices.ContainsFunc(nodes, func(node *graph.Node) bool { return premature[node] }) {
			return false
		}
		suspects = append(suspects, nodes...)
	}
	// An error skips only what depends on its place.
	skippable := graph.Downstream(suspects...)
	return len(suspects) > 0 && !slices.ContainsFunc(plan.Effective(), func(change tfplan.Change) bool {
		node := g.Resource(change.Address)
		return (node == nil || skippable[node]) && !done.has(change)
	})
}

func actsOnServers(node *graph.Node) bool {
	return node.IsTargetable() || node.Kind == graph.Ephemeral || node.Kind == graph.Provider
}
