package review

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Digest stands for a value that was wholly known, and no secret.
type Digest string

// Sealed is a reviewed change without its values.
type Sealed struct {
	Address addr.Address
	Verbs   []string
	// Deposed is set where the change is to an old object, and not to the one in use.
	Deposed bool
	// Values has each argument that the change sets: a digest, or where Open masks a part of
	// it as unknown or secret, its shape with digests for the other parts.
	Values, Open map[string]any
	// Pool, where set, is the digest of all that were wholly known, which Values then leaves out.
	Pool Digest
}

func digestOf(value any) Digest {
	document, _ := json.Marshal(value) // it was decoded from JSON
	sum := sha256.Sum256(document)
	return Digest(base64.RawURLEncoding.EncodeToString(sum[:16]))
}

// These are named like no argument.
const importID, origin = "the ID to import", "its route"

// setBy returns the arguments that a change gives a value, or takes one from. What an update
// leaves alone may differ by the time of the apply, and is no change.
func setBy(change tfplan.Change) map[string]any {
	set := map[string]any{}
	for _, name := range tfplan.Names(change.Before, change.After, change.AfterUnknown) {
		value := tfplan.Part(change.After, name)
		if tfplan.Flagged(tfplan.Part(change.AfterUnknown, name)) || (change.Creates() && value != nil) ||
			slices.Contains(addr.Strings(change.Invokes), name) ||
			(change.Actions.Update() && !reflect.DeepEqual(value, tfplan.Part(change.Before, name))) {
			set[name] = value
		}
	}
	if change.Importing != nil {
		if set[importID] = change.Importing.ID; change.Importing.ID == "" {
			set[importID] = change.Importing.Identity
		}
	}
	if change.Moved {
		set[origin] = change.From
	}
	return set
}

// Seal takes the values out of a change.
func Seal(change tfplan.Change, secrets tfplan.Secrets) Sealed {
	s := Sealed{
		Address: change.Address, Verbs: change.Verbs(), Deposed: change.Deposed,
		Values: map[string]any{}, Open: map[string]any{},
	}
	open := tfplan.Union(change.AfterUnknown, secrets.Hidden(change.Change))
	for name, value := range setBy(change) {
		var mask any
		if s.Values[name], mask = seal(value, tfplan.Union(tfplan.Part(open, name), secrets.Mask(value))); mask != nil {
			s.Open[name] = mask
		}
	}
	return s
}

func seal(value, open any) (sealed, mask any) {
	if !tfplan.Flagged(open) {
		return digestOf(value), nil
	}
	switch value := value.(type) {
	case map[string]any:
		members, masks := map[string]any{}, map[string]any{}
		for _, name := range tfplan.Names(value, open) {
			members[name], masks[name] = seal(value[name], tfplan.Part(open, name))
		}
		if open != true {
			return members, masks
		}
	case []any:
		if _, isList := open.([]any); isList {
			items, masks := make([]any, len(value)), make([]any, len(value))
			for i := range value {
				items[i], masks[i] = seal(value[i], tfplan.Part(open, i))
			}
			return items, masks
		}
	}
	return nil, true
}

// Pooled returns a creation that takes less room, but cannot name the argument that differs.
func (s Sealed) Pooled() Sealed {
	if !slices.Equal(s.Verbs, []string{Create}) || s.Pool != "" {
		return s
	}
	known := maps.Clone(s.Values)
	s.Values = maps.Clone(s.Values)
	maps.DeleteFunc(known, func(name string, _ any) bool { return s.Open[name] != nil })
	maps.DeleteFunc(s.Values, func(name string, _ any) bool { return s.Open[name] == nil })
	s.Pool = digestOf(known)
	return s
}

// Difference says how a change goes beyond the sealed one. It is empty if it does not.
func (s Sealed) Difference(change tfplan.Change) string {
	if s.Deposed && !change.Deposed {
		return "was reviewed only for a deposed object"
	}
	verbs := change.Verbs()
	alters := lists.Except(s.Verbs, func(verb string) bool { return verb == tfplan.Import || verb == tfplan.Move })
	// Once unknown values are known, a replacement may be only an update. Or half of it has been made.
	replaces := len(alters) == 2
	isLess := replaces && (change.Actions.Update() || change.Actions.Create() || change.Deposed)
	if slices.ContainsFunc(verbs, func(verb string) bool {
		return !slices.Contains(s.Verbs, verb) && (verb != Update || !replaces)
	}) || (change.Alters() && !isLess && !slices.Equal(alters, verbs[len(verbs)-len(change.Actions):])) {
		return "was reviewed as " + strings.Join(s.Verbs, ", ")
	}
	var names []string
	set, rest := setBy(change), map[string]any{}
	for _, name := range tfplan.Names(set, s.Values) {
		value, isSet := set[name]
		shown, wasShown := s.Values[name]
		mask := tfplan.Part(change.AfterUnknown, name)
		value = tfplan.Filled(value, mask, unknown)
		switch {
		case !isSet && (!change.Creates() || s.Open[name] != nil || name == importID || name == origin):
		case !wasShown && s.Pool != "" && !tfplan.Flagged(mask):
			rest[name] = digestOf(value)
		case !wasShown && replaces && value == nil:
		case !wasShown, !fits(shown, s.Open[name], value, false):
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		return "differs from the review in " + strings.Join(names, ", ")
	} else if s.Pool != "" && digestOf(rest) != s.Pool {
		return "has other values than were reviewed"
	}
	return ""
}
