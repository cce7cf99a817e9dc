package stage

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// perInstance splits the gate of a provider with for_each, since each instance has a
// server and objects of its own. The gate with no key stands for instances not known.
func (w *world) perInstance(gate *graph.Gate) []*graph.Gate {
	provider := gate.Node
	if provider.Repetition() == nil {
		return []*graph.Gate{gate}
	}
	expanded := w.expand(provider, provider.Scope.Path, false)
	keys := slices.Clone(expanded.keys)
	if !expanded.sure {
		keys = append(keys, addr.NoKey)
	}
	for _, object := range w.state.Objects {
		if object.IsManaged() && w.nodeOf[object].Provider == provider {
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

// servedBy tests for the objects of one provider instance.
func (w *world) servedBy(gate *graph.Gate) func(*tfstate.Object) bool {
	single := gate.Node.Repetition() == nil
	return func(object *tfstate.Object) bool {
		return object.IsManaged() && w.nodeOf[object].Provider == gate.Node && (single || object.Provider.Key == gate.Key)
	}
}

// objectsOn returns the objects of a provider instance, and of those whose servers
// are among these objects.
func (w *world) objectsOn(gate *graph.Gate) []*tfstate.Object {
	var tests []func(*tfstate.Object) bool
	for reached := range graph.Reach([]*graph.Gate{gate}, w.gatesOn) {
		tests = append(tests, w.servedBy(reached))
	}
	return slices.DeleteFunc(slices.Clone(w.state.Objects), func(object *tfstate.Object) bool {
		return !slices.ContainsFunc(tests, func(isServed func(*tfstate.Object) bool) bool { return isServed(object) })
	})
}

// gatesOn returns the provider instances whose server is an object of the outer one.
func (w *world) gatesOn(outer *graph.Gate) []*graph.Gate {
	standsOnOuter := func(read graph.Read) bool {
		return read.Node.Provider == outer.Node && (outer.Key == addr.NoKey || slices.ContainsFunc(w.covered(read), w.servedBy(outer)))
	}
	return slices.DeleteFunc(slices.Clone(w.gates), func(inner *graph.Gate) bool { return !slices.ContainsFunc(inner.Servers(), standsOnOuter) })
}

// unreadySibling returns a provider instance that has no server yet, and would be
// configured to reach some objects: OpenTofu configures all instances together.
func (w *world) unreadySibling(objects []*tfstate.Object) *graph.Gate {
	providers := graph.Set{}
	for _, object := range objects {
		providers[w.nodeOf[object].Provider] = true
	}
	for _, gate := range w.gates {
		if gate.Key != addr.NoKey && providers[gate.Node] {
			if _, waits := w.closedWithoutPlan(gate); waits {
				return gate
			}
		}
	}
	return nil
}

// sharedDependencies returns the blocks that all of some objects last depended on.
func sharedDependencies(objects []*tfstate.Object) []string {
	return slices.DeleteFunc(slices.Clone(objects[0].Dependencies), func(block string) bool {
		return slices.ContainsFunc(objects, func(object *tfstate.Object) bool { return !slices.Contains(object.Dependencies, block) })
	})
}

// naming returns the fewest stored addresses that take in these objects and no other.
func (w *world) naming(objects []*tfstate.Object) []addr.Address {
	others := map[string]int{}
	for _, object := range w.state.Objects {
		others[object.Stored.Resource().String()]++
	}
	for _, object := range objects {
		others[object.Stored.Resource().String()]--
	}
	addresses := make([]addr.Address, len(objects))
	for i, object := range objects {
		if addresses[i] = object.Stored.Resource(); others[addresses[i].String()] > 0 {
			addresses[i] = object.Stored
		}
	}
	return addr.Distinct(addresses)
}

func (w *world) forget(objects []*tfstate.Object) string {
	return w.command(slices.Concat([]string{"state rm"}, addr.Strings(w.naming(objects)))...)
}

// withDependents foresees what a destroy that targets some objects takes along: every
// instance that depends on their blocks, except in another instance of the same module.
func (w *world) withDependents(objects []*tfstate.Object) []*tfstate.Object {
	targeted, modules := map[*tfstate.Object]bool{}, map[string][]addr.Address{}
	for _, object := range objects {
		block, module := object.Stored.Block().String(), addr.Address{Module: object.Stored.Module}
		if targeted[object] = true; !slices.ContainsFunc(modules[block], module.Equal) {
			modules[block] = append(modules[block], module)
		}
	}
	return slices.DeleteFunc(slices.Clone(w.state.Objects), func(object *tfstate.Object) bool {
		own := addr.Address{Module: object.Stored.Module}
		isLinked := func(module addr.Address) bool { return module.Equal(own) || !module.Block().Equal(own.Block()) }
		depends := slices.ContainsFunc(object.Dependencies, func(block string) bool { return slices.ContainsFunc(modules[block], isLinked) })
		return !object.IsManaged() || (!targeted[object] && !depends)
	})
}

// destroyedBy returns the objects that a destroy plan removes.
func (w *world) destroyedBy(plan *tfplan.Plan) []*tfstate.Object {
	destroyed := map[string]bool{}
	for _, change := range plan.Effective() {
		destroyed[change.Address.String()] = true
	}
	return slices.DeleteFunc(slices.Clone(w.state.Objects), func(object *tfstate.Object) bool { return !destroyed[object.Address.String()] })
}
