package planner

import (
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Completion is a step that an apply has reported done. With no Action, it is an action that the change triggers.
type Completion struct {
	Address string
	Action  tfjson.Action
}

// Completions counts them.
type Completions map[Completion]int

func (c Completions) did(change tfplan.Change, action tfjson.Action) bool {
	return c[Completion{change.Address.String(), action}] > 0
}

// Has reports whether all of a change has been made.
func (c Completions) Has(change tfplan.Change) bool {
	return !change.Alters() || lists.All(change.Actions, func(action tfjson.Action) bool {
		return action == tfjson.ActionForget || c.did(change, action)
	})
}

// Parts reports whether a change has been parted from the actions that it triggers. A new plan has either all
// of those, with the change, or none.
func (c Completions) Parts(change tfplan.Change) bool {
	invoked := c[Completion{Address: change.Address.String()}]
	if c.Has(change) || c.did(change, tfjson.ActionCreate) {
		return invoked < len(change.Invokes)
	}
	return invoked > 0 && len(change.Invokes) > 0
}

// Untriggered returns the replacements that are still to be made, and whose triggers may not fire again.
func (c Completions) Untriggered(g *graph.Graph, plan *tfplan.Plan) []addr.Address {
	hasBegun := func(change tfplan.Change) bool {
		return slices.ContainsFunc(change.Actions, func(action tfjson.Action) bool { return c.did(change, action) })
	}
	isSpent := func(t graph.Trigger) bool { return slices.ContainsFunc(plan.For(t.Node.Address), hasBegun) }
	return tfplan.AddressesOf(lists.Where(plan.Changes, func(change tfplan.Change) bool {
		node := g.Resource(change.Address) // a saved plan outlasts its code
		return change.Reason == "replace_by_triggers" && !c.did(change, tfjson.ActionCreate) &&
			node != nil && slices.ContainsFunc(node.Triggers(), isSpent)
	}))
}
