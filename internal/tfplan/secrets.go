package tfplan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/lists"
)

// shortestSecret keeps a text such as "1" or "yes" from being blotted out everywhere.
const shortestSecret = 6

// Secrets are the strings in some sensitive values. A state that took them from
// terraform_remote_state holds them unmarked, so Terraform would print them.
type Secrets []string

// With adds the strings in a JSON value, line by line, as plans show them.
func (s Secrets) With(value any) Secrets {
	for _, text := range Leaves(value) {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecret {
				escaped, _ := json.Marshal(line) // a string always marshals
				quoted := strconv.Quote(line)
				s = append(s, line, string(escaped[1:len(escaped)-1]), quoted[1:len(quoted)-1])
			}
		}
	}
	// Longest first, since one may hold another.
	slices.SortFunc(s, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(s)
}

// Hide replaces each secret in a text.
func (s Secrets) Hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "(sensitive value)")
	}
	return text
}

// Mask returns a mask that is true wherever a JSON value holds a secret.
func (s Secrets) Mask(value any) any {
	text, _ := value.(string)
	return rebuilt(value, s.Hide(text) != text, func(_, part any) any { return s.Mask(part) })
}

// Hidden masks all of a change that must not be shown. What is secret on one side is on the
// other too, since an old password is not among the secrets that are known.
func (s Secrets) Hidden(change *tfjson.Change) any {
	return Union(Union(s.Mask(change.Before), change.BeforeSensitive), Union(s.Mask(change.After), change.AfterSensitive))
}

// Sensitive returns the values that the plan marks so. A provider may repeat one where it is not marked.
func (p *Plan) Sensitive() (values []any) {
	for _, change := range slices.Concat(p.Changes, p.Drift) {
		values = append(values, masked(change.Before, change.BeforeSensitive), masked(change.After, change.AfterSensitive))
	}
	for _, output := range p.Outputs {
		values = append(values, masked(output.Before, output.BeforeSensitive), masked(output.After, output.AfterSensitive))
	}
	return values
}

// Replaced returns the values that secrets take the place of in a plan, and that were secrets themselves.
func (s Secrets) Replaced(plan *Plan) []any {
	return lists.Map(plan.Effective(), func(change Change) any { return masked(change.Before, s.Mask(change.After)) })
}

// masked keeps the parts of a value at which a mask is true.
func masked(value, mask any) any {
	if mask == true {
		return value
	}
	return rebuilt(mask, nil, func(key, part any) any { return masked(Part(value, key), part) })
}
