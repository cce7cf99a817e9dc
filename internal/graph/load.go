package graph

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Limits on a module tree.
const (
	MaxDepth = 64
	MaxCalls = 20_000
	MaxNodes = 1_000_000
)

// Options say where a root is and which program reads it.
type Options struct {
	Dir string
	// DataDir is TF_DATA_DIR, relative to Dir or absolute. Empty means .terraform.
	DataDir string
	Tofu    bool
	// Evaluate may be nil, which leaves every computed source and version unknown.
	Evaluate Evaluator
}

// installedModule is an entry of the modules.json that `init` writes.
type installedModule struct{ Key, Source, Version, Dir string }

type loader struct {
	Options
	graph       *Graph
	modules     map[string]*tfconfig.Module
	installed   map[string]installedModule
	uninstalled Set
}

// Load reads a root and the modules that it calls.
func Load(options Options) (*Graph, error) {
	if options.DataDir == "" {
		options.DataDir = ".terraform"
	}
	l := &loader{
		Options: options, graph: &Graph{Dir: options.Dir, tofu: options.Tofu, defaults: map[tfconfig.Source]*Node{}},
		modules: map[string]*tfconfig.Module{}, installed: map[string]installedModule{}, uninstalled: Set{},
	}
	if err := l.readManifest(); err != nil {
		return nil, err
	}
	module, err := l.module(".")
	if err != nil {
		return nil, err
	}
	l.graph.Root = &Scope{Module: module}
	if err := l.populate(l.graph.Root); err != nil {
		return nil, err
	}
	l.graph.link()
	return l.graph, nil
}

func (l *loader) readManifest() error {
	name := filepath.Join(tfconfig.Resolve(l.Dir, l.DataDir), "modules", "modules.json")
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var manifest struct{ Modules []installedModule }
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be read (%w); delete it and run init", name, err)
	}
	for _, module := range manifest.Modules {
		l.installed[module.Key] = module
	}
	return nil
}

func (l *loader) module(dir string) (*tfconfig.Module, error) {
	if module := l.modules[dir]; module != nil {
		return module, nil
	}
	module, err := tfconfig.Load(l.Dir, dir, l.Tofu)
	l.modules[dir] = module
	return module, err
}

func (g *Graph) add(scope *Scope, node *Node) *Node {
	node.Scope, node.index = scope, len(g.Nodes)
	g.Nodes = append(g.Nodes, node)
	scope.Nodes = append(scope.Nodes, node)
	scope.byName[node.Name] = node
	return node
}

var kindOfMode = map[addr.Mode]Kind{addr.Managed: Managed, addr.Data: Data, addr.Ephemeral: Ephemeral, addr.Action: Ephemeral}

func (g *Graph) addResource(scope *Scope, block *tfconfig.Block, local addr.Address) *Node {
	return g.add(scope, &Node{Kind: kindOfMode[local.Mode], Name: local.LocalName(), Block: block, Address: local.Under(scope.Path)})
}

func (l *loader) populate(scope *Scope) error {
	g, module := l.graph, scope.Module
	scope.byName, scope.Children = map[string]*Node{}, map[string]*Scope{}
	g.Scopes = append(g.Scopes, scope)
	for _, block := range module.Providers {
		localName, _, _ := strings.Cut(block.Name, ".")
		g.add(scope, &Node{Kind: Provider, Name: "provider." + block.Name, Block: block, Source: module.SourceOf(localName)})
	}
	for _, resource := range module.Resources {
		g.addResource(scope, resource.Block, resource.Address)
	}
	for _, name := range slices.Sorted(maps.Keys(module.Variables)) {
		node := g.add(scope, &Node{Kind: Variable, Name: "var." + name, Block: module.Variables[name]})
		if scope.Call != nil {
			node.value = scope.Call.Block.Expr(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(module.Locals)) {
		g.add(scope, &Node{Kind: Local, Name: "local." + name, value: module.Locals[name].Expr})
	}
	for _, name := range slices.Sorted(maps.Keys(module.Outputs)) {
		block := module.Outputs[name]
		g.add(scope, &Node{Kind: Output, Name: "output." + name, Block: block, value: block.Expr("value")})
	}
	for _, block := range module.Calls {
		if err := l.call(scope, block); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) call(parent *Scope, block *tfconfig.Block) error {
	child := &Scope{Parent: parent, Path: slices.Concat(parent.Path, []addr.Step{{Name: block.Name}})}
	child.Call = l.graph.add(parent, &Node{Kind: Call, Name: "module." + block.Name, Block: block, Address: addr.Address{Module: child.Path}})
	fail := func(format string, args ...any) error {
		return fmt.Errorf("%s: module %q %w", tfconfig.Place(block.Header), block.Name, fmt.Errorf(format, args...))
	}
	if len(child.Path) > MaxDepth {
		return fail("is nested deeper than the limit of %d modules", MaxDepth)
	}
	if len(l.graph.Scopes) > MaxCalls || len(l.graph.Nodes) > MaxNodes {
		return fail("takes the configuration past the limit of %d module calls, or of %d blocks and values", MaxCalls, MaxNodes)
	}
	child.Call.Origin = l.graph.OriginOf(child.Call, l.Evaluate)
	dir, installed := l.locate(child)
	if l.uninstalled[child.Call] = !installed; !installed {
		l.graph.Uninstalled = append(l.graph.Uninstalled, child.Call)
	}
	if dir == "" {
		return nil
	}
	// A cycle that leaves the root and comes back by name shows on its second turn.
	for ancestor := parent; ancestor != nil; ancestor = ancestor.Parent {
		if ancestor.Module.Dir == dir {
			return fail("calls %s, which it is already inside: modules may not form a cycle", dir)
		}
	}
	var err error
	if child.Module, err = l.module(dir); errors.Is(err, fs.ErrNotExist) {
		return fail("has the source %q, and there is no such folder", child.Call.Origin.Source)
	} else if err != nil {
		return err
	}
	parent.Children[block.Name] = child
	return l.populate(child)
}

// Modules lists each folder of the tree once, the root first.
func (g *Graph) Modules() []*tfconfig.Module {
	var modules []*tfconfig.Module
	seen := map[*tfconfig.Module]bool{}
	for _, scope := range g.Scopes {
		if !seen[scope.Module] {
			seen[scope.Module] = true
			modules = append(modules, scope.Module)
		}
	}
	return modules
}
