// Package review decides whether a plan that was made again stays within what was approved.
package review

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Approval is what a reviewer saw.
type Approval struct {
	Shown []tfplan.Change
	// Deferred lists the blocks that were said to wait, and Repeats those said to run in each stage.
	Deferred, Repeats []addr.Address
	// Sealed stands in for Shown where the review was kept in a record.
	Sealed   []Sealed
	IsRecord bool
}

// WithoutSecrets returns a plan's changes with every sensitive value left out.
func WithoutSecrets(plan *tfplan.Plan, secrets tfplan.Secrets) []tfplan.Change {
	shown := plan.Effective()
	for i, change := range shown {
		before := tfplan.Union(secrets.Mask(change.Before), change.BeforeSensitive)
		after := tfplan.Union(secrets.Mask(change.After), change.AfterSensitive)
		shown[i].Change = &tfjson.Change{
			Actions: change.Actions, Importing: change.Importing, AfterUnknown: change.AfterUnknown,
			Before: tfplan.Filled(change.Before, before, nil), BeforeSensitive: before,
			After: tfplan.Filled(change.After, after, nil), AfterSensitive: after,
		}
	}
	return shown
}

// Admit returns an error unless everything in a later stage's plan was shown to the reviewer, or was listed as
// deferred and is of a permitted kind. A change counts as a repeat only for an instance that the run has applied.
func (a Approval) Admit(plan *tfplan.Plan, permit Permit, applied map[string]bool) error {
	deferred, repeats := lists.Set(addr.Strings(a.Deferred)), lists.Set(addr.Strings(a.Repeats))
	shown, sealed := tfplan.Of(a.Shown...), lists.Group(a.Sealed, func(s Sealed) string { return s.Address.String() })
	var lines []string
	wider, unlisted := permit, false
	for _, change := range plan.Effective() {
		block := change.Address.Block().String()
		seen := (repeats[block] && applied[change.Address.String()]) || isWithin(shown, change)
		why, difference := "", ""
		for _, reviewed := range sealed[change.Address.String()] {
			difference = reviewed.Difference(change)
			seen = seen || difference == ""
		}
		switch {
		case seen && (len(permit) > 0 || a.IsRecord):
		case !seen && !deferred[block]:
			why, unlisted = cmp.Or(difference, "was neither shown nor listed as deferred"), true
			if difference == "" && shown.At(change.Address) != nil {
				why = "differs from the preview"
			}
		default:
			for _, verb := range change.Verbs() {
				if kind := KindOf(verb); !slices.Contains(permit, kind) {
					why, wider = "is not permitted by -unreviewed="+permit.String(), wider.With(kind)
				}
			}
		}
		if why != "" {
			lines = append(lines, fmt.Sprintf("  %s %s", change, why))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	advice := "To go on, plan again and review what remains."
	if !unlisted {
		advice += " To allow such changes unseen next time, pass -unreviewed=" + wider.String() + "."
	}
	what := "the saved plan"
	if a.IsRecord {
		what = "what was reviewed"
	}
	return fmt.Errorf("the stage above goes beyond %s, and was not applied:\n\n%s\n\n%s", what,
		strings.Join(lines, "\n"), advice)
}

// Unshown returns the changes of a plan that go beyond those shown, and those of them
// that were not even listed as deferred.
func (a Approval) Unshown(plan *tfplan.Plan) (unshown, unlisted []tfplan.Change) {
	shown := tfplan.Of(a.Shown...)
	unshown = lists.Except(plan.Effective(), func(change tfplan.Change) bool { return isWithin(shown, change) })
	listed := slices.Concat(a.Deferred, a.Repeats)
	return unshown, lists.Except(unshown, func(c tfplan.Change) bool {
		return slices.ContainsFunc(listed, c.Address.Block().Equal)
	})
}

func isWithin(shown *tfplan.Plan, change tfplan.Change) bool {
	return slices.ContainsFunc(shown.At(change.Address), func(s tfplan.Change) bool { return covers(s, change) })
}

// covers reports whether a real change stays within the one shown. Once unknown
// values are known, a replacement may turn out to be only an update.
func covers(s, change tfplan.Change) bool {
	open := tfplan.Union(s.AfterUnknown, s.AfterSensitive)
	after := tfplan.Filled(change.After, change.AfterUnknown, unknown)
	switch {
	case s.Deposed && !change.Deposed:
		return false
	case s.Actions.Replace() && change.Actions.Create(): // half of it has been made
		return fits(s.After, open, after, false)
	case s.Actions.CreateBeforeDestroy() && change.Deposed:
		return true
	case s.Actions.Replace() && change.Actions.Update() && change.Importing == nil:
		return fits(s.After, tfplan.Union(open, change.AfterUnknown), change.After, true)
	}
	return lists.All(change.Verbs(), func(verb string) bool { return slices.Contains(s.Verbs(), verb) }) &&
		(!change.Alters() || slices.Equal(s.Actions, change.Actions)) && fits(s.After, open, after, false)
}

// unknown takes the place of a value that is known only after apply, which would pass for null.
const unknown = "\x00unknown"

// fits reports whether a value has every part of shown that open does not mask.
// With kept set, a part shown as null may keep a value that it has.
func fits(shown, open, actual any, kept bool) bool {
	if open == true || (kept && shown == nil) {
		return true
	}
	switch shown := shown.(type) {
	case Digest:
		return shown == digestOf(actual)
	case map[string]any:
		object, isObject := actual.(map[string]any)
		for key := range object {
			if _, has := shown[key]; !has && tfplan.Part(open, key) != true && object[key] != nil {
				return false
			}
		}
		for key, part := range shown {
			if !fits(part, tfplan.Part(open, key), object[key], kept) {
				return false
			}
		}
		return isObject
	case []any:
		// A set's members change places, and may merge, once they are known.
		list, anywhere := tfplan.AsList(actual), tfplan.Flagged(open)
		for i, part := range shown {
			isIt := func(item any) bool { return fits(part, tfplan.Part(open, i), item, kept) }
			if inPlace := i < len(list) && isIt(list[i]); !inPlace && (!anywhere || !slices.ContainsFunc(list, isIt)) {
				return false
			}
		}
		return actual != unknown && len(list) <= len(shown)
	}
	return reflect.DeepEqual(shown, actual)
}
