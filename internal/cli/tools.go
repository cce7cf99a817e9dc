package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/explain"
	"tfstage.internal/tfstage/internal/pipeline"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/tfargs"
)

func (a *app) explain(args *tfargs.Args) error {
	roots, err := a.open(args.Repo)
	if err != nil {
		return err
	}
	if !roots.Layered && len(roots.Selection()[0].Graph.Root.Module.Files) == 0 {
		return errors.New("there is no Terraform code in this folder; -all explains the roots under it")
	}
	text, err := explain.Of(roots).Render(args.Format)
	a.display.Print(text)
	return err
}

func (a *app) roots(args *tfargs.Args) error {
	roots, err := a.open(args.Repo)
	if err != nil {
		return err
	}
	for _, name := range namesOf(roots.Selection()) {
		a.display.Print(name + "\n")
	}
	return nil
}

func (a *app) ci(args *tfargs.Args) error {
	roots, err := a.open(args.Repo)
	if err != nil {
		return err
	}
	text, err := pipeline.Write(strings.Join(args.Operands, ""), roots, args.Repo.Variables)
	if err == nil {
		a.display.Print(text)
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
