package stage

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// checkAbandoned refuses to plan objects whose provider has lost its block, or its address,
// along with them. It now has only its fallback. The sign is in the state, which
// records a provider's sources as dependencies of each of its objects. A user who
// targets the objects is taken to know.
func (w *world) checkAbandoned() error {
	byProvider, stored := map[tfconfig.Source][]*tfstate.Object{}, map[string]*tfstate.Object{}
	for _, object := range w.state.Objects {
		if source := object.Provider.Source; object.IsManaged() && !graph.IsLogical(source) {
			byProvider[source], stored[object.Stored.Block().String()] = append(byProvider[source], object), object
		}
	}
	for _, source := range slices.Sorted(maps.Keys(byProvider)) {
		objects := byProvider[source]
		if len(w.Targets) > 0 || slices.ContainsFunc(objects, func(object *tfstate.Object) bool { return !w.isAbandoned(object) }) {
			continue
		}
		// A block that never had an address is common, so there the source must go too.
		hasBlock := slices.ContainsFunc(objects, func(object *tfstate.Object) bool { return w.nodeOf[object].Provider.HasBlock() })
		shared := slices.DeleteFunc(sharedDependencies(objects), func(block string) bool {
			server := stored[block]
			return server == nil || server.Provider.Source == source || (hasBlock && !w.nodeOf[server].IsOrphan())
		})
		if len(shared) > 0 && w.hasSettings(source) {
			lack, remedy := "has no block any more", "provider block"
			if hasBlock {
				lack, remedy = "is given no address", "provider's address"
			}
			return refuse("%s would be deleted through provider %q, which %s. All its objects depend on %s, "+
				"and if it was configured from that, it now reaches only a fallback server.", listed(addressesOf(objects)), source.Type(), lack, strings.Join(shared, ", ")).
				advise("Put the "+remedy+" back until its objects are gone. If the environment does name the right server, run this first:", w.applyOnly(objects))
		}
	}
	return nil
}

// isAbandoned reports whether the run deletes an object that is gone from the files,
// through a provider that they do not point anywhere.
func (w *world) isAbandoned(object *tfstate.Object) bool {
	node := w.nodeOf[object]
	return node.IsOrphan() && w.isWithin(node) && !w.isForgotten(object) && !node.Provider.HasAddress()
}

// checkServerless refuses to delete all of a provider's objects when its server is
// switched off and has already left the state, so that only the fallback remains.
// Where some objects stay, the environment is taken to name their server.
func (w *world) checkServerless() error {
	for _, gate := range w.gates {
		servers := gate.Servers()
		if len(w.Targets) > 0 || len(servers) == 0 || slices.ContainsFunc(servers, w.mayExist) {
			continue
		}
		if objects := w.objectsOn(gate); w.allLeave(objects) && w.losesAddress(gate) {
			return w.onlyFallback(gate, listed(subjectsOf(servers)), objects)
		}
	}
	return nil
}

// mayExist reports whether the state or the configuration may have what is read.
func (w *world) mayExist(read graph.Read) bool {
	if instance, exact := read.Instance(); exact {
		return len(w.covered(read)) > 0 || w.presenceOf(instance, false) != dropped
	}
	return !w.isSwitchedOff(read.Node)
}

func subjectsOf(reads []graph.Read) []addr.Address {
	addresses := make([]addr.Address, len(reads))
	for i, read := range reads {
		addresses[i] = read.Subject()
	}
	return addr.Distinct(addresses)
}

// checkWithdrawn is checkServerless for a server that another root has taken away.
func (w *world) checkWithdrawn() error {
	for _, gate := range w.gates {
		for _, gone := range w.Withdrawn {
			objects := w.objectsOn(gate)
			if len(w.Targets) == 0 && len(objects) > 0 && w.isOnlyAddress(gate, gone) && (w.onceRead(gone) || w.allLeave(objects)) {
				return w.onlyFallback(gate, fmt.Sprintf("the output %q of root %s", gone.Output, gone.Root), objects)
			}
		}
	}
	return nil
}

