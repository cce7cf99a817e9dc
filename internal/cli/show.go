package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/ui"
)

// shownRoot is one root in the output of `show -json`.
type shownRoot struct {
	Name     string            `json:"name"`
	Path     string            `json:"path"`
	Kind     planfile.Kind     `json:"kind"`
	Deferred []report.Deferred `json:"deferred"`
	Plan     json.RawMessage   `json:"plan"`
}

// showPlan shows a file that Terraform cannot, or with what Terraform does not know
// of it. Everything else is Terraform's own `show`.
func (a *app) showPlan(words []string) error {
	has := func(name string) bool { return slices.Contains(words, "-"+name) || slices.Contains(words, "--"+name) }
	asJSON := has("json")
	var file *planfile.File
	var err error
	if last := len(words) - 1; last >= 0 && !strings.HasPrefix(words[last], "-") {
		file, err = planfile.Read(a.path(words[last]))
	}
	if planfile.IsOwn(err) {
		return err
	}
	if file == nil || file.Foreign || (!file.Layered && (asJSON || file.Roots[0].Stage.Final)) {
		return a.passThrough(append([]string{"show"}, words...))
	}
	if err := a.start(ui.Options{NoColor: has("no-color")}); err != nil {
		return err
	}
	repo, err := a.open(&tfargs.Args{Command: "show", Selection: file.Selection()})
	if err != nil {
		return err
	}
	consoles := a.consoles(repo)
	if asJSON { // nothing but the document may reach standard output
		consoles = a.silent
	}
	run := repo.NewRun(consoles)
	var roots []shownRoot
	for _, part := range file.Roots {
		j := run.Job(repo.Of(file, part))
		first, document, err := j.Open(part, asJSON)
		if err != nil {
			return err
		}
		j.Console.Show(first)
		roots = append(roots, shownRoot{part.Name, part.Path, part.Kind, report.StageOf(first).Deferred, document})
	}
	a.display.Close()
	if asJSON {
		return json.NewEncoder(a.streams.Out).Encode(map[string]any{"format_version": report.FormatVersion, "unreviewed": file.Unreviewed, "roots": roots})
	}
	if terms := termsOf(file); terms != "" {
		a.display.Run().Notice("\n" + terms)
	}
	return nil
}
