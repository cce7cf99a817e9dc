package graph

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Past these bounds a node counts as read whole. That is always safe, and keeps
// the cost of a trace linear even through cycles.
const (
	maxPathLength   = 24
	maxPathsPerNode = 64
)

// tracer follows a value back to its sources.
type tracer struct {
	Trace
	seen   map[visit]bool
	visits map[*Node]int
	// marks is nil unless the trace is one of them.
	marks *marks
}

type visit struct {
	node       *Node
	path, keys string
	manner
}

// manner is how the value being followed is used by whatever started the trace.
type manner struct {
	role          Role
	setting       string
	chosen, loose bool
}

// position is where the tracer stands.
type position struct {
	manner
	scope *Scope
	// keys has the instance key of each module around scope, where known.
	keys []string
	// owner has the count or for_each that `each` and `count` refer to.
	owner    *Node
	ownerKey string
	bound    *binding
	via      *hop
}

type hop struct {
	node *Node
	from *hop
}

func newTracer() *tracer { return &tracer{seen: map[visit]bool{}, visits: map[*Node]int{}} }

func startAt(scope *Scope, owner *Node) position {
	return position{scope: scope, keys: slices.Repeat([]string{anyKey}, len(scope.Path)), owner: owner, ownerKey: anyKey}
}

func (p position) as(role Role) position {
	p.role = max(p.role, role)
	return p
}

func (p position) choosing() position {
	p.chosen = true
	return p
}

func (p position) inside(node *Node, key string) position {
	p.owner, p.ownerKey, p.bound, p.via = node, key, nil, &hop{node, p.via}
	return p
}

// at moves to another module, of whose keys nothing more is known.
func (p position) at(scope *Scope) position {
	if scope != p.scope {
		p.scope, p.keys = scope, startAt(scope, nil).keys
	}
	return p
}

// enter reports whether a node has yet to be followed this way, and with which path.
func (t *tracer) enter(node *Node, p *position, path Path) (Path, bool) {
	if len(path) > maxPathLength || t.visits[node] >= maxPathsPerNode {
		path, p.loose, p.keys = nil, true, startAt(p.scope, nil).keys
	}
	v := visit{node, strings.Join(path, "\x01"), strings.Join(p.keys, "\x01"), p.manner}
	if t.seen[v] {
		return nil, false
	}
	t.seen[v] = true
	t.visits[node]++
	return path, true
}

func (t *tracer) reference(traversal hcl.Traversal, p position, path Path) {
	if t.symbol(traversal, p, path) {
		return
	}
	if node, rest := p.scope.Resolve(traversal); node != nil {
		t.node(node, p, slices.Concat(PathOf(rest), path))
	}
}

func (t *tracer) node(node *Node, p position, path Path) {
	if node.Kind == Variable && path.wantsShape() {
		// A set's members are its keys, whatever it was converted from.
		if declared, ok := node.Block.Expr("type").(*hclsyntax.FunctionCallExpr); ok && declared.Name == "set" {
			path = nil
		}
	}
	path, fresh := t.enter(node, &p, path)
	if !fresh {
		return
	}
	if t.marks != nil && (node.Kind == Variable || node.Kind == Output) {
		t.markIf(node.Block.Flag("sensitive"), p)
	}
	switch {
	case node.Kind == Call:
		t.module(node, p, path)
	case node.Kind == Local || node.Kind == Output:
		t.expr(node.value, p.inside(node, anyKey), path)
	case node.Kind == Variable && node.Scope.Parent == nil:
		t.record(node, p, anyKey, path)
	case node.Kind == Variable:
		last := len(p.keys) - 1
		outer := p.inside(node, p.keys[last])
		outer.scope, outer.keys, outer.owner = node.Scope.Parent, p.keys[:last], node.Scope.Call
		t.expr(node.value, outer, path)
	default:
		t.resource(node, p, path)
	}
}

func (t *tracer) module(call *Node, p position, path Path) {
	key := anyKey
	if call.Repetition() != nil {
		if path.wantsShape() {
			t.repetition(call, p.inside(call, anyKey).as(Steers))
			return
		}
		key, path = path.split()
	}
	child := call.Child
	if child == nil {
		t.Unread = append(t.Unread, *(&tracer{}).record(call, p, key, path))
	}
	if child == nil || path.wantsShape() {
		return
	}
	p.scope, p.keys = child, slices.Concat(p.keys, []string{key})
	name, rest := path.split()
	for _, node := range child.Nodes {
		if node.Kind == Output && (name == anyKey || name == node.Block.Name) {
			t.node(node, p, rest)
		}
	}
}

// repetition follows what decides the instances of a block.
func (t *tracer) repetition(node *Node, p position) {
	switch repetition := node.Repetition(); {
	case repetition == nil:
	case repetition.Name == "count":
		t.expr(repetition.Expr, p, nil)
	default:
		t.expr(repetition.Expr, p, Path{keysKnown})
	}
}

func (t *tracer) resource(node *Node, p position, path Path) {
	key := anyKey
	if node.Repetition() != nil {
		if path.wantsShape() {
			if path[0] == size {
				t.record(node, p.as(Steers), anyKey, nil).SizeOnly = true
			}
			return
		}
		key, path = path.split()
	}
	if t.marks != nil {
		t.markedResource(node, p.inside(node, key), path)
		return
	}
	t.record(node, p, key, path)
	if node.Kind != Managed {
		t.relay(node, p.inside(node, key))
	}
}

