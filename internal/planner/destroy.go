package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/servers"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfstate"
)

// planDestroy asks for a destroy. Its refresh is an ordinary plan, and meets the same gates.
// Where one is closed the refresh is left out, and providers get the settings in the state.
func planDestroy(s *search) *draft {
	// Targets must name each pending move, and in a destroy that would take its object too.
	if s.Mode != stage.Destroy || (s.destroyFirst != nil && len(s.inv.Moving()) > 0) {
		return nil
	}
	d := asAsked(s, destroying)
	if s.destroyFirst != nil {
		d = narrowedTo(destroying, stage.Destroy, s.inv.Naming(s.destroyFirst))
	} else if s.destroyByName {
		d = narrowedTo(destroying, stage.Destroy, s.inv.Naming(s.inv.Destroyed()))
	}
	d.request.NoRefresh = s.NoRefresh || destroysAsStored(s)
	return d
}

func destroysAsStored(s *search) bool {
	return s.Mode == stage.Destroy && (s.destroyUnrefreshed || len(s.deferrals) > 0)
}

// destroyPastGates asks for less and less of the configuration to be evaluated.
func destroyPastGates(s *search, d *draft) error {
	metGate := slices.ContainsFunc(d.Errors(), func(failure *tfdiag.Diagnostic) bool {
		// Only a destroy's refresh ever plans a resource that does not exist.
		address, err := addr.Parse(failure.Address)
		isStored := slices.ContainsFunc(s.inv.State.Objects, func(o *tfstate.Object) bool { return o.Address.Equal(address) })
		_, isGate := failure.Gate()
		idle, _ := idleProviderAt(s, failure)
		return isGate || (idle != nil && !d.request.NoRefresh) || (failure.MayLackDependency() && err == nil && !isStored)
	})
	switch {
	case !d.Failed || !metGate:
		return nil
	case !d.request.NoRefresh:
		s.destroyUnrefreshed = true
	case !d.narrowed && !s.IsLimited() && len(s.inv.Destroyed()) > 0:
		s.destroyByName = true
	default:
		return nil
	}
	return errAgain
}

// idleProviderAt finds, at an error, a provider gate with nothing to delete, and its data sources in the state. A
// destroy configures it all the same to drop those, and they order nothing: what it reads may be planned away by then.
func idleProviderAt(s *search, failure *tfdiag.Diagnostic) (*graph.Gate, []*tfstate.Object) {
	for _, node := range s.Graph.At(failure.File, failure.Line) {
		if node.Kind != graph.Provider {
			continue
		}
		gate := node.GateAt(addr.NoKey)
		stored := lists.Where(s.inv.State.Objects, func(o *tfstate.Object) bool { return s.inv.StoredProvider(o) == node })
		if !slices.ContainsFunc(stored, (*tfstate.Object).IsManaged) &&
			slices.ContainsFunc(graph.NodesOf(gate.Reads), (*graph.Node).IsTargetable) {
			return gate, stored
		}
	}
	return nil, nil
}

// undroppedLookups says how to do without such a provider, unless one with objects needs what it has looked up.
func undroppedLookups(s *search, d *draft) error {
	for _, failure := range d.Errors() {
		idle, lookups := idleProviderAt(s, failure)
		if len(lookups) == 0 {
			continue
		}
		needed := graph.Upstream(nodesOf(gatesOf(s, s.inv.Destroyed()))...)
		if slices.ContainsFunc(s.inv.NodesOf(lookups).Sorted(), needed.Has) {
			continue
		}
		stored := lists.Map(lookups, func(o *tfstate.Object) addr.Address { return o.Stored })
		refusal := stage.Refuse(stage.IdleProvider, "%s has nothing to delete. Terraform configures it only to drop %s, "+
			"and a destroy can leave its settings unknown.", idle, addr.Listed(stored)).
			Advise("Take the data sources out of the state, and run this command again:", stage.Forgetting(stored))
		refusal.After = d.failure(d.Trailer...)
		return refusal
	}
	return nil
}

// siblingWithoutServer refuses a destroy that would configure a provider instance with no server.
func siblingWithoutServer(s *search, _ *draft) error {
	sibling, found := servers.UnreadySibling(s.inv, s.inv.Destroyed())
	if !found {
		return nil
	}
	return stage.Refuse(stage.NoServerYet, "%s has no server yet, and OpenTofu would configure it along with the "+
		"instances that have objects. Leave %q out of the provider's for_each, and run this command again.",
		sibling, sibling.Key.Text())
}

func noteDestroy(s *search, d *draft) error {
	if d.request.NoRefresh && !s.NoRefresh && len(d.Plan.Effective()) > 0 {
		d.note("Objects were not refreshed first: " +
			"a refresh plans the whole configuration, and part of it cannot be planned now.")
	}
	if s.destroyFirst != nil {
		left := lists.Map(s.inv.Destroyed(), func(o *tfstate.Object) addr.Address { return o.Address.Block() })
		d.next.Kind, d.next.Waits = stage.Emptying, []stage.Wait{{
			Reason:   "Providers need some of the rest to delete these objects, which Terraform does not know.",
			Deferred: addr.Distinct(lists.Except(left, d.Plan.Alters)),
		}}
	} else if d.narrowed {
		d.next.Waits = []stage.Wait{{Reason: "Outputs and data sources are removed once nothing else is left."}}
	}
	return nil
}
