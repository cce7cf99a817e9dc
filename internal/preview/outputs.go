// Package preview plans a root against what other roots are going to output.
//
// A state cannot hold an unknown value, so the outputs are written as expressions
// into a scratch copy of the root, in place of what would have been read.
package preview

import (
	"encoding/json"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Forecast is a root's outputs as they will be once it is applied.
type Forecast struct {
	Root    string
	Outputs map[string]Output
	// Reshaped is set when the state does not exist yet, or gains or loses an output, or one changes only its type.
	Reshaped bool
}

// Output is one of them.
type Output struct {
	// Value is null for an output that will not be in the state.
	Value     cty.Value
	Sensitive bool
	// Change compares it with the state.
	Change *tfjson.Change
}

// IsChanging reports whether the output will differ from the state's, or may.
func (o Output) IsChanging() bool { return o.Change != nil && tfplan.DiffersAt(o.Change, nil) }

// Current returns the outputs that a state holds.
func Current(name string, state *tfstate.State) *Forecast {
	forecast := &Forecast{Root: name, Outputs: map[string]Output{}}
	for name, stored := range state.Outputs {
		value := tfplan.Decoded(stored.Value)
		forecast.Outputs[name] = Output{
			eval.FromJSONAs(stored.Value, eval.TypeFromJSON(stored.Type)), stored.Sensitive,
			&tfjson.Change{Before: value, After: value},
		}
	}
	return forecast
}

// Expect returns the outputs that a root's first stage leads to. With no stage
// nothing is known of them but what the files settle.
func Expect(r *root.Root, state *tfstate.State, first *stage.Stage) *Forecast {
	forecast := &Forecast{Root: r.Name, Outputs: map[string]Output{}, Reshaped: state.Lineage == ""}
	declared := r.Graph.Root.Outputs
	for _, name := range append(lists.Keys(declared), lists.Keys(state.Outputs)...) {
		stored, existed := state.Outputs[name]
		output := Output{Value: cty.NullVal(cty.DynamicPseudoType),
			Change: &tfjson.Change{Before: tfplan.Decoded(stored.Value)}}
		if block := declared[name]; block != nil {
			output.Sensitive = block.Flag("sensitive")
			if planned, ok := plannedOutput(first, name); ok {
				output.Change.After, output.Change.AfterUnknown = planned.After, planned.AfterUnknown
				output.Value = join(planned.After, planned.AfterUnknown, eval.TypeFromJSON(planned.Type))
				output.Sensitive = output.Sensitive || tfplan.Flagged(planned.AfterSensitive)
				isRetyped := existed && !output.IsChanging() && !output.Value.Type().Equals(eval.TypeFromJSON(stored.Type))
				forecast.Reshaped = forecast.Reshaped || isRetyped
			} else {
				output.Value = r.Values.Of(r.Graph.Root.Node("output." + name))
				output.Change.After, output.Change.AfterUnknown = split(output.Value)
			}
		}
		forecast.Outputs[name] = output
		forecast.Reshaped = forecast.Reshaped || existed == output.Value.IsNull()
	}
	return forecast
}

func plannedOutput(first *stage.Stage, name string) (tfplan.Output, bool) {
	if first == nil || slices.Contains(first.Unevaluated, name) {
		return tfplan.Output{}, false
	}
	planned, ok := first.Plan.Outputs[name]
	return planned, ok
}

// partType is the type of a member by its name, or of an item by its index.
func partType(kind cty.Type, key any) cty.Type {
	name, _ := key.(string)
	index, _ := key.(int)
	switch {
	case kind.IsCollectionType():
		return kind.ElementType()
	case kind.IsObjectType() && kind.HasAttribute(name):
		return kind.AttributeType(name)
	case kind.IsTupleType() && index < kind.Length():
		return kind.TupleElementType(index)
	}
	return cty.DynamicPseudoType
}

// join puts a plan's known parts and its mask of unknown ones together. What is wholly known has its type.
func join(known, unknown any, kind cty.Type) cty.Value {
	part := func(key any) cty.Value {
		return join(tfplan.Part(known, key), tfplan.Part(unknown, key), partType(kind, key))
	}
	switch items := tfplan.AsList(unknown); {
	case !tfplan.Flagged(unknown):
		document, _ := json.Marshal(known) // it was decoded from JSON
		return eval.FromJSONAs(document, kind)
	case unknown == true, kind.IsSetType() && kind.ElementType().IsPrimitiveType(): // its order and size are open
		return cty.DynamicVal
	case items != nil:
		elements := make([]cty.Value, len(items))
		for i := range items {
			elements[i] = part(i)
		}
		return cty.TupleVal(elements)
	}
	attributes := map[string]cty.Value{}
	for _, name := range tfplan.Names(known, unknown) {
		attributes[name] = part(name)
	}
	return cty.ObjectVal(attributes)
}

// split is the reverse of join.
func split(value cty.Value) (known, unknown any) {
	switch {
	case value.IsWhollyKnown():
		document, _ := eval.ToJSON(value) // only unknowns fail
		return tfplan.Decoded(document), false
	case !value.IsKnown() || value.Type().IsSetType():
		return nil, true
	case eval.IsMap(value.Type()):
		object, mask := map[string]any{}, map[string]any{}
		for key, part := range value.AsValueMap() {
			object[key], mask[key] = split(part)
		}
		return object, mask
	}
	var list, mask []any
	for _, part := range value.AsValueSlice() {
		known, unknown := split(part)
		list, mask = append(list, known), append(mask, unknown)
	}
	return list, mask
}
