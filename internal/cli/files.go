package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfargs"
)

// path resolves a file that a flag names. As in Terraform, -chdir comes first.
func (a *app) path(name string) string { return source.Resolve(a.chdir, name) }

// keepPipedVariables copies a -var-file such as <(sops -d ...), which can be read only once.
func (a *app) keepPipedVariables(variables []source.Assignment) error {
	for i, variable := range variables {
		if info, err := os.Stat(a.path(variable.File)); variable.File == "" || err != nil || info.Mode().IsRegular() {
			continue
		}
		content, err := os.ReadFile(a.path(variable.File))
		if err != nil {
			return err
		}
		if variables[i].File, err = a.host.Scratch.Write("piped-*"+filepath.Ext(variable.File), content); err != nil {
			return err
		}
	}
	return nil
}

// checkWritable finds a bad path before the run, not after it.
func (a *app) checkWritable(args *tfargs.Args) error {
	for flag, name := range map[string]string{"-out": args.Out, "-report": args.Report, "-summary": args.Summary,
		"-record": args.Record} {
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
	return a.writeJSON(args.Report, run)
}

func (a *app) writeJSON(name string, value any) error {
	document, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(a.path(name), append(document, '\n'), 0o644)
}
