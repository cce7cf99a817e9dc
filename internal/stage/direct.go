package stage

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Direct plans and applies in one Terraform process, where the files show no gate
// and nobody needs to see the plan first. That saves two starts of every provider.
// It reports false, having changed and shown nothing, if the root needs Apply after all.
func (r *Run) Direct() (done bool, err error) {
	stored, err := readLedger(r.ledger)
	if err != nil || len(stored.Debts) > 0 || r.options.Mode != runner.Normal || r.options.JSON {
		return false, err
	}
	var applyErr error
	err = r.root.WithInit(r.observer, func() (err error) {
		g := r.root.Graph
		if done = len(g.ProviderGates()) == 0 && !r.root.HasIdleProvider() && len(g.Forecast(r.root.Waits).Gates) == 0; done {
			done, err = r.direct()
		}
		// Once changes have begun there is no second try, though a provisioner's error may speak of init.
		if len(r.Stages) > 0 {
			applyErr, err = err, nil
		}
		return err
	})
	return done || err != nil, errors.Join(err, applyErr)
}

var (
	// Either of these shows that planning is over.
	applyBegins = regexp.MustCompile(` will perform the following actions:$|^\S.*: (Creating|Modifying|Destroying|Importing)\.\.\.`)
	// And either of these that it failed, so that nothing was applied.
	planFailed = regexp.MustCompile(`^Planning failed\.| planned the following actions, but then encountered a problem:$`)
)

func (r *Run) direct() (done bool, err error) {
	variables, err := r.root.VarFlags()
	if err != nil {
		return false, err
	}
	r.observer.Working("Planning")
	request := runner.PlanRequest{Targets: r.options.Targets, Excludes: r.options.Excludes, Replaces: r.options.Replaces, NoRefresh: r.options.NoRefresh}
	args := slices.Concat([]string{"apply", "-input=false", "-auto-approve"}, variables, r.applyFlags(), r.options.PlanFlags, request.Selection())

	started, stage := time.Now(), &Stage{Kind: Ordinary, Final: true, Plan: tfplan.Of()}
	var changes []tfplan.Change
	var shown, failedEarly bool
	// The plan's text is kept until it is whole, to be shown in one piece.
	show := func() {
		shown, stage.Plan = true, tfplan.Of(changes...)
		r.Adopt(stage)
		r.observer.Reviewed()
	}
	approved := false
	result, err := r.root.TF.Stream(args, func(message runner.Message) {
		if shown {
			r.observer.Output(message)
			return
		}
		line := message.Plain()
		stage.Rendering = append(stage.Rendering, message)
		if change, isChange := changeIn(line); isChange {
			changes = append(changes, change)
		}
		begins := applyBegins.MatchString(line)
		failedEarly = failedEarly || (!approved && planFailed.MatchString(line))
		stage.HasChanges = stage.HasChanges || begins || line == "Changes to Outputs:"
		if approved = approved || begins; begins && !strings.HasSuffix(line, "actions:") {
			show()
		}
	})
	err = r.root.TF.Check("apply", result, err)
	switch {
	case shown:
	case failedEarly && !r.root.Host.Supervisor.Stopped() && slices.ContainsFunc(result.Errors(), mayBeCurable):
		return false, nil
	case err != nil && !approved && !r.root.Host.Supervisor.Stopped():
		return true, &runner.Failure{Command: "plan", Result: runner.Result{Status: result.Status, Trailer: slices.Concat(stage.Rendering, result.Trailer)}}
	default:
		show()
	}
	r.showTrailer(result)
	stage.Applied, stage.Duration = err == nil, time.Since(started)
	return true, err
}

func mayBeCurable(d *runner.Diagnostic) bool {
	_, isGate := gateKindOf(d)
	return isGate || mayLackDependency(d)
}

var changeLine = regexp.MustCompile(`^  # (.+?)(?: \(deposed object \w+\))? (?:is tainted, so (?:it )?)?(?:will|must) be (created|updated|destroyed|replaced)`)

var actionsOf = map[string]tfjson.Actions{
	"created": {tfjson.ActionCreate}, "updated": {tfjson.ActionUpdate}, "destroyed": {tfjson.ActionDelete},
	"replaced": {tfjson.ActionDelete, tfjson.ActionCreate},
}

// changeIn reads a change from its heading in a rendered plan. That is good enough
// for the counts in a table; reports are made from plan JSON.
func changeIn(line string) (tfplan.Change, bool) {
	match := changeLine.FindStringSubmatch(line)
	if match == nil {
		return tfplan.Change{}, false
	}
	address, err := addr.Parse(match[1])
	return tfplan.Change{Address: address, Change: &tfjson.Change{Actions: actionsOf[match[2]]}}, err == nil
}
