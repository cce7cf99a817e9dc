package preview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// entries are the places where some outputs enter a root.
type entries []stage.Upstream

func isSensitive(output Output) bool { return output.Sensitive }

func (s Sources) entries(wanted func(Output) bool) entries {
	var found entries
	for _, read := range s.Reads {
		if read.From == nil {
			continue
		}
		for _, name := range lists.Keys(read.From.Outputs) {
			if output := read.From.Outputs[name]; wanted(output) {
				found = append(found, stage.Upstream{
					Root: read.From.Root, Output: name, Node: read.Node, Instance: read.Address(), Path: graph.Path{"outputs", name},
					Change: output.Change,
				})
			}
		}
	}
	for _, input := range s.Inputs {
		if output, ok := input.From.Outputs[input.Output]; ok && wanted(output) {
			found = append(found, stage.Upstream{
				Root: input.From.Root, Output: input.Output, Node: s.Root.Graph.Root.Node("var." + input.Variable),
				Change: output.Change,
			})
		}
	}
	return found
}

// uses returns the reads of whatever ends up using some nodes. Locals and
// variables only pass them on.
func uses(nodes []*graph.Node) []graph.Read {
	var reads []graph.Read
	scopes := map[*graph.Scope]bool{}
	for node := range graph.Downstream(nodes...) {
		scopes[node.Scope], scopes[cmp.Or(node.Scope.Parent, node.Scope)] = true, true // its caller reads its outputs
		for _, gate := range node.Gates() {
			reads = append(reads, gate.Reads...)
		}
		if node.IsTargetable() || node.Kind == graph.Ephemeral || (node.Kind == graph.Output && node.Scope.Parent == nil) {
			reads = append(reads, node.Uses().Reads...)
		}
	}
	return slices.Concat(reads, lists.FlatMap(lists.Distinct(nodes), readsOfSelf),
		lists.FlatMap(slices.Collect(maps.Keys(scopes)), readsOfConditions))
}

// readsOfSelf returns what a block's postconditions read of it.
func readsOfSelf(node *graph.Node) (reads []graph.Read) {
	for _, reference := range lists.FlatMap(node.Expressions(), hclsyntax.Expression.Variables) {
		if reference.RootName() == "self" {
			path := graph.Path{graph.NameAt(reference, 1), graph.NameAt(reference, 2), ""}
			reads = append(reads, graph.Read{Node: node, Path: path[:slices.Index(path, "")]})
		}
	}
	return reads
}

// readsOfConditions covers those of checks, outputs and variables, which add to no node's value.
func readsOfConditions(scope *graph.Scope) (reads []graph.Read) {
	for _, file := range scope.Files {
		for _, block := range tfconfig.Find[*hclsyntax.Block](file.Body) {
			if block.Type == "assert" || block.Type == "precondition" || block.Type == "validation" {
				condition := tfconfig.BlockOf(block).Expr("condition")
				reads = append(reads, graph.TraceOf(&graph.Node{Scope: scope}, condition).Reads...)
			}
		}
	}
	return reads
}

func (e entries) mayReach(trace graph.Trace, seen graph.Set) bool {
	return slices.ContainsFunc(trace.Reads, func(read graph.Read) bool {
		if read.Node.Kind != graph.Managed {
			return slices.ContainsFunc(e, func(entry stage.Upstream) bool { return entry.Meets(read, nil) })
		}
		if seen[read.Node] || slices.Equal(read.Path, graph.Path{"id"}) {
			return false
		}
		// A resource's attribute keeps the mark of the argument that sets it.
		if len(read.Path) > 0 && read.Node.Block.Expr(read.Path[0]) != nil {
			onTheWay := graph.SetOf(append(seen.Sorted(), read.Node)...)
			return e.mayReach(graph.TraceOf(read.Node, read.Node.Block.Expr(read.Path[0])), onTheWay)
		}
		seen[read.Node] = true
		return e.mayReach(read.Node.Uses(), seen)
	})
}

// Causes reports whether an error is the preview's own doing: it marks secrets that a
// real run leaves unmarked, and cannot give a partly unknown collection its type.
func (s Sources) Causes(d *tfdiag.Diagnostic) bool {
	var suspects entries
	switch {
	case strings.Contains(d.File, shadow.Prefix):
		return true
	case d.Is(tfdiag.Sensitive):
		suspects = s.entries(isSensitive)
	case d.Is(tfdiag.TupleForEach):
		suspects = s.entries(func(output Output) bool { return !output.Value.IsWhollyKnown() })
	}
	return len(suspects) > 0 && slices.ContainsFunc(s.Root.Graph.At(d.File, d.Line), func(node *graph.Node) bool {
		return suspects.mayReach(node.Uses(), graph.Set{}) ||
			slices.ContainsFunc(node.Gates(), func(gate *graph.Gate) bool { return suspects.mayReach(gate.Trace, graph.Set{}) })
	})
}
