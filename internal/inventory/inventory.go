// Package inventory ties a configuration to its state: which objects belong to which
// block and provider, which instances the files still have, and what -target leaves in.
package inventory

import (
	"encoding/json"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Inventory is what is known of a root before a plan.
type Inventory struct {
	stage.Selection
	Graph  *graph.Graph
	Values *eval.Module
	// Console evaluates an expression of the root module against the state. It is nil if that is not known.
	Console func(source string) json.RawMessage

	// Load sets the rest.
	State   *tfstate.State
	Objects map[*graph.Node][]*tfstate.Object
	NodeOf  map[*tfstate.Object]*graph.Node
	// Orphans stand for the resources that only the state has.
	Orphans []*graph.Node
	// Gates has each instance of the providers that may have to wait, and are within the run.
	Gates []*graph.Gate

	// within has the nodes that the user's targets leave in, and chosen those that a
	// destroy removes. Nil means all.
	within, chosen graph.Set
	keys           map[string]Expansion
	// seen has the module instances that the state, failed plans and the references show.
	seen map[string][]addr.Key
}

// Load takes in the state.
func (inv *Inventory) Load(state *tfstate.State) {
	inv.State, inv.Orphans = state, nil
	inv.Objects, inv.NodeOf = map[*graph.Node][]*tfstate.Object{}, map[*tfstate.Object]*graph.Node{}
	inv.keys, inv.seen = map[string]Expansion{}, map[string][]addr.Key{}
	orphans := map[string]*graph.Node{}
	for _, object := range state.Objects {
		node := inv.Graph.Resource(object.Address)
		if node == nil && !object.IsManaged() {
			continue
		}
		if block := object.Address.Block(); node == nil {
			if orphans[block.String()] == nil {
				orphans[block.String()] = inv.Graph.Orphan(block, inv.StoredProvider(object), len(orphans))
				inv.Orphans = append(inv.Orphans, orphans[block.String()])
			}
			node = orphans[block.String()]
		}
		inv.Objects[node], inv.NodeOf[object] = append(inv.Objects[node], object), node
		inv.See(object.Address)
	}
	inv.limit()
	used := lists.Set(lists.Map(inv.Orphans, func(orphan *graph.Node) *graph.Node { return orphan.Provider }))
	inv.Gates = nil
	for _, gate := range inv.Graph.ProviderGates() {
		if !gate.Node.Policy.Tolerant && inv.Includes(gate.Node) && (len(gate.Node.Users) > 0 || used[gate.Node]) {
			inv.Gates = append(inv.Gates, inv.perInstance(gate)...)
		}
	}
}

// limit works out what -target and -exclude leave in.
func (inv *Inventory) limit() {
	named := func(addresses []addr.Address) []*graph.Node {
		var nodes []*graph.Node
		for _, address := range addresses {
			nodes = append(nodes, inv.Graph.Select(address)...)
			for _, orphan := range inv.Orphans {
				if address.Block().Contains(orphan.Address) {
					nodes = append(nodes, orphan)
				}
			}
		}
		return nodes
	}
	var kept []*graph.Node
	switch destroying := inv.Mode == stage.Destroy; {
	case len(inv.Targets) > 0 && destroying:
		kept = inv.Downstream(named(inv.Targets)...).Sorted()
	case len(inv.Targets) > 0:
		kept = named(inv.Targets)
	case len(inv.Excludes) > 0:
		// A resource with only some instances excluded still needs its provider.
		whole := named(lists.Where(inv.Excludes, func(a addr.Address) bool { return a.Equal(a.Block()) }))
		excluded := inv.Downstream(whole...)
		if destroying {
			excluded = graph.Upstream(whole...)
		}
		kept = lists.Except(inv.AllResources(), excluded.Has)
	default:
		return
	}
	inv.chosen, inv.within = graph.SetOf(kept...), graph.Upstream(kept...)
}

// Includes reports whether the run may touch a node.
func (inv *Inventory) Includes(node *graph.Node) bool { return inv.within == nil || inv.within[node] }

// Destroys reports whether a destroy removes an object.
func (inv *Inventory) Destroys(object *tfstate.Object) bool {
	return object.IsManaged() && (inv.chosen == nil || inv.chosen[inv.NodeOf[object]])
}

// Destroyed lists those that it removes.
func (inv *Inventory) Destroyed() []*tfstate.Object {
	return lists.Where(inv.State.Objects, inv.Destroys)
}

// Changed keeps the objects that a plan does anything to.
func Changed(objects []*tfstate.Object, plan *tfplan.Plan) []*tfstate.Object {
	return lists.Where(objects, func(o *tfstate.Object) bool {
		return o.IsManaged() && slices.ContainsFunc(plan.At(o.Address), tfplan.Change.Acts)
	})
}

// NodesOf returns the blocks of some objects. A data source that the files no longer have has none.
func (inv *Inventory) NodesOf(objects []*tfstate.Object) graph.Set {
	nodes := lists.Set(lists.Map(objects, func(o *tfstate.Object) *graph.Node { return inv.NodeOf[o] }))
	delete(nodes, nil)
	return nodes
}

// AllResources lists the resources and data sources, orphans included.
func (inv *Inventory) AllResources() []*graph.Node {
	return append(lists.Where(inv.Graph.Nodes, (*graph.Node).IsTargetable), inv.Orphans...)
}

// Resources lists the resources and data sources that the run may touch.
func (inv *Inventory) Resources() []*graph.Node { return lists.Where(inv.AllResources(), inv.Includes) }

// Downstream is graph.Downstream with the orphans, which the graph does not hold.
func (inv *Inventory) Downstream(nodes ...*graph.Node) graph.Set {
	set := graph.Downstream(nodes...)
	for _, orphan := range inv.Orphans {
		if slices.ContainsFunc(orphan.Deps, set.Has) {
			set[orphan] = true
		}
	}
	return set
}

// Covered returns the objects in the state that a read concerns.
func (inv *Inventory) Covered(read graph.Read) []*tfstate.Object {
	return lists.Except(inv.Objects[read.Node], func(object *tfstate.Object) bool {
		return object.Deposed || !read.Covers(object.Address)
	})
}

// Moving returns the objects whose move the next plan must record.
func (inv *Inventory) Moving() []*tfstate.Object {
	return lists.Where(inv.State.Objects, (*tfstate.Object).IsMoving)
}

// Naming returns the fewest stored addresses that take in these objects and no other.
func (inv *Inventory) Naming(objects []*tfstate.Object) []addr.Address {
	others := map[string]int{}
	for _, object := range inv.State.Objects {
		others[object.Stored.Resource().String()]++
	}
	for _, object := range objects {
		others[object.Stored.Resource().String()]--
	}
	return addr.Distinct(lists.Map(objects, func(object *tfstate.Object) addr.Address {
		if others[object.Stored.Resource().String()] > 0 {
			return object.Stored
		}
		return object.Stored.Resource()
	}))
}
