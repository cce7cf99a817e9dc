// Package split turns one root into two layers. It works out every file's new text before any
// is written, and touches no state.
//
// A unit is a block, or one local, of the root module. One that has objects belongs to one side. All
// others are copied to each side that needs them.
package split

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/suggest"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// side is one of the two roots.
type side int

const (
	kept side = iota
	taken
)

var sides = [...]side{kept, taken}

func (s side) other() side { return 1 - s }

// Cut says which units each root has.
type Cut struct {
	// Why says what makes it worth making.
	Why string
	// Taken has the resources and modules that move.
	Taken []*graph.Node

	*units
	isTaken graph.Set
	// upstream is the side that the other reads, and isOrdered is set if it must come first.
	upstream  side
	isOrdered bool
	has       [2]graph.Set
}

// units is a root module's graph, with each called module drawn together into its call.
type units struct {
	graph *graph.Graph
	all   []*graph.Node
	deps  map[*graph.Node][]*graph.Node
	// owned has those with objects, and used those that any other needs.
	owned, used graph.Set
}

func unitOf(node *graph.Node) *graph.Node {
	for node.Scope.Parent != nil {
		node = node.Scope.Call
	}
	if strings.HasPrefix(node.Name, "module.") {
		return node.Scope.Node(node.Name)
	}
	return node
}

func unitsOf(g *graph.Graph) (*units, error) {
	if unread := g.Unread(); len(unread) > 0 {
		return nil, fmt.Errorf("%s: %s is not installed, so what it needs cannot be told. Run `tfstage init` first",
			unread[0].Place(), unread[0])
	}
	u := &units{graph: g, deps: map[*graph.Node][]*graph.Node{}, owned: graph.Set{}, used: graph.Set{}}
	for _, node := range g.Nodes {
		unit, deps := unitOf(node), lists.Map(node.Deps, unitOf)
		if node == unit {
			u.all = append(u.all, unit)
		}
		if node.Kind == graph.Call && node == unit { // init reads these, and a provider that is passed may have no use
			deps = slices.Concat(deps, passedProviders(node), u.namedIn(node.Block.Expr("source")),
				u.namedIn(node.Block.Expr("version")))
		}
		for _, dep := range lists.Except(deps, func(dep *graph.Node) bool { return dep == unit }) {
			u.deps[unit], u.used[dep] = append(u.deps[unit], dep), true
		}
		if node.Kind == graph.Managed && !isGuard(node) {
			u.owned[unit] = true
		}
	}
	return u, nil
}

// namedIn returns the units that some code of the root module refers to.
func (u *units) namedIn(code hclsyntax.Node) (named []*graph.Node) {
	for _, reference := range tfconfig.Find[*hclsyntax.ScopeTraversalExpr](code) {
		if unit, _ := u.graph.Root.Resolve(reference.Traversal); unit != nil {
			named = append(named, unit)
		}
	}
	return named
}

// inBackend returns the variables and locals that OpenTofu makes the backend from.
func (u *units) inBackend() []*graph.Node {
	if u.graph.Root.Backend == nil {
		return nil
	}
	return u.needs(u.namedIn(u.graph.Root.Backend.Body)...).Sorted()
}

func passedProviders(call *graph.Node) (providers []*graph.Node) {
	for _, item := range tfconfig.Items(call.Block.Expr("providers")) {
		name := call.Scope.Code(item.ValueExpr)
		if provider := call.Scope.Node("provider." + strings.Trim(name, `"`)); provider != nil {
			providers = append(providers, provider)
		}
	}
	return providers
}

// needs returns some units and all that they use, up to and including the nearest that have objects.
func (u *units) needs(start ...*graph.Node) graph.Set {
	isStart := graph.SetOf(start...)
	return graph.Reach(start, func(unit *graph.Node) []*graph.Node {
		if u.owned[unit] && !isStart[unit] {
			return nil
		}
		return u.deps[unit]
	})
}

// Take makes the cut that takes some resources and modules.
func Take(g *graph.Graph, addresses []addr.Address) (*Cut, error) {
	u, err := unitsOf(g)
	if err != nil {
		return nil, err
	}
	var nodes []*graph.Node
	for _, address := range addresses {
		node := g.Root.Node(address.String())
		if !u.owned[node] {
			return nil, fmt.Errorf("-take: %s is not a whole resource of this root, or a module of it that has any.%s", address,
				suggest.Nearest(address.String(), lists.Map(u.owned.Sorted(), (*graph.Node).String)))
		}
		nodes = append(nodes, node)
	}
	return u.cut("As named", nodes)
}

