// Package report writes what machines read of a run. Its JSON holds addresses, actions
// and reasons, and never a value. Its Markdown has the values that are no secret.
package report

import (
	"maps"
	"slices"
	"time"

	"tfstage.internal/tfstage/internal/addr"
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
	Invokes  []string        `json:"invokes,omitempty"`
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
	Deposed bool     `json:"deposed,omitempty"`
	Invokes []string `json:"invokes,omitempty"`

	planned tfplan.Change
}

func changeOf(change tfplan.Change) Change {
	invokes := lists.Sorted(addr.Strings(change.Invokes))
	return Change{change.Address.String(), change.Verbs(), change.Deposed, invokes, change}
}

// Deferred is a resource block that waits for a later stage.
type Deferred struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`
}

// New describes a run.
func New(command string, outcomes []*engine.Outcome) *Report {
	return &Report{FormatVersion: FormatVersion, Command: command, Roots: lists.Map(outcomes, RootOf)}
}

// RootOf describes one root.
func RootOf(outcome *engine.Outcome) Root {
	saved := lists.FlatMap(outcome.Stages, func(s *stage.Stage) []addr.Address { return s.Plan.Invokes })
	root := Root{
		Name: outcome.Name, Path: outcome.Path, Status: outcome.Status, Plan: outcome.Kind, Reason: outcome.Reason,
		Stages: lists.Map(outcome.Stages, StageOf), Duration: seconds(outcome.Duration),
		Drift: lists.Map(outcome.Drift, changeOf), secrets: outcome.Secrets,
		Invokes: addr.Strings(addr.Distinct(slices.Concat(outcome.Invokes, saved))),
	}
	for _, r := range outcome.Retries {
		root.Retries = append(root.Retries, Retry{r.Stage, string(r.Kind), r.Reason, seconds(r.Waited)})
	}
	return root
}

func seconds(duration time.Duration) float64 { return float64(duration.Milliseconds()) / 1000 }

// StageOf describes one stage.
func StageOf(s *stage.Stage) Stage {
	described := Stage{
		Number: s.Number, Kind: s.Kind, Final: s.Final, Applied: s.Applied, Changes: lists.Map(s.Plan.Effective(), changeOf),
		Deferred: []Deferred{}, outputs: maps.Clone(s.Plan.Outputs), Notes: s.Notes, Warnings: s.Warnings,
		Duration: seconds(s.Duration),
	}
	for _, name := range s.Unevaluated {
		delete(described.outputs, name)
	}
	for _, wait := range s.Waits {
		for _, address := range wait.Deferred {
			described.Deferred = append(described.Deferred, Deferred{address.String(), wait.Reason})
		}
	}
	return described
}

// Counts sums up changes as Terraform does: a replacement adds and destroys.
type Counts struct{ Add, Change, Destroy, Deferred int }

// Counts sums up one stage.
func (s Stage) Counts() Counts {
	count := func(action string) int {
		return len(lists.Where(s.Changes, func(c Change) bool { return slices.Contains(c.Actions, action) }))
	}
	return Counts{count("create"), count("update"), count("delete"), len(s.Deferred)}
}

// Counts sums up what was planned, or for an apply the stages that were applied.
func (r Root) Counts() Counts {
	var all Stage
	for _, s := range r.Stages {
		if all.Deferred = s.Deferred; s.Applied || r.Plan != "" {
			all.Changes = append(all.Changes, s.Changes...)
		}
	}
	return all.Counts()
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
