package backend

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/sketch"
)

// reader keeps the first problem, so that each backend's rule reads as a formula.
type reader struct {
	settings map[string]cty.Value
	dir      string
	getenv   func(string) string
	err      error
	// unset names the setting, where that problem is one with no value.
	unset string
	// gap stands in for a setting that is not known.
	gap string
}

func (r *reader) lookup(name string, variables []string) (text string, known bool) {
	outer, inner, nested := strings.Cut(name, ".")
	value, set := r.settings[outer]
	if set && nested && value.IsKnown() && !value.IsNull() {
		if value.Type().IsTupleType() && value.LengthInt() == 1 {
			value = value.AsValueSlice()[0] // a block in the form that `init` records
		}
		value, set = eval.Members(value)[inner]
	}
	if set && !value.IsKnown() {
		return "", false
	}
	if set && !value.IsNull() {
		if text, err := convert.Convert(value, cty.String); err == nil {
			return text.AsString(), true
		}
	}
	for _, variable := range variables {
		if text := r.getenv(variable); text != "" {
			return text, true
		}
	}
	return "", true
}

// lenient reads a setting that only names the server, and often holds a secret
// that is not known from the files. Unknown then stands for any server.
func (r *reader) lenient(name string, variables ...string) string {
	if text, _ := r.lookup(name, variables); sketch.IsExact(text) {
		return text
	}
	return ""
}

func (r *reader) optional(name string, variables ...string) string {
	text, known := r.lookup(name, variables)
	if !known {
		text, r.err = r.gap, cmp.Or(r.err, fmt.Errorf("%s is not known from the files", name))
	}
	return text
}

func (r *reader) required(name string, variables ...string) string {
	text := r.optional(name, variables...)
	if text == "" && r.err == nil {
		r.unset, r.err = name, fmt.Errorf("%s is not set", name)
	}
	return cmp.Or(text, r.gap)
}

// withDefault tells a setting that is empty from one that is not given.
func (r *reader) withDefault(name, fallback string) string {
	if value, set := r.settings[name]; !set || value.IsNull() {
		return fallback
	}
	return r.optional(name)
}

func (r *reader) list(name string) []string {
	var texts []string
	if value, set := r.settings[name]; set && value.IsWhollyKnown() && !value.IsNull() && value.CanIterateElements() {
		for _, element := range value.AsValueSlice() {
			if text, isText := eval.Text(element); isText {
				texts = append(texts, text)
			}
		}
	}
	return texts
}
