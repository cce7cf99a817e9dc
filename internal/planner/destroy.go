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
	if s.Mode != stage.Destroy {
		return nil
	}
	d := &draft{goal: destroying, narrowed: s.destroyByName, request: stage.Request{Selection: s.Selection}}
	d.request.NoRefresh = s.NoRefresh || destroysAsStored(s)
	if s.destroyFirst != nil {
		d.request.Targets, d.request.Excludes, d.narrowed = s.inv.Naming(s.destroyFirst), nil, true
	} else if s.destroyByName {
		d.request.Targets = s.inv.Naming(lists.Where(s.inv.State.Objects, s.inv.Destroys))
	}
	return d
}

func destroysAsStored(s *search) bool {
	return s.Mode == stage.Destroy && (s.destroyUnrefreshed || len(s.deferred.list) > 0)
}

// destroyTiedFirst lets what a provider is tied to outlast its objects, the innermost provider's first.
func destroyTiedFirst(s *search, d *draft) (bool, error) {
	if s.destroyFirst != nil {
		return false, nil
	}
	deleted := map[string]bool{}
	for _, change := range d.Plan.Effective() {
		deleted[change.Address.String()] = true
	}
	unordered := map[*graph.Node][]*tfstate.Object{}
	for _, gate := range s.inv.Gates {
		objects := lists.Where(s.inv.ObjectsOn(gate), func(o *tfstate.Object) bool { return deleted[o.Address.String()] })
		for _, read := range gate.Reads {
			isLoose := func(o *tfstate.Object) bool { return !slices.Contains(o.Dependencies, read.Node.String()) }
			if read.Tie != nil && d.Plan.Alters(read.Node.Address) && slices.ContainsFunc(objects, isLoose) {
				unordered[gate.Node] = append(unordered[gate.Node], objects...)
				break
			}
		}
	}
	var above []*graph.Node
	for provider := range unordered {
		above = append(above, provider.Deps...)
	}
	outer := graph.Upstream(above...)
	for provider, objects := range unordered {
		if !outer[provider] {
			s.destroyFirst = append(s.destroyFirst, objects...)
		}
	}
	return s.destroyFirst != nil, nil
}

// destroyPastGates asks for less and less of the configuration to be evaluated.
func destroyPastGates(s *search, d *draft) (bool, error) {
	metGate := slices.ContainsFunc(d.Errors(), func(failure *tfdiag.Diagnostic) bool {
		// Only a destroy's refresh ever plans a resource that does not exist.
		address, err := addr.Parse(failure.Address)
		isStored := slices.ContainsFunc(s.inv.State.Objects, func(o *tfstate.Object) bool { return o.Address.Equal(address) })
		_, isGate := failure.Gate()
		return isGate || (failure.MayLackDependency() && err == nil && !isStored)
	})
	switch {
	case !d.Failed || !metGate:
		return false, nil
	case !d.request.NoRefresh:
		s.destroyUnrefreshed = true
	case !d.narrowed && len(s.Targets)+len(s.Excludes) == 0 && slices.ContainsFunc(s.inv.State.Objects, s.inv.Destroys):
		s.destroyByName = true
	default:
		return false, nil
	}
	return true, nil
}

// siblingWithoutServer refuses a destroy that would configure a provider instance with no server.
func siblingWithoutServer(s *search, _ *draft) error {
	sibling := servers.UnreadySibling(s.inv, lists.Where(s.inv.State.Objects, s.inv.Destroys))
	if sibling == nil {
		return nil
	}
	return stage.Refuse(stage.NoServerYet, "%s has no server yet, and OpenTofu would configure it along with the "+
		"instances that have objects. Leave %q out of the provider's for_each, and run this command again.",
		sibling, sibling.Key.Text())
}

func noteDestroy(s *search, d *draft, next *stage.Stage) error {
	if d.request.NoRefresh && !s.NoRefresh && next.HasChanges {
		next.Notes = append(next.Notes, "Objects were not refreshed first: "+
			"a refresh plans the whole configuration, and part of it cannot be planned now.")
	}
	if s.destroyFirst != nil {
		left := lists.Where(s.inv.State.Objects, func(o *tfstate.Object) bool {
			return s.inv.Destroys(o) && !d.Plan.Alters(o.Address.Block())
		})
		next.Kind, next.Waits = stage.Emptying, []stage.Wait{{
			Reason:   "Providers need some of the rest to delete these objects, which Terraform does not know.",
			Deferred: addr.Distinct(lists.Map(left, func(o *tfstate.Object) addr.Address { return o.Address.Block() })),
		}}
	} else if d.narrowed {
		next.Waits = []stage.Wait{{Reason: "Outputs and data sources are removed once nothing else is left."}}
	}
	return nil
}
