package homes

import (
	"fmt"
	"strings"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Consul's resources manage many keys each, so a change is taken apart.

// AllOfConsul names the prefix of every key, since an empty name is one that is not known.
const AllOfConsul = "/"

// ConsulPath is a key or prefix as Consul's client sends it.
func ConsulPath(written string) string { return strings.TrimPrefix(written, "/") }

// IsStoredOnlyIfUntouched reports whether the backend gives up on a state whose object changes during a run.
func (h Home) IsStoredOnlyIfUntouched() bool { return h.backend() == "consul" }

// touchedKeys returns the blocks of a consul_keys that a change writes or deletes. Only those with `delete` go.
func (w writer) touchedKeys(change tfplan.Change) []any {
	old, written := w.parts(change.Before), w.parts(change.After)
	if change.Actions.Update() {
		old, written = notAmong(old, written), notAmong(written, old)
	} else if !change.Creates() && !change.Deletes() {
		return nil
	}
	return append(lists.Where(old, func(key any) bool { return tfplan.Part(key, "delete") == true }), written...)
}

func notAmong(blocks, others []any) []any {
	text := func(block any) string { return fmt.Sprintf("%q", block) }
	seen := lists.Set(lists.Map(others, text))
	return lists.Except(blocks, func(block any) bool { return seen[text(block)] })
}

func updatesPrefix(change tfplan.Change) bool {
	return makers[change.Address.Type].kind == ConsulPrefix && change.Actions.Update()
}

// Erasure is a key, and the argument of a consul_key_prefix through which it goes.
type Erasure struct {
	Key      Home
	Argument string
}

// Erased returns the keys that an update of a consul_key_prefix removes or overwrites. It takes every key under
// it for its own. Where subkeys or the subkey blocks change, it writes all the new ones and removes the rest.
func Erased(change tfplan.Change) (erased []Erasure) {
	if !updatesPrefix(change) {
		return nil
	}
	prefix, _ := Of(change.Address.Type, change.Before)
	add := func(argument string, keys []string) {
		if !tfplan.DiffersAt(change.Change, graph.Path{argument}) {
			return
		}
		for _, key := range keys {
			name, _, _ := strings.Cut(ConsulPath(ConsulPath(prefix.Name)+key), "-env:") // a workspace's
			erased = append(erased, Erasure{Home{ConsulKey, name}, argument})
		}
	}
	both := func(argument string) []any {
		return []any{tfplan.Part(change.Before, argument), tfplan.Part(change.After, argument)}
	}
	add("subkeys", tfplan.Names(both("subkeys")...))
	blocks := lists.FlatMap(both("subkey"), tfplan.AsList)
	add("subkey", tfplan.Leaves(lists.Map(blocks, func(block any) any { return tfplan.Part(block, "path") })))
	return erased
}
