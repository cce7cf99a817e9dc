package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/orchestrate"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// run is plan, apply, destroy and drift.
func (a *app) run(args *tfargs.Args) error {
	rev := &reviews{app: a, args: args}
	outcomes, layered, err := a.runRoots(args, rev)
	status, passedThrough := errors.AsType[runner.Status](err)
	if needsMessage(err) {
		a.console.Fail(err)
		if outcomes == nil && !layered {
			outcomes = []*engine.Outcome{{Name: ".", Path: ".", Status: engine.Failed, Reason: err.Error()}}
		}
	}
	run := report.New(args.Command, outcomes)
	if err != nil && !passedThrough {
		run.Error = err.Error()
	} else if !passedThrough {
		a.display.Summary(run, layered)
	}
	run.Terms = rev.terms()
	if err := errors.Join(a.writeReports(args, run), rev.keep(run)); err != nil {
		return err
	}
	switch {
	case passedThrough:
		return status
	case err != nil || slices.ContainsFunc(outcomes, func(o *engine.Outcome) bool { return !o.Status.Succeeded() }):
		return exitFailed
	case (args.DetailedExitCode || args.Command == "drift") && slices.ContainsFunc(outcomes,
		func(o *engine.Outcome) bool { return o.Status != engine.Unchanged || len(o.Drift) > 0 }):
		return exitChanges
	}
	return nil
}

func (a *app) runRoots(args *tfargs.Args, rev *reviews) (outcomes []*engine.Outcome, layered bool, err error) {
	layered = args.Repo.Chooses()
	err = errors.Join(args.ReadAddressFiles(a.chdir), a.checkWritable(args), a.keepPipedVariables(args.Repo.Variables))
	if err != nil {
		return nil, layered, err
	}
	saved, savedErr := a.readSaved(args)
	roots, err := a.openAt(args)
	isTerraforms := args.Command != "drift" && !args.FollowsReview() && !args.PullRequest && args.Record == ""
	invokes := len(args.Invokes) > 0 && len(args.Operands) == 0
	if err == nil && isTerraforms && (invokes || (!roots.Layered && roots.Selection()[0].IsRemote())) {
		outcomes, err = a.runAsTyped(args, roots)
		return outcomes, roots.Layered, err
	}
	if err = cmp.Or(savedErr, err); err == nil {
		err = checkFlags(args, saved, roots.Layered, len(roots.Selection()))
	}
	if err != nil {
		return nil, layered, err
	}
	a.announce(roots, args)
	run := orchestrate.New(a.host, roots, args.Options, a.consoles(roots))
	if err := rev.begin(roots, run); err != nil {
		return nil, roots.Layered, err
	}
	switch {
	case args.Command == "drift":
		if args.StageCheck != "" {
			a.console.Warn("drift does not run -stage-check. To have the code checked, give that flag to plan.")
		}
		err = run.Drift()
	case saved != nil:
		err = run.ApplySaved(saved, args.Permit(saved.Unreviewed))
	case args.Command == "plan":
		var file *planfile.File
		if file, err = run.Plan(); args.Out != "" {
			err = errors.Join(err, a.save(file, args))
		}
	default:
		err = run.Apply()
	}
	a.warn(roots)
	a.display.Consulted(run.Consulted())
	return append(run.Outcomes(), a.deletedRoots(roots, args)...), roots.Layered, err
}

