package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Only the dependencies in the state order a destroy. An object is loose when they do not hold back
// something that its provider needs. That may then go first, and already in the plan: a provider that refers
// to it is configured at the same time, and gets unknown settings whenever it comes second.

// destroyLooseUnseen spares a provider that plan, unless only the plan can tell what goes, or may refuse it.
func destroyLooseUnseen(s *search, d *draft) error {
	if s.destroyFirst != nil || s.IsLimited() {
		return nil
	}
	objects, isRaced := looseObjects(s, d, s.inv.Destroyed())
	if !isRaced || slices.ContainsFunc(s.Graph.Managed(), s.inv.IsProtected) || holdsHome(s) {
		return nil
	}
	s.destroyFirst = objects
	return againIf(objects != nil)
}

func destroyLooseFirst(s *search, d *draft) error {
	if s.destroyFirst != nil {
		return nil
	}
	s.destroyFirst, _ = looseObjects(s, d, inventory.Changed(s.inv.State.Objects, d.Plan))
	return againIf(s.destroyFirst != nil)
}

// looseHaveVanished drops their stage when its refresh leaves none. A destroy's plan does not list such losses.
func looseHaveVanished(s *search, d *draft) error {
	if s.destroyFirst == nil || d.Failed || d.request.NoRefresh || len(d.Plan.Effective()) > 0 {
		return nil
	}
	s.vanished, s.destroyFirst = append(s.vanished, tfstate.AddressesOf(s.destroyFirst)...), nil
	return errAgain
}

// looseObjects returns all that goes of the innermost providers with a loose object, and whether a
// reference, rather than a tie, makes any loose.
func looseObjects(s *search, d *draft, going []*tfstate.Object) (first []*tfstate.Object, isRaced bool) {
	goes, goingBlocks := lists.Set(going), s.inv.NodesOf(going)
	unordered := map[*graph.Node][]*tfstate.Object{}
	var above []*graph.Node
	for _, gate := range s.inv.Gates {
		objects := lists.Where(s.inv.ObjectsOn(gate), func(o *tfstate.Object) bool {
			return goes[o] && !slices.ContainsFunc(s.vanished, o.Address.Equal)
		})
		lacked := lists.Where(gate.Reads, func(read graph.Read) bool {
			// A plan does not list the data sources that it drops, and targets take none along.
			isDropped := read.Node.Kind == graph.Data && read.Tie == nil && len(d.request.Targets) == 0
			return (isDropped || goingBlocks[read.Node]) && slices.ContainsFunc(objects, looseFrom(s, d, read))
		})
		if len(lacked) > 0 {
			unordered[gate.Node], above = append(unordered[gate.Node], objects...), append(above, gate.Node.Deps...)
			isRaced = isRaced || slices.ContainsFunc(lacked, func(read graph.Read) bool { return read.Tie == nil })
		}
	}
	outer := graph.Upstream(above...)
	for provider, objects := range unordered {
		if !outer[provider] {
			first = append(first, objects...)
		}
	}
	return first, isRaced
}

// looseFrom tests for the objects that will not hold back what is read. A refresh adds the references, under
// their present names, to the objects that the files still have. Nothing adds a tie.
func looseFrom(s *search, d *draft, read graph.Read) func(*tfstate.Object) bool {
	block, covered := read.Node.String(), s.inv.Covered(read)
	return func(o *tfstate.Object) bool {
		lacks := !slices.Contains(o.Dependencies, block) && (read.Tie != nil || d.request.NoRefresh || o.Deposed ||
			s.inv.PresenceOf(o.Address, false) == inventory.Dropped)
		isLinked := func(source *tfstate.Object) bool { return !o.Address.IsApartFrom(source.Address) }
		return lacks || (len(covered) > 0 && !slices.ContainsFunc(covered, isLinked))
	}
}
