package graph

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Limits on a module tree.
const (
	MaxDepth = 64
	MaxCalls = 20_000
	MaxNodes = 1_000_000
)

// Modules finds the code that a root calls.
type Modules interface {
	// Read returns the module in a folder, which is relative to the root.
	Read(dir string) (*tfconfig.Module, error)
	// Locate returns a called module's folder, or "" when only `init` can tell, and
	// whether Terraform's record of it is up to date.
	Locate(child *Scope) (dir string, installed bool)
}

// Options say how a root is read.
type Options struct {
	// Dir is the root's folder on disk.
	Dir  string
	Tofu bool
	// Evaluate may be nil, which leaves every computed source and version unknown.
	Evaluate Evaluator
}

// Build makes the graph of a root and the modules that it calls.
func Build(modules Modules, options Options) (*Graph, error) {
	module, err := modules.Read(".")
	if err != nil {
		return nil, err
	}
	g := &Graph{Options: options, Root: &Scope{Module: module}, modules: modules, defaults: map[tfconfig.Source]*Node{}}
	if err := g.populate(g.Root); err != nil {
		return nil, err
	}
	g.link()
	return g, nil
}

func (g *Graph) add(scope *Scope, node *Node) *Node {
	node.Scope, node.index = scope, len(g.Nodes)
	g.Nodes = append(g.Nodes, node)
	scope.Nodes = append(scope.Nodes, node)
	scope.byName[node.Name] = node
	return node
}

var kindOfMode = map[addr.Mode]Kind{
	addr.Managed: Managed, addr.Data: Data, addr.Ephemeral: Ephemeral, addr.Action: Ephemeral,
}

func (g *Graph) addResource(scope *Scope, block *tfconfig.Block, local addr.Address) *Node {
	return g.add(scope, &Node{
		Kind: kindOfMode[local.Mode], Name: local.LocalName(), Block: block, Address: local.Under(scope.Path),
	})
}

func (g *Graph) populate(scope *Scope) error {
	scope.byName = map[string]*Node{}
	g.Scopes = append(g.Scopes, scope)
	for _, block := range scope.Providers {
		localName, _, _ := strings.Cut(block.Name, ".")
		g.add(scope, &Node{Kind: Provider, Name: "provider." + block.Name, Block: block, Source: scope.SourceOf(localName)})
	}
	for _, resource := range scope.Resources {
		g.addResource(scope, resource.Block, resource.Address)
	}
	for _, block := range lists.Values(scope.Variables) {
		node := g.add(scope, &Node{Kind: Variable, Name: "var." + block.Name, Block: block})
		if scope.Call != nil {
			node.value = scope.Call.Block.Expr(block.Name)
		}
	}
	for _, local := range lists.Values(scope.Locals) {
		g.add(scope, &Node{Kind: Local, Name: "local." + local.Name, value: local.Expr})
	}
	for _, block := range lists.Values(scope.Outputs) {
		g.add(scope, &Node{Kind: Output, Name: "output." + block.Name, Block: block, value: block.Expr("value")})
	}
	for _, block := range scope.Calls {
		if err := g.call(scope, block); err != nil {
			return err
		}
	}
	return nil
}

func (g *Graph) call(parent *Scope, block *tfconfig.Block) error {
	child := &Scope{Parent: parent, Path: slices.Concat(parent.Path, []addr.Step{{Name: block.Name}})}
	child.Call = g.add(parent, &Node{
		Kind: Call, Name: "module." + block.Name, Block: block, Address: addr.Address{Module: child.Path},
	})
	fail := func(format string, args ...any) error {
		return fmt.Errorf("%s: module %q %w", tfconfig.Place(block.Header), block.Name, fmt.Errorf(format, args...))
	}
	if len(child.Path) > MaxDepth {
		return fail("is nested deeper than the limit of %d modules", MaxDepth)
	}
	if len(g.Scopes) > MaxCalls || len(g.Nodes) > MaxNodes {
		return fail("takes the configuration past the limit of %d module calls, or of %d blocks and values", MaxCalls,
			MaxNodes)
	}
	child.Call.Origin = g.OriginOf(child.Call, g.Evaluate)
	dir, installed := g.modules.Locate(child)
	if !installed {
		g.Uninstalled = append(g.Uninstalled, child.Call)
	}
	if dir == "" {
		return nil
	}
	// A cycle that leaves the root and comes back by name shows on its second turn.
	for ancestor := parent; ancestor != nil; ancestor = ancestor.Parent {
		if ancestor.Dir == dir {
			return fail("calls %s, which it is already inside: modules may not form a cycle", dir)
		}
	}
	var err error
	if child.Module, err = g.modules.Read(dir); errors.Is(err, fs.ErrNotExist) {
		return fail("has the source %q, and there is no such folder", child.Call.Origin.Source)
	} else if err != nil {
		return err
	}
	child.Call.Child, child.Callers = child, append(slices.Clip(parent.Callers), child.Call)
	return g.populate(child)
}

// Modules lists each folder of the tree once, the root first.
func (g *Graph) Modules() []*tfconfig.Module {
	return lists.Distinct(lists.Map(g.Scopes, func(scope *Scope) *tfconfig.Module { return scope.Module }))
}
