package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/job"
	"tfstage.internal/tfstage/internal/layers"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfargs"
)

// run is plan, apply and destroy.
func (a *app) run(args *tfargs.Args) error {
	outcomes, layered, err := a.runRoots(args)
	var status exitStatus
	passedThrough := errors.As(err, &status)
	if err != nil && !passedThrough && !layers.IsShown(err) && !errors.Is(err, runner.ErrInterrupted) {
		a.display.Run().Fail(err)
		if outcomes == nil && !layered {
			outcomes = []*job.Outcome{{Name: ".", Path: ".", Status: job.Failed, Reason: err.Error()}}
		}
	}
	run := report.New(args.Command, outcomes)
	if err != nil && !passedThrough {
		run.Error = err.Error()
	} else if !passedThrough {
		a.display.Summary(run, layered)
	}
	if err := a.writeReports(args, run); err != nil {
		return err
	}
	switch {
	case passedThrough:
		return status
	case err != nil || slices.ContainsFunc(outcomes, func(o *job.Outcome) bool { return !o.Status.Succeeded() }):
		return exitFailed
	case args.DetailedExitCode && slices.ContainsFunc(outcomes, func(o *job.Outcome) bool { return o.Status == job.Planned }):
		return exitChanges
	}
	return nil
}

func (a *app) runRoots(args *tfargs.Args) (outcomes []*job.Outcome, layered bool, err error) {
	layered = args.All || len(args.Roots) > 0 || args.ChangedSince != ""
	if err := errors.Join(args.ReadAddressFiles(a.chdir), a.checkWritable(args), a.keepPipedVariables(args)); err != nil {
		return nil, layered, err
	}
	saved, savedErr := a.readSaved(args)
	repo, err := a.open(args)
	if err == nil && !repo.Layered && (job.IsRemote(repo.Selection()[0].Root) || args.Invokes) {
		outcomes, err = a.runUnstaged(args, repo)
		return outcomes, false, err
	}
	if err = cmp.Or(savedErr, err); err != nil {
		return nil, layered, err
	}
	switch {
	case args.JSON && args.Command != "plan" && !args.AutoApprove && saved == nil:
		return nil, layered, errors.New("-json cannot ask for approval: add -auto-approve, or give a saved plan")
	case args.Unreviewed != nil && saved == nil && args.Out == "":
		return nil, layered, errors.New("-unreviewed is for a saved plan: give it to plan -out, or to apply with the file")
	case args.Invokes:
		return nil, layered, errors.New("-invoke runs in one root, from its own folder")
	case saved != nil && !saved.Layered && repo.Layered:
		return nil, layered, errors.New("this plan was made in one root's folder, and is applied there, without -all or -root")
	}
	a.announce(repo, args)
	run := repo.NewRun(a.consoles(repo))
	switch {
	case saved != nil:
		err = run.ApplySaved(saved, permitOf(args, saved.Unreviewed))
	case args.Command == "plan":
		var file *planfile.File
		if file, err = run.Plan(); err == nil && file != nil && args.Out != "" {
			err = a.save(file, args)
		}
	default:
		err = run.Apply()
	}
	a.warn(repo)
	return run.Outcomes(), repo.Layered, err
}

func (a *app) announce(repo *layers.Repo, args *tfargs.Args) {
	names := namesOf(repo.Selection())
	if args.Mode == runner.Destroy {
		slices.Reverse(names)
	}
	if len(names) == 0 {
		a.display.Run().Notice("No root is selected, so there is nothing to do.")
	} else if repo.Layered {
		a.display.Run().Notice("Roots, in order: " + strings.Join(names, ", "))
	}
}

func (a *app) consoles(repo *layers.Repo) layers.Consoles {
	selection, width := repo.Selection(), 0
	for _, layer := range selection {
		width = max(width, min(len(layer.Name), 30))
	}
	return func(layer *layers.Layer) job.Console {
		name := layer.Name
		if layer.Selected && len(selection) == 1 && (!repo.Layered || !a.display.JSON) {
			name = ""
		}
		console := a.display.Root(name, width, !layer.Selected)
		console.Hints = func(errors []*runner.Diagnostic) []string { return hints(layer.Root, errors) }
		return console
	}
}

// runUnstaged passes a plan, apply or destroy through as it was typed.
func (a *app) runUnstaged(args *tfargs.Args, repo *layers.Repo) ([]*job.Outcome, error) {
	run := repo.NewRun(a.consoles(repo))
	j := run.Job(repo.Selection()[0])
	if !args.Invokes {
		if err := j.WarnRemote(); err != nil {
			return nil, err
		}
	}
	r, err := run.HandInputs()
	if err != nil {
		return nil, err
	}
	r.Variables = r.Variables[len(args.Variables):] // the user's own are in Native
	err = a.attach(r, append([]string{args.Command}, args.Native...), a.streams.Out)
	switch {
	case err != nil && (!args.DetailedExitCode || !errors.Is(err, exitChanges)):
		j.Outcome.Status = job.Failed
	case args.Command == "plan":
		j.Outcome.Status = job.Planned
	default:
		j.Outcome.Status = job.Applied
	}
	return run.Outcomes(), cmp.Or(err, error(exitStatus(0)))
}
