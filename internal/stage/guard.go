package stage

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/tfstate"
)

// settleProviders closes every provider gate that configuration and state show to
// be unsettled, without configuring that provider.
func (p *planner) settleProviders(refresh bool) error {
	for _, gate := range p.gates {
		for _, read := range gate.Sources() {
			if instance, exact := read.ModuleInstance(); exact {
				p.see(instance)
			}
		}
	}
	for undecided := p.gates; ; {
		undecided = slices.DeleteFunc(slices.Clone(undecided), func(gate *graph.Gate) bool { return p.blocked[gate.Node] })
		next := foremost(undecided)
		if len(next) == 0 {
			return nil // or a cycle is left, which Terraform reports
		}
		sources := graph.Set{}
		for _, gate := range next {
			if closed, isClosed := p.closedWithoutPlan(gate); isClosed {
				p.add(closed)
				continue
			}
			for _, source := range graph.NodesOf(gate.Sources()) {
				sources[source] = true
			}
		}
		if len(sources) > 0 {
			// Sources behind another gate may have gone with their server, which only a refresh shows.
			chained := len(undecided) < len(p.gates) && !p.NoRefresh
			a, err := p.guard(sources, p.downstream(providersOf(undecided)...), refresh || chained)
			if err != nil {
				return err
			}
			closed, err := p.closeGates(p.gates, a.plan)
			switch {
			case err != nil:
				return err
			case !a.failed():
			case closed: // its errors may come from what is now deferred
				continue
			default:
				if err := p.absorb(a); err != nil {
					return err
				}
				continue // the sources that it did not get to are still to be seen
			}
		}
		undecided = slices.DeleteFunc(undecided, func(gate *graph.Gate) bool { return slices.Contains(next, gate) })
	}
}

// errMovesFirst says that no guard plan can be made until pending moves are recorded.
var errMovesFirst = errors.New("pending moves must be recorded first")

// guard plans just the sources of some gates. It is never shown or applied.
func (p *planner) guard(sources, undecided graph.Set, refresh bool) (*attempt, error) {
	for node := range p.blocked {
		undecided[node] = true
	}
	above := graph.Upstream(sources.Sorted()...)
	isAbove := func(object *tfstate.Object) bool { return above[p.nodeOf[object]] }
	moving := p.moving()
	own := slices.DeleteFunc(slices.Clone(moving), func(object *tfstate.Object) bool { return !isAbove(object) })
	in := p.run.root
	if len(own) < len(moving) {
		// Terraform would insist on planning the other moved resources too, and so
		// configure their providers. It cannot miss what its state does not have.
		state, err := p.state.Only(func(object *tfstate.Object) bool { return !object.IsMoving() || isAbove(object) })
		if err != nil {
			return nil, err
		}
		twin, remove, err := withState(in, state)
		if err != nil {
			return nil, err
		}
		defer remove()
		in = twin
	}
	for _, object := range own {
		sources[p.nodeOf[object]] = true
	}
	var flags []string
	if p.GenerateConfigOut != "" { // or Terraform refuses the imports that have no block
		dir, err := in.Host.Scratch.Mkdir("generated-*")
		if err != nil {
			return nil, err
		}
		flags = append(flags, "-generate-config-out="+filepath.Join(dir, "unused.tf"))
	}
	a, err := p.plan(in, runner.PlanRequest{Mode: runner.Normal, NoRefresh: !refresh, Targets: p.targetsFor(sources, undecided, own)}, true, flags...)
	if err == nil {
		a.discard()
	}
	return a, err
}

func withState(r *root.Root, state []byte) (*root.Root, func(), error) {
	if r.BackendType() == backend.Local && !r.IsEncrypted() {
		file, err := r.Host.Scratch.Write("state-*", state)
		return r.InCopy(r.TF.Chdir, file, r.TF.Env), func() { _ = os.Remove(file) }, err
	}
	twin, remove, err := shadow.Make(r, shadow.Changes{State: state})
	if unfaithful := (*shadow.UnfaithfulError)(nil); errors.As(err, &unfaithful) {
		err = errMovesFirst
	}
	return twin, remove, err
}
