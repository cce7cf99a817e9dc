// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// Nearest returns a sentence, with a leading space, that names the closest of the
// valid names. It is empty when there are none.
func Nearest(typed string, valid []string) string {
	best, least := "", 0
	for _, name := range valid {
		distance := levenshtein.Distance(strings.ToLower(typed), strings.ToLower(name), nil)
		if best == "" || distance < least || (distance == least && name < best) {
			best, least = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" The nearest valid name is %q.", best)
}
