package stage

import (
	"cmp"
	"fmt"
	"slices"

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
	// tenants has those objects, and the ones that other providers have on the server.
	tenants map[*tfstate.Object]bool
}

func (r *round) losses(plan *tfplan.Plan) []loss {
	var losses []loss
	tenants := map[*tfstate.Object]map[*tfstate.Object]bool{}
	for _, gate := range r.gates {
		if !r.blocked[gate.Node] {
			continue
		}
		objects := r.objectsOn(gate)
		if len(objects) == 0 {
			continue
		}
		for _, read := range gate.Servers() {
			for _, server := range r.covered(read) {
				for _, change := range plan.For(read.Node.Address) {
					// A resource that is made anew on every run is a login step, not a server.
					if change.Address.Equal(server.Address) && change.Deletes() && !change.Deposed && !isReplacedEveryRun(read.Node, change) &&
						!slices.ContainsFunc(losses, func(l loss) bool { return l.gate == gate && l.server == server }) {
						if tenants[server] == nil {
							tenants[server] = map[*tfstate.Object]bool{}
						}
						losses = append(losses, loss{gate, change, server, objects, tenants[server]})
					}
				}
			}
		}
	}
	for _, l := range losses {
		for _, object := range l.objects {
			l.tenants[object] = true
		}
	}
	return losses
}

// reviewServers deals with the servers that a stage takes away. It notes them,
// refuses, or returns a loss whose objects must be destroyed first. It looks at
// them all, so that one is not emptied only for the next to be refused.
func (r *round) reviewServers(stage *Stage) (toEmpty *loss, err error) {
	for _, l := range r.losses(stage.Plan) {
		if err := r.checkProtected(l.change.Address, verb(l.change), l.objects); err != nil {
			return nil, err
		}
		switch empty, err := r.mustEmpty(l, stage.Plan); {
		case err != nil:
			return nil, err
		case empty:
			if err := r.checkEmptying(l, r.withDependents(l.objects)); err != nil {
				return nil, err
			}
			toEmpty = cmp.Or(toEmpty, &l)
		case !r.aimOf(l.gate).missed[l.server] || !l.change.Creates():
			stage.Warnings = append(stage.Warnings, fmt.Sprintf("%s is %s, and %s on it: %s. What is still configured is created again if the provider no longer finds it.",
				l.change.Address, verb(l.change), objectsLive(len(l.objects)), listed(addressesOf(l.objects))))
		}
	}
	return toEmpty, r.reviewPredecessors(stage)
}

func (w *world) checkProtected(server addr.Address, verb string, objects []*tfstate.Object) error {
	for _, object := range objects {
		if node := w.nodeOf[object]; w.isProtected(node) {
			return refuse("%s would be %s, taking with it %s, which lives on it and has prevent_destroy (%s).",
				server, verb, object.Address, tfconfig.Place(node.Range())).
				advise("If that is intended, remove prevent_destroy, or apply the server alone:", w.command("apply", "-target="+server.String()))
		}
	}
	return nil
}

// reviewPredecessors deals with a server that was renamed without a moved block. No
// provider reads it any more, and its deletion comes only in the last stage.
func (r *round) reviewPredecessors(stage *Stage) error {
	for _, gate := range r.gates {
		if len(r.orphans) == 0 || !hasSuccessor(gate, stage.Plan) {
			continue
		}
		objects := r.objectsOn(gate)
		if len(objects) == 0 {
			continue
		}
		shared := sharedDependencies(objects)
		for _, old := range r.orphans {
			succeeds := func(read graph.Read) bool {
				return read.Node.Address.Type == old.Address.Type && len(r.covered(read)) == 0
			}
			if !slices.Contains(shared, old.Address.String()) || !slices.ContainsFunc(gate.Servers(), succeeds) || !r.isWithin(old) || r.isForgotten(r.objects[old][0]) {
				continue
			}
			if err := r.checkProtected(old.Address, "deleted", objects); err != nil {
				return err
			}
			stage.Warnings = append(stage.Warnings, fmt.Sprintf("%s is gone from the files, so this run deletes it, and %s on it: %s. If it was only renamed, add a moved block.",
				old.Address, objectsLive(len(objects)), listed(addressesOf(objects))))
		}
	}
	return nil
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
			return false, refuse("%s would be deleted, and %s can then not be forgotten without configuring its provider.", l.change.Address, object.Address).
				advise("Forget it first:", r.command("state rm", object.Stored.String()))
		}
		if r.presenceOf(object.Address, true) == dropped {
			leaving = append(leaving, object)
		} else {
			staying = append(staying, object)
		}
	}
	switch elsewhere := hasSuccessor(l.gate, plan) || (!aim.sure && !aim.unknown && !aim.unset); {
	case aim.sure && len(staying) == 0:
		return true, nil
	case len(leaving) == 0 && elsewhere:
		return false, nil // the objects follow the provider to a new server
	case len(staying) > 0 && !elsewhere:
		return false, r.cannotEmpty(l, listed(addressesOf(staying))+" may still be configured, with no server to go to")
	}
	return false, r.cannotEmpty(l, l.gate.String()+" no longer evaluates to the old server, so deleting its objects now could hit another one")
}

// hasSuccessor reports whether a plan creates a server that a provider may use.
func hasSuccessor(gate *graph.Gate, plan *tfplan.Plan) bool {
	return slices.ContainsFunc(gate.Servers(), func(read graph.Read) bool {
		return slices.ContainsFunc(plan.For(read.Node.Address), func(c tfplan.Change) bool { return c.Actions.Create() && read.Covers(c.Address) })
	})
}

func (r *round) cannotEmpty(l loss, why string) error {
	return refuse("%s would be %s while %s on it, and %s.", l.change.Address, verb(l.change), objectsLive(len(l.objects)), why).
		advise("Run this first, with the configuration and variables as they were before this change:",
			r.command(slices.Concat([]string{"destroy"}, runner.AddressFlags("-target", r.naming(l.objects)))...)).
		advise("If the objects may simply go with the server, forget them instead:", r.forget(l.objects))
}

// checkEmptying refuses a targeted destroy that reaches further than it should. It
// takes along whatever depends on its targets, on any server.
func (r *round) checkEmptying(l loss, destroyed []*tfstate.Object) error {
	for _, object := range destroyed {
		leaving := r.presenceOf(object.Address, true) == dropped && !r.isForgotten(object)
		if !leaving && (!l.tenants[object] || !l.change.Creates()) {
			return r.cannotEmpty(l, fmt.Sprintf("destroying those would also destroy %s, which depends on them", object.Address))
		}
	}
	for _, gate := range r.gates {
		if gate != l.gate && slices.ContainsFunc(destroyed, r.servedBy(gate)) && !r.aimOf(gate).sure {
			return r.cannotEmpty(l, "the old settings of "+gate.String()+" cannot be shown to reach its server")
		}
	}
	if sibling := r.unreadySibling(destroyed); sibling != nil {
		return r.cannotEmpty(l, "emptying it would configure "+sibling.String()+", whose server does not exist yet")
	}
	return nil
}
