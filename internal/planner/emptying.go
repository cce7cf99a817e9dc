package planner

import (
	"fmt"

	"tfstage.internal/tfstage/internal/stage"
)

func emptyServerFirst(s *search, d *draft) (bool, error) {
	s.toEmpty = d.servers.EmptyFirst
	return s.toEmpty != nil, nil
}

// planEmptying asks for the destruction of a server's objects through the old settings.
func planEmptying(s *search) *draft {
	if s.toEmpty == nil {
		return nil
	}
	selection := stage.Selection{Mode: stage.Destroy, NoRefresh: true, Targets: s.inv.Naming(s.toEmpty.Objects)}
	return &draft{goal: emptying, narrowed: true, request: stage.Request{Selection: selection}}
}

func emptiesAmiss(s *search, d *draft) error { return s.toEmpty.CheckEmptying(s.question(), d.Plan) }

func noteEmptying(s *search, _ *draft, next *stage.Stage) error {
	c := s.toEmpty
	next.Kind = stage.Emptying
	next.Notes = append(next.Notes, fmt.Sprintf("%s is about to be %s, and %s on it. This stage empties it first.",
		c.Server, c.Fate, c.Population()))
	reason := fmt.Sprintf("It is planned once %s is empty.", c.Server)
	if c.IsAccess() {
		next.Notes = []string{
			fmt.Sprintf("%s is about to be deleted, and a provider needs it. This stage deletes its objects first.", c.Server),
		}
		reason = "It is planned once those are gone."
	}
	deferEverything(s, reason)
	return nil
}
