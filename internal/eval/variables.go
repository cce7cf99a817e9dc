package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfstage.internal/tfstage/internal/tfconfig"
)

// BodyValues evaluates a body's arguments, and its nested blocks as objects.
func BodyValues(body *hclsyntax.Body, value func(hclsyntax.Expression) cty.Value) map[string]cty.Value {
	values := make(map[string]cty.Value, len(body.Attributes))
	for name, attr := range body.Attributes {
		values[name] = value(attr.Expr)
	}
	for _, block := range body.Blocks {
		values[block.Type] = cty.ObjectVal(BodyValues(block.Body, value))
	}
	return values
}

// Literal evaluates an expression that refers to nothing. Any other is unknown.
func Literal(expr hcl.Expression) cty.Value {
	value, diags := expr.Value(nil)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

// ParseText reads a value from -var or the environment. It is a string unless the
// variable declares a type that is not primitive.
func ParseText(variable *tfconfig.Block, text string) cty.Value {
	if want, _ := TypeOf(variable); variable.Expr("type") == nil || want.IsPrimitiveType() {
		return cty.StringVal(text)
	}
	expr, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return Literal(expr)
}

// TypeOf returns a variable's type constraint and its optional attributes' defaults.
func TypeOf(variable *tfconfig.Block) (cty.Type, *typeexpr.Defaults) {
	expr := variable.Expr("type")
	if expr == nil {
		return cty.DynamicPseudoType, nil
	}
	switch hcl.ExprAsKeyword(expr) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil
	}
	want, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr)
	if diags.HasErrors() {
		return cty.DynamicPseudoType, nil
	}
	return want, defaults
}

// Conform converts a value to a variable's type. One that does not fit is unknown.
func Conform(variable *tfconfig.Block, value cty.Value) cty.Value {
	want, defaults := TypeOf(variable)
	if defaults != nil && !value.IsNull() {
		value = defaults.Apply(value)
	}
	converted, err := convert.Convert(value, want)
	if err != nil {
		return cty.DynamicVal
	}
	return converted
}

// FromJSON reads a value without its type. One that cannot be read is unknown.
func FromJSON(document []byte) cty.Value {
	var value ctyjson.SimpleJSONValue
	if value.UnmarshalJSON(document) != nil {
		return cty.DynamicVal
	}
	return value.Value
}

// FromJSONAs reads a value of some type. It does without a type that does not fit.
func FromJSONAs(document []byte, kind cty.Type) cty.Value {
	if kind != cty.DynamicPseudoType {
		if value, err := ctyjson.Unmarshal(document, kind); err == nil {
			return value
		}
	}
	return FromJSON(document)
}

// TypeFromJSON reads a type as a state has it. One that is not given is cty.DynamicPseudoType.
func TypeFromJSON(document []byte) cty.Type {
	if kind, err := ctyjson.UnmarshalType(document); err == nil {
		return kind
	}
	return cty.DynamicPseudoType
}

// ToJSON is the reverse of FromJSON. It fails for a value that is not wholly known.
func ToJSON(value cty.Value) ([]byte, error) { return ctyjson.Marshal(value, value.Type()) }
