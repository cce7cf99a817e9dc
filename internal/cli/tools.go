package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/adopt"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/explain"
	"tfstage.internal/tfstage/internal/pipeline"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfargs"
)

func (a *app) explain(args *tfargs.Args, roots *repo.Repo) error {
	if !roots.Layered && len(roots.Selection()[0].Graph.Root.Files) == 0 {
		return errors.New("there is no Terraform code in this folder; -all explains the roots under it")
	}
	text, err := explain.Of(roots).Render(args.Format)
	a.display.Print(text)
	return err
}

func (a *app) roots(_ *tfargs.Args, roots *repo.Repo) error {
	for _, name := range repo.Names(roots.Selection()) {
		a.display.Print(name + "\n")
	}
	return nil
}

func (a *app) ci(args *tfargs.Args, roots *repo.Repo) error {
	text, err := pipeline.Write(strings.Join(args.Operands, ""), roots, args.Repo)
	if a.warn(roots); args.Check == "" || text == "" {
		a.display.Print(text)
		return err
	}
	stored, err := os.ReadFile(a.path(args.Check))
	if err == nil && strings.TrimPrefix(strings.ReplaceAll(string(stored), "\r\n", "\n"), "\ufeff") != text {
		return fmt.Errorf("%s is out of date. Its first line has the command that writes it", args.Check)
	}
	return err
}

func (a *app) pool(args *tfargs.Args) error {
	if !slices.Equal(args.Operands, []string{"install"}) {
		return errors.New("the only pool command is: tfstage pool install")
	}
	path, err := pool.Install(args.Dir)
	if err == nil {
		a.display.Print(fmt.Sprintf("%s %s is installed at %s\n", pool.Source, pool.Version, path))
	}
	return err
}

func (a *app) adopt(args *tfargs.Args) error {
	roots, err := a.open(repo.Options{Lists: true, Undescribed: true})
	if err != nil {
		return err
	}
	text, err := adopt.Suggest(roots)
	if a.display.Print(text); err != nil || !args.Write {
		return err
	}
	if roots.Settings.Dir != "" { // also one further up, which a new one would hide
		return fmt.Errorf("%s exists, so nothing was written", filepath.Join(roots.Settings.Dir, settings.FileName))
	}
	err = disk.Write(filepath.Join(roots.Dir, settings.FileName), os.O_EXCL, 0o644, strings.NewReader(text))
	if err == nil {
		a.console.Notice("\nSaved as " + settings.FileName + ".")
	}
	return err
}
