package eval

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/sketch"
)

// maxSketchSteps ends a sketch in locals that refer to each other, or that double at each step.
const maxSketchSteps = 200

// Sketch is ValueIn, except that a template keeps its known parts, with sketch.Any for the others.
func (m *Module) Sketch(instance Instance, expr hclsyntax.Expression) cty.Value {
	return m.sketch(instance, expr, new(maxSketchSteps))
}

// SketchText is Sketch for a string. It is empty for null.
func (m *Module) SketchText(instance Instance, expr hclsyntax.Expression) string {
	return TextOrAny(m.Sketch(instance, expr))
}

// TextOrAny gives a value as a string, or else sketch.Any. It is empty for null.
func TextOrAny(value cty.Value) string {
	text, err := convert.Convert(value, cty.String)
	if err != nil || !text.IsKnown() {
		return sketch.Any
	}
	known, _ := Text(text)
	return known
}

func (m *Module) sketch(instance Instance, expr hclsyntax.Expression, steps *int) cty.Value {
	value := m.ValueIn(instance, expr)
	if *steps--; value.IsWhollyKnown() || *steps < 0 {
		return value
	}
	switch e := expr.(type) {
	case *hclsyntax.TemplateWrapExpr:
		return m.sketch(instance, e.Wrapped, steps)
	case *hclsyntax.TemplateExpr:
		text := ""
		for _, part := range e.Parts {
			text += TextOrAny(m.sketch(instance, part, steps))
		}
		return cty.StringVal(text)
	case *hclsyntax.ObjectConsExpr:
		members := map[string]cty.Value{}
		for _, item := range e.Items {
			name, known := Text(m.ValueIn(instance, item.KeyExpr))
			if !known {
				return value
			}
			members[name] = m.sketch(instance, item.ValueExpr, steps)
		}
		return cty.ObjectVal(members)
	case *hclsyntax.ScopeTraversalExpr:
		if node, rest := m.Scope.Resolve(e.Traversal); node != nil && len(rest) == 0 {
			if inner, _ := node.Value(); node.Kind == graph.Local {
				return m.sketch(Instance{}, inner, steps)
			} else if node.Kind == graph.Variable && inner != nil && m.parent != nil {
				return m.parent.sketch(m.instance, inner, steps)
			}
		}
	}
	return value
}

// Each visits every instance of a node that the files settle. Where they do not, it
// visits one that stands for all, and exact is false.
func (m *Module) Each(node *graph.Node, visit func(*Module, Instance)) (exact bool) {
	modules, exact := m.Descend(node.Scope)
	for _, module := range modules {
		instances, known := module.Instances(node)
		if !known {
			instances, exact = []Instance{{}}, false
		}
		for _, instance := range instances {
			visit(module, instance)
		}
	}
	return exact
}
