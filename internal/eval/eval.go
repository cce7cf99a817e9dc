// Package eval computes the values that a configuration's files settle alone:
// literals, variables, locals and pure functions. Anything that needs a provider
// or a state, and anything that fails, is unknown. It starts no process.
package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// maxInstances is the largest count that is expanded. A larger one is unknown.
const maxInstances = 100_000

// Inputs is what a run adds to the files.
type Inputs struct {
	// Variables has the root variables that were given a value.
	Variables map[string]cty.Value
	Workspace string
	// WorkingDir is path.cwd.
	WorkingDir string
	// Functions are those that look at the disk.
	Functions map[string]function.Function
}

// Module is one instance of a module.
type Module struct {
	Scope *graph.Scope
	Path  []addr.Step

	inputs   *Inputs
	parent   *Module
	instance Instance
	values   map[*graph.Node]cty.Value
	children map[*graph.Node]expansion
}

type expansion struct {
	modules []*Module
	byKey   map[addr.Key]*Module
	known   bool
}

// Instance is one repetition of a block.
type Instance struct {
	Key addr.Key
	// value is each.value. It is unknown in an instance that is made from a key alone.
	value cty.Value
	bound *binding
}

// Root returns the root module.
func Root(g *graph.Graph, inputs Inputs) *Module {
	return Module{Scope: g.Root, inputs: &inputs}.initialised()
}

func (m Module) initialised() *Module {
	m.values, m.children = map[*graph.Node]cty.Value{}, map[*graph.Node]expansion{}
	return &m
}

// Text returns a value that is a known string.
func Text(value cty.Value) (string, bool) {
	if value.Type() == cty.NilType || !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return "", false
	}
	return value.AsString(), true
}

// Texts returns the known strings in a value, at any depth.
func Texts(value cty.Value) (texts []string) {
	for _, part := range cty.DeepValues(value) {
		if text, isText := Text(part); isText {
			texts = append(texts, text)
		}
	}
	return texts
}

// IsMap reports whether a type's elements have names.
func IsMap(kind cty.Type) bool { return kind.IsObjectType() || kind.IsMapType() }

// Members returns those of a known object or map. Any other value has none.
func Members(value cty.Value) map[string]cty.Value {
	if !IsMap(value.Type()) || !value.IsKnown() || value.IsNull() {
		return nil
	}
	return value.AsValueMap()
}

// Value evaluates an expression outside any repeated block.
func (m *Module) Value(expr hclsyntax.Expression) cty.Value { return m.ValueIn(Instance{}, expr) }

