package stage

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// The stages in this file change nothing that a gate waits for. They take their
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
		commands[i] = "  " + p.command("state mv", object.Stored.String(), object.Address.String())
	}
	refusal := fmt.Errorf("%s has been moved and is deferred. Terraform plans nothing without it until the move is recorded, "+
		"and its provider cannot be used to do that. Nothing was changed.\nRecord the moves, and run this command again:\n\n%s",
		listed(addressesOf(moving)), strings.Join(commands, "\n"))
	above := graph.Upstream(nodes.Sorted()...)
	if p.run.recordedMoves || p.checkReachable(func(object *tfstate.Object) bool { return above[p.nodeOf[object]] }) != nil {
		return nil, refusal
	}
	request := runner.PlanRequest{Mode: runner.RefreshOnly, Targets: p.targetsFor(nodes, graph.Set{}, moving)}
	a, err := p.plan(p.run.root, request, true)
	if err != nil {
		return nil, err
	}
	if a.failed() || len(a.plan.Vanished) > 0 { // it may have asked a fallback server
		return nil, refusal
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
	a, err := p.plan(p.run.root, runner.PlanRequest{Mode: runner.Destroy, NoRefresh: true, Targets: resourcesOf(l.objects)}, true)
	if err != nil {
		return nil, err
	}
	if a.failed() {
		return nil, a.failure(a.result.Trailer, false)
	}
	if len(a.plan.Effective()) == 0 {
		return nil, p.cannotEmpty(l, "Terraform plans to destroy none of them")
	}
	if err := p.checkEmptying(l, a.plan); err != nil {
		return nil, err
	}
	stage := a.stage(Emptying)
	stage.Notes = []string{fmt.Sprintf("%s is about to be %s, and %s on it. This stage empties it first.", l.change.Address, verb(l.change), objectsLive(len(l.objects)))}
	stage.Waits = p.everythingWaits(fmt.Sprintf("It is planned once %s is empty.", l.change.Address))
	stage.Unevaluated = p.unevaluated()
	return stage, nil
}

func (p *planner) isChosen(object *tfstate.Object) bool {
	return p.chosen == nil || p.chosen[p.nodeOf[object]]
}

// destroy finds the next stage of a destroy. Its refresh is an ordinary plan, and
// meets the same gates. Where one is closed the refresh is left out, and the
// providers get the settings that the state holds.
func (p *planner) destroy() (*Stage, error) {
	request := runner.PlanRequest{Mode: runner.Destroy, Targets: p.Targets, Excludes: p.Excludes, NoRefresh: p.NoRefresh}
	if len(p.gates) > 0 && slices.ContainsFunc(p.state.Objects, (*tfstate.Object).IsManaged) {
		if err := p.settleProviders(!p.NoRefresh); errors.Is(err, runner.ErrInterrupted) || runner.Mentions(err, "state lock", " init") {
			return nil, err
		} else if err != nil {
			p.add(p.allProvidersWait()...) // what stops an apply need not stop a destroy
		}
		if err := p.checkReachable(p.isChosen); err != nil {
			return nil, err
		}
		request.NoRefresh = request.NoRefresh || len(p.blocks) > 0
	}
	for ours := false; ; {
		a, err := p.plan(p.run.root, request, ours)
		if err != nil {
			return nil, err
		}
		if !a.failed() {
			return p.concludeDestroy(a, request)
		}
		metGate := slices.ContainsFunc(a.result.Errors(), func(d *runner.Diagnostic) bool {
			_, isGate := gateKindOf(d)
			return isGate || (mayLackDependency(d) && p.failedInRefresh(d))
		})
		if !metGate {
			return nil, a.failure(a.result.Trailer, !ours)
		}
		if err := p.run.survey(p.world); err != nil {
			return nil, err
		}
		left := slices.DeleteFunc(slices.Clone(p.state.Objects), func(object *tfstate.Object) bool { return !object.IsManaged() })
		switch {
		case !request.NoRefresh:
			request.NoRefresh = true
		case !ours && p.chosen == nil && len(left) > 0:
			request.Targets, ours = resourcesOf(left), true
		default:
			return nil, a.failure(a.result.Trailer, !ours)
		}
	}
}

// failedInRefresh reports whether an error is about a resource that does not exist,
// which only a destroy's refresh ever plans.
func (p *planner) failedInRefresh(d *runner.Diagnostic) bool {
	address, err := addr.Parse(d.Address)
	if err != nil || p.run.survey(p.world) != nil {
		return false
	}
	return !slices.ContainsFunc(p.state.Objects, func(object *tfstate.Object) bool { return object.Address.Equal(address) })
}

func (p *planner) concludeDestroy(a *attempt, request runner.PlanRequest) (*Stage, error) {
	stage := a.stage(Ordinary)
	if request.NoRefresh && !p.NoRefresh && stage.HasChanges {
		stage.Notes = []string{"Objects were not refreshed first: a refresh plans the whole configuration, and part of it cannot be planned now."}
	}
	if a.ours {
		if len(a.plan.Effective()) == 0 {
			return nil, errors.New("no stage gets any further: a targeted destroy plans nothing")
		}
		stage.Waits = []Wait{{Reason: "Outputs and data sources are removed once nothing else is left.", Deferred: []addr.Address{}}}
	}
	return stage, nil
}

// refreshOnly plans the one stage of a -refresh-only run. A provider whose source
// does not exist is left out, since nothing will be created for it.
func (p *planner) refreshOnly() (*Stage, error) {
	for {
		for _, gate := range p.gates {
			for _, read := range gate.Sources() {
				live := slices.DeleteFunc(p.covered(read), func(object *tfstate.Object) bool { return slices.ContainsFunc(p.vanished, object.Address.Equal) })
				if len(live) == 0 && !p.isSwitchedOff(read.Node) {
					p.add(block{node: gate.Node, reason: fmt.Sprintf("%s reads %s, which does not exist, so its objects are not refreshed.", gate, read)})
				}
			}
		}
		request := p.request()
		a, err := p.plan(p.run.root, request, len(p.blocks) > 0)
		if err != nil {
			return nil, err
		}
		before := len(p.vanished)
		for _, gate := range p.gates {
			for _, address := range a.plan.Vanished {
				if !p.blocked[gate.Node] && slices.ContainsFunc(gate.Sources(), func(read graph.Read) bool { return read.Node == p.graph.Resource(address) && read.Covers(address) }) &&
					!slices.ContainsFunc(p.vanished, address.Equal) {
					p.vanished = append(p.vanished, address)
				}
			}
		}
		if len(p.vanished) > before {
			continue
		}
		if a.failed() {
			return nil, a.failure(a.result.Trailer, !a.ours)
		}
		stage := a.stage(Ordinary)
		if a.ours {
			stage.Final, stage.Waits = true, p.waits()
		}
		return stage, nil
	}
}
