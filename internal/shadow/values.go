package shadow

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// unknownExpression is unknown during plan, of any type, and adds no resource to it.
const unknownExpression = "jsondecode(timestamp())"

// Expression writes a value as HCL that gives it back with its type.
func Expression(value cty.Value) string {
	kind := value.Type()
	switch {
	case !value.IsKnown(), kind.IsSetType() && !value.IsWhollyKnown():
		return unknownExpression
	case kind == cty.DynamicPseudoType || (kind.IsPrimitiveType() && !value.IsNull()):
		return tfconfig.Literal(value)
	case value.IsNull():
		return withType("null", kind)
	case kind.IsMapType() && value.LengthInt() == 0:
		return withType("{}", kind)
	case kind.IsCollectionType() && value.LengthInt() == 0:
		return withType("[]", kind)
	}
	var parts []string
	open, end := "[", "]"
	if eval.IsMap(kind) {
		open, end = "{", "}"
		members := value.AsValueMap()
		for _, key := range lists.Keys(members) {
			parts = append(parts, tfconfig.Quote(key)+" = "+Expression(members[key]))
		}
	} else {
		parts = lists.Map(value.AsValueSlice(), Expression)
	}
	switch {
	case !value.IsWhollyKnown(): // a conversion would make all of it unknown
	case kind.IsListType():
		return converted("tolist([", parts, "])", "concat")
	case kind.IsSetType():
		return "toset(" + converted("tolist([", parts, "])", "concat") + ")"
	case kind.IsMapType():
		return converted("tomap({", parts, "})", "merge")
	}
	return open + strings.Join(parts, ", ") + end
}

// pieceSize bounds what one conversion is given, since it compares the type of each part with all the others.
const pieceSize = 200

// converted has the parts converted in pieces, which the function join puts together.
func converted(open string, parts []string, end, join string) string {
	var pieces []string
	for piece := range slices.Chunk(parts, pieceSize) {
		pieces = append(pieces, open+strings.Join(piece, ", ")+end)
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return join + "(" + strings.Join(pieces, ", ") + ")"
}

// withType gives a type to a literal that has no parts to take one from. A condition converts its result to fit both.
func withType(literal string, kind cty.Type) string {
	return "(true ? " + literal + " : " + Expression(example(kind)) + ")"
}

// example returns a value that shows all of a type.
func example(kind cty.Type) cty.Value {
	switch {
	case kind.IsListType():
		return cty.ListVal([]cty.Value{example(kind.ElementType())})
	case kind.IsSetType():
		return cty.SetVal([]cty.Value{example(kind.ElementType())})
	case kind.IsMapType():
		return cty.MapVal(map[string]cty.Value{"": example(kind.ElementType())})
	case kind.IsTupleType():
		return cty.TupleVal(lists.Map(kind.TupleElementTypes(), example))
	case kind.IsObjectType():
		attributes := map[string]cty.Value{}
		for name, part := range kind.AttributeTypes() {
			attributes[name] = example(part)
		}
		return cty.ObjectVal(attributes)
	case kind == cty.String:
		return cty.StringVal("")
	case kind == cty.Number:
		return cty.Zero
	case kind == cty.Bool:
		return cty.False
	}
	return cty.NullVal(kind)
}
