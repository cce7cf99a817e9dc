package split

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// reference is one use of a crossing: the unit's name, and the step that picks the attribute.
type reference struct {
	unit       *graph.Node
	attribute  string
	base, step hcl.Range
	// path starts with the attribute, and has the steps that are written out after it.
	path graph.Path
	// index picks an instance by number, if that is written out.
	index *hcl.TraverseIndex
}

// referencesIn finds where an expression uses the other root's objects.
func (c *Cut) referencesIn(s side, expr hclsyntax.Expression) []reference {
	return lists.Where(allReferences(c.graph.Root, expr), func(ref reference) bool { return c.isAcross(s, ref.unit) })
}

// sequel has the steps after a computed index or a splat.
type sequel struct {
	steps   hcl.Traversal
	isSplat bool
	// idle is the marker of a splat that does no more than take the first step.
	idle hcl.Range
}

// sequelsIn finds them by the expression that is indexed or splatted.
func sequelsIn(expr hclsyntax.Expression) map[hclsyntax.Expression]sequel {
	sequels, splats := map[hclsyntax.Expression]sequel{}, map[hclsyntax.Expression]*hclsyntax.SplatExpr{}
	for _, splat := range tfconfig.Find[*hclsyntax.SplatExpr](expr) {
		splats[splat.Item] = splat
	}
	for _, e := range tfconfig.Find[*hclsyntax.RelativeTraversalExpr](expr) {
		if index, ok := e.Source.(*hclsyntax.IndexExpr); ok {
			sequels[index.Collection] = sequel{steps: e.Traversal}
		} else if splat := splats[e.Source]; splat != nil {
			next := sequel{steps: e.Traversal, isSplat: true}
			if len(e.Traversal) == 1 && splat.Each == hclsyntax.Expression(e) {
				next.idle = splat.MarkerRange
			}
			sequels[splat.Source] = next
		}
	}
	return sequels
}

// allReferences finds where an expression uses any node of its module.
func allReferences(scope *graph.Scope, expr hclsyntax.Expression) (found []reference) {
	free, sequels := lists.Set(lists.Map(expr.Variables(), hcl.Traversal.SourceRange)), sequelsIn(expr)
	for _, e := range tfconfig.Find[*hclsyntax.ScopeTraversalExpr](expr) {
		unit, rest := scope.Resolve(e.Traversal)
		if unit == nil || !free[e.Traversal.SourceRange()] {
			continue
		}
		ref, next := reference{unit: unit, base: e.Traversal[:len(e.Traversal)-len(rest)].SourceRange()}, sequel{steps: rest}
		switch by := unit.RepeatedBy(); {
		case by == "":
		case len(rest) > 0:
			if index, ok := rest[0].(hcl.TraverseIndex); ok && index.Key.Type() == cty.Number {
				ref.index = &index
			}
			next.steps = rest[1:]
		case by == "count" || !sequels[e].isSplat: // a splat takes a map for one item
			next = sequels[e]
		}
		if len(next.steps) > 0 {
			if step, ok := next.steps[0].(hcl.TraverseAttr); ok {
				ref.attribute, ref.step, ref.path = step.Name, hcl.RangeOver(next.idle, step.SrcRange), graph.PathOf(next.steps)
			}
		}
		found = append(found, ref)
	}
	return found
}
