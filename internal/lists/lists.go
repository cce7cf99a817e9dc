// Package lists has what the standard packages slices and maps lack. Nothing here changes its input.
package lists

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Map converts each item.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// FlatMap converts each item into any number.
func FlatMap[From, To any](items []From, convert func(From) []To) []To {
	return slices.Concat(Map(items, convert)...)
}

// Where returns the items that pass a test.
func Where[T any](items []T, test func(T) bool) []T {
	kept := items[:0:0]
	for _, item := range items {
		if test(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Except returns the items that fail a test.
func Except[T any](items []T, test func(T) bool) []T {
	return Where(items, func(item T) bool { return !test(item) })
}

// All reports whether every item passes a test, as is so where there is none.
func All[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// Find returns the first item that passes a test.
func Find[T any](items []T, test func(T) bool) (first T, found bool) {
	if i := slices.IndexFunc(items, test); i >= 0 {
		return items[i], true
	}
	return first, false
}

// Distinct keeps the first of equal items.
func Distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return Except(items, func(item T) (repeated bool) {
		repeated, seen[item] = seen[item], true
		return repeated
	})
}

// Sorted is Distinct, in order.
func Sorted[T cmp.Ordered](items []T) []T { return slices.Compact(slices.Sorted(slices.Values(items))) }

// Set tells quickly whether something is among the items.
func Set[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Group gathers the items that have the same key.
func Group[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

// Keys lists a map's keys, sorted.
func Keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// Values lists a map's values, in the order of their keys.
func Values[V any](m map[string]V) []V { return Map(Keys(m), func(key string) V { return m[key] }) }

// Some lists the first few names.
func Some(names []string) string {
	const maxNamed = 4
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d others", strings.Join(names[:maxNamed-1], ", "), len(names)-maxNamed+1)
	}
	return strings.Join(names, ", ")
}
