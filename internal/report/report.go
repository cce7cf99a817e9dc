// Package report writes what machines read of a run. Its JSON holds addresses, actions
// and reasons, and never a value. Its Markdown has the values that are no secret.
package report

import (
	"encoding/json"
	"maps"
	"slices"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// FormatVersion is the version of the report, and of every other JSON document that tfstage prints.
const FormatVersion = 1

// Report is one run.
type Report struct {
	FormatVersion int    `json:"format_version"`
	Command       string `json:"command"`
	// Error is set when the run was refused as a whole.
	Error string `json:"error,omitempty"`
	Roots []Root `json:"roots"`
	// Terms says what an apply may do that the summary does not show.
	Terms string `json:"-"`
}

// Root is one root's part.
type Root struct {
	Name     string          `json:"name"`
	Path     string          `json:"path"`
	Status   engine.Status   `json:"status"`
	Plan     stage.Exactness `json:"plan,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Stages   []Stage         `json:"stages"`
	Retries  []Retry         `json:"retries,omitempty"`
	Drift    []Change        `json:"drift,omitempty"`
	Duration float64         `json:"duration_seconds"`

	secrets tfplan.Secrets
}

// Retry is one wait for a server, or one more try of a stage.
type Retry struct {
	Stage  int     `json:"stage"`
	Kind   string  `json:"kind"`
	Reason string  `json:"reason"`
	Waited float64 `json:"waited_seconds"`
}

// Stage is one plan, and its apply if there was one.
type Stage struct {
	Number   int        `json:"number"`
	Kind     stage.Kind `json:"kind"`
	Final    bool       `json:"final"`
	Applied  bool       `json:"applied"`
	Changes  []Change   `json:"changes"`
	Deferred []Deferred `json:"deferred"`
	Notes    []string   `json:"notes,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
	Duration float64    `json:"duration_seconds"`

	outputs map[string]tfplan.Output
}

// Change is what a stage does to one instance.
type Change struct {
	Address string   `json:"address"`
	Actions []string `json:"actions"`

	planned tfplan.Change
}

func changeOf(change tfplan.Change) Change {
	return Change{change.Address.String(), change.Verbs(), change}
}

// Deferred is a resource block that waits for a later stage.
type Deferred struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`
}

// New describes a run.
func New(command string, outcomes []*engine.Outcome) *Report {
	report := &Report{FormatVersion: FormatVersion, Command: command, Roots: []Root{}}
	for _, outcome := range outcomes {
		report.Roots = append(report.Roots, RootOf(outcome))
	}
	return report
}

// RootOf describes one root.
func RootOf(outcome *engine.Outcome) Root {
	root := Root{
		Name: outcome.Name, Path: outcome.Path, Status: outcome.Status, Plan: outcome.Kind, Reason: outcome.Reason,
		Stages: []Stage{}, Duration: float64(outcome.Duration.Milliseconds()) / 1000,
		Drift: lists.Map(outcome.Drift, changeOf), secrets: outcome.Secrets,
	}
	for _, r := range outcome.Retries {
		root.Retries = append(root.Retries, Retry{r.Stage, string(r.Kind), r.Reason, float64(r.Waited.Milliseconds()) / 1000})
	}
	for _, s := range outcome.Stages {
		root.Stages = append(root.Stages, StageOf(s))
	}
	return root
}

// StageOf describes one stage.
func StageOf(s *stage.Stage) Stage {
	described := Stage{
		Number: s.Number, Kind: s.Kind, Final: s.Final, Applied: s.Applied, Changes: []Change{}, Deferred: []Deferred{},
		Notes: s.Notes, Warnings: s.Warnings, Duration: float64(s.Duration.Milliseconds()) / 1000,
	}
	described.outputs = maps.Clone(s.Plan.Outputs)
	for _, name := range s.Unevaluated {
		delete(described.outputs, name)
	}
	for _, change := range s.Plan.Effective() {
		described.Changes = append(described.Changes, changeOf(change))
	}
	for _, wait := range s.Waits {
		for _, address := range wait.Deferred {
			described.Deferred = append(described.Deferred, Deferred{address.String(), wait.Reason})
		}
	}
	return described
}

// JSON returns the report's file.
func (r *Report) JSON() ([]byte, error) {
	document, err := json.MarshalIndent(r, "", "  ")
	return append(document, '\n'), err
}

// Counts sums up changes as Terraform does: a replacement adds and destroys.
type Counts struct{ Add, Change, Destroy, Other, Deferred int }

// Counts sums up one stage.
func (s Stage) Counts() Counts {
	counts := Counts{Deferred: len(s.Deferred)}
	for _, change := range s.Changes {
		before := counts
		for action, count := range map[string]*int{
			"create": &counts.Add, "update": &counts.Change, "delete": &counts.Destroy,
		} {
			if slices.Contains(change.Actions, action) {
				*count++
			}
		}
		if counts == before {
			counts.Other++
		}
	}
	return counts
}

// Counts sums up what was planned, or for an apply the stages that were applied.
func (r Root) Counts() Counts {
	var total Counts
	for _, s := range r.Stages {
		counts := s.Counts()
		if total.Deferred = counts.Deferred; s.Applied || r.Plan != "" {
			total.Add, total.Change = total.Add+counts.Add, total.Change+counts.Change
			total.Destroy, total.Other = total.Destroy+counts.Destroy, total.Other+counts.Other
		}
	}
	return total
}

// Label is the root's status, with the kind of its plan.
func (r Root) Label() string {
	switch {
	case len(r.Drift) > 0 && r.Status == engine.Unchanged:
		return "drifted"
	case len(r.Drift) > 0:
		return string(r.Status) + " (drifted)"
	case r.Plan == stage.Waiting:
		return string(r.Plan)
	case r.Plan != "" && r.Status.Succeeded():
		return string(r.Status) + " (" + string(r.Plan) + ")"
	}
	return string(r.Status)
}
