package eval

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// binding gives a loop's variable its value in one pass.
type binding struct {
	name  string
	value cty.Value
	outer *binding
}

func (i Instance) with(name string, value cty.Value) Instance {
	i.bound = &binding{name, value, i.bound}
	return i
}

func (i Instance) lookUp(name string) (cty.Value, bool) {
	for b := i.bound; b != nil; b = b.outer {
		if b.name == name {
			return b.value, true
		}
	}
	return cty.NilVal, false
}

// Loop is a for expression or a dynamic block.
type Loop struct {
	collection hclsyntax.Expression
	bind       func(instance Instance, key, value cty.Value) Instance
}

// LoopsIn lists the loops that repeat each call in some code, the outermost first.
func LoopsIn(code hclsyntax.Node) map[*hclsyntax.FunctionCallExpr][]Loop {
	loops := map[*hclsyntax.FunctionCallExpr][]Loop{}
	add := func(whole hclsyntax.Node, loop Loop) {
		once := lists.Set(tfconfig.Find[*hclsyntax.FunctionCallExpr](loop.collection))
		for _, call := range tfconfig.Find[*hclsyntax.FunctionCallExpr](whole) {
			if !once[call] {
				loops[call] = append(loops[call], loop)
			}
		}
	}
	for _, block := range tfconfig.Find[*hclsyntax.Block](code) { // no expression holds one
		if block.Type == "dynamic" {
			add(block, Loop{tfconfig.BlockOf(block).Expr("for_each"), func(i Instance, key, value cty.Value) Instance {
				return i.with(graph.IteratorName(block), cty.ObjectVal(map[string]cty.Value{"key": key, "value": value}))
			}})
		}
	}
	for _, e := range tfconfig.Find[*hclsyntax.ForExpr](code) {
		add(e, Loop{e.CollExpr, func(i Instance, key, value cty.Value) Instance {
			return i.with(e.KeyVar, key).with(e.ValVar, value)
		}})
	}
	return loops
}

// Passes returns an instance for each pass through nested loops, whatever their conditions. For a collection
// that is unknown, empty or too large, one pass with unknown variables stands for all.
func (m *Module) Passes(instance Instance, loops []Loop) []Instance {
	passes := []Instance{instance}
	for _, l := range loops {
		var inner []Instance
		for _, pass := range passes {
			all := m.ValueIn(pass, l.collection)
			if !all.IsKnown() || all.IsNull() || !all.CanIterateElements() || all.LengthInt() == 0 ||
				len(inner)+all.LengthInt() > maxInstances {
				inner = append(inner, l.bind(pass, cty.DynamicVal, cty.DynamicVal))
				continue
			}
			for key, value := range all.Elements() {
				inner = append(inner, l.bind(pass, key, value))
			}
		}
		passes = inner
	}
	return passes
}
