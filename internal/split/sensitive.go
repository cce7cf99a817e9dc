package split

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

type part struct {
	node      *graph.Node
	attribute string
}

func (w *writer) schemaOf(resource *graph.Node) *tfjson.SchemaBlock {
	block, err := w.Schema(resource)
	if err != nil {
		w.fail(refuse(resource.Range(), "whether a value of %s is sensitive cannot be told: %w", resource, err))
	}
	return cmp.Or(block, &tfjson.SchemaBlock{})
}

// isSensitive reports whether Terraform marks an attribute, or with none named any part of a node.
func (w *writer) isSensitive(node *graph.Node, attribute string) bool {
	key := part{node, attribute}
	if _, seen := w.marked[key]; !seen {
		w.marked[key] = false // a cycle is Terraform's to report
		w.marked[key] = w.findMark(node, attribute)
	}
	return w.marked[key]
}

func (w *writer) findMark(node *graph.Node, attribute string) bool {
	switch node.Kind {
	case graph.Call:
		return slices.ContainsFunc(outputsOf(node, attribute), func(n *graph.Node) bool { return w.isSensitive(n, "") })
	case graph.Managed, graph.Data:
		given := lists.Where(tfconfig.Arguments(node.Block.Body), func(a *hclsyntax.Attribute) bool {
			return (attribute == "" || a.Name == attribute) && a.Name != "depends_on"
		})
		return hasSensitive(w.schemaOf(node), attribute) ||
			slices.ContainsFunc(given, func(a *hclsyntax.Attribute) bool { return w.carriesMark(node.Scope, a.Expr) })
	default:
		expr, scope := node.Value()
		return node.Block.Flag("sensitive") || (expr != nil && w.carriesMark(scope, expr))
	}
}

func (w *writer) carriesMark(scope *graph.Scope, expr hclsyntax.Expression) bool {
	if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && call.Name == "nonsensitive" {
		return false
	} else if len(tfconfig.Calls(expr, func(name string) bool { return name == "sensitive" })) > 0 {
		return true
	}
	return slices.ContainsFunc(allReferences(scope, expr), func(ref reference) bool {
		return w.isSensitive(ref.unit, ref.attribute)
	})
}

func hasSensitive(block *tfjson.SchemaBlock, only string) bool {
	for name, attribute := range block.Attributes {
		nested := cmp.Or(attribute.AttributeNestedType, &tfjson.SchemaNestedAttributeType{})
		if (only == "" || name == only) &&
			(attribute.Sensitive || hasSensitive(&tfjson.SchemaBlock{Attributes: nested.Attributes}, "")) {
			return true
		}
	}
	for name, nested := range block.NestedBlocks {
		if (only == "" || name == only) && hasSensitive(nested.Block, "") {
			return true
		}
	}
	return false
}
