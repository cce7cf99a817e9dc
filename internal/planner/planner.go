// Package planner finds a root's next stage, or refuses. It touches no file and starts
// no process: it asks a Terraform for plans, and judges them by the lists in rules.go.
package planner

import (
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Terraform is all that the planner asks of the outside.
type Terraform interface {
	State() (*tfstate.State, error)
	// Plan returns an error only where there is no plan to look at, not even a failed one.
	Plan(stage.Request) (*stage.Draft, error)
	// Console evaluates an expression of the root module against the state.
	Console(source string) (value any, known bool)
	HasSettings(tfconfig.Source) bool
}

// Execution says what the caller can do with a stage.
type Execution uint8

// The kinds of execution.
const (
	// FromFile needs a plan of every stage.
	FromFile Execution = iota
	// InOneProcess needs none where no rule does.
	InOneProcess
	// Remotely gets no plan at all, so only the files and the state can be judged.
	Remotely
	// Invoking runs the actions in Targets, which cannot be staged.
	Invoking
)

// Snapshot is a root, and its run so far.
type Snapshot struct {
	Graph  *graph.Graph
	Values *eval.Module
	stage.Selection
	Minimal   bool
	Execution Execution
	// HasIdleProvider is set when a provider is installed that only the state can still use.
	HasIdleProvider bool
	// Upstream has the outputs that a preview takes as planned, and Withdrawn those that
	// a provider's address reads and their roots lack.
	Upstream, Withdrawn []stage.Upstream
	History
}

// History is what a run's earlier stages did.
type History struct {
	Stages int
	// Applied has the instances that they changed, and their blocks.
	Applied       map[string]bool
	RecordedMoves bool
}

// Record adds a stage that has been applied.
func (h *History) Record(applied *stage.Stage) {
	if h.Stages++; h.Applied == nil {
		h.Applied = map[string]bool{}
	}
	h.RecordedMoves = h.RecordedMoves || applied.Kind == stage.Moves
	for _, change := range applied.Plan.Effective() {
		if applied.Kind == stage.Ordinary && change.Alters() {
			h.Applied[change.Address.String()], h.Applied[change.Address.Block().String()] = true, true
		}
	}
}

func (h *History) wasApplied(node *graph.Node) bool { return h.Applied[node.String()] }

// Next returns the next stage. Its error is a *stage.Refusal, a *tfdiag.Failure that
// no stage can cure, or one from tf.
func Next(snapshot Snapshot, tf Terraform) (*stage.Stage, error) {
	s, err := newSearch(snapshot, tf)
	for again := true; again && err == nil; {
		d := nextDraft(s)
		if err = firstError(refuseToPlan, s, d); err == nil && d.goal != unplanned {
			again, err = judge(s, d)
		}
		if err == nil && (!again || d.goal == unplanned) {
			return describe(s, d)
		}
	}
	return nil, err
}

// nextDraft takes the first goal that has anything to plan.
func nextDraft(s *search) *draft {
	for _, goal := range goals {
		if d := goal(s); d != nil {
			return d
		}
	}
	return planReady(s)
}

// judge has a draft planned, and reports whether another must be. Each rule that asks
// for another defers more, or takes a step that it can take only once, so the search ends.
func judge(s *search, d *draft) (again bool, err error) {
	if d.Draft, err = s.tf.Plan(d.request); err == nil {
		again, err = applyRules(s, d)
	}
	if err != nil && d.goal == guarding {
		return true, withoutGuard(s, err)
	}
	return again, err
}

func applyRules(s *search, d *draft) (again bool, err error) {
	if err := s.learn(d); err != nil {
		return false, err
	}
	for _, rules := range [][]retry{deferRules, holdRules, reviseRules} {
		if again, err := firstTrue(rules, s, d); again || err != nil {
			return again, err
		}
	}
	if err := firstError(refuseToApply, s, d); err != nil {
		return false, err
	}
	return firstTrue(precedeRules, s, d)
}

func describe(s *search, d *draft) (*stage.Stage, error) {
	next := &stage.Stage{Kind: stage.Ordinary, Final: !d.narrowed, Selection: d.request.Selection, Plan: tfplan.Of()}
	if d.Draft != nil {
		next.PlanFile, next.Plan, next.HasChanges = d.File, d.Plan, d.HasChanges
		// An early stage that says "No changes" would be telling half the truth.
		if next.HasChanges || next.Final {
			next.Rendering = append(d.rendering(), d.Trailer...)
		}
	}
	for _, note := range notes {
		if d.fits(note.on) {
			if err := note.add(s, d, next); err != nil {
				return nil, err
			}
		}
	}
	return next, nil
}
