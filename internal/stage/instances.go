package stage

import (
	"encoding/json"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfstate"
)

// expansion is the keys that the configuration gives one block in one module instance.
type expansion struct {
	keys []addr.Key
	has  map[addr.Key]bool
	// sure is set when the plan will have exactly these.
	sure bool
}

func expansionID(module []addr.Step, name string) string {
	return addr.Address{Module: module}.String() + " " + name
}

// see notes the module instances in an address.
func (w *world) see(address addr.Address) {
	for depth, step := range address.Module {
		id := expansionID(address.Module[:depth], "module."+step.Name)
		if keys := w.seen[id]; step.Key != addr.NoKey && (len(keys) == 0 || keys[len(keys)-1] != step.Key) {
			w.seen[id] = append(keys, step.Key)
		}
	}
}

// expand evaluates a block's count or for_each from the files. With ask set it
// turns to the console where they do not settle it.
func (w *world) expand(node *graph.Node, module []addr.Step, ask bool) expansion {
	id := expansionID(module, node.Name)
	if cached, seen := w.keys[id]; seen {
		return cached
	}
	instances, sure := w.values.At(module).Instances(node)
	if !sure && !ask {
		return expansion{}
	}
	if repetition := node.Repetition(); !sure && repetition != nil && len(module) == 0 && !tfconfig.IsJSON(repetition.SrcRange.Filename) {
		source := node.Scope.Module.Source(repetition.Expr.Range())
		if repetition.Name == "for_each" {
			source = "{ for k, v in (" + source + ") : k => true }"
		}
		if answer, known := w.console(source); known {
			instances, sure = eval.Expand(repetition.Name, valueOf(answer))
			// The console sees the state, and the plan may see something newer.
			sure = sure && !slices.ContainsFunc(node.Gates()[0].Reads, func(r graph.Read) bool { return r.Node.Kind != graph.Variable })
		}
	}
	result := expansion{sure: sure, has: map[addr.Key]bool{}}
	for _, instance := range instances {
		result.keys, result.has[instance.Key] = append(result.keys, instance.Key), true
	}
	w.keys[id] = result
	return result
}

func valueOf(answer any) cty.Value {
	var value ctyjson.SimpleJSONValue
	if text, err := json.Marshal(answer); err != nil || value.UnmarshalJSON(text) != nil {
		return cty.DynamicVal
	}
	return value.Value
}

// presence says whether the configuration has an instance.
type presence int

const (
	unsure presence = iota
	configured
	dropped
)

func (w *world) presenceOf(instance addr.Address, ask bool) presence {
	node := w.graph.Resource(instance)
	if node == nil {
		return dropped
	}
	verdict, scope := configured, w.graph.Root
	check := func(block *graph.Node, depth int, key addr.Key) {
		if expanded := w.expand(block, instance.Module[:depth], ask); !expanded.sure {
			verdict = unsure
		} else if !expanded.has[key] {
			verdict = dropped
		}
	}
	for depth, step := range instance.Module {
		scope = scope.Children[step.Name]
		if check(scope.Call, depth, step.Key); verdict == dropped {
			return dropped
		}
	}
	check(node, len(instance.Module), instance.Key)
	return verdict
}

// isSwitchedOff reports whether a resource surely has no instance, now or in the state.
func (w *world) isSwitchedOff(node *graph.Node) bool {
	if len(w.objects[node]) > 0 {
		return false
	}
	modules, _ := w.values.Descend(node.Scope)
	return !slices.ContainsFunc(modules, func(module *eval.Module) bool {
		instances, known := module.Instances(node)
		return !known || len(instances) > 0
	})
}

// isForgotten reports whether a removed block lets go of an object without destroying it.
func (w *world) isForgotten(object *tfstate.Object) bool {
	for _, scope := range w.graph.Scopes {
		for _, removal := range scope.Module.Removals {
			from, ok := removal.Address("from")
			// OpenTofu's removed block forgets unless told otherwise.
			destroy, _ := tfconfig.Constant(removal.Lifecycle("destroy"), cty.Bool)
			if ok && from.Under(scope.Path).Contains(object.Address.Block()) && destroy != cty.True {
				return true
			}
		}
	}
	return false
}

// isProtected reports whether a resource has prevent_destroy, or may.
func (w *world) isProtected(node *graph.Node) bool {
	expr := node.Block.Lifecycle("prevent_destroy")
	if expr == nil {
		return false
	}
	return slices.ContainsFunc(w.objects[node], func(object *tfstate.Object) bool {
		return !w.values.At(object.Address.Module).Value(expr).RawEquals(cty.False)
	})
}
