// Package lists has what the standard package slices lacks. Nothing here changes its input.
package lists

import "slices"

// Map converts each item.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Where returns the items that pass a test.
func Where[T any](items []T, test func(T) bool) []T {
	return Except(items, func(item T) bool { return !test(item) })
}

// Except returns the items that fail a test.
func Except[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), test)
}
