// Package planner finds a root's next stage, or refuses. It touches no file and starts
// no process: it asks a Terraform for plans, and judges them by the lists in rules.go.
package planner

import (
	"encoding/json"
	"errors"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/review"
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
	// Console evaluates an expression of the root module against the state. It is nil if that is not known.
	Console(source string) json.RawMessage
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

// Refresh says how much is read from the servers.
type Refresh uint8

// The degrees of it. The last two are -refresh=changed.
const (
	Everything Refresh = iota
	Changed
	ChangedByTerraform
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
	Neighbours
	// Name is the root's own.
	Name string
	// MayHoldHome is set when the root has a provider that could have made one of the homes.
	MayHoldHome bool
	// MayBootstrap is -bootstrap. Outside names the backend while the state is not in it.
	MayBootstrap bool
	Outside      string
	// KeepsBackend is set for the part of a destroy that comes before the state is taken out.
	KeepsBackend bool
	// Quiet has the digests of earlier guard plans that found nothing to do, and Setting all that
	// goes into one besides the code, the variables and the state.
	Quiet   []string
	Setting string
	// TakesOutline is set when nobody needs the values of the stage's plan.
	TakesOutline bool
	Refresh      Refresh
	// IsPreview is set for a copy that has other roots' outputs written into it.
	IsPreview bool
	// Applies is set when the run is going to change the state.
	Applies bool
	// OnlyLooks is set for a refresh that is neither applied nor saved, and so may be made on a part of the state.
	OnlyLooks bool
	// Unfinished has what is left of an approved stage that is being planned again.
	Unfinished []addr.Address
	// MayNeedTunnel is set once a failure has called for OneProcess, whose apply plans from the real code.
	MayNeedTunnel bool
	// KeptPermit is what the apply of a plan for review may do unseen. It is nil for any other run.
	KeptPermit review.Permit
	History
}

// Neighbours is what a root must know of the others.
type Neighbours struct {
	// Upstream has the outputs that a preview takes as planned, and Withdrawn those that
	// a provider's address reads and their roots lack.
	Upstream, Withdrawn []stage.Upstream
	// Fresh has the outputs whose servers other roots have made or changed in this run. One
	// with no Node stands for a root that is only known to come first.
	Fresh []stage.Upstream
	// Served has the root's own outputs that give other roots their servers.
	Served []stage.Served
	// Homes has the states that each home holds, the root's own among them.
	Homes map[homes.Home][]stage.Housed
}

// History is what a run's earlier stages did.
type History struct {
	Stages int
	// Applied has the instances that they changed, and their blocks.
	Applied map[string]bool
	// These steps are taken once.
	RecordedMoves, RestoredFiles bool
	// RenewedTokens is set until the next stage is applied.
	RenewedTokens bool
}

// Record adds a stage that has been applied.
func (h *History) Record(applied *stage.Stage) {
	h.Stages++
	h.RecordedMoves = h.RecordedMoves || applied.Kind == stage.Moves
	h.RestoredFiles, h.RenewedTokens = h.RestoredFiles || applied.Kind == stage.Restoring, false
	if applied.Kind == stage.Ordinary || applied.Kind == stage.Bootstrap {
		h.RecordChanges(applied.Plan.Effective())
	}
}

// RecordChanges adds changes that have been made, also by a stage that then failed.
func (h *History) RecordChanges(changes []tfplan.Change) {
	if h.Applied == nil {
		h.Applied = map[string]bool{}
	}
	for _, change := range lists.Where(changes, tfplan.Change.Alters) {
		h.Applied[change.Address.String()], h.Applied[change.Address.Block().String()] = true, true
	}
}

func (h *History) wasApplied(node *graph.Node) bool { return h.Applied[node.String()] }

// Next returns the next stage. Its error is a *stage.Refusal, a *tfdiag.Failure that
// no stage can cure, or one from tf.
func Next(snapshot Snapshot, tf Terraform) (*stage.Stage, error) {
	s, err := newSearch(snapshot, tf)
	if err != nil {
		return nil, err
	}
	for {
		d := nextDraft(s)
		if err = follow(refuseToPlan, s, d); err != nil {
			return nil, err
		}
		if err = follow(judgement, s, d); d.goal == guarding {
			err = withoutGuard(s, err)
		}
		if err == nil {
			return &d.next, nil
		} else if !errors.Is(err, errAgain) {
			return nil, err
		}
	}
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

var errAgain = errors.New("another plan is needed")

func againIf(needed bool) error {
	if needed {
		return errAgain
	}
	return nil
}

// follow applies rules until one does not let the draft pass.
func follow(rules []rule, s *search, d *draft) (err error) {
	for _, rule := range rules {
		if err == nil && rule.on&d.goal != 0 {
			err = rule.apply(s, d)
		}
	}
	return err
}

// Recheck holds a stage that another run planned against the rules that look beyond its own state.
func Recheck(snapshot Snapshot, tf Terraform, saved *stage.Stage, isAltered func(file *graph.Node) bool) error {
	d := &draft{goal: rechecking, Draft: &stage.Draft{Plan: saved.Plan}, isAltered: isAltered}
	return follow(refuseToApply, withoutState(snapshot, tf), d)
}

// Unusable returns what lies behind providers that have neither a server nor an object yet. It makes no plan.
func Unusable(snapshot Snapshot, tf Terraform) (graph.Set, error) {
	s, err := newSearch(snapshot, tf)
	if err != nil {
		return nil, err
	}
	for _, gate := range s.inv.Gates {
		if len(s.inv.ObjectsOn(gate)) == 0 {
			s.add(closedWithoutPlan(s, gate)...)
		}
	}
	return s.deferred, nil
}
