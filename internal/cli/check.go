package cli

import (
	"encoding/json"
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/check"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// subjectOf readies a root for checking. A schema that cannot be had goes to missed.
func subjectOf(r *root.Root, missed func(error)) check.Subject {
	files := slices.Concat(eval.AutomaticFiles(r.Dir), r.VarFiles)
	for _, variable := range r.Variables {
		files = append(files, variable.File)
	}
	schemas := map[tfconfig.Source]*tfjson.ProviderSchema{}
	return check.Subject{
		Graph: r.Graph, Values: r.Values,
		VarFiles: slices.DeleteFunc(files, func(name string) bool { return name == "" || tfconfig.IsJSON(name) }),
		Schema: func(resource *graph.Node) *tfjson.SchemaBlock {
			source := resource.Provider.Source
			if schemas[source] == nil {
				var err error
				if schemas[source], err = r.Schema(source); err != nil {
					schemas[source] = &tfjson.ProviderSchema{}
					missed(err)
				}
			}
			types := schemas[source].ResourceSchemas
			if resource.Kind == graph.Data {
				types = schemas[source].DataSourceSchemas
			}
			if schema := types[resource.Address.Type]; schema != nil {
				return schema.Block
			}
			return nil
		},
	}
}

// hints returns what `check` has to say about Terraform's errors.
func hints(r *root.Root, errors []*runner.Diagnostic) []string {
	var texts []string
	for _, finding := range subjectOf(r, func(error) {}).Explain(errors) {
		text := finding.String()
		if finding.Fixable {
			text += "  `" + r.Command("check", "-fix") + "` makes this correction."
		}
		texts = append(texts, text)
	}
	return texts
}

func (a *app) check(args *tfargs.Args) error {
	findings, skipped := []*check.Finding{}, []string{}
	repo, err := a.open(args)
	if err != nil {
		return err
	}
	for _, layer := range repo.Selection() {
		// A root before this one may have fixed a module that they share.
		if args.Fix && len(findings) > 0 {
			if layer.Root, err = root.Read(a.host, layer.Spec); err != nil {
				return err
			}
		}
		for _, call := range layer.Graph.Unread() {
			skipped = append(skipped, fmt.Sprintf("%s is not installed, so it was not checked. `%s` fetches it.", call, layer.Command("init")))
		}
		found := subjectOf(layer.Root, func(err error) {
			skipped = append(skipped, fmt.Sprintf("The checks that need a schema were skipped: %v.", err))
		}).Run()
		if args.Fix {
			if err := check.Fix(layer.Dir, found); err != nil {
				return err
			}
		}
		check.Under(layer.Path, found)
		findings = append(findings, slices.DeleteFunc(found, func(f *check.Finding) bool {
			return slices.ContainsFunc(findings, func(other *check.Finding) bool {
				return other.File == f.File && other.Line == f.Line && other.Rule == f.Rule
			})
		})...)
	}
	if args.JSON {
		err = json.NewEncoder(a.streams.Out).Encode(map[string]any{"format_version": report.FormatVersion, "findings": findings, "skipped": skipped})
	} else {
		a.printFindings(findings, skipped)
	}
	if err == nil && slices.ContainsFunc(findings, func(f *check.Finding) bool { return !f.Fixed }) {
		return exitFailed
	}
	return err
}

func (a *app) printFindings(findings []*check.Finding, skipped []string) {
	for _, text := range skipped {
		a.display.Run().Warn(text)
	}
	left, fixable := 0, 0
	for _, finding := range findings {
		if finding.Fixed {
			a.display.Print(fmt.Sprintf("Fixed %s:%d: %s\n\n", finding.File, finding.Line, finding.Cause))
			continue
		}
		a.display.Print(finding.String() + "\n")
		if left++; finding.Fixable {
			fixable++
		}
	}
	switch {
	case len(findings) == 0:
		a.display.Print("No findings.\n")
	case fixable > 0:
		a.display.Print(fmt.Sprintf("Findings: %d. `tfstage check -fix` corrects %d of them.\n", left, fixable))
	case left > 0:
		a.display.Print(fmt.Sprintf("Findings left to correct by hand: %d.\n", left))
	}
}
