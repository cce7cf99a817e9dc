package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/check"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// subjectOf readies a root for checking. A schema that cannot be had is noted in unavailable, and is not tried
// again by a root that wants the same versions.
func subjectOf(tf *terraform.Client, unavailable map[string]error) check.Subject {
	r := tf.Root
	files := source.AutomaticFiles(r.Dir)
	for _, variable := range r.Assignments() {
		files = append(files, variable.File)
	}
	schemaOf, start, required := tf.ResourceSchemas(), sync.OnceValue(tf.Start), r.Graph.Requirements()
	return check.Subject{
		Graph: r.Graph, Values: r.Values,
		VarFiles: slices.DeleteFunc(files, func(name string) bool { return name == "" || tfconfig.IsJSON(name) }),
		Schema: func(resource *graph.Node) *tfjson.SchemaBlock {
			if resource.Provider.Source == tfconfig.Builtin { // no rule needs its schema, so no program is looked for
				return nil
			} else if err := start(); err != nil {
				unavailable[r.Name] = err
				return nil
			}
			wanted := fmt.Sprintln(resource.Provider.Source, lists.Sorted(required[resource.Provider.Source]))
			if unavailable[wanted] != nil && !r.HasProviders() {
				return nil
			}
			block, err := schemaOf(resource)
			if err != nil {
				unavailable[wanted] = err
			}
			return block
		},
	}
}

// hints returns what `check` has to say about Terraform's errors, and how to have a resource wait for its type.
func hints(tf *terraform.Client, errors []*tfdiag.Diagnostic) []string {
	var texts []string
	for _, finding := range subjectOf(tf, map[string]error{}).Explain(errors) {
		text := finding.String()
		if finding.Fixable {
			text += "  `" + tf.Root.Command("check", "-fix") + "` makes this correction."
		}
		texts = append(texts, text)
	}
	if d, found := lists.Find(errors, func(d *tfdiag.Diagnostic) bool { return d.Is(tfdiag.UnknownType) }); found {
		text := "The server does not have that kind. If a resource of this root installs it, such as a helm_release, " +
			"name that in depends_on, and tfstage applies it first."
		if d.Address == "" {
			text += " If the kind is gone for good, `" + tf.Root.Command("state rm") + "` forgets its objects."
		}
		texts = append(texts, text)
	}
	return texts
}

func (a *app) check(args *tfargs.Args, roots *repo.Repo) (err error) {
	findings, skipped := []*check.Finding{}, []string{}
	unavailable := map[string]error{}
	for _, member := range roots.Selection() {
		if member.Graph == nil {
			skipped = append(skipped, fmt.Sprintf("Root %s cannot be read, so it was not checked.", member.Name))
			continue
		}
		// A root before this one may have fixed a module that they share.
		if args.Fix && len(findings) > 0 {
			if member.Root, err = root.Read(member.Spec); err != nil {
				return err
			}
		}
		for _, call := range member.Graph.Unread() {
			skipped = append(skipped, fmt.Sprintf("%s is not installed, so it was not checked. `%s` fetches it.", call,
				member.Command("init")))
		}
		found := subjectOf(a.client(member.Root), unavailable).Run()
		if a.host.Stopped() { // a schema that was cut short would pass for one that cannot be had
			return runner.ErrInterrupted
		}
		if args.Fix {
			if err := check.Fix(member.Dir, found); err != nil {
				return err
			}
		}
		check.Under(member.Path, found)
		findings = append(findings, slices.DeleteFunc(found, func(f *check.Finding) bool {
			return slices.ContainsFunc(findings, func(other *check.Finding) bool {
				return other.File == f.File && other.Line == f.Line && other.Rule == f.Rule
			})
		})...)
	}
	for _, why := range lists.Sorted(lists.Map(slices.Collect(maps.Values(unavailable)), error.Error)) {
		skipped = slices.Insert(skipped, 0, "The checks that need a schema were skipped: "+why+".")
	}
	if args.JSON {
		err = json.NewEncoder(a.streams.Out).Encode(map[string]any{
			"format_version": report.FormatVersion, "findings": findings, "skipped": skipped,
		})
	} else {
		a.printFindings(findings, skipped)
	}
	if err == nil && slices.ContainsFunc(findings, func(f *check.Finding) bool { return !f.Fixed }) {
		return exitFailed
	}
	return err
}

func (a *app) printFindings(findings []*check.Finding, skipped []string) {
	const most = 5
	if len(skipped) > most {
		skipped = append(skipped[:most-1:most-1], fmt.Sprintf("%d more parts were not checked. -json lists them.",
			len(skipped)-most+1))
	}
	for _, text := range skipped {
		a.console.Warn(text)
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
