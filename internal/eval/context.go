package eval

import (
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfstage.internal/tfstage/internal/graph"
)

// context defines everything that expr names, if only as unknown. A missing name
// would be an error, which try() and can() would turn into a wrong value.
func (m *Module) context(instance Instance, expr hclsyntax.Expression) *hcl.EvalContext {
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{}}
	named := namespace{}
	for _, traversal := range expr.Variables() {
		name := traversal.RootName()
		ctx.Variables[name] = m.symbol(instance, name)
		if node, _ := m.Scope.Resolve(traversal); node != nil && node.Kind != graph.Ephemeral &&
			strings.HasPrefix(node.Name, name+".") {
			named.define(node.Name, m.Of(node))
		}
	}
	maps.Copy(ctx.Variables, named.members())
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			ctx.Functions[call.Name] = m.function(call.Name)
		}
		return nil
	})
	return ctx
}

// namespace holds values by their dotted names, such as var.x or data.type.name.
type namespace struct {
	values map[string]cty.Value
	inner  map[string]*namespace
}

func (n *namespace) define(name string, value cty.Value) {
	if n.values == nil {
		n.values, n.inner = map[string]cty.Value{}, map[string]*namespace{}
	}
	first, rest, dotted := strings.Cut(name, ".")
	if !dotted {
		n.values[name] = value
		return
	}
	if n.inner[first] == nil {
		n.inner[first] = &namespace{}
	}
	n.inner[first].define(rest, value)
}

func (n *namespace) members() map[string]cty.Value {
	for name, inner := range n.inner {
		n.values[name] = cty.ObjectVal(inner.members())
	}
	return n.values
}

func (m *Module) symbol(instance Instance, name string) cty.Value {
	switch name {
	case "path":
		return cty.ObjectVal(map[string]cty.Value{
			"module": cty.StringVal(m.Scope.Module.Dir), "root": cty.StringVal("."), "cwd": cty.StringVal(m.inputs.WorkingDir),
		})
	case "terraform", "tofu":
		return cty.ObjectVal(map[string]cty.Value{
			"workspace": cty.StringVal(m.inputs.Workspace), "applying": cty.UnknownVal(cty.Bool),
		})
	}
	if value, ok := instance.symbols[name]; ok {
		return value
	}
	return cty.DynamicVal
}
