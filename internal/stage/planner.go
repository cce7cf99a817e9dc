package stage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// planner asks Terraform for the plans that a round decides on.
type planner struct {
	*round
	run *Run
}

// attempt is one plan, which may have failed and may be thrown away.
type attempt struct {
	file   string
	plan   *tfplan.Plan
	output []runner.Message
	result runner.Result
	// ours is set when the targets are tfstage's choice.
	ours    bool
	changes bool
}

const (
	statusFailed  = 1
	statusChanges = 2
)

func (a *attempt) failed() bool { return a.result.Status == statusFailed }

func (a *attempt) discard() { _ = os.Remove(a.file) } // the scratch folder goes anyway

// rendering is Terraform's output without what it says of tfstage's own targets.
func (a *attempt) rendering() []runner.Message {
	var kept []runner.Message
	for _, message := range a.output {
		left := true
		if a.ours {
			message, left = message.WithoutTargetingWarning()
		}
		if left {
			kept = append(kept, message)
		}
	}
	return kept
}

func (a *attempt) stage(kind Kind) *Stage {
	stage := &Stage{Kind: kind, Final: !a.ours, HasChanges: a.changes, PlanFile: a.file, Plan: a.plan}
	// An early stage that says "No changes" would be telling half the truth.
	if stage.HasChanges || stage.Final {
		stage.Rendering = append(a.rendering(), a.result.Trailer...)
	}
	return stage
}

func (p *planner) plan(in *root.Root, request runner.PlanRequest, ours bool, flags ...string) (*attempt, error) {
	file, err := in.Host.Scratch.Write("plan-*", nil)
	if err != nil {
		return nil, err
	}
	variables, err := in.VarFlags()
	if err != nil {
		return nil, err
	}
	request.Out, request.Flags = file, slices.Concat(variables, p.run.commonFlags(in), p.PlanFlags, flags)
	if request.Mode == runner.Normal {
		request.Replaces = debtAddresses(p.run.debts)
	}
	a, tf := &attempt{file: file, ours: ours, plan: tfplan.Of()}, *in.TF
	tf.Env = tf.Env.With("TF_IN_AUTOMATION", "1") // or it would tell the user to apply the private file
	a.result, err = tf.Stream(request.Args(), func(message runner.Message) {
		if message.Type == "" && strings.HasPrefix(message.Plain(), "Acquiring state lock") {
			p.run.observer.Working("Waiting for the state lock")
		} else {
			a.output = append(a.output, message)
		}
	})
	if err != nil || tf.Supervisor.Stopped() {
		return nil, errors.Join(err, runner.ErrInterrupted)
	}
	glance := tfplan.GlanceAt(file)
	if p.state != nil && !in.IsCopy() && !glance.StartsFrom(p.state.Lineage, p.state.Serial) {
		if now, err := in.State(); err == nil && !now.IsVersionOf(p.state) {
			return nil, errStateChanged
		}
	}
	if request.Mode == runner.Destroy && a.failed() {
		return a, nil // one that fails in its refresh leaves no plan to read
	}
	// Without a plan file, it failed before any gate could matter.
	if info, err := os.Stat(file); err != nil || info.Size() == 0 || a.result.Status > statusChanges {
		a.output = slices.DeleteFunc(a.output, func(m runner.Message) bool { return m.Diagnostic == nil && m.Type != "version" })
		return nil, a.failure(a.result.Trailer, true)
	}
	// A wrapper may have changed the exit status, so it can only add to what the plan says.
	if a.result.Status != 0 || !glance.Idle || p.Inspect || request.Mode == runner.RefreshOnly {
		if a.plan, err = in.Inspect(file); err != nil && a.failed() {
			return nil, a.failure(a.result.Trailer, false)
		} else if err != nil {
			return nil, cmp.Or(in.Host.Scratch.Probe(), err)
		}
	}
	a.changes = a.result.Status == statusChanges || a.plan.Acts || (request.Mode == runner.RefreshOnly && a.plan.Drifted)
	return a, nil
}

// errStateChanged says that another run wrote the state while this one waited for its lock.
var errStateChanged = errors.New("other runs keep changing the state, so no plan lasts until it is applied")

