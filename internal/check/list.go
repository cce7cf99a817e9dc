package check

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// visitBodies calls visit for a resource's body and each nested one, with the block
// types that lead to it. A dynamic block's content counts as the block it makes.
func visitBodies(body *hclsyntax.Body, path []string, visit func(*hclsyntax.Body, []string)) {
	visit(body, path)
	for _, block := range body.Blocks {
		inner := []*tfconfig.Block{tfconfig.BlockOf(block)}
		if block.Type == "dynamic" {
			inner = inner[0].Nested("content")
		}
		for _, nested := range inner {
			visitBodies(nested.Body, append(slices.Clip(path), tfconfig.GeneratedType(block)), visit)
		}
	}
}

func (s Subject) schemaAt(resource *graph.Node, path []string) *tfjson.SchemaBlock {
	schema := s.Schema(resource)
	for _, name := range path {
		if schema == nil || schema.NestedBlocks[name] == nil {
			return nil
		}
		schema = schema.NestedBlocks[name].Block
	}
	return schema
}

func (s Subject) listsForOneValue() []*Finding {
	var findings []*Finding
	for _, node := range s.Graph.Nodes {
		if !node.IsTargetable() || node.RepeatedBy() != "count" {
			continue
		}
		modules, _ := s.Values.Descend(node.Scope)
		visitBodies(node.Block.Body, nil, func(body *hclsyntax.Body, path []string) {
			for _, attr := range tfconfig.Arguments(body) {
				_, splat := attr.Expr.(*hclsyntax.SplatExpr)
				given := slices.ContainsFunc(modules, func(module *eval.Module) bool {
					return isList(module.Value(attr.Expr).Type())
				})
				if (!given && !splat) || (len(path) == 0 && (attr.Name == "depends_on" || attr.Name == "count")) {
					continue
				}
				if schema := s.schemaAt(node, path); schema != nil && schema.Attributes[attr.Name] != nil &&
					schema.Attributes[attr.Name].AttributeType.IsPrimitiveType() {
					findings = append(findings, listFinding(node, attr, modules))
				}
			}
		})
	}
	return findings
}

func isList(kind cty.Type) bool { return kind.IsListType() || kind.IsTupleType() || kind.IsSetType() }

func listFinding(node *graph.Node, attr *hclsyntax.Attribute, modules []*eval.Module) *Finding {
	module := node.Scope.Module
	list := module.Code(attr.Expr)
	f := newFinding(ListForOneValue, attr.SrcRange, node)
	f.Cause = fmt.Sprintf("%s of %s takes one value, and every instance is given the whole list %s.", attr.Name, node.Name,
		list)
	f.Advice = fmt.Sprintf(
		"With count, removing an element shifts the rest and replaces them. for_each over a map survives removals: "+
			"for_each = { for item in %s : item => item }, with %s = each.value.", list, attr.Name)

	_, simple := attr.Expr.(*hclsyntax.ScopeTraversalExpr)
	_, call := attr.Expr.(*hclsyntax.FunctionCallExpr)
	indexed, certain := list+"[count.index]", simple
	if !simple && !call {
		indexed = "(" + list + ")[count.index]"
	}
	countsIt := module.Code(node.Repetition().Expr) == "length("+list+")"
	for _, instance := range modules {
		value := instance.Value(attr.Expr)
		if value.Type().IsSetType() {
			indexed = "tolist(" + list + ")[count.index]"
		}
		instances, known := instance.Instances(node)
		certain = certain && holdsPrimitives(value.Type()) &&
			(countsIt || (known && value.IsKnown() && !value.IsNull() && len(instances) <= value.LengthInt()))
	}
	if f.Correction = attr.Name + " = " + indexed; certain {
		f.edits = []edit{{Range: attr.Expr.Range(), Text: indexed}}
	}
	return f
}

func holdsPrimitives(kind cty.Type) bool {
	switch {
	case kind.IsListType():
		return kind.ElementType().IsPrimitiveType() || kind.ElementType() == cty.DynamicPseudoType
	case kind.IsTupleType():
		return lists.All(kind.TupleElementTypes(), cty.Type.IsPrimitiveType)
	}
	return false
}
