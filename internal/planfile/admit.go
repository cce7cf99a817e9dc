package planfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Shown is a change that a preview showed. It has the form of an entry in
// Terraform's resource_changes, with sensitive values left out.
type Shown struct {
	Address addr.Address   `json:"address"`
	Mode    string         `json:"mode"`
	Type    string         `json:"type"`
	Name    string         `json:"name"`
	Verbs   []string       `json:"verbs"`
	Change  *tfjson.Change `json:"change"`
}

// Show keeps what a preview's plan may pass on.
func Show(plan *tfplan.Plan, secrets tfplan.Secrets) []Shown {
	var shown []Shown
	for _, change := range plan.Effective() {
		before, after := union(secrets.Mask(change.Before), change.BeforeSensitive), union(secrets.Mask(change.After), change.AfterSensitive)
		shown = append(shown, Shown{change.Address, "managed", change.Address.Type, change.Address.Name, change.Verbs(), &tfjson.Change{
			Actions: change.Actions, AfterUnknown: change.AfterUnknown,
			Before: tfplan.Blank(change.Before, before), BeforeSensitive: before, After: tfplan.Blank(change.After, after), AfterSensitive: after,
		}})
	}
	return shown
}

// Preview returns what was shown as a plan, whose JSON has only resource_changes.
func (r *Root) Preview() *tfplan.Plan {
	var changes []tfplan.Change
	for _, shown := range r.Shown {
		if shown.Change != nil {
			changes = append(changes, tfplan.Change{Address: shown.Address, Moved: slices.Contains(shown.Verbs, tfplan.Move), Change: shown.Change})
		}
	}
	plan := tfplan.Of(changes...)
	plan.JSON, _ = json.Marshal(map[string]any{"applyable": false, "resource_changes": append([]Shown{}, r.Shown...)}) // it was read from JSON
	return plan
}

// Admit returns an error unless everything in a later stage's plan was shown to
// the reviewer, or was listed as deferred and is of a permitted kind.
func (r *Root) Admit(plan *tfplan.Plan, permit tfargs.Permit) error {
	deferred, repeats, shown := map[string]bool{}, map[string]bool{}, map[string][]Shown{}
	for _, address := range r.Stage.Deferred() {
		deferred[address.String()] = true
	}
	for _, address := range r.Stage.Repeats {
		repeats[address.String()] = true
	}
	for _, change := range r.Shown {
		shown[change.Address.String()] = append(shown[change.Address.String()], change)
	}
	var lines []string
	wider, unlisted := permit, false
	for _, change := range plan.Effective() {
		block := change.Address.Block().String()
		seen := repeats[block] || slices.ContainsFunc(shown[change.Address.String()], func(s Shown) bool { return s.covers(change) })
		why := ""
		switch {
		case seen && len(permit) > 0:
		case !seen && !deferred[block] && shown[change.Address.String()] != nil:
			why, unlisted = "differs from the preview", true
		case !seen && !deferred[block]:
			why, unlisted = "was neither shown nor listed as deferred", true
		default:
			for _, verb := range change.Verbs() {
				if kind := tfargs.KindOf(verb); !slices.Contains(permit, kind) {
					why, wider = "is not permitted by -unreviewed="+permit.String(), wider.With(kind)
				}
			}
		}
		if why != "" {
			lines = append(lines, fmt.Sprintf("  %s (%s) %s", change.Address, strings.Join(change.Verbs(), ", "), why))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	advice := "To go on, plan again and review what remains."
	if !unlisted {
		advice += " To allow such changes unseen next time, pass -unreviewed=" + wider.String() + "."
	}
	return fmt.Errorf("the stage above goes beyond the saved plan, and was not applied:\n\n%s\n\n%s", strings.Join(lines, "\n"), advice)
}

// covers reports whether a real change stays within the one shown. Once unknown
// values are known, a replacement may turn out to be only an update.
func (s Shown) covers(change tfplan.Change) bool {
	if s.Change == nil {
		return false
	}
	if s.Change.Actions.Replace() && change.Actions.Update() && change.Importing == nil {
		return fits(s.Change.After, union(union(s.Change.AfterUnknown, s.Change.AfterSensitive), change.AfterUnknown), change.After, true)
	}
	return !slices.ContainsFunc(change.Verbs(), func(verb string) bool { return !slices.Contains(s.Verbs, verb) }) &&
		(!change.Alters() || slices.Equal(s.Change.Actions, change.Actions)) &&
		fits(s.Change.After, union(s.Change.AfterUnknown, s.Change.AfterSensitive), change.After, false)
}

// fits reports whether a value has every part of shown that open does not mask.
// With kept set, a part shown as null may keep a value that it has.
func fits(shown, open, actual any, kept bool) bool {
	if open == true || (kept && shown == nil) {
		return true
	}
	switch shown := shown.(type) {
	case map[string]any:
		object, isObject := actual.(map[string]any)
		masks, _ := open.(map[string]any)
		for key := range object {
			if _, has := shown[key]; !has && masks[key] != true && object[key] != nil {
				return false
			}
		}
		for key, part := range shown {
			if !fits(part, masks[key], object[key], kept) {
				return false
			}
		}
		return isObject
	case []any:
		list, _ := actual.([]any)
		masks, _ := open.([]any)
		masks = append(slices.Clone(masks), make([]any, len(shown))...)
		// A set's members change places, and may merge, once they are known.
		anywhere := tfplan.Flagged(open)
		for i, part := range shown {
			inPlace := i < len(list) && fits(part, masks[i], list[i], kept)
			if !inPlace && (!anywhere || !slices.ContainsFunc(list, func(other any) bool { return fits(part, masks[i], other, kept) })) {
				return false
			}
		}
		return len(list) <= len(shown)
	}
	return reflect.DeepEqual(shown, actual)
}

// union merges two masks.
func union(a, b any) any {
	if !tfplan.Flagged(a) || b == true {
		return b
	}
	switch a := a.(type) {
	case map[string]any:
		merged := map[string]any{}
		other, _ := b.(map[string]any)
		for _, side := range []map[string]any{a, other} {
			for key := range side {
				merged[key] = union(a[key], other[key])
			}
		}
		return merged
	case []any:
		other, _ := b.([]any)
		merged := append(slices.Clone(a), other[min(len(a), len(other)):]...)
		for i := range min(len(a), len(other)) {
			merged[i] = union(a[i], other[i])
		}
		return merged
	}
	return a
}
