package tfplan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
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
		children = lists.Values(value)
	case []any:
		children = value
		if index, err := strconv.Atoi(path[0]); err == nil {
			children = []any{Part(value, index)}
		}
	default:
		return []any{value}
	}
	return lists.FlatMap(children, func(child any) []any { return Select(child, path[1:]) })
}

// Flagged reports whether a mask, such as after_unknown, is true anywhere.
func Flagged(mask any) bool { return mask == true || slices.ContainsFunc(parts(mask), Flagged) }

// UnknownAt reports whether any of the part at path is known only after apply.
func UnknownAt(change *tfjson.Change, path graph.Path) bool {
	return Flagged(Select(change.AfterUnknown, path))
}

// DiffersAt reports whether the part at path is going to change, or may.
func DiffersAt(change *tfjson.Change, path graph.Path) bool {
	return UnknownAt(change, path) || !reflect.DeepEqual(Select(change.Before, path), Select(change.After, path))
}

// Filled returns a value with a filler wherever a mask is true.
func Filled(value, mask, filler any) any {
	if mask == true {
		return filler
	}
	value = rebuilt(value, value, func(key, part any) any { return Filled(part, Part(mask, key), filler) })
	for _, name := range Names(mask) {
		if filler != nil && Part(mask, name) == true { // an object lacks its unknown members
			value = with(value, name, filler)
		}
	}
	return value
}

// with sets a member of an object, in place. A mask that is true covers that member already.
func with(value any, name string, member any) any {
	if object, isObject := value.(map[string]any); isObject {
		object[name] = member
		return object
	} else if value == true {
		return true
	}
	return map[string]any{name: member}
}

// Leaves returns the strings and numbers in a JSON value, leaving out empty ones.
func Leaves(value any) []string {
	switch value.(type) {
	case string, json.Number:
		if text := fmt.Sprint(value); text != "" {
			return []string{text}
		}
	}
	return lists.FlatMap(parts(value), Leaves)
}

// Union merges two masks.
func Union(a, b any) any {
	if !Flagged(a) || b == true {
		return b
	}
	switch a := a.(type) {
	case map[string]any:
		merged := map[string]any{}
		for _, name := range Names(a, b) {
			merged[name] = Union(a[name], Part(b, name))
		}
		return merged
	case []any:
		other := AsList(b)
		merged := append(slices.Clone(a), other[min(len(a), len(other)):]...)
		for i := range min(len(a), len(other)) {
			merged[i] = Union(a[i], other[i])
		}
		return merged
	}
	return a
}

// Decode reads JSON, and keeps numbers as they are written.
func Decode(document []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Decoded is for a document that has been read as JSON before. An empty one is null.
func Decoded(document []byte) (value any) {
	_ = Decode(document, &value)
	return value
}

// AsList is empty for any other value.
func AsList(value any) []any {
	list, _ := value.([]any)
	return list
}

// Part returns a member of an object by its name, or an item of a list by its index. So it does for a mask.
func Part(value, key any) any {
	if value == true {
		return true
	} else if name, isName := key.(string); isName {
		object, _ := value.(map[string]any)
		return object[name]
	} else if index, _ := key.(int); index >= 0 && index < len(AsList(value)) {
		return AsList(value)[index]
	}
	return nil
}

// parts lists an object's members or a list's items.
func parts(value any) []any {
	if object, isObject := value.(map[string]any); isObject {
		return slices.Collect(maps.Values(object))
	}
	return AsList(value)
}

// rebuilt converts each part of an object or a list, and gives leaf for any other value.
func rebuilt(value, leaf any, convert func(key, part any) any) any {
	switch value := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, member := range value {
			object[name] = convert(name, member)
		}
		return object
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = convert(i, item)
		}
		return list
	}
	return leaf
}

// Names lists the members that any of some objects has, sorted.
func Names(values ...any) []string {
	var names []string
	for _, value := range values {
		object, _ := value.(map[string]any)
		names = slices.AppendSeq(names, maps.Keys(object))
	}
	return lists.Sorted(names)
}
