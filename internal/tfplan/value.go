package tfplan

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/graph"
)

// Select returns the parts of a JSON value that a path leads to. Where the value
// ends before the path does, as an unknown or null one does, that is the part.
func Select(value any, path graph.Path) []any {
	if len(path) == 0 {
		return []any{value}
	}
	var children []any
	switch value := value.(type) {
	case map[string]any:
		if !graph.IsWild(path[0]) {
			return Select(value[path[0]], path[1:])
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			children = append(children, value[key])
		}
	case []any:
		children = value
		if index, err := strconv.Atoi(path[0]); err == nil {
			if index < 0 || index >= len(value) {
				return []any{nil}
			}
			children = value[index : index+1]
		}
	default:
		return []any{value}
	}
	var parts []any
	for _, child := range children {
		parts = append(parts, Select(child, path[1:])...)
	}
	return parts
}

// Flagged reports whether a mask, such as after_unknown, is true anywhere.
func Flagged(mask any) bool {
	switch mask := mask.(type) {
	case bool:
		return mask
	case []any:
		return slices.ContainsFunc(mask, Flagged)
	case map[string]any:
		for _, child := range mask {
			if Flagged(child) {
				return true
			}
		}
	}
	return false
}

// UnknownAt reports whether any of the part at path is known only after apply.
func UnknownAt(change *tfjson.Change, path graph.Path) bool {
	return Flagged(Select(change.AfterUnknown, path))
}

// DiffersAt reports whether the part at path is going to change, or may.
func DiffersAt(change *tfjson.Change, path graph.Path) bool {
	return UnknownAt(change, path) || !reflect.DeepEqual(Select(change.Before, path), Select(change.After, path))
}

// Blank returns a value with nil wherever a mask is true.
func Blank(value, mask any) any {
	switch mask := mask.(type) {
	case bool:
		if mask {
			return nil
		}
	case map[string]any:
		if object, ok := value.(map[string]any); ok {
			blanked := make(map[string]any, len(object))
			for key, child := range object {
				blanked[key] = Blank(child, mask[key])
			}
			return blanked
		}
	case []any:
		if list, ok := value.([]any); ok {
			blanked := slices.Clone(list)
			for i := range min(len(list), len(mask)) {
				blanked[i] = Blank(list[i], mask[i])
			}
			return blanked
		}
	}
	return value
}

// Leaves returns the strings and numbers in a JSON value, leaving out empty ones.
func Leaves(value any) []string {
	var texts []string
	switch value := value.(type) {
	case []any:
		for _, child := range value {
			texts = append(texts, Leaves(child)...)
		}
	case map[string]any:
		for _, child := range value {
			texts = append(texts, Leaves(child)...)
		}
	case string, json.Number:
		if text := fmt.Sprint(value); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Union merges two masks.
func Union(a, b any) any {
	if !Flagged(a) || b == true {
		return b
	}
	switch a := a.(type) {
	case map[string]any:
		merged := map[string]any{}
		other, _ := b.(map[string]any)
		for _, side := range []map[string]any{a, other} {
			for key := range side {
				merged[key] = Union(a[key], other[key])
			}
		}
		return merged
	case []any:
		other, _ := b.([]any)
		merged := append(slices.Clone(a), other[min(len(a), len(other)):]...)
		for i := range min(len(a), len(other)) {
			merged[i] = Union(a[i], other[i])
		}
		return merged
	}
	return a
}

// Part returns a member of an object, or of a mask for one.
func Part(value any, name string) any {
	if object, isObject := value.(map[string]any); isObject {
		return object[name]
	} else if value == true {
		return true
	}
	return nil
}

// Names lists the members that any of some objects has, sorted.
func Names(values ...any) []string {
	var names []string
	for _, value := range values {
		object, _ := value.(map[string]any)
		names = slices.AppendSeq(names, maps.Keys(object))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
