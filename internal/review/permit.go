package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Permit lists what deferred work may do without review.
type Permit []string

// The kinds of change that -unreviewed tells apart.
const (
	Create = "create"
	Update = "update"
	Delete = "delete"
)

// DefaultPermit lets nothing be lost unseen.
func DefaultPermit() Permit { return Permit{Create, Update} }

// ParsePermit reads the value of -unreviewed.
func ParsePermit(text string) (Permit, error) {
	permit := Permit{}
	if text == "none" {
		return permit, nil
	}
	for word := range strings.SplitSeq(text, ",") {
		if word = strings.TrimSpace(word); word != Create && word != Update && word != Delete {
			return nil, fmt.Errorf("%q is not create, update or delete; none stands alone", word)
		}
		permit = permit.With(word)
	}
	return permit, nil
}

// KindOf returns the kind that covers one of a change's verbs. Forgetting, and
// any action that a later Terraform adds, counts as deleting.
func KindOf(verb string) string {
	switch verb {
	case "create", "import":
		return Create
	case "update", "move":
		return Update
	}
	return Delete
}

// With returns a permit that also has a kind.
func (p Permit) With(kind string) Permit {
	return slices.DeleteFunc(Permit{Create, Update, Delete}, func(other string) bool {
		return other != kind && !slices.Contains(p, other)
	})
}

func (p Permit) String() string { return cmp.Or(strings.Join(p, ","), "none") }
