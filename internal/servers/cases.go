package servers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

// addressless finds the providers that have lost their block, or their address, along
// with all their objects. The sign is in the state, which records a provider's sources
// as dependencies of each of its objects. A user who targets the objects is taken to know.
func addressless(q Question) []*Case {
	byProvider, stored := map[string][]*tfstate.Object{}, map[string]*tfstate.Object{}
	for _, object := range q.State.Managed() {
		if source := object.Provider.Source; !graph.IsLogical(source) && len(q.Targets) == 0 {
			byProvider[source.Full(false)] = append(byProvider[source.Full(false)], object)
			stored[object.Stored.Block().String()] = object
		}
	}
	var cases []*Case
	for _, objects := range lists.Values(byProvider) {
		source := objects[0].Provider.Source
		isServed := func(o *tfstate.Object) bool { return !q.NodeOf[o].IsOrphan() || q.NodeOf[o].Provider.HasAddress() }
		if slices.ContainsFunc(objects, isServed) {
			continue
		}
		// A block that never had an address is common, so there the source must go too.
		hasBlock := hasProviderBlock(q, objects)
		shared := slices.DeleteFunc(sharedDependencies(objects), func(block string) bool {
			server := stored[block]
			return server == nil || server.Provider.Source == source || (hasBlock && !q.NodeOf[server].IsOrphan())
		})
		if len(shared) > 0 && q.HasSettings(source) {
			cases = append(cases, storedCase(q, nil, noAddress, strings.Join(shared, ", "), objects))
		}
	}
	return cases
}

func hasProviderBlock(q Question, objects []*tfstate.Object) bool {
	return slices.ContainsFunc(objects, func(o *tfstate.Object) bool { return q.NodeOf[o].Provider.HasBlock() })
}

func storedCase(q Question, gate *graph.Gate, now reach, server string, objects []*tfstate.Object) *Case {
	c := &Case{Objects: objects, Server: server, gate: gate, now: now, after: asStored, objects: leaving}
	if slices.ContainsFunc(objects, func(o *tfstate.Object) bool { return !isDeleted(q, o, false) }) {
		c.objects = mixed
	}
	return c
}

// isDeleted reports whether the run deletes an object because the files no longer have it.
func isDeleted(q Question, object *tfstate.Object, ask bool) bool {
	return q.PresenceOf(object.Address, ask) == inventory.Dropped && !q.IsForgotten(object) && q.Includes(q.NodeOf[object])
}

// sourceless finds the providers whose address comes from something that an earlier run,
// or another root, has taken away.
func sourceless(q Question) []*Case {
	var cases []*Case
	for _, gate := range q.Gates {
		add := func(now reach, server string) {
			if objects := q.ObjectsOn(gate); len(objects) > 0 && len(q.Targets) == 0 {
				cases = append(cases, storedCase(q, gate, now, server, objects))
			}
		}
		if servers := gate.Servers(); len(servers) > 0 && !slices.ContainsFunc(servers, q.MayExist) && losesAddress(q, gate) {
			add(serverOff, subjectsOf(servers))
		}
		for _, output := range q.Withdrawn {
			switch name := fmt.Sprintf("the output %q of root %s", output.Output, output.Root); {
			case !isOnlyAddress(q, gate, output):
			case !onceRead(q, output):
				add(serverOff, name)
			case q.Mode != stage.Destroy || !q.NoRefresh: // that one has the state's copy
				add(withdrawn, name)
			}
		}
	}
	return cases
}

func subjectsOf(reads []graph.Read) string {
	return addr.Listed(addr.Distinct(lists.Map(reads, graph.Read.Subject)))
}

// Live returns the objects that a read concerns and no refresh has found gone.
func (q Question) Live(read graph.Read) []*tfstate.Object {
	return lists.Where(q.Covered(read), func(o *tfstate.Object) bool {
		return !slices.ContainsFunc(q.Vanished, o.Address.Equal)
	})
}

func (q Question) hasVanished(read graph.Read) bool { return len(q.Live(read)) < len(q.Covered(read)) }

// Lacks reports whether something that is read has vanished, or is still to be made.
func (q Question) Lacks(read graph.Read) bool {
	return q.hasVanished(read) || (len(q.Covered(read)) == 0 && q.MayExist(read))
}

// missesLookup reports whether a provider's address is to come from a data source that nothing will have read.
func missesLookup(q Question, gate *graph.Gate) bool {
	return q.Unrefreshed && slices.ContainsFunc(gate.Locators(), func(read graph.Read) bool {
		return read.Node.Kind == graph.Data && q.Lacks(read)
	})
}

// touched finds the waiting providers whose objects are to be reached as the state has them. A server that has
// vanished and is not made again shows no change: its provider does not wait, and all its objects are reached.
func touched(q Question) []*Case {
	isTouched := q.Touched
	if q.Plan != nil {
		isTouched = stranded(q)
	}
	var cases []*Case
	for _, gate := range q.Gates {
		var objects []*tfstate.Object
		servers := gate.Servers()
		if waits := q.Waiting[gate.Node] || missesLookup(q, gate); waits && isTouched != nil {
			objects = lists.Where(q.ObjectsOn(gate), isTouched)
		} else if !waits && slices.ContainsFunc(servers, q.hasVanished) {
			objects = q.ObjectsOn(gate)
		} else {
			continue
		}
		isLive := func(read graph.Read) bool { return len(q.Live(read)) > 0 }
		missing := lists.Except(servers, isLive)
		// What is only switched off may be an optional part of the address.
		areOff := !slices.ContainsFunc(missing, q.MayExist)
		hasOther := slices.ContainsFunc(servers, func(read graph.Read) bool {
			return isLive(read) && (read.Chosen || areOff)
		})
		switch {
		case len(objects) == 0:
		case len(missing) > 0 && !hasOther:
			cases = append(cases, storedCase(q, gate, gone, subjectsOf(missing), objects))
		default:
			cases = append(cases, storedCase(q, gate, reachOf(q, gate, nil), "", objects))
		}
	}
	return cases
}

// stranded tests for the objects of a server that has vanished and is not made again.
// A later stage would take their provider for settled.
func stranded(q Question) func(*tfstate.Object) bool {
	objects := map[*tfstate.Object]bool{}
	for _, gate := range q.Gates {
		waits := slices.ContainsFunc(graph.NodesOf(gate.Servers()), q.Waiting.Has)
		if slices.ContainsFunc(gate.Servers(), q.hasVanished) && !waits && !hasSuccessor(gate, q.Plan) {
			maps.Copy(objects, lists.Set(q.ObjectsOn(gate)))
		}
	}
	return func(object *tfstate.Object) bool { return objects[object] }
}

// sharedDependencies returns the blocks that all of some objects last depended on.
func sharedDependencies(objects []*tfstate.Object) []string {
	if len(objects) == 0 {
		return nil
	}
	return lists.Where(objects[0].Dependencies, func(block string) bool {
		return lists.All(objects, func(o *tfstate.Object) bool { return slices.Contains(o.Dependencies, block) })
	})
}
