package planner

import (
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/servers"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// planMoves asks for a stage that only records the pending moves. It takes its providers'
// settings from the state as it is.
func planMoves(s *search) *draft {
	moving := s.inv.Moving()
	isNeeded := s.movesFirst || s.toEmpty != nil || s.destroyFirst != nil || slices.ContainsFunc(moving, s.isDeferred)
	if len(moving) == 0 || !isNeeded {
		return nil
	}
	nodes := s.inv.NodesOf(moving)
	if s.unguarded { // then only this plan can show that a file is missing
		maps.Copy(nodes, graph.SetOf(graph.NodesOf(filesForMoves(s))...))
	}
	return narrowedTo(recording, stage.RefreshOnly, targetsFor(s.inv, nodes, nil, moving))
}

// filesForMoves returns the reads of files by the providers that recording the moves configures.
func filesForMoves(s *search) []graph.Read {
	above := graph.Upstream(s.inv.NodesOf(s.inv.Moving()).Sorted()...)
	gates := lists.Where(s.inv.Gates, func(gate *graph.Gate) bool { return above[gate.Node] })
	return lists.FlatMap(gates, (*graph.Gate).Files)
}

func (s *search) isDeferred(object *tfstate.Object) bool { return s.deferred[s.inv.NodeOf[object]] }

// refreshesDeferredMove refuses a refresh that cannot leave out a provider's object, since targets must name its move.
func refreshesDeferredMove(s *search, _ *draft) error {
	if !s.OnlyLooks && slices.ContainsFunc(s.inv.Moving(), s.isDeferred) {
		return moveByHand(s.inv.Moving())
	}
	return nil
}

func unreachableMoves(s *search, _ *draft) error {
	q, above := s.question(), graph.Upstream(s.inv.NodesOf(s.inv.Moving()).Sorted()...)
	if _, err := servers.Ask(q); err != nil {
		return err
	}
	q.Touched = func(object *tfstate.Object) bool { return above[s.inv.NodeOf[object]] }
	if _, err := servers.Ask(q); err != nil || slices.ContainsFunc(filesForMoves(s), q.Lacks) || s.RecordedMoves {
		return moveByHand(s.inv.Moving())
	}
	return nil
}

// unrecordedMoves also distrusts a plan that lost an object: it may have asked a fallback server.
func unrecordedMoves(s *search, d *draft) error {
	if d.Failed || len(d.Plan.Vanished) > 0 {
		return moveByHand(s.inv.Moving())
	}
	return nil
}

func moveByHand(moving []*tfstate.Object) error {
	commands := lists.Map(moving, func(o *tfstate.Object) []string {
		return []string{"state mv", o.Stored.String(), o.Address.String()}
	})
	return stage.Refuse(stage.UnrecordedMove, "Terraform plans nothing until the move of %s is recorded, "+
		"and a provider or a value that it needs for that is not there yet.", addr.Listed(tfstate.AddressesOf(moving))).
		Advise("Record the moves, and run this command again:", commands...)
}

// noteMoves lists them, since Terraform counts a move as no change in this mode.
func noteMoves(s *search, d *draft) error {
	var changes []tfplan.Change
	for _, object := range s.inv.Moving() {
		d.note("This stage records that %s has moved to %s.", object.Stored, object.Address)
		change := tfplan.Outlined(object.Address, tfjson.ActionNoop)
		change.Moved = true
		changes = append(changes, change)
	}
	d.next.Kind, d.next.HasChanges, d.next.Plan = stage.Moves, true, tfplan.Of(changes...)
	d.next.Plan.JSON, d.next.Plan.Variables = d.Plan.JSON, d.Plan.Variables
	deferEverything(s, "It is planned once the moves are recorded.")
	return nil
}
