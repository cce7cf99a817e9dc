package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/orchestrate"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/ui"
)

// shownRoot is one root in the output of `show -json`.
type shownRoot struct {
	Name     string            `json:"name"`
	Path     string            `json:"path"`
	Kind     stage.Exactness   `json:"kind"`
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
	roots, err := a.open(selectionOf(file))
	if err != nil {
		return err
	}
	consoles := a.consoles(roots)
	if asJSON { // nothing but the document may reach standard output
		consoles = a.silent
	}
	run := orchestrate.New(a.host, roots, orchestrate.Options{}, consoles)
	var shown []shownRoot
	for _, part := range file.Roots {
		j := run.Job(run.Of(file, part))
		first, err := j.Open(part, asJSON)
		if err != nil {
			return err
		}
		j.Console.Show(first)
		shown = append(shown, shownRoot{part.Name, part.Path, part.Kind, report.StageOf(first).Deferred, first.Plan.JSON})
	}
	a.display.Close()
	if asJSON {
		return json.NewEncoder(a.streams.Out).Encode(map[string]any{
			"format_version": report.FormatVersion, "unreviewed": file.Unreviewed, "roots": shown,
		})
	}
	if terms := termsOf(file); terms != "" {
		a.console.Notice("\n" + terms)
	}
	return nil
}
