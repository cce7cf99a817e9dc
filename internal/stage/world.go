package stage

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfstate"
)

// world is everything that is known before a stage is planned.
type world struct {
	Options
	graph  *graph.Graph
	values *eval.Module
	policy func(provider *graph.Node) root.Policy
	// console evaluates an expression of the root module against the state.
	console     func(source string) (any, bool)
	hasSettings func(tfconfig.Source) bool
	// command spells a command for the user to run.
	command func(words ...string) string
	// applied has the instances that earlier stages of this run changed.
	applied map[string]bool

	// gates has each instance of the providers that may have to wait, and are within the run.
	gates []*graph.Gate
	// within has the nodes that the user's targets leave in. Nil means all.
	within graph.Set
	// chosen has the nodes that a destroy removes. Nil means all.
	chosen graph.Set

	state   *tfstate.State
	objects map[*graph.Node][]*tfstate.Object
	nodeOf  map[*tfstate.Object]*graph.Node
	orphans []*graph.Node
	keys    map[string]expansion
	// seen has the module instances that the state, failed plans and the references show.
	seen map[string][]addr.Key
}

// know takes in the state. Until then the world has none.
func (w *world) know(state *tfstate.State) {
	w.state, w.orphans = state, nil
	w.objects, w.nodeOf = map[*graph.Node][]*tfstate.Object{}, map[*tfstate.Object]*graph.Node{}
	w.keys, w.seen = map[string]expansion{}, map[string][]addr.Key{}
	orphans := map[string]*graph.Node{}
	for _, object := range state.Objects {
		node := w.graph.Resource(object.Address)
		if node == nil && !object.IsManaged() {
			continue
		}
		if block := object.Address.Block(); node == nil {
			if orphans[block.String()] == nil {
				provider := w.graph.FindProvider(object.Provider.Module, object.Provider.Source, object.Provider.Alias)
				orphans[block.String()] = w.graph.Orphan(block, provider, len(orphans))
				w.orphans = append(w.orphans, orphans[block.String()])
			}
			node = orphans[block.String()]
		}
		w.objects[node], w.nodeOf[object] = append(w.objects[node], object), node
		w.see(object.Address)
	}
	w.limit()
	used := graph.Set{}
	for _, node := range w.orphans {
		used[node.Provider] = true
	}
	w.gates = nil
	for _, gate := range w.graph.ProviderGates() {
		if !w.policy(gate.Node).Tolerant && w.isWithin(gate.Node) && (len(gate.Node.Users) > 0 || used[gate.Node]) {
			w.gates = append(w.gates, w.perInstance(gate)...)
		}
	}
}

// limit works out what -target and -exclude leave in.
func (w *world) limit() {
	named := func(addresses []addr.Address) []*graph.Node {
		var nodes []*graph.Node
		for _, address := range addresses {
			nodes = append(nodes, w.graph.Select(address)...)
			for _, orphan := range w.orphans {
				if address.Block().Contains(orphan.Address) {
					nodes = append(nodes, orphan)
				}
			}
		}
		return nodes
	}
	var kept []*graph.Node
	switch destroying := w.Mode == runner.Destroy; {
	case len(w.Targets) > 0 && destroying:
		kept = w.downstream(named(w.Targets)...).Sorted()
	case len(w.Targets) > 0:
		kept = named(w.Targets)
	case len(w.Excludes) > 0:
		// A resource with only some instances excluded still needs its provider.
		whole := named(slices.DeleteFunc(slices.Clone(w.Excludes), func(a addr.Address) bool { return !a.Equal(a.Block()) }))
		excluded := w.downstream(whole...)
		if destroying {
			excluded = graph.Upstream(whole...)
		}
		kept = slices.DeleteFunc(w.allResources(), func(node *graph.Node) bool { return excluded[node] })
	default:
		return
	}
	w.chosen, w.within = graph.SetOf(kept...), graph.Upstream(kept...)
}

func (w *world) isWithin(node *graph.Node) bool { return w.within == nil || w.within[node] }

func (w *world) allResources() []*graph.Node {
	return slices.DeleteFunc(slices.Concat(w.graph.Nodes, w.orphans), func(node *graph.Node) bool { return !node.IsTargetable() })
}

// resources lists the resources and data sources that the run may touch.
func (w *world) resources() []*graph.Node {
	return slices.DeleteFunc(w.allResources(), func(node *graph.Node) bool { return !w.isWithin(node) })
}

// downstream is graph.Downstream with the orphans, which the graph does not hold.
func (w *world) downstream(nodes ...*graph.Node) graph.Set {
	set := graph.Downstream(nodes...)
	for _, orphan := range w.orphans {
		if slices.ContainsFunc(orphan.Deps, func(dep *graph.Node) bool { return set[dep] }) {
			set[orphan] = true
		}
	}
	return set
}

// covered returns the objects in the state that a read concerns.
func (w *world) covered(read graph.Read) []*tfstate.Object {
	return slices.DeleteFunc(slices.Clone(w.objects[read.Node]), func(object *tfstate.Object) bool {
		return object.Deposed || !read.Covers(object.Address)
	})
}

// moving returns the objects whose move the next plan must record.
func (w *world) moving() []*tfstate.Object {
	return slices.DeleteFunc(slices.Clone(w.state.Objects), func(object *tfstate.Object) bool { return !object.IsMoving() })
}

func addressesOf(objects []*tfstate.Object) []addr.Address {
	addresses := make([]addr.Address, len(objects))
	for i, object := range objects {
		addresses[i] = object.Address
	}
	return addr.Distinct(addresses)
}
