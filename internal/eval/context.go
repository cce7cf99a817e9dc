package eval

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// context defines everything that expr names, if only as unknown. A missing name
// would be an error, which try() and can() would turn into a wrong value.
func (m *Module) context(instance Instance, expr hclsyntax.Expression) *hcl.EvalContext {
	named := map[string]cty.Value{}
	for _, traversal := range expr.Variables() {
		name := traversal.RootName()
		if value, isBound := instance.lookUp(name); isBound {
			named[name] = value
			continue
		}
		named[name] = m.symbol(instance, name)
		if node, _ := m.Scope.Resolve(traversal); node != nil && node.Kind != graph.Ephemeral &&
			strings.HasPrefix(node.Name, name+".") {
			named[node.Name] = m.Of(node)
		}
	}
	functions := map[string]function.Function{}
	for _, call := range tfconfig.Find[*hclsyntax.FunctionCallExpr](expr) {
		functions[call.Name] = cmp.Or(pure[call.Name], m.inputs.Functions[call.Name], unknownFunction)
	}
	return &hcl.EvalContext{Variables: nested(named), Functions: functions}
}

// nested gathers dotted names, such as var.x or data.type.name, into objects.
func nested(named map[string]cty.Value) map[string]cty.Value {
	inner := map[string]map[string]cty.Value{}
	for name, value := range named {
		if first, rest, dotted := strings.Cut(name, "."); dotted {
			if inner[first] == nil {
				inner[first] = map[string]cty.Value{}
			}
			inner[first][rest] = value
			delete(named, name)
		}
	}
	for name, members := range inner {
		named[name] = cty.ObjectVal(nested(members))
	}
	return named
}

func (m *Module) symbol(instance Instance, name string) cty.Value {
	switch name {
	case "path":
		return cty.ObjectVal(map[string]cty.Value{
			"module": cty.StringVal(m.Scope.Dir), "root": cty.StringVal("."), "cwd": cty.StringVal(m.inputs.WorkingDir),
		})
	case "terraform", "tofu":
		return cty.ObjectVal(map[string]cty.Value{
			"workspace": cty.StringVal(m.inputs.Workspace), "applying": cty.UnknownVal(cty.Bool),
		})
	}
	key := cty.StringVal(instance.Key.Text())
	if instance.Key != addr.NoKey && name == "each" {
		return cty.ObjectVal(map[string]cty.Value{"key": key, "value": cmp.Or(instance.value, cty.DynamicVal)})
	} else if name == "count" {
		if index, err := convert.Convert(key, cty.Number); err == nil {
			return cty.ObjectVal(map[string]cty.Value{"index": index})
		}
	}
	return cty.DynamicVal
}
