package servers

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// CheckEmptying refuses a plan that was to empty the server, and destroys too little or too much.
func (c *Case) CheckEmptying(plan *tfplan.Plan) error {
	if len(plan.Effective()) == 0 {
		return c.cannotEmpty("Terraform plans to destroy none of them")
	}
	return c.checkDestroying(inventory.Changed(c.q.State.Objects, plan))
}

// checkDestroying looks at all that a targeted destroy takes along, on any server.
func (c *Case) checkDestroying(destroyed []*tfstate.Object) error {
	for _, object := range destroyed {
		if comesBack := c.sharers[object] && c.after == rebuilt; !comesBack && !isDeleted(c.q, object, true) {
			return c.cannotEmpty("destroying those would also destroy %s, which depends on them", object.Address)
		}
	}
	for _, gate := range c.q.Gates {
		if gate != c.gate && slices.ContainsFunc(destroyed, c.q.ServedBy(gate)) && reachOf(c.q, gate, nil) != own {
			return c.cannotEmpty("the old settings of %s cannot be shown to reach its server", gate)
		}
	}
	if gate, found := UnreadySibling(c.q.Inventory, destroyed); found {
		return c.cannotEmpty("emptying it would configure %s, whose server does not exist yet", gate)
	}
	return nil
}

// UnreadySibling returns a provider instance that has no server yet, and would be
// configured to reach some objects: OpenTofu configures all instances together.
func UnreadySibling(inv *inventory.Inventory, objects []*tfstate.Object) (*graph.Gate, bool) {
	return lists.Find(inv.Gates, func(gate *graph.Gate) bool {
		isUsed := func(object *tfstate.Object) bool { return inv.NodeOf[object].Provider == gate.Node }
		_, waits := inv.Uncreated(gate)
		return waits && gate.Key != addr.NoKey && slices.ContainsFunc(objects, isUsed)
	})
}

// withDependents foresees what a destroy that targets some objects takes along: every
// instance that depends on their blocks, except in another instance of the same module.
func withDependents(q Question, objects []*tfstate.Object) []*tfstate.Object {
	targeted, modules := map[*tfstate.Object]bool{}, map[string][]addr.Address{}
	for _, object := range objects {
		block, module := object.Stored.Block().String(), addr.Address{Module: object.Stored.Module}
		if targeted[object] = true; !slices.ContainsFunc(modules[block], module.Equal) {
			modules[block] = append(modules[block], module)
		}
	}
	return lists.Where(q.State.Managed(), func(object *tfstate.Object) bool {
		isLinked := func(module addr.Address) bool { return !object.Stored.IsApartFrom(module) }
		depends := slices.ContainsFunc(object.Dependencies,
			func(block string) bool { return slices.ContainsFunc(modules[block], isLinked) })
		return targeted[object] || depends
	})
}
