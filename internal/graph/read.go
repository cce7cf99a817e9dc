package graph

import (
	"slices"
	"strconv"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
)

// Role says how a source bears on the value that was traced. Later roles are looser.
type Role uint8

const (
	// Flows means that the attribute becomes the value, or part of it.
	Flows Role = iota
	// Steers means that the attribute only picks among values.
	Steers
	// Blurs means that the attribute plays no part, except that the value is unknown
	// while it is.
	Blurs
	// Postpones means that any change to the resource keeps a data source on the
	// way from being read during plan.
	Postpones
	// Precedes means that any change to the resource should come first.
	Precedes
)

// Steps of a Path that name nothing. No attribute or key starts with a NUL.
const (
	anyKey = "\x00any"
	// size asks how many elements there are, and under which keys.
	size = "\x00size"
	// keysKnown asks only whether the keys are known, which for the instances of
	// a resource they always are.
	keysKnown = "\x00known"
)

// Path leads into a value, one attribute or key a step.
type Path []string

// IsWild reports whether a step stands for every key.
func IsWild(step string) bool { return step == anyKey }

func isShape(step string) bool { return step == size || step == keysKnown }

func (p Path) wantsShape() bool { return len(p) > 0 && isShape(p[0]) }

// withoutShape ends a path at the value whose shape it asks for.
func (p Path) withoutShape() Path {
	if i := slices.IndexFunc(p, isShape); i >= 0 {
		return p[:i]
	}
	return p
}

// split returns the first step and the rest. An empty path takes in every key.
func (p Path) split() (string, Path) {
	if len(p) == 0 {
		return anyKey, nil
	}
	return p[0], p[1:]
}

// Read is a use of a resource, data source or root variable.
type Read struct {
	Node *Node
	// Path is the part that is read, within one instance. Empty means all of it.
	Path Path
	Role Role
	// Setting is the provider argument that the read serves, if any.
	Setting string
	// Via lists the locals, variables, outputs and data sources on the way.
	Via []*Node
	// SizeOnly is set when only the number of instances is read.
	SizeOnly bool
	// Chosen is set when a condition or a computed key on the way may pick
	// something else, and Loose when a function hid which part is used.
	Chosen, Loose bool
	// Tie is set where no reference leads to the node.
	Tie *Tie

	// keys has one entry for each module around Node, then one for Node itself.
	keys []string
}

// Covers reports whether the read may concern one instance of its node.
func (r Read) Covers(instance addr.Address) bool {
	for i, step := range append(slices.Clip(instance.Module), addr.Step{Key: instance.Key}) {
		if i < len(r.keys) && r.keys[i] != anyKey && r.keys[i] != step.Key.Text() {
			return false
		}
	}
	return true
}

// Instance returns the one instance that is read, when every key was written out. Otherwise it has some of the keys.
func (r Read) Instance() (address addr.Address, exact bool) {
	address = r.Node.Address.Block()
	for depth, call := range slices.Backward(r.Node.Scope.Callers) {
		if address.Module[depth].Key, exact = r.key(depth, call); !exact {
			return address, false
		}
	}
	address.Key, exact = r.key(len(address.Module), r.Node)
	return address, exact
}

// Subject returns the instance that is read, or its whole resource where a key is not known.
func (r Read) Subject() addr.Address {
	if instance, ok := r.Instance(); ok {
		return instance
	}
	return r.Node.Address
}

func (r Read) key(depth int, repeated *Node) (addr.Key, bool) {
	switch by := repeated.RepeatedBy(); {
	case by == "" || depth >= len(r.keys) || r.keys[depth] == anyKey:
		return addr.NoKey, by == ""
	case by == "for_each":
		return addr.StringKey(r.keys[depth]), true
	}
	index, err := strconv.Atoi(r.keys[depth])
	if err != nil || index < 0 {
		return addr.NoKey, false
	}
	return addr.IntKey(index), true
}

// String prints the source as a reference, down to the last step that has a name.
func (r Read) String() string {
	text := r.Node.String()
	if r.Node.Kind != Variable {
		text = r.Subject().String()
	}
	named := r.Path
	if i := slices.IndexFunc(named, IsWild); i >= 0 {
		named = named[:i]
	}
	return strings.Join(append([]string{text}, named...), ".")
}

// Trace is where a value comes from.
type Trace struct {
	Reads []Read
	// Unread has the uses of modules that are not installed.
	Unread []Read
	// Fresh names a function on the way that gives a new result on every run,
	// and FreshUnknown one whose result is surely used and unknown until apply.
	Fresh, FreshUnknown string
}

// Sources returns the reads of managed resources.
func (t Trace) Sources() []Read {
	return lists.Where(t.Reads, func(r Read) bool { return r.Node.Kind == Managed })
}

// NodesOf returns the distinct nodes that are read.
func NodesOf(reads []Read) []*Node {
	return SetOf(lists.Map(reads, func(read Read) *Node { return read.Node })...).Sorted()
}
