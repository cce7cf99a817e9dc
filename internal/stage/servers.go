package stage

import (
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

// loss is a server that a plan deletes or replaces while objects live on it.
type loss struct {
	gate    *graph.Gate
	change  tfplan.Change
	server  *tfstate.Object
	objects []*tfstate.Object
}

// objectsOn returns the objects of a provider, and of the providers whose servers
// are among those objects.
func (w *world) objectsOn(provider *graph.Node) []*tfstate.Object {
	providers := graph.Reach([]*graph.Node{provider}, func(outer *graph.Node) []*graph.Node {
		return providersOf(slices.DeleteFunc(slices.Clone(w.gates), func(gate *graph.Gate) bool {
			return !slices.ContainsFunc(gate.Servers(), func(read graph.Read) bool { return read.Node.Provider == outer })
		}))
	})
	return slices.DeleteFunc(slices.Clone(w.state.Objects), func(object *tfstate.Object) bool {
		return !object.IsManaged() || !providers[w.nodeOf[object].Provider]
	})
}

func (r *round) losses(plan *tfplan.Plan) []loss {
	var losses []loss
	for _, gate := range r.gates {
		objects := r.objectsOn(gate.Node)
		if !r.blocked[gate.Node] || len(objects) == 0 {
			continue
		}
		for _, read := range gate.Servers() {
			for _, server := range r.covered(read) {
				for _, change := range plan.For(read.Node.Address) {
					// A resource that is made anew on every run is a login step, not a server.
					if change.Address.Equal(server.Address) && change.Deletes() && !change.Deposed && !isReplacedEveryRun(read.Node, change) &&
						!slices.ContainsFunc(losses, func(l loss) bool { return l.gate == gate && l.server == server }) {
						losses = append(losses, loss{gate, change, server, objects})
					}
				}
			}
		}
	}
	return losses
}

// reviewServers deals with the servers that a stage takes away. It notes them,
// refuses, or returns a loss whose objects must be destroyed first.
func (r *round) reviewServers(stage *Stage) (*loss, error) {
	for _, l := range r.losses(stage.Plan) {
		for _, object := range l.objects {
			if node := r.nodeOf[object]; r.isProtected(node) {
				return nil, fmt.Errorf("%s would be %s, taking with it %s, which lives on it and has prevent_destroy (%s). Nothing was changed.\n"+
					"If that is intended, remove prevent_destroy, or apply the server alone:\n\n  %s",
					l.change.Address, verb(l.change), object.Address, tfconfig.Place(node.Range()), r.command("apply", "-target="+l.change.Address.String()))
			}
		}
		empty, err := r.mustEmpty(l, stage.Plan)
		if err != nil || empty {
			return &l, err
		}
		if !r.aimOf(l.gate).missed[l.server] || !l.change.Creates() {
			stage.Warnings = append(stage.Warnings, fmt.Sprintf("%s is %s, and %s on it: %s. What is still configured is created again if the provider no longer finds it.",
				l.change.Address, verb(l.change), objectsLive(len(l.objects)), listed(addressesOf(l.objects))))
		}
	}
	return nil, nil
}

func objectsLive(count int) string {
	if count == 1 {
		return "1 object lives"
	}
	return fmt.Sprintf("%d objects live", count)
}

func (r *round) mustEmpty(l loss, plan *tfplan.Plan) (bool, error) {
	replaced := l.change.Creates()
	if replaced && !r.policy(l.gate.Node).EmptyFirst {
		return false, nil
	}
	aim := r.aimOf(l.gate)
	if aim.sure && aim.missed[l.server] {
		return false, nil // the provider uses another server, which stays
	}
	if replaced {
		if !aim.sure {
			return false, r.cannotEmpty(l, "stages.yaml asks for it to be emptied first, but the old settings of "+l.gate.String()+" cannot be shown to reach it")
		}
		return true, nil
	}

	var leaving, staying []*tfstate.Object
	for _, object := range l.objects {
		if r.isForgotten(object) {
			return false, fmt.Errorf("%s would be deleted, and %s can then not be forgotten without configuring its provider. Nothing was changed.\nForget it first:\n\n  %s",
				l.change.Address, object.Address, r.command("state rm", object.Stored.String()))
		}
		if r.presenceOf(object.Address, true) == dropped {
			leaving = append(leaving, object)
		} else {
			staying = append(staying, object)
		}
	}
	successor := slices.ContainsFunc(l.gate.Servers(), func(read graph.Read) bool {
		return slices.ContainsFunc(plan.For(read.Node.Address), func(c tfplan.Change) bool { return c.Actions.Create() && read.Covers(c.Address) })
	})
	switch elsewhere := successor || (!aim.sure && !aim.unknown && !aim.unset); {
	case aim.sure && len(staying) == 0:
		return true, nil
	case len(leaving) == 0 && elsewhere:
		return false, nil // the objects follow the provider to a new server
	case len(staying) > 0 && !elsewhere:
		return false, r.cannotEmpty(l, listed(addressesOf(staying))+" may still be configured, with no server to go to")
	}
	return false, r.cannotEmpty(l, l.gate.String()+" no longer evaluates to the old server, so deleting its objects now could hit another one")
}

func (r *round) cannotEmpty(l loss, why string) error {
	return fmt.Errorf("%s would be %s while %s on it, and %s. Nothing was changed.\n"+
		"With the configuration and variables as they were before this change, run\n\n  %s\n\n"+
		"and then this command again. If the objects may simply go with the server, forget them instead:\n\n  %s",
		l.change.Address, verb(l.change), objectsLive(len(l.objects)), why,
		r.command(slices.Concat([]string{"destroy"}, runner.AddressFlags("-target", resourcesOf(l.objects)))...), r.forget(l.objects))
}

func resourcesOf(objects []*tfstate.Object) []addr.Address {
	addresses := make([]addr.Address, len(objects))
	for i, object := range objects {
		addresses[i] = object.Stored.Resource()
	}
	return addr.Distinct(addresses)
}

func (w *world) forget(objects []*tfstate.Object) string {
	return w.command(slices.Concat([]string{"state rm"}, addr.Strings(resourcesOf(objects)))...)
}

// checkEmptying refuses a targeted destroy that reaches further than it should. It
// takes along whatever depends on its targets, on any server.
func (r *round) checkEmptying(l loss, plan *tfplan.Plan) error {
	onServer := map[string]bool{}
	for _, object := range l.objects {
		onServer[object.Address.String()] = true
	}
	providers := graph.Set{}
	for _, object := range r.state.Objects {
		changes := plan.For(object.Address.Block())
		if !object.IsManaged() || !slices.ContainsFunc(changes, func(c tfplan.Change) bool { return c.Alters() && c.Address.Equal(object.Address) }) {
			continue
		}
		leaving := r.presenceOf(object.Address, true) == dropped && !r.isForgotten(object)
		if !leaving && (!onServer[object.Address.String()] || !l.change.Creates()) {
			return r.cannotEmpty(l, fmt.Sprintf("destroying those would also destroy %s, which depends on them", object.Address))
		}
		providers[r.nodeOf[object].Provider] = true
	}
	for _, gate := range r.gates {
		if providers[gate.Node] && gate != l.gate && !r.aimOf(gate).sure {
			return r.cannotEmpty(l, "the old settings of "+gate.String()+" cannot be shown to reach its server")
		}
	}
	return nil
}

// checkAbandoned refuses to plan objects whose provider block has been deleted along
// with them. Their provider now has only its fallback. The sign is in the state, which
// records a provider's sources as dependencies of each of its objects. A user who
// targets the objects is taken to know.
func (w *world) checkAbandoned() error {
	byProvider, sources := map[tfconfig.Source][]*tfstate.Object{}, map[string]tfconfig.Source{}
	for _, object := range w.state.Objects {
		if source := object.Provider.Source; object.IsManaged() && !graph.IsLogical(source) {
			byProvider[source], sources[object.Stored.Block().String()] = append(byProvider[source], object), source
		}
	}
	for _, source := range slices.Sorted(maps.Keys(byProvider)) {
		objects := byProvider[source]
		shared := slices.DeleteFunc(slices.Clone(objects[0].Dependencies), func(block string) bool { return sources[block] == "" || sources[block] == source })
		for _, object := range objects {
			node := w.nodeOf[object]
			known := !node.IsOrphan() || len(w.Targets) > 0 || !w.isWithin(node) || w.isForgotten(object) || (node.Provider != nil && node.Provider.Block != nil)
			shared = slices.DeleteFunc(shared, func(block string) bool { return known || !slices.Contains(object.Dependencies, block) })
		}
		if len(shared) > 0 {
			return fmt.Errorf("%s would be deleted through provider %q, which has no block any more. All its objects depend on %s, "+
				"and if it was configured from that, it now reaches only a fallback server. Nothing was changed.\n"+
				"Put the provider block back until its objects are gone. If the environment does name the right server, run this first:\n\n  %s",
				listed(addressesOf(objects)), source.Type(), strings.Join(shared, ", "),
				w.command(slices.Concat([]string{"apply"}, runner.AddressFlags("-target", resourcesOf(objects)))...))
		}
	}
	return nil
}

// checkReachable refuses to touch objects, without creating anything first, through
// a provider whose server is gone or cannot be shown to be the old one.
func (r *round) checkReachable(touched func(*tfstate.Object) bool) error {
	for _, gate := range r.gates {
		objects := slices.DeleteFunc(r.objectsOn(gate.Node), func(object *tfstate.Object) bool { return !touched(object) })
		if !r.blocked[gate.Node] || len(objects) == 0 {
			continue
		}
		var gone []addr.Address
		remains := false
		for _, read := range gate.Servers() {
			live := r.live(read)
			if remains = remains || (len(live) > 0 && read.Chosen); len(live) == 0 {
				gone = append(gone, read.Node.Address)
			}
		}
		switch {
		case len(gone) > 0 && !remains:
			return fmt.Errorf("%s takes its server from %s, which does not exist any more, so %s cannot be reached. Nothing was changed.\n"+
				"If they went with the server, forget them, and run this command again:\n\n  %s",
				gate, listed(addr.Distinct(gone)), listed(addressesOf(objects)), r.forget(objects))
		case !r.aimOf(gate).sure:
			return fmt.Errorf("%s cannot be shown to reach the server that %s are on, and could reach another one. Nothing was changed.\n"+
				"Run this command with the configuration and variables that created them. If they are gone already, forget them:\n\n  %s",
				gate, listed(addressesOf(objects)), r.forget(objects))
		}
	}
	return nil
}
