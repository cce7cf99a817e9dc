package tfplan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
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
	switch value := value.(type) {
	case string:
		return s.Hide(value) != value
	case []any:
		mask := make([]any, len(value))
		for i, part := range value {
			mask[i] = s.Mask(part)
		}
		return mask
	case map[string]any:
		mask := make(map[string]any, len(value))
		for key, part := range value {
			mask[key] = s.Mask(part)
		}
		return mask
	}
	return false
}
