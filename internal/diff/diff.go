// Package diff writes out the values that a change alters, one line each, and no secret.
package diff

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
)

// maxValue cuts a value that would crowd out all else.
const maxValue = 1000

// Lines start with "+ ", "- " or "! ", and hold no line break, so they are safe in a fenced block.
// An empty value in place of none is left out: providers report that where nothing has happened.
func Lines(name string, change *tfjson.Change, secrets tfplan.Secrets) []string {
	w := &writer{secrets: secrets}
	for _, path := range change.ReplacePaths {
		w.forcing = append(w.forcing, pathOf(tfplan.AsList(path)))
	}
	w.walk(name, values{change.Before, change.After, change.AfterUnknown, secrets.Hidden(change)})
	return w.lines
}

// IsDrift reports whether a refresh found an object gone, or with other values than the state has.
func IsDrift(found tfplan.Change) bool {
	return found.Address.Mode == addr.Managed && (found.Deletes() || len(Lines("", found.Change, nil)) > 0)
}

// Forcing names the arguments that force a replacement.
func Forcing(change *tfjson.Change) []string {
	return slices.Compact(lists.Map(change.ReplacePaths, func(path any) string {
		steps, _ := path.([]any)
		return pathOf(steps[:min(len(steps), 1)]) // a deeper key may be part of a secret
	}))
}

type writer struct {
	secrets        tfplan.Secrets
	forcing, lines []string
}

// values are the same part of a change's two values and two masks.
type values struct{ before, after, unknown, hidden any }

func (v values) at(key any) values {
	part := func(value any) any { return tfplan.Part(value, key) }
	return values{part(v.before), part(v.after), part(v.unknown), part(v.hidden)}
}

func (w *writer) walk(path string, v values) {
	if !tfplan.Flagged(v.unknown) && (reflect.DeepEqual(v.before, v.after) || (v.before == nil && isEmpty(v.after)) ||
		(v.after == nil && isEmpty(v.before))) {
		return
	}
	before, after := shape(v.before), shape(v.after)
	switch fits := func(kind reflect.Kind) bool {
		return (before == kind || after == kind) && (before == kind || v.before == nil) && (after == kind || v.after == nil)
	}; {
	case v.hidden == true || v.unknown == true:
		w.leaf(path, v)
	case fits(reflect.Map):
		for _, name := range tfplan.Names(v.before, v.after, v.unknown) {
			w.walk(step(path, w.secrets.Hide(name)), v.at(name))
		}
	case fits(reflect.Slice):
		w.list(path, v)
	default:
		w.leaf(path, v)
	}
}

// list leaves out the members that both sides have, unless only their order changes.
func (w *writer) list(path string, v values) {
	before, after := tfplan.AsList(v.before), tfplan.AsList(v.after)
	gone, come := only(before, after), only(after, before)
	if tfplan.Flagged(v.unknown) || tfplan.Flagged(v.hidden) || len(gone) == len(come) {
		for i := range max(len(before), len(after)) {
			w.walk(step(path, i), v.at(i))
		}
		return
	}
	for _, i := range gone {
		w.walk(step(path, i), values{before: before[i]})
	}
	for _, i := range come {
		w.walk(step(path, i), values{after: after[i]})
	}
}

// only returns the places of the items that the other list lacks.
func only[T any](items, others []T) (places []int) {
	counts := map[string]int{}
	for _, other := range others {
		counts[fmt.Sprintf("%#v", other)]++
	}
	for i, item := range items {
		key := fmt.Sprintf("%#v", item)
		if counts[key]--; counts[key] < 0 {
			places = append(places, i)
		}
	}
	return places
}

func (w *writer) leaf(path string, v values) {
	if !tfplan.Flagged(v.hidden) && v.unknown != true && w.text(path, v) {
		return
	}
	before, after := show(v.before), show(v.after)
	if tfplan.Flagged(v.hidden) {
		before, after = "(sensitive value)", "(sensitive value)"
	}
	if v.unknown == true {
		after = "(known after apply)"
	}
	switch {
	case v.before == nil:
		w.add("+", path, after)
	case v.after == nil && v.unknown != true:
		w.add("-", path, before)
	default:
		w.add("!", path, before+" -> "+after)
	}
}

// text looks into a string that holds a JSON object, such as a policy, or several lines.
func (w *writer) text(path string, v values) bool {
	before, wasText := v.before.(string)
	after, isText := v.after.(string)
	if (!wasText && v.before != nil) || (!isText && v.after != nil) {
		return false
	}
	count, inner := len(w.lines), values{before: object(before), after: object(after)}
	if (inner.before != nil) == wasText && (inner.after != nil) == isText {
		w.walk(path, inner)
	} else if strings.Contains(before+after, "\n") {
		old, now := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
		for _, i := range only(old, now) {
			w.add("-", fmt.Sprintf("%s:%d", path, i+1), show(old[i]))
		}
		for _, i := range only(now, old) {
			w.add("+", fmt.Sprintf("%s:%d", path, i+1), show(now[i]))
		}
	}
	return len(w.lines) > count
}

func object(text string) any {
	var value map[string]any
	if !json.Valid([]byte(text)) || tfplan.Decode([]byte(text), &value) != nil || value == nil {
		return nil
	}
	return value
}

func (w *writer) add(sign, path, text string) {
	if slices.ContainsFunc(w.forcing, func(forcing string) bool {
		rest, within := strings.CutPrefix(path, forcing)
		return within && (rest == "" || strings.ContainsRune(".[:", rune(rest[0])))
	}) {
		text += "  # forces replacement"
	}
	w.lines = append(w.lines, sign+" "+path+" = "+text)
}

func show(value any) string {
	text, isText := value.(string)
	if !isText {
		document, _ := json.Marshal(value) // it was decoded from JSON
		return string(document)
	} else if len(text) > maxValue {
		return fmt.Sprintf("%q and %d more bytes", text[:maxValue], len(text)-maxValue)
	}
	return strconv.Quote(text)
}

func isEmpty(value any) bool {
	kind := shape(value)
	return (kind == reflect.Map || kind == reflect.Slice || kind == reflect.String) && reflect.ValueOf(value).Len() == 0
}

func shape(value any) reflect.Kind { return reflect.ValueOf(value).Kind() }

var plainName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

func step(path string, key any) string {
	if name, isName := key.(string); isName && plainName.MatchString(name) {
		return strings.TrimPrefix(path+"."+name, ".")
	}
	return path + "[" + show(key) + "]"
}

func pathOf(steps []any) (path string) {
	for _, key := range steps {
		path = step(path, key)
	}
	return path
}
