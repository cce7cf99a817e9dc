// Package stage runs one root: it chooses the next stage, and loops around that.
//
// A stage is one plan and the apply of exactly that plan. A block is one reason
// why a node, and all that depends on it, is deferred. The deciding is done by
// world and round, which start no process. Run and its planner ask Terraform for
// the plans that they decide on.
package stage

import (
	"slices"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Options is what the user asked of the whole run. A saved plan stores the fields
// that have a JSON name.
type Options struct {
	Mode      runner.Mode    `json:"mode"`
	Targets   []addr.Address `json:"targets,omitempty"`
	Excludes  []addr.Address `json:"excludes,omitempty"`
	Replaces  []addr.Address `json:"-"`
	NoRefresh bool           `json:"no_refresh,omitempty"`
	Minimal   bool           `json:"minimal,omitempty"`

	JSON   bool `json:"-"`
	NoLock bool `json:"-"`
	// Flags go to every plan and apply.
	Flags, PlanFlags, ApplyFlags        []string `json:"-"`
	StateOut, Backup, GenerateConfigOut string   `json:"-"`
	// Inspect asks for the JSON even of a plan with no changes.
	Inspect bool `json:"-"`
	// Brief leaves out the outputs after an apply that has nothing to do.
	Brief bool `json:"-"`
	// Preview says why the plan is one, and Upstream what it takes as planned.
	Preview  string     `json:"-"`
	Upstream []Upstream `json:"-"`
	// Withdrawn has the outputs that a provider's address reads and their roots lack.
	Withdrawn []Upstream `json:"-"`
	// Secrets are taken out of whatever is shown.
	Secrets tfplan.Secrets `json:"-"`
}

// CommonFlags returns the flags that every plan and apply takes.
func (o Options) CommonFlags() []string {
	flags := slices.Clone(o.Flags)
	if o.NoLock {
		flags = append(flags, "-lock=false")
	}
	if o.JSON {
		flags = append(flags, "-json")
	}
	return flags
}

// Upstream is another root's output that is about to change, or is gone.
type Upstream struct {
	Root, Output string
	// Node takes it in: a terraform_remote_state at Instance, or a root variable.
	Node     *graph.Node
	Instance addr.Address
	// Path leads from the node's value to the output.
	Path   graph.Path
	Change *tfjson.Change
}

// Meets reports whether a read takes in a part of the output for which test holds.
// A nil test holds for every part.
func (u Upstream) Meets(read graph.Read, test func(*tfjson.Change, graph.Path) bool) bool {
	if read.Node != u.Node || !read.Covers(u.Instance) || read.SizeOnly {
		return false
	}
	shared := min(len(read.Path), len(u.Path))
	for i, step := range read.Path[:shared] {
		if step != u.Path[i] && !graph.IsWild(step) {
			return false
		}
	}
	return test == nil || test(u.Change, read.Path[shared:])
}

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
)

// Stage is one plan. A saved plan stores the fields that have a JSON name.
type Stage struct {
	Number int  `json:"-"`
	Kind   Kind `json:"kind"`
	// Final is set when no stage follows.
	Final      bool   `json:"final"`
	HasChanges bool   `json:"has_changes"`
	Waits      []Wait `json:"waits,omitempty"`
	// Notes and Warnings tell the reviewer what Terraform's rendering cannot.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Repeats lists the always-changing resources that later stages run again.
	Repeats []addr.Address `json:"repeats,omitempty"`
	// Owed has every replacement asked for and not yet made before this stage,
	// and those that this stage triggers in deferred resources.
	Owed []Debt `json:"owed,omitempty"`

	PlanFile  string           `json:"-"`
	Plan      *tfplan.Plan     `json:"-"`
	Rendering []runner.Message `json:"-"`
	// Unevaluated has the root outputs that the plan cannot vouch for.
	Unevaluated []string `json:"-"`
	// ApplyFlags is set for a stage that another run planned.
	ApplyFlags []string      `json:"-"`
	Saved      bool          `json:"-"`
	Applied    bool          `json:"-"`
	Duration   time.Duration `json:"-"`
}

// Wait is one reason and what it defers.
type Wait struct {
	Reason   string         `json:"reason"`
	Deferred []addr.Address `json:"deferred"`
}

// Deferred lists every block that waits.
func (s *Stage) Deferred() []addr.Address {
	var deferred []addr.Address
	for _, wait := range s.Waits {
		deferred = append(deferred, wait.Deferred...)
	}
	return deferred
}

// IsOnly reports whether the stage is the whole run, as under plain Terraform.
func (s *Stage) IsOnly() bool { return s.Final && s.Number == 1 && len(s.Waits) == 0 }

// Observer is told what happens in a run.
type Observer interface {
	root.Observer
	// Show presents a stage that has been planned.
	Show(stage *Stage)
	// Reviewed says that the stage last shown needs the terminal no longer.
	Reviewed()
}

// Unobserved is the Observer of a plan that nobody is to see.
type Unobserved struct{}

// Working does nothing.
func (Unobserved) Working(string) {}

// Output does nothing.
func (Unobserved) Output(runner.Message) {}

// Notice does nothing.
func (Unobserved) Notice(string) {}

// Show does nothing.
func (Unobserved) Show(*Stage) {}

// Reviewed does nothing.
func (Unobserved) Reviewed() {}
