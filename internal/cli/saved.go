package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfargs"
)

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
	if len(args.Targets)+len(args.Excludes)+len(args.Replaces)+len(args.Invokes) > 0 || args.Mode != stage.Normal {
		a.console.Warn("A saved plan is applied as it was made, so -target, -exclude, -replace, -invoke, -destroy and " +
			"-refresh-only have no effect.")
	}
	args.Targets, args.Excludes, args.Replaces, args.Invokes = nil, nil, nil, nil
	args.Mode, args.Repo.Destroys = stage.Normal, false
	if file.Foreign {
		file.Layered = len(args.Repo.Names) == 1
		file.Roots[0].Name = strings.Join(args.Repo.Names, "")
		return file, nil
	}
	selection := selectionOf(file)
	args.Mode = file.Roots[0].Selection.Mode
	args.Repo.Assumed, args.Repo.Destroys = selection.Assumed, args.Mode == stage.Destroy
	if !file.Layered {
		return file, nil
	}
	if name, plain := args.Repo.One(); plain && name == "" {
		args.Repo.Selection = selection.Selection
	}
	args.Repo.Saved = selection.Names
	return file, nil
}

// selectionOf has a file's variables, and chooses its roots if they were chosen by name.
func selectionOf(file *planfile.File) repo.Options {
	options := repo.Options{Assumed: map[string]map[string]json.RawMessage{}}
	for _, part := range file.Roots {
		if options.Assumed[part.Name] = part.Variables; file.Layered {
			options.Names = append(options.Names, part.Name)
		}
	}
	return options
}

// save is given no file by a plan that failed.
func (a *app) save(file *planfile.File, args *tfargs.Args) error {
	if file == nil {
		return a.removeEarlier(args.Out)
	} else if len(file.Roots) == 0 {
		a.console.Notice("There is nothing to save, so " + args.Out + " was not written.")
		return a.removeEarlier(args.Out)
	}
	file.Unreviewed = args.KeptPermit
	if err := file.Write(a.path(args.Out)); err != nil {
		return errors.Join(fmt.Errorf("the plan was not saved: %w", err), a.removeEarlier(args.Out))
	}
	command := []string{"tfstage", "apply", args.Out}
	if args.Bootstrap {
		command = slices.Insert(command, 2, "-bootstrap")
	}
	if a.chdir != "" {
		command = slices.Insert(command, 1, "-chdir="+a.chdir)
	}
	if !args.JSON {
		a.console.Notice("\nSaved the plan to: " + args.Out)
	}
	if terms := termsOf(file); terms != "" {
		a.console.Notice(terms)
	}
	if !args.JSON && a.env.Get("TF_IN_AUTOMATION") == "" {
		a.console.Notice("To apply it, run: " + environ.ShellLine(command))
	}
	return nil
}

// removeEarlier keeps an older plan from being applied in place of the one that was not saved.
// Terraform does that by writing the failed one over it.
func (a *app) removeEarlier(name string) error {
	if info, err := os.Stat(a.path(name)); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // there is none
	}
	if _, err := planfile.Read(a.path(name)); err != nil {
		return nil //nolint:nilerr // it is no plan
	}
	if err := os.Remove(a.path(name)); err != nil {
		return err
	}
	a.console.Notice("Removed the earlier plan in " + name + ".")
	return nil
}

// termsOf tells a reviewer what a saved plan lets happen that it does not show.
func termsOf(file *planfile.File) string {
	if lists.All(file.Roots, func(r *planfile.Root) bool { return r.Stage.Final && r.Kind == stage.Exact }) {
		return ""
	}
	if len(file.Unreviewed) == 0 {
		return "Applying it stops after the exact stages shown (-unreviewed=none)."
	}
	return fmt.Sprintf("Applying it lets later stages %s the resources listed as deferred without review "+
		"(-unreviewed=%s). Anything else that was not shown stops the run.",
		strings.Join(file.Unreviewed, " and "), file.Unreviewed)
}