// checkFlags refuses those that do not go with a saved plan, or with the roots selected.
func checkFlags(args *tfargs.Args, saved *planfile.File, layered bool, selected int) error {
	var problem string
	switch destroys := args.Mode == stage.Destroy && !args.OnlyPlans; {
	case args.JSON && !args.OnlyPlans && !args.AutoApprove && !args.FollowsReview() && saved == nil:
		problem = "-json cannot ask for approval: add -auto-approve, or give a saved plan"
	case args.Unreviewed != nil && saved == nil && args.Out+args.Record+args.Reviewed == "" && !args.PullRequest:
		problem = "-unreviewed is for a saved plan or a record: give it to the plan that saves one, or to its apply"
	case !layered:
		return nil
	case selected != 1 && len(args.Invokes) > 0:
		problem = "-invoke runs in one root. Say which with -root=NAME"
	case saved != nil && !saved.Layered:
		problem = "this plan was made in one root's folder, and is applied there, without -all or -root"
	case destroys && !args.Repo.Chooses():
		problem = "stages.yaml lists several roots here. To destroy, say which: -all, or -root=NAME"
	case destroys && !args.Repo.IsDefinite():
		problem = "to destroy, say which roots: -all, -root, -env or -tag"
	case selected > 1 && len(args.Targets)+len(args.Excludes)+len(args.Replaces) > 0:
		problem = "-target, -exclude and -replace name addresses in one root. Say which with -root=NAME"
	case args.Repo.StatePath+args.StateOut+args.Backup != "":
		problem = "-state, -state-out and -backup cannot be used with -all or -root, " +
			"since other roots would not find that state"
	case selected > 1 && args.GenerateConfigOut != "":
		problem = "-generate-config-out writes in one root. Say which with -root=NAME"
	default:
		return nil
	}
	return errors.New(problem)
}

func (a *app) announce(roots *repo.Repo, args *tfargs.Args) {
	names := repo.Names(roots.Selection())
	if args.Mode == stage.Destroy {
		slices.Reverse(names)
	}
	if len(names) == 0 {
		a.console.Notice("No root is selected, so there is nothing to do.")
	} else if roots.Layered {
		a.console.Notice("Roots, in order: " + strings.Join(names, ", "))
	}
}

func (a *app) consoles(roots *repo.Repo) orchestrate.Consoles {
	selection, width := roots.Selection(), 0
	for _, member := range selection {
		width = max(width, min(len(member.Name), 30))
	}
	return func(member *repo.Root) engine.Console {
		name := member.Name
		if member.Selected && len(selection) == 1 && (!roots.Layered || !a.display.JSON) {
			name = ""
		}
		console := a.display.Root(name, width, !member.Selected)
		console.Hints = func(errors []*tfdiag.Diagnostic) []string {
			return hints(terraform.New(a.host, member.Root, console), errors)
		}
		return console
	}
}

// runAsTyped is for a command that cannot be staged. It ends with Terraform's own status.
func (a *app) runAsTyped(args *tfargs.Args, roots *repo.Repo) ([]*engine.Outcome, error) {
	words, out := append([]string{args.Command}, args.Native...), args.Out
	if roots.Layered { // Terraform starts in the root's folder, and -out names a file from this one
		if err := checkFlags(args, nil, true, len(roots.Selection())); err != nil {
			return nil, err
		}
		out = source.Resolve(roots.Dir, out)
	}
	if args.Saves {
		words = slices.Insert(words, 1, "-out="+out)
	}
	run := orchestrate.New(a.host, roots, args.Options, a.consoles(roots))
	job, err := run.HandInputs(true)
	if err != nil {
		return nil, err
	}
	ready := job.TF.Prepare
	if job.Root.IsRemote() {
		ready = job.TF.Start
	}
	job.AsTyped = func() error { return a.attach(job.TF, words, a.streams.Out) }
	job.Outcome.Invokes = args.Invokes
	job.Begin()
	status := runner.Status(0)
	if err = ready(); err == nil {
		err = run.Turn(roots.Selection()[0], func() error {
			err := job.Apply()
			if args.DetailedExitCode && errors.Is(err, exitChanges) { // that is no failure
				status, err = exitChanges, nil
			}
			return err
		})
	}
	if job.Conclude(err); errors.Is(err, runner.ErrInterrupted) { // that is no refusal of the whole run
		err = exitFailed
	}
	return run.Outcomes(), cmp.Or(err, error(status))
}
