package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/job"
	"tfstage.internal/tfstage/internal/layers"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// path resolves a file that a flag names. As in Terraform, -chdir comes first.
func (a *app) path(name string) string { return tfconfig.Resolve(a.chdir, name) }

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
	if err := errors.Join(args.ReadAddressFiles(a.chdir), a.checkWritable(args)); err != nil {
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

func permitOf(args *tfargs.Args, otherwise tfargs.Permit) tfargs.Permit {
	if args.Unreviewed != nil {
		return *args.Unreviewed
	}
	return otherwise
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

// readSaved reads the plan file of `apply FILE`, and selects its roots.
func (a *app) readSaved(args *tfargs.Args) (*planfile.File, error) {
	if len(args.Operands) == 0 {
		return nil, nil
	}
	file, err := planfile.Read(a.path(args.Operands[0]))
	if err != nil {
		return nil, err
	}
	// Terraform would ignore these in silence.
	if len(args.Targets)+len(args.Excludes)+len(args.Replaces) > 0 || args.Mode != runner.Normal {
		a.display.Run().Warn("A saved plan is applied as it was made, so -target, -exclude, -replace, -destroy and -refresh-only have no effect.")
	}
	args.Targets, args.Excludes, args.Replaces, args.Mode = nil, nil, nil, runner.Normal
	if file.Foreign {
		file.Layered = len(args.Roots) == 1
		file.Roots[0].Name = strings.Join(args.Roots, "")
		return file, nil
	}
	args.Mode = file.Roots[0].Options.Mode
	if !file.Layered {
		return file, nil
	}
	selection := file.Selection()
	if len(args.Roots) > 0 && !slices.Equal(slices.Sorted(slices.Values(args.Roots)), slices.Sorted(slices.Values(selection.Roots))) {
		return nil, fmt.Errorf("a saved plan is applied whole, and this one is for %s; leave out -root", strings.Join(selection.Roots, ", "))
	}
	selection.Jobs = args.Jobs
	args.Selection = selection
	return file, nil
}

func (a *app) save(file *planfile.File, args *tfargs.Args) error {
	if len(file.Roots) == 0 {
		a.display.Run().Notice("There is nothing to save, so " + args.Out + " was not written.")
		return nil
	}
	file.Unreviewed = permitOf(args, tfargs.DefaultPermit())
	if err := file.Write(a.path(args.Out)); err != nil {
		return fmt.Errorf("the plan was not saved: %w", err)
	}
	command := []string{"tfstage", "apply", args.Out}
	if a.chdir != "" {
		command = slices.Insert(command, 1, "-chdir="+a.chdir)
	}
	console := a.display.Run()
	if !args.JSON {
		console.Notice("\nSaved the plan to: " + args.Out)
	}
	if terms := termsOf(file); terms != "" {
		console.Notice(terms)
	}
	if !args.JSON && a.env.Get("TF_IN_AUTOMATION") == "" {
		console.Notice("To apply it, run: " + root.ShellLine(command))
	}
	return nil
}

// termsOf tells a reviewer what a saved plan lets happen that it does not show.
func termsOf(file *planfile.File) string {
	if !slices.ContainsFunc(file.Roots, func(r *planfile.Root) bool { return !r.Stage.Final || r.Kind != planfile.Exact }) {
		return ""
	}
	if len(file.Unreviewed) == 0 {
		return "Applying it stops after the exact stages shown (-unreviewed=none)."
	}
	return fmt.Sprintf("Applying it lets later stages %s the resources listed as deferred without review (-unreviewed=%s). Anything else that was not shown stops the run.",
		strings.Join(file.Unreviewed, " and "), file.Unreviewed)
}

// checkWritable finds a bad path before the run, not after it.
func (a *app) checkWritable(args *tfargs.Args) error {
	for flag, name := range map[string]string{"-out": args.Out, "-report": args.Report, "-summary": args.Summary} {
		if name == "" {
			continue
		}
		if info, err := os.Stat(filepath.Dir(a.path(name))); err != nil || !info.IsDir() {
			return fmt.Errorf("%s=%s: there is no folder %s", flag, name, filepath.Dir(name))
		}
		if info, err := os.Stat(a.path(name)); err == nil && info.IsDir() {
			return fmt.Errorf("%s=%s: that is a folder", flag, name)
		}
	}
	return nil
}

func (a *app) writeReports(args *tfargs.Args, run *report.Report) error {
	if a.checkWritable(args) != nil {
		return nil //nolint:nilerr // it is what ended the run
	}
	if args.Summary != "" {
		if err := os.WriteFile(a.path(args.Summary), []byte(run.Markdown()), 0o644); err != nil {
			return err
		}
	}
	if args.Report == "" {
		return nil
	}
	document, err := run.JSON()
	if err != nil {
		return err
	}
	return os.WriteFile(a.path(args.Report), document, 0o644)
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
