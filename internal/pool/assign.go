// Package pool is a Terraform provider that leases unique values from a pool to
// keys, and keeps the record in the state.
package pool

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tfstage.internal/tfstage/internal/lists"
)

// Request is what a pool_leases block asks for.
type Request struct {
	Keys, Values []string
	// Pinned fixes some keys' values.
	Pinned map[string]string
}

// Assign gives every key a value of its own. Keys keep what they held. New keys,
// in sorted order, take the first free values. A value that is given up by this
// very call comes last, since its old holder may still be using it.
func Assign(request Request, held map[string]string) (map[string]string, error) {
	keys := lists.Sorted(request.Keys)
	inPool := map[string]bool{}
	var problems []error
	for _, value := range request.Values {
		if inPool[value] {
			problems = append(problems, fmt.Errorf("the value %q is in the pool more than once", value))
		}
		inPool[value] = true
	}
	for _, key := range lists.Keys(request.Pinned) {
		if _, found := slices.BinarySearch(keys, key); !found {
			problems = append(problems, fmt.Errorf("%q is pinned to %q, and is not among the keys", key, request.Pinned[key]))
		}
	}

	assigned, holders := map[string]string{}, map[string]string{}
	var waiting []string
	for _, key := range keys {
		value, pinned := request.Pinned[key]
		if !pinned {
			var holds bool
			if value, holds = held[key]; !holds {
				waiting = append(waiting, key)
				continue
			}
		}
		switch other, taken := holders[value]; {
		case taken:
			problems = append(problems, fmt.Errorf("%q and %q would both have the value %q; check pinned", other, key, value))
		case !inPool[value] && pinned:
			problems = append(problems, fmt.Errorf("%q is pinned to %q, which is not in the pool", key, value))
		case !inPool[value]:
			problems = append(problems, fmt.Errorf("the value %q has left the pool while %q still leases it; put it back, "+
				"remove the key, or pin the key to another value", value, key))
		}
		assigned[key], holders[value] = value, key
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}

	free := freeValues(request.Values, holders, held)
	if len(free) < len(waiting) {
		return nil, fmt.Errorf("the pool is exhausted: its %d values (%s) leave none for %s",
			len(request.Values), quoted(request.Values), quoted(waiting[len(free):]))
	}
	for i, key := range waiting {
		assigned[key] = free[i]
	}
	return assigned, nil
}

func freeValues(values []string, holders, held map[string]string) []string {
	free := lists.Except(values, func(value string) bool {
		_, taken := holders[value]
		return taken
	})
	heldBefore := lists.Set(lists.Values(held))
	wasHeld := func(value string) bool { return heldBefore[value] }
	return append(lists.Except(free, wasHeld), lists.Where(free, wasHeld)...)
}

func quoted(texts []string) string {
	const most = 20
	parts := lists.Map(texts[:min(len(texts), most)], strconv.Quote)
	if len(texts) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(texts)-most))
	}
	return strings.Join(parts, ", ")
}