// relay follows a data source or ephemeral resource, whose every attribute may
// depend on all its arguments and on the server that it asks.
func (t *tracer) relay(node *Node, p position) {
	arguments := expressionsOf(node.Block.Body, "provider", "depends_on", "count", "for_each")
	t.whole(p, arguments...)
	t.repetition(node, p.as(Steers))
	t.provider(node.Provider, p.as(Steers))

	role := Postpones
	if node.Kind == Ephemeral {
		role = Precedes
	}
	for _, awaited := range node.awaited(arguments) {
		if _, fresh := t.enter(awaited, &position{manner: p.as(role).manner, scope: awaited.Scope}, nil); fresh {
			t.record(awaited, p.as(role).at(awaited.Scope), anyKey, nil)
		}
	}
}

// awaited returns the resources whose pending changes make Terraform put off a
// data source: those it names, those in its own depends_on or its modules', and
// with a custom condition everything that it depends on.
func (n *Node) awaited(arguments []hclsyntax.Expression) []*Node {
	waits := n.Scope.references(n.Block.Expr("depends_on"))
	for _, call := range n.Scope.Callers {
		waits = append(waits, call.Scope.references(call.Block.Expr("depends_on"))...)
	}
	indirect := lists.Except(waits, (*Node).IsTargetable)
	for _, lifecycle := range n.Block.Nested("lifecycle") {
		if len(lifecycle.Body.Blocks) > 0 {
			indirect = append(indirect, n)
		}
	}
	return SetOf(slices.Concat(n.Scope.references(arguments...), waits, Upstream(indirect...).Sorted())...).Managed()
}

// provider follows every setting of a provider. A trace that starts there takes
// the name of each.
func (t *tracer) provider(provider *Node, p position) {
	start := p.via == nil
	p = p.at(provider.Scope)
	if _, fresh := t.enter(provider, &p, nil); !fresh {
		return
	}
	if !start {
		p = p.inside(provider, anyKey)
	}
	for _, setting := range provider.Settings() {
		inner := p
		inner.bound = setting.iterators
		if start {
			inner.setting = setting.Name
		}
		if setting.Name == "for_each" {
			t.expr(setting.Expr, inner.as(Steers), Path{size})
		} else {
			t.expr(setting.Expr, inner, nil)
		}
	}
	for _, tie := range provider.ties {
		if start {
			p.setting = tie.Setting
		}
		t.tie(tie, p)
	}
}

func (t *tracer) record(node *Node, p position, key string, path Path) *Read {
	read := Read{
		Node: node, Path: path.withoutShape(), Role: p.role, Setting: p.setting, Chosen: p.chosen, Loose: p.loose,
		keys: slices.Concat(p.keys, []string{key}),
	}
	for hop := p.via; hop != nil; hop = hop.from {
		read.Via = append(read.Via, hop.node)
	}
	slices.Reverse(read.Via)
	t.Reads = append(t.Reads, read)
	return &t.Reads[len(t.Reads)-1]
}

// TraceOf follows an expression that is written in a node's block.
func TraceOf(node *Node, exprs ...hclsyntax.Expression) Trace {
	t := newTracer()
	t.whole(startAt(node.Scope, node), exprs...)
	return t.Trace
}

// TraceAt follows a part of a local's or an output's value.
func (n *Node) TraceAt(path Path) Trace {
	t := newTracer()
	t.node(n, startAt(n.Scope, n), path)
	return t.Trace
}

// Expressions lists the expressions that are written for a node.
func (n *Node) Expressions() []hclsyntax.Expression {
	switch {
	case n.value != nil:
		return []hclsyntax.Expression{n.value}
	case n.Block == nil, n.Kind == Variable, n.Kind == Call && n.Repetition() == nil:
		return nil
	case n.Kind == Call:
		return []hclsyntax.Expression{n.Repetition().Expr}
	}
	return expressionsOf(n.Block.Body, "provider", "depends_on")
}

// Uses follows everything that a node's arguments or value read.
func (n *Node) Uses() Trace {
	if n.value != nil {
		return n.TraceAt(nil)
	}
	return TraceOf(n, n.Expressions()...)
}

// metaArguments are Terraform's own in a resource's block, and never its attributes.
var metaArguments = []string{"provider", "depends_on", "count", "for_each", "lifecycle", "provisioner", "connection"}

// ConfiguredArguments lists the arguments that Terraform compares with the state.
func (n *Node) ConfiguredArguments() map[string][]hclsyntax.Expression {
	ignore := n.Block.Lifecycle("ignore_changes")
	if ignore != nil && hcl.ExprAsKeyword(ignore) == "all" {
		return nil
	}
	arguments := map[string][]hclsyntax.Expression{}
	for name, attr := range n.Block.Body.Attributes {
		arguments[name] = []hclsyntax.Expression{attr.Expr}
	}
	for _, block := range n.Block.Body.Blocks {
		name := tfconfig.GeneratedType(block)
		arguments[name] = append(arguments[name], expressionsOf(block.Body)...)
	}
	for _, meta := range metaArguments {
		delete(arguments, meta)
	}
	for _, ignored := range tfconfig.Elements(ignore) {
		if traversal := tfconfig.StaticPart(ignored); len(traversal) == 1 {
			delete(arguments, traversal.RootName())
		}
	}
	return arguments
}