// Cuts lists those worth making: behind each provider gate, the first one first, and then each module.
func Cuts(g *graph.Graph) (gates, modules []*Cut, err error) {
	u, err := unitsOf(g)
	if err != nil {
		return nil, nil, err
	}
	for _, gate := range g.ProviderGates() {
		behind := graph.SetOf(lists.Map(graph.Downstream(gate.Node).Sorted(), unitOf)...).Sorted()
		cut, err := u.cut(fmt.Sprintf("Behind %s", gate), lists.Where(behind, u.owned.Has))
		if err == nil && cut.isOrdered && cut.upstream == kept &&
			!slices.ContainsFunc(gates, func(other *Cut) bool { return slices.Equal(other.Taken, cut.Taken) }) {
			gates = append(gates, cut)
		}
	}
	// All that is behind a later gate is behind an earlier one too.
	slices.SortStableFunc(gates, func(a, b *Cut) int { return len(b.Taken) - len(a.Taken) })
	for _, call := range lists.Where(u.owned.Sorted(), func(n *graph.Node) bool { return n.Kind == graph.Call }) {
		if cut, err := u.cut("The "+call.Name, []*graph.Node{call}); err == nil {
			modules = append(modules, cut)
		}
	}
	return gates, modules, nil
}

func (u *units) cut(why string, nodes []*graph.Node) (*Cut, error) {
	c := &Cut{Why: why, units: u, isTaken: graph.SetOf(nodes...), upstream: taken}
	if c.Taken = c.isTaken.Sorted(); len(c.Taken) == 0 || len(c.Taken) == len(u.owned) {
		return nil, errors.New("that would leave one of the two roots with no resource")
	}
	var own [2][]*graph.Node
	var reads [2]*graph.Node
	for _, unit := range u.owned.Sorted() {
		own[c.sideOf(unit)] = append(own[c.sideOf(unit)], unit)
	}
	for _, s := range sides {
		reads[s] = c.firstOf(s.other(), u.needs(own[s]...))
	}
	if reads[kept] != nil && reads[taken] != nil {
		return nil, fmt.Errorf("each layer would read the other:\n\n%s%s\n"+
			"Take more, or less, so that only one of these is left",
			c.way(own[kept], reads[kept]), c.way(own[taken], reads[taken]))
	} else if c.isOrdered = reads[kept] != nil || reads[taken] != nil; reads[taken] != nil {
		c.upstream = kept
	}
	// An output, or anything else that nothing uses, stays unless it needs what comes later.
	for _, unit := range lists.Except(u.all, func(n *graph.Node) bool { return u.owned[n] || u.used[n] }) {
		home := c.homeOf(u.needs(unit))
		own[home] = append(own[home], unit)
	}
	for _, s := range sides {
		c.has[s] = u.needs(append(own[s], u.inBackend()...)...)
		maps.DeleteFunc(c.has[s], func(unit *graph.Node, _ bool) bool { return c.isAcross(s, unit) })
	}
	for _, unit := range u.all {
		if unit.Address.Mode == addr.Ephemeral && c.has[kept][unit] && c.has[taken][unit] {
			return nil, fmt.Errorf("%s: both layers need %s, and an ephemeral value cannot cross", unit.Place(), unit)
		}
	}
	return c, nil
}

func (c *Cut) homeOf(needs graph.Set) side {
	if c.upstream == kept && c.firstOf(taken, needs) != nil {
		return taken
	}
	return kept
}

func (c *Cut) sideOf(unit *graph.Node) side {
	if c.isTaken[unit] {
		return taken
	}
	return kept
}

// isAcross reports whether a unit's objects are in the other root.
func (c *Cut) isAcross(from side, unit *graph.Node) bool {
	return c.owned[unit] && c.sideOf(unit) != from
}

func (c *Cut) firstOf(s side, among graph.Set) *graph.Node {
	for _, unit := range among.Sorted() {
		if c.isAcross(s.other(), unit) {
			return unit
		}
	}
	return nil
}

func (c *Cut) way(readers []*graph.Node, read *graph.Node) string {
	reader := readers[slices.IndexFunc(readers, func(unit *graph.Node) bool { return c.needs(unit)[read] })]
	return fmt.Sprintf("  %s (%s) needs %s\n", reader, reader.Place(), read)
}

// Objects counts those that move, as far as the files tell.
func (c *Cut) Objects(values *eval.Module) (count int) {
	for _, node := range c.graph.Nodes {
		if node.Kind == graph.Managed && c.isTaken[unitOf(node)] {
			values.Each(node, func(*eval.Module, eval.Instance) { count++ })
		}
	}
	return count
}
