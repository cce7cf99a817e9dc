package graph

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// link adds the dependencies that Terraform's own graph has.
func (g *Graph) link() {
	for _, scope := range g.Scopes {
		g.attachImports(scope)
	}
	for _, scope := range g.Scopes[1:] {
		scope.whole = &Node{Kind: wholeModule, Scope: scope.Parent, Name: scope.Call.Name, index: len(g.Nodes)}
		g.Nodes = append(g.Nodes, scope.whole)
	}
	for _, scope := range g.Scopes {
		for _, node := range scope.Nodes {
			g.linkNode(node)
		}
		if scope.whole == nil {
			continue
		}
		scope.whole.dependOn(scope.Call)
		scope.whole.dependOn(scope.Nodes...)
		if scope.Parent.whole != nil {
			scope.Parent.whole.dependOn(scope.whole)
		}
	}
}

func (g *Graph) attachImports(scope *Scope) {
	for _, block := range scope.Imports {
		to, ok := block.Address("to")
		if !ok || to.IsModule() {
			continue
		}
		node := g.Resource(to.Under(scope.Path))
		if node == nil && len(to.Module) == 0 {
			// -generate-config-out is about to write the resource's block.
			generated := &tfconfig.Block{
				Name: to.Name, Header: block.Header, Body: &hclsyntax.Body{Attributes: hclsyntax.Attributes{}},
			}
			if provider := block.Body.Attributes["provider"]; provider != nil {
				generated.Body.Attributes["provider"] = provider
			}
			node = g.addResource(scope, generated, to.Resource())
		}
		if node != nil {
			node.Imports = append(node.Imports, Import{block, scope})
		}
	}
}

func (g *Graph) linkNode(node *Node) {
	scope := node.Scope
	var deps []*Node
	refer := func(in *Scope, exprs ...hclsyntax.Expression) {
		deps = slices.Concat(deps, in.references(exprs...), g.calledProviders(in, exprs))
	}
	switch node.Kind {
	case Managed, Data, Ephemeral:
		node.Provider = g.providerOf(node)
		deps = append(deps, node.Provider)
		refer(scope, expressionsOf(node.Block.Body, "provider")...)
		for _, block := range node.Imports {
			refer(block.Scope, expressionsOf(block.Body, "to", "provider")...)
		}
	case Call:
		refer(scope, node.Block.Expr("count"), node.Block.Expr("for_each"), node.Block.Expr("depends_on"),
			node.Block.Lifecycle("enabled"))
	case Variable:
		refer(scope.Parent, node.value)
		for _, validation := range node.Block.Nested("validation") {
			refer(scope, expressionsOf(validation.Body)...)
		}
	case Local:
		refer(scope, node.value)
	default:
		if node.Block != nil {
			refer(scope, expressionsOf(node.Block.Body)...)
		}
	}
	distinct := SetOf(append(deps, scope.Call)...)
	delete(distinct, nil)
	delete(distinct, node)
	node.dependOn(distinct.Sorted()...)
}

func (n *Node) dependOn(deps ...*Node) {
	n.Deps = append(n.Deps, deps...)
	for _, dep := range deps {
		dep.Users = append(dep.Users, n)
	}
}

// expressionsOf lists the expressions in a body and its nested blocks, except
// for the top-level arguments named.
func expressionsOf(body *hclsyntax.Body, except ...string) []hclsyntax.Expression {
	var exprs []hclsyntax.Expression
	for _, attr := range tfconfig.Arguments(body) {
		if !slices.Contains(except, attr.Name) {
			exprs = append(exprs, attr.Expr)
		}
	}
	for _, block := range body.Blocks {
		if block.Type == "lifecycle" {
			exprs = append(exprs, expressionsOf(block.Body, "ignore_changes")...)
		} else {
			exprs = append(exprs, expressionsOf(block.Body)...)
		}
	}
	return exprs
}

// references returns the nodes that expressions name. Nil ones are skipped.
func (s *Scope) references(exprs ...hclsyntax.Expression) []*Node {
	var nodes []*Node
	for _, expr := range exprs {
		if expr == nil {
			continue
		}
		for _, traversal := range expr.Variables() {
			node, rest := s.Resolve(traversal)
			// module.x... depends on the one output when that is named outright, and otherwise on the whole module.
			if node != nil && node.Child != nil {
				_, rest = CutKey(rest)
				node = cmp.Or(node.Child.Node("output."+NameAt(rest, 0)), node.Child.whole)
			}
			if node != nil {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

// Resolve returns the node that a reference, which may be nil, starts with, and what follows it.
func (s *Scope) Resolve(traversal hcl.Traversal) (*Node, hcl.Traversal) {
	name, used := NameAt(traversal, 0)+"."+NameAt(traversal, 1), 2
	switch addr.Mode(NameAt(traversal, 0)) {
	case addr.Data, addr.Ephemeral, addr.Action:
		name, used = name+"."+NameAt(traversal, 2), 3
	case "resource":
		name, used = NameAt(traversal, 1)+"."+NameAt(traversal, 2), 3
	case "output", "provider":
		return nil, nil
	}
	if node := s.Node(name); node != nil {
		return node, traversal[used:]
	}
	return nil, nil
}

// VariableIn returns the variable that is all of an expression, or nil.
func (s *Scope) VariableIn(expr hclsyntax.Expression) *Node {
	if e, ok := expr.(*hclsyntax.ScopeTraversalExpr); ok && len(e.Traversal) == 2 && e.Traversal.RootName() == "var" {
		return s.Node("var." + NameAt(e.Traversal, 1))
	}
	return nil
}

// NameAt returns one step of a reference, or "" if that is no name.
func NameAt(traversal hcl.Traversal, i int) string {
	if i < len(traversal) {
		switch step := traversal[i].(type) {
		case hcl.TraverseRoot:
			return step.Name
		case hcl.TraverseAttr:
			return step.Name
		}
	}
	return ""
}

// CutKey takes the key off the front of what follows a node in a reference. It is nil if there is none.
func CutKey(rest hcl.Traversal) (hclsyntax.Expression, hcl.Traversal) {
	if len(rest) > 0 {
		if index, keyed := rest[0].(hcl.TraverseIndex); keyed {
			return &hclsyntax.LiteralValueExpr{Val: index.Key}, rest[1:]
		}
	}
	return nil, rest
}

// NodeOf finds the node of a top-level block, or nil.
func (s *Scope) NodeOf(block *hclsyntax.Block) *Node {
	name := block.Type + "." + tfconfig.BlockOf(block).Name
	if len(block.Labels) == 2 {
		name = strings.TrimPrefix(block.Type+"."+strings.Join(block.Labels, "."), "resource.")
	} else if block.Type == "variable" {
		name = "var." + strings.Join(block.Labels, "")
	}
	return s.Node(name)
}

// At returns the nodes whose code covers a line. A module that is called more
// than once has one for each call.
func (g *Graph) At(filename string, line int) []*Node {
	covers := func(r hcl.Range) bool { return tfconfig.HasLine(r, filename, line) }
	var nodes []*Node
	for _, node := range g.Nodes {
		found := node.value != nil && covers(node.value.Range())
		if node.Block != nil && !found && path.Dir(filename) == node.Scope.Dir {
			found = covers(node.Block.Body.SrcRange) || slices.ContainsFunc(expressionsOf(node.Block.Body),
				func(overridden hclsyntax.Expression) bool { return covers(overridden.Range()) })
		}
		if found || slices.ContainsFunc(node.Imports, func(i Import) bool { return covers(i.Body.SrcRange) }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
