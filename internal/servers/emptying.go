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
func (c *Case) CheckEmptying(q Question, plan *tfplan.Plan) error {
	planned := map[string]bool{}
	for _, change := range plan.Effective() {
		planned[change.Address.String()] = true
	}
	if len(planned) == 0 {
		return c.cannotEmpty(q, "Terraform plans to destroy none of them")
	}
	return c.checkDestroying(q, lists.Where(q.State.Objects,
		func(o *tfstate.Object) bool { return planned[o.Address.String()] }))
}

// checkDestroying looks at all that a targeted destroy takes along, on any server.
func (c *Case) checkDestroying(q Question, destroyed []*tfstate.Object) error {
	for _, object := range destroyed {
		if comesBack := c.sharers[object] && c.after == rebuilt; !comesBack && !isDeleted(q, object, true) {
			return c.cannotEmpty(q, "destroying those would also destroy %s, which depends on them", object.Address)
		}
	}
	for _, gate := range q.Gates {
		if gate != c.gate && slices.ContainsFunc(destroyed, q.ServedBy(gate)) && reachOf(q, gate, nil) != own {
			return c.cannotEmpty(q, "the old settings of %s cannot be shown to reach its server", gate)
		}
	}
	if gate := UnreadySibling(q.Inventory, destroyed); gate != nil {
		return c.cannotEmpty(q, "emptying it would configure %s, whose server does not exist yet", gate)
	}
	return nil
}

// UnreadySibling returns a provider instance that has no server yet, and would be
// configured to reach some objects: OpenTofu configures all instances together.
func UnreadySibling(inv *inventory.Inventory, objects []*tfstate.Object) *graph.Gate {
	providers := graph.Set{}
	for _, object := range objects {
		providers[inv.NodeOf[object].Provider] = true
	}
	for _, gate := range inv.Gates {
		if gate.Key != addr.NoKey && providers[gate.Node] {
			if _, waits := inv.Uncreated(gate); waits {
				return gate
			}
		}
	}
	return nil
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
	return lists.Except(q.State.Objects, func(object *tfstate.Object) bool {
		own := addr.Address{Module: object.Stored.Module}
		isLinked := func(module addr.Address) bool { return module.Equal(own) || !module.Block().Equal(own.Block()) }
		depends := slices.ContainsFunc(object.Dependencies,
			func(block string) bool { return slices.ContainsFunc(modules[block], isLinked) })
		return !object.IsManaged() || (!targeted[object] && !depends)
	})
}
