package stage

import (
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// A prelude is a stage that comes before the one that a gate needs. It takes its
// providers' settings from the state as it is.

// everythingWaits lists all that an ordinary stage could touch as deferred.
func (p *planner) everythingWaits(reason string) []Wait {
	p.narrowed = true
	var blocks []block
	for _, node := range p.resources() {
		blocks = append(blocks, block{node: node, reason: reason})
	}
	p.add(blocks...)
	return p.waits()
}

func (p *planner) allProvidersWait() []block {
	blocks := make([]block, len(p.gates))
	for i, gate := range p.gates {
		blocks[i] = block{node: gate.Node, reason: fmt.Sprintf("%s cannot be checked until the moves are recorded.", gate)}
	}
	return blocks
}

// moves plans a stage that only records the pending moves.
func (p *planner) moves() (*Stage, error) {
	moving := p.moving()
	nodes, commands := graph.Set{}, make([]string, len(moving))
	for i, object := range moving {
		nodes[p.nodeOf[object]] = true
		commands[i] = p.command("state mv", object.Stored.String(), object.Address.String())
	}
	byHand := refuse("Terraform plans nothing until the move of %s is recorded, "+
		"and a provider that it needs for that cannot be used yet.", listed(addressesOf(moving))).advise("Record the moves, and run this command again:", commands...)
	above := graph.Upstream(nodes.Sorted()...)
	if p.run.recordedMoves || p.checkReachable(func(object *tfstate.Object) bool { return above[p.nodeOf[object]] }) != nil {
		return nil, byHand
	}
	request := runner.PlanRequest{Mode: runner.RefreshOnly, Targets: p.targetsFor(nodes, graph.Set{}, moving)}
	a, err := p.plan(p.run.root, request, true)
	if err != nil {
		return nil, err
	}
	if a.failed() || len(a.plan.Vanished) > 0 { // it may have asked a fallback server
		return nil, byHand
	}
	// Terraform counts a move as no change in this mode, and lists none.
	stage := a.stage(Moves)
	stage.HasChanges = true
	var changes []tfplan.Change
	for _, object := range moving {
		stage.Notes = append(stage.Notes, fmt.Sprintf("This stage records that %s has moved to %s.", object.Stored, object.Address))
		changes = append(changes, tfplan.Change{Address: object.Address, Moved: true, Change: &tfjson.Change{Actions: tfjson.Actions{tfjson.ActionNoop}}})
	}
	stage.Plan = tfplan.Of(changes...)
	stage.Plan.JSON, stage.Plan.Variables = a.plan.JSON, a.plan.Variables
	stage.Waits = p.everythingWaits("It is planned once the moves are recorded.")
	stage.Unevaluated = p.unevaluated()
	return stage, nil
}

// emptying plans the destruction of a server's objects through the old settings.
func (p *planner) emptying(l loss) (*Stage, error) {
	if len(p.moving()) > 0 {
		return p.moves()
	}
	a, err := p.plan(p.run.root, runner.PlanRequest{Mode: runner.Destroy, NoRefresh: true, Targets: p.naming(l.objects)}, true)
	if err != nil {
		return nil, err
	}
	if a.failed() {
		return nil, a.failure(a.result.Trailer, false)
	}
	if len(a.plan.Effective()) == 0 {
		return nil, p.cannotEmpty(l, "Terraform plans to destroy none of them")
	}
	if err := p.checkEmptying(l, p.destroyedBy(a.plan)); err != nil {
		return nil, err
	}
	stage := a.stage(Emptying)
	stage.Notes = []string{fmt.Sprintf("%s is about to be %s, and %s on it. This stage empties it first.", l.change.Address, verb(l.change), objectsLive(len(l.objects)))}
	stage.Waits = p.everythingWaits(fmt.Sprintf("It is planned once %s is empty.", l.change.Address))
	stage.Unevaluated = p.unevaluated()
	return stage, nil
}
