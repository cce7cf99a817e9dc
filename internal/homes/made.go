package homes

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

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

// MadeBy lists the homes of some sorts in a configuration.
func MadeBy(g *graph.Graph, values *eval.Module, sorts Sorts) []Made {
	return declared(g, values, sorts, makers, func(m maker, node *graph.Node, sketched sketcher) []Home {
		if home, is := m.home(arguments(node.Address.Type, node.Block, sketched)); is {
			return []Home{home}
		}
		return nil
	})
}

// sketcher evaluates in one instance of a resource.
type sketcher func(hclsyntax.Expression) cty.Value

// declared lists the homes that the instances of a table's resource types name.
func declared[Row row](
	g *graph.Graph, values *eval.Module, sorts Sorts, types map[string]Row, named func(Row, *graph.Node, sketcher) []Home,
) []Made {
	var all []Made
	for _, node := range g.Managed() {
		how, listed := types[node.Address.Type]
		if !listed || !sorts[how.sort()] {
			continue
		}
		values.Each(node, func(module *eval.Module, instance eval.Instance) {
			sketched := func(expr hclsyntax.Expression) cty.Value { return module.Sketch(instance, expr) }
			for _, home := range named(how, node, sketched) {
				all = append(all, Made{home, node, module.Address(node, instance)})
			}
		})
	}
	return all
}

// arguments reads names from a block's code.
func arguments(resourceType string, code *tfconfig.Block, sketched sketcher) names {
	if resourceType == kubernetesManifest || resourceType == kubectlManifest {
		return declaredManifest(code, sketched)
	}
	return func(name string) string {
		block := code
		if outer, inner, nested := strings.Cut(name, "."); nested && len(block.Nested(outer)) > 0 {
			block, name = block.Nested(outer)[0], inner
		}
		return eval.TextOrAny(sketched(block.Expr(name)))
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