// isOnlyAddress reports whether a setting that reads a withdrawn output has no other source left.
func (w *world) isOnlyAddress(gate *graph.Gate, gone Upstream) bool {
	remains := func(read graph.Read) bool {
		isArgument := slices.ContainsFunc(read.Via, (*graph.Node).IsTargetable) // of the data source, not its result
		return !isArgument && !slices.ContainsFunc(w.Withdrawn, func(other Upstream) bool { return other.Meets(read, nil) })
	}
	return slices.ContainsFunc(gate.Reads, func(read graph.Read) bool {
		return read.Locates() && gone.Meets(read, nil) && !slices.ContainsFunc(gate.Reads, func(other graph.Read) bool {
			return other.Setting == read.Setting && other.Locates() && remains(other)
		})
	})
}

// onceRead reports whether the state's copy of a terraform_remote_state has an output.
func (w *world) onceRead(upstream Upstream) bool {
	return slices.ContainsFunc(w.objects[upstream.Node], func(object *tfstate.Object) bool {
		var stored struct {
			Outputs struct{ Value map[string]any }
		}
		return object.Address.Equal(upstream.Instance) && json.Unmarshal(object.Attributes, &stored) == nil && stored.Outputs.Value[upstream.Output] != nil
	})
}

// allLeave reports whether there are objects, and the run would delete every one.
func (w *world) allLeave(objects []*tfstate.Object) bool {
	return len(objects) > 0 && !slices.ContainsFunc(objects, func(object *tfstate.Object) bool {
		return w.presenceOf(object.Address, false) != dropped || w.isForgotten(object) || !w.isWithin(w.nodeOf[object])
	})
}

func (w *world) onlyFallback(gate *graph.Gate, source string, objects []*tfstate.Object) error {
	return refuse("%s takes its server from %s, which does not exist. It would look for %s on a fallback server.", gate, source, listed(addressesOf(objects))).
		advise("If they went with the server, forget them, and run this command again:", w.forget(objects)).
		advise("If the environment does name the right server, run this first:", w.applyOnly(objects))
}

func (w *world) applyOnly(objects []*tfstate.Object) string {
	return w.command(slices.Concat([]string{"apply"}, runner.AddressFlags("-target", w.naming(objects)))...)
}

// checkVanished refuses to go on with the objects of a server that has vanished and
// is not made again. A later stage would take their provider for settled.
func (r *round) checkVanished(plan *tfplan.Plan) error {
	stranded := map[*tfstate.Object]bool{}
	for _, gate := range r.gates {
		vanished := slices.ContainsFunc(gate.Servers(), func(read graph.Read) bool { return len(r.live(read)) < len(r.covered(read)) })
		if vanished && !hasSuccessor(gate, plan) && !slices.ContainsFunc(graph.NodesOf(gate.Servers()), func(server *graph.Node) bool { return r.blocked[server] }) {
			for _, object := range r.objectsOn(gate) {
				stranded[object] = true
			}
		}
	}
	if len(stranded) == 0 {
		return nil
	}
	return r.checkReachable(func(object *tfstate.Object) bool { return stranded[object] })
}

// checkReachable refuses to touch objects, without creating anything first, through
// a provider whose server is gone or cannot be shown to be the old one.
func (r *round) checkReachable(touched func(*tfstate.Object) bool) error {
	for _, gate := range r.gates {
		objects := slices.DeleteFunc(r.objectsOn(gate), func(object *tfstate.Object) bool { return !touched(object) })
		if !r.blocked[gate.Node] || len(objects) == 0 {
			continue
		}
		var gone []graph.Read
		remains := false
		for _, read := range gate.Servers() {
			live := r.live(read)
			if remains = remains || (len(live) > 0 && read.Chosen); len(live) == 0 {
				gone = append(gone, read)
			}
		}
		switch {
		case len(gone) > 0 && !remains:
			return refuse("%s takes its server from %s, which does not exist any more, so %s cannot be reached.", gate, listed(subjectsOf(gone)), listed(addressesOf(objects))).
				advise("If they went with the server, forget them, and run this command again:", r.forget(objects))
		case !r.aimOf(gate).sure:
			return refuse("%s cannot be shown to reach the server that %s are on, and could reach another one.", gate, listed(addressesOf(objects))).
				advise("Run this command with the configuration and variables that created them. If they are gone already, forget them:", r.forget(objects))
		}
	}
	return nil
}
