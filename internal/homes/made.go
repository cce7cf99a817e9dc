package homes

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Made is a home that a root's code makes. Its name may be known only in part.
type Made struct {
	Home
	Node *graph.Node
	// Address has the instance's keys, as far as the files settle them.
	Address addr.Address
}

// MadeBy lists the homes in a configuration.
func MadeBy(g *graph.Graph, values *eval.Module) []Made {
	return declared(g, values, makers, func(m maker, resource *tfconfig.Block, text sketcher) []Home {
		return []Home{m.home(arguments(resource, text))}
	})
}

// sketcher evaluates in one instance of a resource.
type sketcher func(hclsyntax.Expression) string

// declared lists the homes that the instances of a table's resource types name.
func declared[How any](
	g *graph.Graph, values *eval.Module, types map[string]How, named func(How, *tfconfig.Block, sketcher) []Home,
) []Made {
	var all []Made
	for _, node := range g.Managed() {
		how, listed := types[node.Address.Type]
		if !listed {
			continue
		}
		values.Each(node, func(module *eval.Module, instance eval.Instance) {
			text := func(expr hclsyntax.Expression) string { return module.SketchText(instance, expr) }
			for _, home := range named(how, node.Block, text) {
				all = append(all, Made{home, node, module.Address(node, instance)})
			}
		})
	}
	return all
}

// arguments reads names from a block's code.
func arguments(code *tfconfig.Block, text sketcher) func(name string) string {
	return func(name string) string {
		block := code
		if outer, inner, nested := strings.Cut(name, "."); nested && len(block.Nested(outer)) > 0 {
			block, name = block.Nested(outer)[0], inner
		}
		return text(block.Expr(name))
	}
}

// Making returns those that make any of the wanted homes: by their exact names, or else as
// far as those are known.
func Making(made []Made, wanted []Home) []Made {
	var found []Made
	for _, home := range wanted {
		fitting := lists.Where(made, func(m Made) bool { return m.Home == home })
		if len(fitting) == 0 {
			fitting = lists.Where(made, func(m Made) bool { return m.Kind == home.Kind && sketch.Overlap(m.Name, home.Name) })
		}
		found = append(found, fitting...)
	}
	return found
}

// Needed returns the resources to apply before a state can move in: the makers and their fittings.
func Needed(g *graph.Graph, made []Made) []*graph.Node {
	nodes := lists.Map(made, func(m Made) *graph.Node { return m.Node })
	makers := graph.SetOf(nodes...)
	for _, node := range g.Managed() {
		if slices.Contains(fittings, node.Address.Type) && slices.ContainsFunc(node.RefersTo(), makers.Has) {
			nodes = append(nodes, node)
		}
	}
	return graph.SetOf(nodes...).Sorted()
}
