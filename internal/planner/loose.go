package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Only the dependencies in the state order a destroy. An object is loose when they do not hold back
// something that its provider needs. That may then go first, and already in the plan: a provider that refers
// to it is configured at the same time, and gets unknown settings whenever it comes second.

// destroyLooseUnseen spares a provider that plan, unless only the plan can tell what goes, or may refuse it.
func destroyLooseUnseen(s *search, d *draft) error {
	if s.destroyFirst != nil || len(s.Targets)+len(s.Excludes) > 0 {
		return nil
	}
	objects, isRaced := looseObjects(s, d, s.inv.Destroys)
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
	s.destroyFirst, _ = looseObjects(s, d, func(o *tfstate.Object) bool {
		return slices.ContainsFunc(d.Plan.At(o.Address), tfplan.Change.Acts)
	})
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
func looseObjects(s *search, d *draft, goes func(*tfstate.Object) bool) (first []*tfstate.Object, isRaced bool) {
	unordered := map[*graph.Node][]*tfstate.Object{}
	var above []*graph.Node
	for _, gate := range s.inv.Gates {
		objects := lists.Where(s.inv.ObjectsOn(gate), func(o *tfstate.Object) bool {
			return goes(o) && !slices.ContainsFunc(s.vanished, o.Address.Equal)
		})
		lacked := lists.Where(gate.Reads, func(read graph.Read) bool {
			covered := s.inv.Covered(read)
			isLoose := func(o *tfstate.Object) bool {
				isLinked := func(source *tfstate.Object) bool { return !o.Address.IsApartFrom(source.Address) }
				return lacks(s, d, o, read) || (len(covered) > 0 && !slices.ContainsFunc(covered, isLinked))
			}
			// A plan does not list the data sources that it drops, and targets take none along.
			isDropped := read.Node.Kind == graph.Data && read.Tie == nil && len(d.request.Targets) == 0
			return (isDropped || slices.ContainsFunc(s.inv.Objects[read.Node], goes)) && slices.ContainsFunc(objects, isLoose)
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

// lacks reports whether the destroy will find no dependency on what is read. A refresh adds the references,
// under their present names, to the objects that the files still have. Nothing adds a tie.
func lacks(s *search, d *draft, object *tfstate.Object, read graph.Read) bool {
	return !slices.Contains(object.Dependencies, read.Node.String()) && (read.Tie != nil || d.request.NoRefresh ||
		object.Deposed || s.inv.PresenceOf(object.Address, false) == inventory.Dropped)
}
