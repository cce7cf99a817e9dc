package inventory

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Expansion is the keys that the configuration gives one block in one module instance.
type Expansion struct {
	Keys []addr.Key
	has  map[addr.Key]bool
	// Sure is set when the plan will have exactly these.
	Sure bool
}

func expansionID(module []addr.Step, name string) string {
	return addr.Address{Module: module}.String() + " " + name
}

// See notes the module instances in an address.
func (inv *Inventory) See(address addr.Address) {
	for depth, step := range address.Module {
		id := expansionID(address.Module[:depth], "module."+step.Name)
		if step.Key != addr.NoKey {
			inv.seen[id] = append(inv.seen[id], step.Key)
		}
	}
}

// Seen returns the keys that a module call has been seen with, as often as it has.
func (inv *Inventory) Seen(call *graph.Node, module []addr.Step) []addr.Key {
	return inv.seen[expansionID(module, call.Name)]
}

// Expand evaluates a block's count or for_each from the files. With ask set it
// turns to the console where they do not settle it.
func (inv *Inventory) Expand(node *graph.Node, module []addr.Step, ask bool) Expansion {
	id := expansionID(module, node.Name)
	if cached, seen := inv.keys[id]; seen {
		return cached
	}
	instances, sure := inv.Values.At(module).Instances(node)
	if !sure && !ask {
		return Expansion{}
	}
	if repetition := node.Repetition(); !sure && repetition != nil && len(module) == 0 &&
		!tfconfig.IsJSON(repetition.SrcRange.Filename) {
		source := node.Scope.Code(repetition.Expr)
		if repetition.Name == "for_each" {
			source = "{ for k, v in (" + source + ") : k => true }"
		}
		if answer := inv.Console(source); answer != nil {
			instances, sure = eval.Expand(repetition.Name, eval.FromJSON(answer))
			// The console sees the state, and the plan may see something newer.
			sure = sure && lists.All(node.Gates()[0].Reads, func(r graph.Read) bool { return r.Node.Kind == graph.Variable })
		}
	}
	result := Expansion{Sure: sure, has: map[addr.Key]bool{}}
	for _, instance := range instances {
		result.Keys, result.has[instance.Key] = append(result.Keys, instance.Key), true
	}
	inv.keys[id] = result
	return result
}

// Presence says whether the configuration has an instance.
type Presence int

// The answers.
const (
	Unsure Presence = iota
	Configured
	Dropped
)

// PresenceOf looks for an instance in the files. With ask set it also turns to the console.
func (inv *Inventory) PresenceOf(instance addr.Address, ask bool) Presence {
	node := inv.Graph.Resource(instance)
	if node == nil {
		return Dropped
	}
	verdict := Configured
	check := func(block *graph.Node, depth int, key addr.Key) {
		if expanded := inv.Expand(block, instance.Module[:depth], ask); !expanded.Sure {
			verdict = Unsure
		} else if !expanded.has[key] {
			verdict = Dropped
		}
	}
	for depth, call := range node.Scope.Callers {
		if check(call, depth, instance.Module[depth].Key); verdict == Dropped {
			return Dropped
		}
	}
	check(node, len(instance.Module), instance.Key)
	return verdict
}

// IsSwitchedOff reports whether a resource surely has no instance, now or in the state.
func (inv *Inventory) IsSwitchedOff(node *graph.Node) bool {
	if len(inv.Objects[node]) > 0 {
		return false
	}
	modules, _ := inv.Values.Descend(node.Scope)
	return lists.All(modules, func(module *eval.Module) bool {
		instances, known := module.Instances(node)
		return known && len(instances) == 0
	})
}

// IsForgotten reports whether a removed block lets go of an object without destroying it.
func (inv *Inventory) IsForgotten(object *tfstate.Object) bool {
	for _, scope := range inv.Graph.Scopes {
		for _, removal := range scope.Forgets {
			if from, ok := removal.Address("from"); ok && from.Under(scope.Path).Contains(object.Address.Block()) {
				return true
			}
		}
	}
	return false
}

// IsProtected reports whether a resource has prevent_destroy, or may.
func (inv *Inventory) IsProtected(node *graph.Node) bool {
	expr := node.Block.Lifecycle("prevent_destroy")
	return expr != nil && slices.ContainsFunc(inv.Objects[node], func(object *tfstate.Object) bool {
		return !inv.Values.At(object.Address.Module).Value(expr).RawEquals(cty.False)
	})
}

// MayExist reports whether the state or the configuration may have what is read.
func (inv *Inventory) MayExist(read graph.Read) bool {
	if instance, exact := read.Instance(); exact {
		return len(inv.Covered(read)) > 0 || inv.PresenceOf(instance, false) != Dropped
	}
	return !inv.IsSwitchedOff(read.Node)
}
