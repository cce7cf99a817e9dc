// Package tfplan reads what `terraform show -json` says of a plan.
package tfplan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
)

// Plan is the part of a plan that tfstage decides on.
type Plan struct {
	// IsOutline is set where only addresses and actions are known, and no values.
	IsOutline bool
	// Acts is set when the plan changes a resource or an output, or runs an action.
	// Drifted is set when its refresh found a difference.
	Acts, Drifted bool
	// Changes has every instance that was planned, also those left as they are. A plan that failed has some.
	Changes []Change
	// Invokes has the actions that no change triggers, since -invoke asked for them.
	Invokes []addr.Address
	// Vanished lists the instances that the refresh found gone.
	Vanished []addr.Address
	// Drift has what the refresh found changed, and Relevant the instances whose values the plan's changes use.
	Drift     []Change
	Relevant  []string
	Outputs   map[string]Output
	Variables map[string]json.RawMessage
	// JSON is the whole document. It holds secrets, and is nil for an idle plan
	// that nobody asked to see.
	JSON []byte

	byBlock, byInstance map[string][]Change
}

// Change is what a plan does to one instance.
type Change struct {
	Address addr.Address
	// Moved is set when the instance had another address.
	Moved bool
	// Deposed is set for an old object that an earlier replacement left behind.
	Deposed  bool
	Provider string
	*tfjson.Change
	// From is that other address.
	From string
	// Leaves is set for a move to another root, which From then names.
	Leaves bool
	// Reason is Terraform's word for why it acts, such as replace_because_tainted.
	Reason string
	// Invokes has the address of an action for each time that the change triggers one.
	Invokes []addr.Address
}

// Output is what a plan does to a root output.
type Output struct {
	*tfjson.Change
	// Type may be missing for a value that is not wholly known.
	Type json.RawMessage
}

// Parse reads the JSON form of a plan. tfjson.Plan is not used whole, because it
// would hold three copies of a large state.
func Parse(document []byte) (*Plan, error) {
	var raw struct {
		Actions         []invocation `json:"action_invocations"`
		Variables       map[string]struct{ Value json.RawMessage }
		ResourceChanges []struct {
			tfjson.ResourceChange
			Reason string `json:"action_reason"`
		} `json:"resource_changes"`
		ResourceDrift []struct {
			Address addr.Address
			Change  tfjson.Change
		} `json:"resource_drift"`
		Relevant      []struct{ Resource string } `json:"relevant_attributes"`
		OutputChanges map[string]*tfjson.Change   `json:"output_changes"`
		PlannedValues struct {
			Outputs map[string]struct{ Type json.RawMessage }
		} `json:"planned_values"`
	}
	if err := Decode(document, &raw); err != nil {
		return nil, fmt.Errorf("the plan's JSON cannot be read: %w", err)
	}
	changes := make([]Change, 0, len(raw.ResourceChanges))
	triggered := lists.Group(raw.Actions, func(a invocation) string { return a.Trigger.TriggeringResourceAddress })
	for _, change := range raw.ResourceChanges {
		address, err := addr.Parse(change.Address)
		if err != nil || change.Change == nil {
			return nil, fmt.Errorf("the plan's JSON has a change to %q that cannot be read", change.Address)
		}
		parsed := Change{
			Address: address, Moved: change.PreviousAddress != "", Deposed: change.DeposedKey != "",
			Provider: change.ProviderName, Change: change.Change, From: change.PreviousAddress, Reason: change.Reason,
		}
		if !parsed.Deposed {
			parsed.takeIn(triggered[change.Address])
		}
		changes = append(changes, parsed)
	}
	plan := Of(changes...)
	plan.JSON, plan.Invokes = document, lists.Map(triggered[""], func(a invocation) addr.Address { return a.Address })
	plan.Acts = len(raw.Actions) > 0 || slices.ContainsFunc(changes,
		func(c Change) bool { return c.Acts() || c.Actions.Read() })
	for _, relevant := range raw.Relevant {
		plan.Relevant = append(plan.Relevant, relevant.Resource)
	}
	for _, drift := range raw.ResourceDrift {
		plan.Drift = append(plan.Drift, Change{Address: drift.Address, Change: &drift.Change})
		plan.Drifted = plan.Drifted || !drift.Change.Actions.NoOp()
		if drift.Change.Actions.Delete() {
			plan.Vanished = append(plan.Vanished, drift.Address)
		}
	}
	for name, change := range raw.OutputChanges {
		plan.Acts = plan.Acts || !change.Actions.NoOp()
		plan.Outputs[name] = Output{change, raw.PlannedValues.Outputs[name].Type}
	}
	for name, variable := range raw.Variables {
		plan.Variables[name] = variable.Value
	}
	return plan, nil
}

// Of makes a plan of changes.
func Of(changes ...Change) *Plan {
	return (&Plan{Outputs: map[string]Output{}, Variables: map[string]json.RawMessage{}}).With(changes)
}

