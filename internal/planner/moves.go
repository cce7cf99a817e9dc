package planner

import (
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/servers"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// planMoves asks for a stage that only records the pending moves. It takes its providers'
// settings from the state as it is.
func planMoves(s *search) *draft {
	moving := s.inv.Moving()
	isDeferred := func(object *tfstate.Object) bool { return s.deferred.nodes[s.inv.NodeOf[object]] }
	if len(moving) == 0 || (!s.movesFirst && s.toEmpty == nil && !slices.ContainsFunc(moving, isDeferred)) {
		return nil
	}
	selection := stage.Selection{
		Mode: stage.RefreshOnly, Targets: targetsFor(s.inv, movingNodes(s.inv), graph.Set{}, moving),
	}
	return &draft{goal: recording, narrowed: true, request: stage.Request{Selection: selection}}
}

func movingNodes(inv *inventory.Inventory) graph.Set {
	nodes := graph.Set{}
	for _, object := range inv.Moving() {
		nodes[inv.NodeOf[object]] = true
	}
	return nodes
}

func unreachableMoves(s *search, _ *draft) error {
	q, above := s.question(), graph.Upstream(movingNodes(s.inv).Sorted()...)
	if _, err := servers.Ask(q); err != nil {
		return err
	}
	q.Touched = func(object *tfstate.Object) bool { return above[s.inv.NodeOf[object]] }
	if _, err := servers.Ask(q); err != nil || s.RecordedMoves {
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
	var commands [][]string
	for _, object := range moving {
		commands = append(commands, []string{"state mv", object.Stored.String(), object.Address.String()})
	}
	return stage.Refuse(stage.UnrecordedMove, "Terraform plans nothing until the move of %s is recorded, "+
		"and a provider that it needs for that cannot be used yet.", addr.Listed(tfstate.AddressesOf(moving))).
		Advise("Record the moves, and run this command again:", commands...)
}

// noteMoves lists them, since Terraform counts a move as no change in this mode.
func noteMoves(s *search, d *draft, next *stage.Stage) error {
	var changes []tfplan.Change
	for _, object := range s.inv.Moving() {
		next.Notes = append(next.Notes, fmt.Sprintf("This stage records that %s has moved to %s.", object.Stored,
			object.Address))
		noOp := &tfjson.Change{Actions: tfjson.Actions{tfjson.ActionNoop}}
		changes = append(changes, tfplan.Change{Address: object.Address, Moved: true, Change: noOp})
	}
	next.Kind, next.HasChanges, next.Plan = stage.Moves, true, tfplan.Of(changes...)
	next.Plan.JSON, next.Plan.Variables = d.Plan.JSON, d.Plan.Variables
	deferEverything(s, "It is planned once the moves are recorded.")
	return nil
}
