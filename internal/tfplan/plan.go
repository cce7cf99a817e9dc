// Package tfplan reads what `terraform show -json` says of a plan.
package tfplan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
)

// Plan is the part of a plan that tfstage decides on.
type Plan struct {
	// Errored marks a plan that failed. Its changes are those planned until then.
	Errored bool
	// IsOutline is set where only addresses and actions are known, and no values.
	IsOutline bool
	// Acts is set when the plan changes a resource or an output, or runs an action.
	// Drifted is set when its refresh found a difference.
	Acts, Drifted bool
	// Changes has every instance that was planned, also those left as they are.
	Changes []Change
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

	byBlock map[string][]Change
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
}

// Output is what a plan does to a root output.
type Output struct {
	*tfjson.Change
	// Type is set when the value is wholly known.
	Type json.RawMessage
}

// Parse reads the JSON form of a plan. tfjson.Plan is not used whole, because it
// drops `errored` and would hold three copies of a large state.
func Parse(document []byte) (*Plan, error) {
	var raw struct {
		Errored         bool
		Actions         []struct{} `json:"action_invocations"`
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
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&raw); err != nil {
		return nil, fmt.Errorf("the plan's JSON cannot be read: %w", err)
	}
	changes := make([]Change, 0, len(raw.ResourceChanges))
	for _, change := range raw.ResourceChanges {
		address, err := addr.Parse(change.Address)
		if err != nil || change.Change == nil {
			return nil, fmt.Errorf("the plan's JSON has a change to %q that cannot be read", change.Address)
		}
		changes = append(changes, Change{
			address, change.PreviousAddress != "", change.DeposedKey != "", change.ProviderName, change.Change,
			change.PreviousAddress, false, change.Reason,
		})
	}
	plan := Of(changes...)
	plan.Errored, plan.JSON = raw.Errored, document
	plan.Acts = len(raw.Actions) > 0 || slices.ContainsFunc(changes,
		func(c Change) bool { return len(c.Verbs()) > 0 || c.Actions.Read() })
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
	plan := &Plan{
		Changes: changes, Outputs: map[string]Output{}, Variables: map[string]json.RawMessage{},
		byBlock: map[string][]Change{},
	}
	for _, change := range changes {
		block := change.Address.Block().String()
		plan.byBlock[block] = append(plan.byBlock[block], change)
	}
	return plan
}

// For returns what was planned for the instances of a block.
func (p *Plan) For(block addr.Address) []Change { return p.byBlock[block.String()] }

// Effective returns the changes that do something to a managed resource.
func (p *Plan) Effective() []Change {
	return lists.Except(p.Changes, func(c Change) bool {
		return c.Address.Mode != addr.Managed || len(c.Verbs()) == 0
	})
}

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
		steps, _ := path.([]any)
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
	more, joined := *p, Of(slices.Concat(changes, p.Changes)...)
	more.Changes, more.byBlock = joined.Changes, joined.byBlock
	return &more
}
