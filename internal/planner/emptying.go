package planner

import (
	"fmt"

	"tfstage.internal/tfstage/internal/stage"
)

func emptyServerFirst(s *search, d *draft) error {
	s.toEmpty = d.servers.EmptyFirst
	return againIf(s.toEmpty != nil)
}

// planEmptying asks for the destruction of a server's objects through the old settings. Where some are on
// another's server and loose, only those: the next search finds the rest.
func planEmptying(s *search) *draft {
	if s.toEmpty == nil {
		return nil
	}
	d := narrowedTo(emptying, stage.Destroy, s.inv.Naming(s.toEmpty.Objects))
	d.request.NoRefresh = true
	if first, _ := looseObjects(s, d, s.toEmpty.Objects); first != nil {
		d.request.Targets = s.inv.Naming(first)
	}
	return d
}

func emptiesAmiss(s *search, d *draft) error { return s.toEmpty.CheckEmptying(d.Plan) }

func noteEmptying(s *search, d *draft) error {
	c := s.toEmpty
	d.next.Kind = stage.Emptying
	if c.IsAccess() {
		d.note("%s is about to be deleted, and a provider needs it. This stage deletes its objects first.", c.Server)
		deferEverything(s, "It is planned once those are gone.")
	} else {
		d.note("%s is about to be %s, and %s on it. This stage empties it first.", c.Server, c.Fate, c.Population())
		deferEverything(s, fmt.Sprintf("It is planned once %s is empty.", c.Server))
	}
	return nil
}
