package preview

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// unknownExpression is unknown during plan, of any type, and adds no resource to it.
const unknownExpression = "jsondecode(timestamp())"

// expression writes a value as HCL that gives it back with its type.
func expression(value cty.Value) string {
	kind := value.Type()
	switch {
	case !value.IsKnown(), kind.IsSetType() && !value.IsWhollyKnown():
		return unknownExpression
	case value.IsNull() || kind.IsPrimitiveType():
		return tfconfig.Literal(value)
	}
	var parts []string
	open, end := "[", "]"
	if eval.IsMap(kind) {
		open, end = "{", "}"
		members := value.AsValueMap()
		for _, key := range lists.Keys(members) {
			parts = append(parts, tfconfig.Quote(key)+" = "+expression(members[key]))
		}
	} else {
		parts = lists.Map(value.AsValueSlice(), expression)
	}
	text := open + strings.Join(parts, ", ") + end
	switch {
	case !value.IsWhollyKnown(): // a conversion would make all of it unknown
		return text
	case kind.IsListType():
		return "tolist(" + text + ")"
	case kind.IsSetType():
		return "toset(" + text + ")"
	case kind.IsMapType():
		return "tomap(" + text + ")"
	}
	return text
}

// guarded is expression, marked so that Terraform never prints a sensitive value.
func guarded(value cty.Value, sensitive bool) string {
	if sensitive {
		return "sensitive(" + expression(value) + ")"
	}
	return expression(value)
}