// For returns what was planned for the instances of a block.
func (p *Plan) For(block addr.Address) []Change { return p.byBlock[block.String()] }

// At returns what was planned for one instance, and for any old object that it has left behind.
func (p *Plan) At(instance addr.Address) []Change { return p.byInstance[instance.String()] }

// Covered returns what was planned for the instances that a read may concern.
func (p *Plan) Covered(read graph.Read) []Change {
	return lists.Where(p.For(read.Node.Address), func(c Change) bool { return read.Covers(c.Address) })
}

// Effective returns the changes that do something to a managed resource.
func (p *Plan) Effective() []Change {
	return lists.Where(p.Changes, func(c Change) bool { return c.Address.Mode == addr.Managed && c.Acts() })
}

// OnlyReads reports whether all that it does is to read data sources, as every plan does with those of a check block.
func (p *Plan) OnlyReads() bool {
	return p.Acts && len(p.Invokes) == 0 && len(p.Effective()) == 0 &&
		lists.All(lists.Values(p.Outputs), func(o Output) bool { return o.Actions.NoOp() })
}

// AddressesOf lists the instances of some changes.
func AddressesOf(changes []Change) []addr.Address {
	return addr.Distinct(lists.Map(changes, func(c Change) addr.Address { return c.Address }))
}

// Outlined makes a change of which only the actions are known.
func Outlined(address addr.Address, actions ...tfjson.Action) Change {
	return Change{Address: address, Change: &tfjson.Change{Actions: actions}}
}

// Acts reports whether anything happens, if only in the state.
func (c Change) Acts() bool { return c.Alters() || c.Moved || c.Importing != nil }

// Alters reports whether the real object is created, changed or let go of.
func (c Change) Alters() bool { return !c.Actions.NoOp() && !c.Actions.Read() }

// Creates reports whether a new object is made, also as a replacement.
func (c Change) Creates() bool { return slices.Contains(c.Actions, tfjson.ActionCreate) }

// Deletes reports whether an object is destroyed, also for a replacement.
func (c Change) Deletes() bool { return slices.Contains(c.Actions, tfjson.ActionDelete) }

// The verbs that are not among Terraform's actions.
const (
	Import = "import"
	Move   = "move"
)

// Verbs lists Terraform's actions, after import and move where those apply. It is
// empty when nothing happens.
func (c Change) Verbs() []string {
	var verbs []string
	if c.Importing != nil {
		verbs = append(verbs, Import)
	}
	if c.Moved {
		verbs = append(verbs, Move)
	}
	for _, action := range c.Actions {
		if c.Alters() {
			verbs = append(verbs, string(action))
		}
	}
	return verbs
}

func (c Change) String() string {
	return fmt.Sprintf("%s (%s)", c.Address, strings.Join(c.Verbs(), ", "))
}

// Participle says in a word what happens to the object.
func (c Change) Participle() string {
	switch {
	case c.Creates() && len(c.Actions) > 1:
		return "replaced"
	case c.Creates():
		return "created"
	case c.Deletes():
		return "deleted"
	case c.Actions.Update():
		return "updated"
	}
	return "forgotten"
}

// Alters reports whether the plan changes any object of a block.
func (p *Plan) Alters(block addr.Address) bool {
	return slices.ContainsFunc(p.For(block), Change.Alters)
}

// IsForcedBy reports whether one of some top-level arguments forces the replacement.
func (c Change) IsForcedBy(arguments func() []string) bool {
	return slices.ContainsFunc(c.ReplacePaths, func(path any) bool {
		steps := AsList(path)
		return len(steps) == 1 && slices.Contains(arguments(), fmt.Sprint(steps[0]))
	})
}

// Answers returns, by instance, what the data sources of a block gave during the plan.
func (p *Plan) Answers(block addr.Address) map[string]any {
	var document struct {
		PriorState struct{ Values tfjson.StateValues } `json:"prior_state"`
	}
	_ = json.Unmarshal(p.JSON, &document) // Parse has read it, or there is none
	answers := map[string]any{}
	for modules := []*tfjson.StateModule{document.PriorState.Values.RootModule}; len(modules) > 0 && modules[0] != nil; {
		for _, resource := range modules[0].Resources {
			if address, err := addr.Parse(resource.Address); err == nil && address.Block().Equal(block) {
				answers[resource.Address] = resource.AttributeValues
			}
		}
		modules = append(modules[1:], modules[0].ChildModules...)
	}
	return answers
}

// With returns a plan that has more changes before its own.
func (p *Plan) With(changes []Change) *Plan {
	more := *p
	more.Changes = slices.Concat(changes, p.Changes)
	more.byBlock = lists.Group(more.Changes, func(c Change) string { return c.Address.Block().String() })
	more.byInstance = lists.Group(more.Changes, func(c Change) string { return c.Address.String() })
	return &more
}
