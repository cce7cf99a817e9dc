package inventory

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfstate"
)

// perInstance splits the gate of a provider with for_each, since each instance has a
// server and objects of its own. The gate with no key stands for instances not known.
func (inv *Inventory) perInstance(gate *graph.Gate) []*graph.Gate {
	provider := gate.Node
	if provider.Repetition() == nil {
		return []*graph.Gate{gate}
	}
	expanded := inv.Expand(provider, provider.Scope.Path, false)
	keys := slices.Clone(expanded.Keys)
	if !expanded.Sure {
		keys = append(keys, addr.NoKey)
	}
	for _, object := range inv.State.Objects {
		if object.IsManaged() && inv.NodeOf[object].Provider == provider {
			keys = append(keys, object.Provider.Key)
		}
	}
	var gates []*graph.Gate
	seen := map[addr.Key]bool{}
	for _, key := range keys {
		if !seen[key] {
			seen[key], gates = true, append(gates, provider.GateAt(key))
		}
	}
	return gates
}

// ServedBy tests for the objects of one provider instance.
func (inv *Inventory) ServedBy(gate *graph.Gate) func(*tfstate.Object) bool {
	single := gate.Node.Repetition() == nil
	return func(object *tfstate.Object) bool {
		return object.IsManaged() && inv.NodeOf[object].Provider == gate.Node && (single || object.Provider.Key == gate.Key)
	}
}

// ObjectsOn returns the objects of a provider instance, and of those whose servers
// are among these objects.
func (inv *Inventory) ObjectsOn(gate *graph.Gate) []*tfstate.Object {
	var tests []func(*tfstate.Object) bool
	for reached := range graph.Reach([]*graph.Gate{gate}, inv.gatesOn) {
		tests = append(tests, inv.ServedBy(reached))
	}
	return lists.Except(inv.State.Objects, func(object *tfstate.Object) bool {
		return !slices.ContainsFunc(tests, func(isServed func(*tfstate.Object) bool) bool { return isServed(object) })
	})
}

// gatesOn returns the provider instances whose server is an object of the outer one.
func (inv *Inventory) gatesOn(outer *graph.Gate) []*graph.Gate {
	standsOnOuter := func(read graph.Read) bool {
		return read.Node.Provider == outer.Node &&
			(outer.Key == addr.NoKey || slices.ContainsFunc(inv.Covered(read), inv.ServedBy(outer)))
	}
	return lists.Except(inv.Gates, func(inner *graph.Gate) bool {
		return !slices.ContainsFunc(inner.Servers(), standsOnOuter)
	})
}

// Uncreated returns a gate's read of a resource that is surely about to be created.
func (inv *Inventory) Uncreated(gate *graph.Gate) (graph.Read, bool) {
	for _, read := range gate.Sources() {
		instance, exact := read.Instance()
		isNew := exact && len(inv.Covered(read)) == 0 && len(read.Node.Imports) == 0
		if isNew && read.Role != graph.Blurs && inv.PresenceOf(instance, false) == Configured {
			return read, true
		}
	}
	return graph.Read{}, false
}
