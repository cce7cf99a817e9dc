package stage

import (
	"errors"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfstate"
)

func (p *planner) isChosen(object *tfstate.Object) bool {
	return p.chosen == nil || p.chosen[p.nodeOf[object]]
}

// destroy finds the next stage of a destroy. Its refresh is an ordinary plan, and
// meets the same gates. Where one is closed the refresh is left out, and the
// providers get the settings that the state holds.
func (p *planner) destroy() (*Stage, error) {
	request := runner.PlanRequest{Mode: runner.Destroy, Targets: p.Targets, Excludes: p.Excludes, NoRefresh: p.NoRefresh}
	if len(p.gates) > 0 && slices.ContainsFunc(p.state.Objects, (*tfstate.Object).IsManaged) {
		if err := p.settleProviders(!p.NoRefresh); errors.Is(err, runner.ErrInterrupted) || errors.Is(err, errStateChanged) || runner.Mentions(err, "state lock", " init") {
			return nil, err
		} else if err != nil {
			p.add(p.allProvidersWait()...) // what stops an apply need not stop a destroy
		}
		if err := p.checkReachable(p.isChosen); err != nil {
			return nil, err
		}
		if err := p.checkSiblings(); err != nil {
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
			request.Targets, ours = p.naming(left), true
		default:
			return nil, a.failure(a.result.Trailer, !ours)
		}
	}
}

// checkSiblings refuses a destroy that would configure a provider instance with no server.
func (p *planner) checkSiblings() error {
	chosen := slices.DeleteFunc(slices.Clone(p.state.Objects), func(object *tfstate.Object) bool { return !object.IsManaged() || !p.isChosen(object) })
	if sibling := p.unreadySibling(chosen); sibling != nil {
		return refuse("%s has no server yet, and OpenTofu would configure it along with the instances that have objects. "+
			"Leave %q out of the provider's for_each, and run this command again.", sibling, sibling.Key.Text())
	}
	return nil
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
