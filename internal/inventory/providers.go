package inventory

import (
	"maps"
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
	for _, object := range inv.State.Managed() {
		if inv.NodeOf[object].Provider == provider {
			keys = append(keys, object.Provider.Key)
		}
	}
	return lists.Map(lists.Distinct(keys), provider.GateAt)
}

// StoredProvider returns the configuration that the state names for an object, if the files have it.
func (inv *Inventory) StoredProvider(object *tfstate.Object) *graph.Node {
	return inv.Graph.FindProvider(object.Provider.Module, object.Provider.Source, object.Provider.Alias)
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
	served := map[*tfstate.Object]bool{}
	for reached := range graph.Reach([]*graph.Gate{gate}, inv.gatesOn) {
		maps.Copy(served, lists.Set(lists.Where(inv.State.Objects, inv.ServedBy(reached))))
	}
	return lists.Where(inv.State.Objects, func(object *tfstate.Object) bool { return served[object] })
}

// gatesOn returns the provider instances whose server is an object of the outer one.
func (inv *Inventory) gatesOn(outer *graph.Gate) []*graph.Gate {
	standsOnOuter := func(read graph.Read) bool {
		return read.Node.Provider == outer.Node &&
			(outer.Key == addr.NoKey || slices.ContainsFunc(inv.Covered(read), inv.ServedBy(outer)))
	}
	return lists.Where(inv.Gates, func(inner *graph.Gate) bool {
		return slices.ContainsFunc(inner.Servers(), standsOnOuter)
	})
}

// Uncreated returns a gate's read of a resource that is surely about to be created.
func (inv *Inventory) Uncreated(gate *graph.Gate) (graph.Read, bool) {
	return lists.Find(gate.Sources(), func(read graph.Read) bool {
		instance, exact := read.Instance()
		isNew := exact && len(inv.Covered(read)) == 0 && len(read.Node.Imports) == 0
		return isNew && read.Role != graph.Blurs && inv.PresenceOf(instance, false) == Configured
	})
}
