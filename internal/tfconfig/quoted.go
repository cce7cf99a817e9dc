package tfconfig

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/lists"
)

// unquote turns the references that Terraform still takes in quotes, as it did
// before 0.12, into plain ones.
func unquote(block *hclsyntax.Block) {
	for _, name := range expressionArguments[block.Type] {
		if attr := block.Body.Attributes[name]; attr != nil {
			attr.Expr = unquoted(attr.Expr)
		}
	}
	for _, nested := range block.Body.Blocks {
		if nested.Type == "lifecycle" || block.Type == "check" {
			unquote(nested)
		}
	}
}

func unquoted(expr hclsyntax.Expression) hclsyntax.Expression {
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		expr.Exprs = lists.Map(expr.Exprs, unquoted)
	case *hclsyntax.ObjectConsExpr:
		for i, item := range expr.Items {
			expr.Items[i] = hclsyntax.ObjectConsItem{KeyExpr: unquoted(item.KeyExpr), ValueExpr: unquoted(item.ValueExpr)}
		}
	case *hclsyntax.ObjectConsKeyExpr:
		expr.Wrapped = unquoted(expr.Wrapped)
	case *hclsyntax.TemplateExpr:
		if text, constant := ConstantText(expr); constant {
			place := expr.Range()
			traversal, diags := hclsyntax.ParseTraversalAbs([]byte(text), place.Filename, afterQuote(place))
			if !diags.HasErrors() {
				return &hclsyntax.ScopeTraversalExpr{Traversal: traversal, SrcRange: place}
			}
		}
	}
	return expr
}

func afterQuote(quoted hcl.Range) hcl.Pos {
	return hcl.Pos{Line: quoted.Start.Line, Column: quoted.Start.Column + 1, Byte: quoted.Start.Byte + 1}
}