// ValueIn evaluates an expression in one instance of a block. A nil expression is null.
func (m *Module) ValueIn(instance Instance, expr hclsyntax.Expression) cty.Value {
	if expr == nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	value, diags := expr.Value(m.context(instance, expr))
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

// Of returns the value of a local, variable, output, module call or resource in this module.
func (m *Module) Of(node *graph.Node) cty.Value {
	if value, seen := m.values[node]; seen {
		return value
	}
	m.values[node] = cty.DynamicVal // stands while a cycle is followed
	var value cty.Value
	switch expr, _ := node.Value(); node.Kind {
	case graph.Variable:
		value = m.variable(node)
	case graph.Call:
		value = m.outputs(node)
	case graph.Managed, graph.Data:
		value = m.shape(node)
	default:
		value = m.Value(expr)
	}
	m.values[node] = value
	return value
}

func (m *Module) variable(node *graph.Node) cty.Value {
	value, given := m.inputs.Variables[node.Block.Name]
	if m.parent != nil {
		expr, _ := node.Value()
		value, given = m.parent.ValueIn(m.instance, expr), expr != nil
	}
	nullable, stated := tfconfig.Constant(node.Block.Expr("nullable"), cty.Bool)
	if !given || (value.IsNull() && stated && nullable.False()) {
		if node.Block.Expr("default") == nil {
			return Conform(node.Block, cty.DynamicVal)
		}
		value = m.Value(node.Block.Expr("default"))
	}
	return Conform(node.Block, value)
}

func (m *Module) outputs(call *graph.Node) cty.Value {
	children, known := m.Children(call)
	if !known {
		return cty.DynamicVal
	}
	instances, values := make([]Instance, len(children)), make([]cty.Value, len(children))
	for i, child := range children {
		outputs := map[string]cty.Value{}
		for name := range child.Scope.Outputs {
			outputs[name] = child.Of(child.Scope.Node("output." + name))
		}
		instances[i], values[i] = child.instance, cty.ObjectVal(outputs)
	}
	return gather(call, instances, values)
}

// shape has a resource's keys, which a count or for_each is often chained to.
func (m *Module) shape(resource *graph.Node) cty.Value {
	instances, known := m.Instances(resource)
	if !known {
		return cty.DynamicVal
	}
	return gather(resource, instances, slices.Repeat([]cty.Value{cty.DynamicVal}, len(instances)))
}

// gather puts the values of a block's instances together, as a reference to it gives them.
func gather(block *graph.Node, instances []Instance, values []cty.Value) cty.Value {
	switch by := block.RepeatedBy(); {
	case by == "" && len(values) == 0: // OpenTofu's enabled = false
		return cty.NullVal(cty.DynamicPseudoType)
	case by == "":
		return values[0]
	case by == "count":
		return cty.TupleVal(values)
	}
	byKey := make(map[string]cty.Value, len(values))
	for i, instance := range instances {
		byKey[instance.Key.Text()] = values[i]
	}
	return cty.ObjectVal(byKey)
}

// Instances expands a block's count or for_each, and reports whether it could.
func (m *Module) Instances(node *graph.Node) ([]Instance, bool) {
	repetition := node.Repetition()
	if repetition == nil {
		// OpenTofu's lifecycle.enabled can switch a single instance off.
		enabled := cty.True
		if expr := node.Block.Lifecycle("enabled"); expr != nil {
			enabled = m.Value(expr)
		}
		if enabled.RawEquals(cty.True) {
			return []Instance{{}}, true
		}
		return nil, enabled.RawEquals(cty.False)
	}
	return Expand(repetition.Name, m.Value(repetition.Expr))
}

// Expand lists the instances that the value of a count or for_each argument gives.
func Expand(argument string, value cty.Value) ([]Instance, bool) {
	if !value.IsKnown() || value.IsNull() {
		return nil, false
	}
	var instances []Instance
	if argument == "count" {
		number, err := convert.Convert(value, cty.Number)
		if err != nil {
			return nil, false
		}
		count, _ := number.AsBigFloat().Int64()
		if count > maxInstances {
			return nil, false
		}
		for i := range count {
			instances = append(instances, Instance{Key: addr.IntKey(int(i))})
		}
		return instances, true
	}
	if !value.CanIterateElements() {
		return nil, false
	}
	for key, element := range value.Elements() {
		name, isText := Text(key)
		if !isText {
			return nil, false
		}
		instances = append(instances, Instance{Key: addr.StringKey(name), value: element})
	}
	return instances, true
}

// Children expands a module call, and reports whether it could.
func (m *Module) Children(call *graph.Node) ([]*Module, bool) {
	if cached, seen := m.children[call]; seen {
		return cached.modules, cached.known
	}
	m.children[call] = expansion{} // stands while a cycle is followed
	if call.Child == nil {
		return nil, false
	}
	instances, known := m.Instances(call)
	modules, byKey := make([]*Module, len(instances)), make(map[addr.Key]*Module, len(instances))
	for i, instance := range instances {
		modules[i] = m.Child(call, instance)
		byKey[instance.Key] = modules[i]
	}
	m.children[call] = expansion{modules, byKey, known}
	return modules, known
}

// Child returns one instance of a called module. With the zero Instance, `each`
// and `count` are unknown, so what is still known holds for every instance.
func (m *Module) Child(call *graph.Node, instance Instance) *Module {
	child := *m
	child.Scope, child.parent, child.instance = call.Child, m, instance
	child.Path = append(slices.Clip(m.Path), addr.Step{Name: call.Block.Name, Key: instance.Key})
	return child.initialised()
}

// Address names one instance of a resource in this module.
func (m *Module) Address(resource *graph.Node, instance Instance) addr.Address {
	address := resource.Address
	address.Module, address.Key = m.Path, instance.Key
	return address
}

// At returns the instance of a module below the root, whether or not the
// configuration still has its keys. The modules themselves must exist.
func (m *Module) At(path []addr.Step) *Module {
	for _, step := range path {
		call := m.Scope.Node("module." + step.Name)
		m.Children(call)
		child := m.children[call].byKey[step.Key]
		if child == nil {
			child = m.Child(call, Instance{Key: step.Key})
		}
		m = child
	}
	return m
}

// Static returns a module below the root with what holds for all its instances.
func (m *Module) Static(scope *graph.Scope) *Module {
	if scope == m.Scope {
		return m
	}
	return m.Static(scope.Parent).Child(scope.Call, Instance{})
}

// Descend returns every instance of a module below the root. Where a call cannot
// be expanded one instance stands for all, and exact is false.
func (m *Module) Descend(scope *graph.Scope) (modules []*Module, exact bool) {
	if scope == m.Scope {
		return []*Module{m}, true
	}
	parents, exact := m.Descend(scope.Parent)
	for _, parent := range parents {
		children, known := parent.Children(scope.Call)
		if !known {
			children, exact = []*Module{parent.Child(scope.Call, Instance{})}, false
		}
		modules = append(modules, children...)
	}
	return modules, exact
}
