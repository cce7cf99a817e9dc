// Package stage holds the words that the planner, the engine and the reports share.
//
// A stage is one plan and the apply of exactly that plan. What it leaves for a later
// one is deferred. A refusal ends a run rather than risk a change.
package stage

import (
	"time"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Kind says what a stage is for.
type Kind string

// The kinds of stage.
const (
	// Ordinary plans what the run's mode asks for.
	Ordinary Kind = "ordinary"
	// Moves only records the moves of deferred resources, which -target cannot leave out.
	Moves Kind = "moves"
	// Emptying destroys the objects on a server that is about to go.
	Emptying Kind = "emptying"
	// Restoring writes again the files that providers read, before their objects are destroyed.
	Restoring Kind = "restoring"
	// Transfer takes objects from one root's state to another's.
	Transfer Kind = "transfer"
	// Bootstrap is the last before the state moves into the backend that it has made, or out of one that is to go.
	Bootstrap Kind = "bootstrap"
)

// Exactness says how far a root's plan can be trusted.
type Exactness string

// The degrees of exactness.
const (
	// Exact is an ordinary plan, and is applied as it is.
	Exact Exactness = "exact"
	// Preview was made against outputs that are only planned, and is never applied.
	Preview Exactness = "preview"
	// Waiting could not be planned at all.
	Waiting Exactness = "waiting"
)

// Stage is one plan.
type Stage struct {
	Number int
	Kind   Kind
	// Final is set when no stage follows.
	Final      bool
	HasChanges bool
	Waits      []Wait
	// Notes and Warnings tell the reviewer what Terraform's rendering cannot.
	Notes, Warnings []string
	// Repeats lists the always-changing resources that later stages run again.
	Repeats []addr.Address
	// Owed has every replacement asked for and not yet made before this stage,
	// and those that this stage triggers in deferred resources.
	Owed []Replacement
	// Unevaluated has the root outputs that the plan cannot vouch for.
	Unevaluated []string

	Selection Selection
	// PlanFile is empty where no rule needs to see the plan, and the apply is to make it.
	PlanFile  string
	Plan      *tfplan.Plan
	Rendering []tfdiag.Message

	// Renews has the data sources to read again, in a stage that does nothing else and is not shown.
	Renews []*tfstate.Object
	// InOneProcess is set when a provider goes through a tunnel that closes with the process that planned.
	InOneProcess bool

	// Quiet has the digests of guard plans that found nothing to do.
	Quiet []string
	// Saved is set for a stage that another run planned.
	Saved, Applied bool
	Duration       time.Duration
}

// Wait is one reason and what it defers.
type Wait struct {
	Reason   string
	Deferred []addr.Address
}

// Deferred lists every block that waits.
func (s *Stage) Deferred() []addr.Address {
	return lists.FlatMap(s.Waits, func(wait Wait) []addr.Address { return wait.Deferred })
}

// IsOnly reports whether the stage is the whole run, as under plain Terraform.
func (s *Stage) IsOnly() bool { return s.Final && s.Number == 1 && len(s.Waits) == 0 }

// Replacement has been asked for and not yet made. It is the one thing that a state cannot hold.
type Replacement struct {
	Address addr.Address
	// Trigger is set while it is not certain that the change behind the replacement was
	// made. It is due once the trigger's fingerprint is no longer Before.
	Trigger *addr.Address
	Before  string
}

// IsCertain reports whether it waits for no trigger.
func (r Replacement) IsCertain() bool { return r.Trigger == nil }

// Replacing makes replacements that are certain.
func Replacing(addresses []addr.Address) []Replacement {
	return lists.Map(addresses, func(address addr.Address) Replacement { return Replacement{Address: address} })
}

// Replaced lists the addresses of replacements, sorted.
func Replaced(replacements []Replacement) []addr.Address {
	return addr.Distinct(lists.Map(replacements, func(r Replacement) addr.Address { return r.Address }))
}