// failure is the error for a plan that no stage can cure. Its output comes too,
// unless it would show a plan that was never meant to be seen.
func (a *attempt) failure(errors []runner.Message, withOutput bool) error {
	if withOutput {
		errors = slices.Concat(a.rendering(), errors)
	}
	return &runner.Failure{Command: "plan", Result: runner.Result{Status: a.result.Status, Trailer: errors}}
}

// absorb turns a failed plan into blocks, or into the error that ends the run.
func (p *planner) absorb(a *attempt) error {
	if err := p.run.survey(p.world); err != nil {
		return err
	}
	for _, change := range a.plan.Changes {
		p.see(change.Address)
	}
	blocks, fatal, err := p.diagnose(a.result.Trailer, a.plan)
	switch {
	case len(fatal) > 0 && (a.ours || len(blocks) > 0):
		return a.failure(fatal, false)
	case err != nil:
		return err
	case len(fatal) > 0 || !p.add(blocks...):
		return a.failure(a.result.Trailer, !a.ours)
	}
	return nil
}

// ordinary finds the next stage of a normal run. With refresh set, its guard plans refresh.
func (p *planner) ordinary(refresh bool) (*Stage, error) {
	if err := p.settleProviders(refresh); errors.Is(err, errMovesFirst) {
		p.add(p.allProvidersWait()...)
		return p.moves()
	} else if err != nil {
		return nil, err
	}
	for {
		if p.state != nil && slices.ContainsFunc(p.moving(), func(object *tfstate.Object) bool { return p.blocked[p.nodeOf[object]] }) {
			return p.moves()
		}
		var flags []string
		if p.GenerateConfigOut != "" {
			flags = append(flags, "-generate-config-out="+p.GenerateConfigOut)
		}
		request := p.request()
		a, err := p.plan(p.run.root, request, len(p.blocks) > 0, flags...)
		if err != nil {
			return nil, err
		}
		again, err := p.reconsider(a)
		if err == nil && !again {
			err = p.checkVanished(a.plan)
		}
		if err != nil {
			return nil, err
		}
		if !again && (refresh || p.NoRefresh || !p.waitsInVain(a.plan)) {
			return p.conclude(a)
		}
		a.discard()
		if p.run.discardGenerated(); !again {
			p.round = newRound(p.world)
			return p.ordinary(true)
		}
	}
}

// reconsider reports whether a plan must be thrown away for a narrower one.
func (p *planner) reconsider(a *attempt) (bool, error) {
	// A refresh can show a gate that nothing else did. The provider has then been
	// given unknown settings, so even this plan's errors mean nothing.
	if closed, err := p.closeGates(p.gates, a.plan); closed || err != nil {
		return true, err
	}
	if a.failed() {
		return true, p.absorb(a)
	}
	if !a.ours {
		return false, nil
	}
	return p.hold(a.plan)
}

func (p *planner) conclude(a *attempt) (*Stage, error) {
	stage := a.stage(Ordinary)
	if !a.ours {
		for _, change := range stage.Plan.Effective() {
			if change.Alters() && p.applied[change.Address.String()] {
				stage.Warnings = append(stage.Warnings, fmt.Sprintf("%s was applied in an earlier stage, and changes again: it differs in every plan.", change.Address))
			}
		}
		return stage, nil
	}
	stage.Waits, stage.Notes, stage.Unevaluated = p.waits(), p.notes, p.unevaluated()
	changes := stage.Plan.Effective()
	if guess := p.guess(); guess != nil && len(p.Upstream) == 0 && slices.ContainsFunc(changes, tfplan.Change.Deletes) {
		return nil, a.failure([]runner.Message{*guess}, false)
	}
	if err := p.checkConditions(); err != nil {
		return nil, err
	}
	if toEmpty, err := p.reviewServers(stage); err != nil {
		return nil, err
	} else if toEmpty != nil {
		return p.emptying(*toEmpty)
	}
	if err := p.annotate(stage); err != nil {
		return nil, err
	}
	progress := slices.ContainsFunc(changes, func(c tfplan.Change) bool { return !p.applied[c.Address.String()] })
	if !progress && len(p.Upstream) == 0 {
		if guess := p.guess(); guess != nil {
			return nil, a.failure([]runner.Message{*guess}, false)
		}
		return nil, fmt.Errorf("no stage gets any further: %s\nNothing that can be targeted now changes that. "+
			"If it is in a module whose keys are not known yet, or is left out by -target or -exclude, apply it by its full address first", p.blocks[0].reason)
	}
	return stage, nil
}
