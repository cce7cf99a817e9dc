package tfconfig

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfstage.internal/tfstage/internal/lists"
)

// StaticPart returns the names and constant keys of a reference, skipping keys
// that are computed. It is nil for any other expression.
func StaticPart(expr hclsyntax.Expression) hcl.Traversal {
	switch expr := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return expr.Traversal
	case *hclsyntax.IndexExpr:
		return StaticPart(expr.Collection)
	case *hclsyntax.RelativeTraversalExpr:
		if source := StaticPart(expr.Source); source != nil {
			return slices.Concat(source, expr.Traversal)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		return StaticPart(expr.Wrapped)
	}
	return nil
}

// Elements returns the items of a list written out in brackets.
func Elements(expr hclsyntax.Expression) []hclsyntax.Expression {
	if tuple, ok := expr.(*hclsyntax.TupleConsExpr); ok {
		return tuple.Exprs
	}
	return nil
}

// Items returns those of an object written out in braces.
func Items(expr hclsyntax.Expression) []hclsyntax.ObjectConsItem {
	if object, ok := expr.(*hclsyntax.ObjectConsExpr); ok {
		return object.Items
	}
	return nil
}

// Constant evaluates an expression that refers to nothing. A null is no constant.
func Constant(expr hclsyntax.Expression, want cty.Type) (cty.Value, bool) {
	if expr == nil {
		return cty.NilVal, false
	}
	value, diags := expr.Value(nil)
	if diags.HasErrors() || value.IsNull() || !value.IsWhollyKnown() {
		return cty.NilVal, false
	}
	value, err := convert.Convert(value, want)
	return value, err == nil
}

// ConstantText is Constant for a string.
func ConstantText(expr hclsyntax.Expression) (string, bool) {
	if value, ok := Constant(expr, cty.String); ok {
		return value.AsString(), true
	}
	return "", false
}

// Arguments lists a body's attributes by name.
func Arguments(body *hclsyntax.Body) []*hclsyntax.Attribute { return lists.Values(body.Attributes) }

// Find lists the nodes of one type anywhere in some code, which may be nil.
func Find[T hclsyntax.Node](code hclsyntax.Node) (found []T) {
	if code != nil {
		_ = hclsyntax.VisitAll(code, func(node hclsyntax.Node) hcl.Diagnostics {
			if wanted, ok := node.(T); ok {
				found = append(found, wanted)
			}
			return nil
		})
	}
	return found
}

// Calls lists the calls, anywhere in some code, of the functions wanted.
func Calls(code hclsyntax.Node, wanted func(function string) bool) []*hclsyntax.FunctionCallExpr {
	return lists.Where(Find[*hclsyntax.FunctionCallExpr](code), func(call *hclsyntax.FunctionCallExpr) bool {
		return wanted(call.Name)
	})
}
