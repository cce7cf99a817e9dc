package graph

import (
	"maps"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
)

// Set is a set of nodes.
type Set map[*Node]bool

// SetOf makes a set.
func SetOf(nodes ...*Node) Set { return lists.Set(nodes) }

// Has reports whether a node is in the set.
func (s Set) Has(node *Node) bool { return s[node] }

// Sorted lists the nodes in the order that they were loaded.
func (s Set) Sorted() []*Node {
	return slices.SortedFunc(maps.Keys(s), func(a, b *Node) int { return a.index - b.index })
}

// Managed lists the resources among them.
func (s Set) Managed() []*Node { return lists.Where(s.Sorted(), (*Node).IsManaged) }

// Upstream returns the nodes and everything that they depend on.
func Upstream(nodes ...*Node) Set { return UpTo(nodes) }

// UpTo is Upstream, except that it goes no further than a node of some kinds.
func UpTo(nodes []*Node, last ...Kind) Set {
	return Reach(nodes, func(n *Node) []*Node {
		if slices.Contains(last, n.Kind) {
			return nil
		}
		return n.Deps
	})
}

// Downstream returns the nodes and everything that depends on them.
func Downstream(nodes ...*Node) Set { return Reach(nodes, usersOf) }

// Behind is Downstream without the nodes themselves, unless one depends on another.
func Behind(nodes []*Node) Set { return Downstream(lists.FlatMap(nodes, usersOf)...) }

func usersOf(n *Node) []*Node { return n.Users }

// Reach returns the nodes, or gates, and all that next leads to from them.
func Reach[T comparable](nodes []T, next func(T) []T) map[T]bool {
	seen := map[T]bool{}
	for stack := slices.Clone(nodes); len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if !seen[node] {
			seen[node] = true
			stack = append(stack, next(node)...)
		}
	}
	return seen
}

// RefersTo returns the nearest resources that a node's own arguments lead to.
// What only its provider reads is left out.
func (n *Node) RefersTo() []*Node { return UpTo(n.Deps, Managed, Provider).Managed() }

// AddressesOf lists the addresses of resources.
func AddressesOf(nodes []*Node) []addr.Address {
	return lists.Map(nodes, func(node *Node) addr.Address { return node.Address })
}
