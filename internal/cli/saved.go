package cli

import (
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfargs"
)

func permitOf(args *tfargs.Args, otherwise tfargs.Permit) tfargs.Permit {
	if args.Unreviewed != nil {
		return *args.Unreviewed
	}
	return otherwise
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
	selection := file.Selection()
	if !file.Layered {
		args.Assumed = selection.Assumed
		return file, nil
	}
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
