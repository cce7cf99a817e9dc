package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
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

// destroyLooseFirst lets what a provider needs outlast its objects, the innermost provider's first, where
// their dependencies in the state lack it. Those never hold a tie, and until a refresh they name what has
// moved by its old address.
func destroyLooseFirst(s *search, d *draft) error {
	if s.destroyFirst != nil {
		return nil
	}
	unordered := map[*graph.Node][]*tfstate.Object{}
	var above []*graph.Node
	for _, gate := range s.inv.Gates {
		objects := inventory.Changed(s.inv.ObjectsOn(gate), d.Plan)
		if slices.ContainsFunc(gate.Reads, func(read graph.Read) bool {
			isLoose := func(o *tfstate.Object) bool { return !slices.Contains(o.Dependencies, read.Node.String()) }
			return (read.Tie != nil || (d.request.NoRefresh && read.Node.IsManaged())) &&
				d.Plan.Alters(read.Node.Address) && slices.ContainsFunc(objects, isLoose)
		}) {
			unordered[gate.Node], above = append(unordered[gate.Node], objects...), append(above, gate.Node.Deps...)
		}
	}
	outer := graph.Upstream(above...)
	for provider, objects := range unordered {
		if !outer[provider] {
			s.destroyFirst = append(s.destroyFirst, objects...)
		}
	}
	return againIf(s.destroyFirst != nil)
}

// destroyPastGates asks for less and less of the configuration to be evaluated.
func destroyPastGates(s *search, d *draft) error {
	metGate := slices.ContainsFunc(d.Errors(), func(failure *tfdiag.Diagnostic) bool {
		// Only a destroy's refresh ever plans a resource that does not exist.
		address, err := addr.Parse(failure.Address)
		isStored := slices.ContainsFunc(s.inv.State.Objects, func(o *tfstate.Object) bool { return o.Address.Equal(address) })
		_, isGate := failure.Gate()
		return isGate || (failure.MayLackDependency() && err == nil && !isStored)
	})
	switch {
	case !d.Failed || !metGate:
		return nil
	case !d.request.NoRefresh:
		s.destroyUnrefreshed = true
	case !d.narrowed && len(s.Targets)+len(s.Excludes) == 0 && len(s.inv.Destroyed()) > 0:
		s.destroyByName = true
	default:
		return nil
	}
	return errAgain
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
	if d.request.NoRefresh && !s.NoRefresh && d.next.HasChanges {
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
