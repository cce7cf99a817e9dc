// Package graph holds a configuration's references and gates. It starts no process.
//
// A node is one block, local or variable in one place of the module tree; keys
// play no part. There are two relations. Dependencies mirror Terraform's own
// graph, and so tell what -target pulls in. Reads are finer: they tell which
// attribute of which resource a value comes from.
//
// A gate is something that must be settled before other things can be planned.
package graph

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Kind is the sort of thing that a node stands for.
type Kind uint8

// The kinds of node.
const (
	Managed Kind = iota
	Data
	Ephemeral
	Local
	Variable
	Output
	Provider
	// Call is a module block's count, for_each and depends_on. Everything in
	// the module depends on it.
	Call
	// wholeModule depends on everything in a module.
	wholeModule
)

// Graph is a root and every module that it calls.
type Graph struct {
	Options
	Root   *Scope
	Scopes []*Scope
	Nodes  []*Node
	// Uninstalled lists the module calls whose code `init` has yet to fetch.
	Uninstalled []*Node

	modules  Modules
	defaults map[tfconfig.Source]*Node
}

// Scope is one module in one place of the tree.
type Scope struct {
	*tfconfig.Module
	Parent *Scope
	// Call is the parent's node for the module block, and nil in the root. Callers has all on the way from there.
	Call    *Node
	Callers []*Node
	Path    []addr.Step
	Nodes   []*Node

	byName map[string]*Node
	whole  *Node
}

// Node is one vertex.
type Node struct {
	Kind  Kind
	Scope *Scope
	// Name is what the module's own code calls it: vmc_sddc.main, local.x, var.x,
	// module.x. Outputs and providers are output.x and provider.x.
	Name string
	// Block is nil for a local, and for a provider that has no block.
	Block *tfconfig.Block
	// Address is set for resources and module calls.
	Address addr.Address
	// Origin is set for module calls, and Child for those whose code is on disk.
	Origin Origin
	Child  *Scope
	// Provider serves a resource.
	Provider *Node
	// Source is a provider's source address.
	Source tfconfig.Source
	// Policy is what stages.yaml says of a provider.
	Policy Policy
	// Imports are the import blocks that lead to a resource.
	Imports []Import

	Deps, Users []*Node

	index int
	value hclsyntax.Expression
	ties  []*Tie
	// tiedTo has the dependencies that only ties give.
	tiedTo []*Node
}

// Import is an import block and the module that holds it.
type Import struct {
	*tfconfig.Block
	Scope *Scope
}

// IsManaged reports whether the node is a resource block.
func (n *Node) IsManaged() bool { return n.Kind == Managed }

// IsTargetable reports whether -target can name the node as a resource.
func (n *Node) IsTargetable() bool { return n.Kind == Managed || n.Kind == Data }

// ShortName is Name without the prefix that tells its kind.
func (n *Node) ShortName() string {
	_, name, _ := strings.Cut(n.Name, ".")
	return name
}

func (n *Node) String() string {
	if len(n.Scope.Path) == 0 {
		return n.Name
	}
	return n.Scope.String() + "." + n.Name
}

// Range is where the node is declared. It is empty for a provider with no block.
func (n *Node) Range() hcl.Range {
	switch {
	case n.Block != nil:
		return n.Block.Header
	case n.value != nil:
		return n.value.Range()
	}
	return hcl.Range{}
}

// Place is its file and line.
func (n *Node) Place() string { return tfconfig.Place(n.Range()) }

// WithPlace names the node and where it is declared, if it still is.
func (n *Node) WithPlace() string {
	if n.IsOrphan() {
		return n.String()
	}
	return n.String() + " (" + n.Place() + ")"
}

// Repetition returns the node's count or for_each argument, or nil.
func (n *Node) Repetition() *hclsyntax.Attribute { return n.Block.Repetition() }

// RepeatedBy is that argument's name, or empty.
func (n *Node) RepeatedBy() string {
	if repetition := n.Repetition(); repetition != nil {
		return repetition.Name
	}
	return ""
}

// Value returns the expression that gives a local, an output or a child module's
// variable its value, and the scope that it is written in.
func (n *Node) Value() (hclsyntax.Expression, *Scope) {
	if n.Kind == Variable {
		return n.value, n.Scope.Parent
	}
	return n.value, n.Scope
}

// WrittenIn returns the module and the block that hold a node's expressions. For a
// child module's variable those are its caller's.
func (n *Node) WrittenIn() (*Scope, *Node) {
	if n.Kind == Variable && n.Scope.Parent != nil {
		return n.Scope.Parent, n.Scope.Call
	}
	return n.Scope, n
}

func (s *Scope) String() string { return addr.Address{Module: s.Path}.String() }

// Node finds a node by the name that the module's code uses.
func (s *Scope) Node(name string) *Node { return s.byName[name] }

// ScopeOf finds the module of an address, or nil.
func (g *Graph) ScopeOf(module []addr.Step) *Scope {
	scope := g.Root
	for _, step := range module {
		call := scope.Node("module." + step.Name)
		if call == nil || call.Child == nil {
			return nil
		}
		scope = call.Child
	}
	return scope
}

// Resource finds the node of a resource or of one of its instances, or nil.
func (g *Graph) Resource(address addr.Address) *Node {
	if scope := g.ScopeOf(address.Module); scope != nil && !address.IsModule() {
		return scope.Node(address.LocalName())
	}
	return nil
}

// Select returns the resources that an address names, whatever its keys.
func (g *Graph) Select(address addr.Address) []*Node {
	if node := g.Resource(address); node != nil {
		return []*Node{node}
	} else if scope := g.ScopeOf(address.Module); scope != nil && address.IsModule() {
		return SetOf(scope.resources()...).Sorted()
	}
	return nil
}

func (s *Scope) resources() []*Node {
	found := lists.Where(s.Nodes, (*Node).IsTargetable)
	for _, node := range s.Nodes {
		if node.Child != nil {
			found = append(found, node.Child.resources()...)
		}
	}
	return found
}

// Managed lists the resource blocks.
func (g *Graph) Managed() []*Node { return lists.Where(g.Nodes, (*Node).IsManaged) }

// Orphan makes a node for a resource that is in the state only. It is not added
// to the graph. Its provider is nil if the configuration has none for it.
func (g *Graph) Orphan(block addr.Address, provider *Node, serial int) *Node {
	node := &Node{
		Kind: Managed, Scope: &Scope{Path: block.Module}, Name: block.LocalName(), Address: block, Provider: provider,
		Block: &tfconfig.Block{Name: block.Name, Body: &hclsyntax.Body{}}, index: len(g.Nodes) + serial,
	}
	if provider != nil {
		node.Deps = append(node.Deps, provider)
	}
	for depth := range block.Module {
		if scope := g.ScopeOf(block.Module[:depth+1]); scope != nil {
			node.Deps = append(node.Deps, scope.Call)
		}
	}
	return node
}

// IsOrphan reports whether the node was made by Orphan.
func (n *Node) IsOrphan() bool { return n.Scope.Module == nil }

// Moves lists the moved blocks of every module.
func (g *Graph) Moves() []addr.Move {
	var moves []addr.Move
	for _, scope := range g.Scopes {
		for _, block := range scope.Moves {
			from, fromOK := block.Address("from")
			to, toOK := block.Address("to")
			if fromOK && toOK {
				moves = append(moves, addr.Move{In: scope.Path, From: from, To: to})
			}
		}
	}
	return moves
}
