package stage

import (
	"errors"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Mode is what a plan sets out to do.
type Mode string

// The planning modes. Each but the first is also its flag's name.
const (
	Normal      Mode = "normal"
	Destroy     Mode = "destroy"
	RefreshOnly Mode = "refresh-only"
)

// Selection says what a run or one plan covers.
type Selection struct {
	Mode                        Mode
	Targets, Excludes, Replaces []addr.Address
	NoRefresh                   bool
	// MinimalRefresh has Terraform itself refresh only what changes.
	MinimalRefresh bool
}

// IsLimited reports whether -target or -exclude may leave something out.
func (s Selection) IsLimited() bool { return len(s.Targets)+len(s.Excludes) > 0 }

// Nothing is a target that matches no resource. Without any, a plan covers all.
var Nothing = addr.Address{Type: "terraform_data", Name: "tfstage_nothing"}

// Request asks Terraform for one plan.
type Request struct {
	Selection
	// Guard is set for a plan that is never shown or applied.
	Guard bool
	// Aside is set for one that is made while the last draft is still wanted.
	Aside bool
	// NeedsDrift has a plan read in full if its refresh found anything, and not only if something is gone.
	// Suffices, where set, says whether an outline of the plan will do, which saves starting every provider again.
	NeedsDrift bool
	Suffices   func(outline *tfplan.Plan) bool
	// State, where set, stands in for the root's own.
	State []byte
	// SwitchedOff has closed gates that the plan is to do without, and that no target lies behind.
	SwitchedOff []*graph.Gate
	// CreateFirst has resources that the plan is to treat as if they set create_before_destroy.
	CreateFirst []*graph.Node
	// Awaits has the providers that the plan configures, whose servers this run has made or changed.
	Awaits []Awaited
}

// Awaited is a provider whose server may not answer yet.
type Awaited struct {
	Provider *graph.Node
	// Server names what the run has made or changed.
	Server string
}

// Served is a part of a root output that gives a provider in another root its address.
type Served struct {
	Output string
	Path   graph.Path
	// Root and Provider name the user.
	Root, Provider string
	// Objects lists what that provider has now, and Spell writes out a command for its root.
	Objects func() ([]addr.Address, error)
	Spell   func(words ...string) string
}

// ErrNoStandIn answers a request with a State, or one for other code, where the root can be used only as it is.
var ErrNoStandIn = errors.New("no other state or code can stand in for this root's")

// Draft is the answer. The plan may have failed, and may be thrown away.
type Draft struct {
	File       string
	Plan       *tfplan.Plan
	HasChanges bool
	Output     []tfdiag.Message
	// Start is the version of the state that it was made from, where that is known.
	Start *tfstate.Version
	// Answers returns, by instance, what the data sources of a block gave during the plan.
	Answers func(block addr.Address) map[string]any
	tfdiag.Result
	Failed bool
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

// Housed is a root whose state lives in a home.
type Housed struct {
	Root string
	// Maker names the root that makes the home, where the files say.
	Maker   string
	IsEmpty func() (bool, error)
	// StrayWorkspace names a workspace of the root that is not empty, and is no root itself. It may be nil.
	StrayWorkspace func() (string, error)
	// RunsBeside reports whether the run may store this state during another root's turn. It is nil if never.
	RunsBeside func(root string) bool
}
