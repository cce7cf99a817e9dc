package graph

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// GateKind says what must be settled.
type GateKind string

// The kinds of gate.
const (
	ProviderGate GateKind = "provider"
	CountGate    GateKind = "count"
	ForEachGate  GateKind = "for_each"
	EnabledGate  GateKind = "enabled"
	ImportGate   GateKind = "import"
	FileGate     GateKind = "file"
)

// Gate is a value that Terraform needs during plan, and where it comes from.
type Gate struct {
	Kind GateKind
	// Node cannot be planned, nor anything that depends on it, until the value is settled.
	Node *Node
	// Key picks one instance of a provider with for_each, which OpenTofu allows.
	Key   addr.Key
	Range hcl.Range
	Trace

	// named has what the gate's own expressions refer to.
	named []*Node
}

// Needs returns every resource that the gate's expressions depend on. It is for
// when Terraform finds a value unknown in a way that the reads do not show.
func (g *Gate) Needs() []*Node { return UpTo(g.named, Managed, Provider, Call).Managed() }

// String names the gate and its place.
func (g *Gate) String() string {
	subject := fmt.Sprintf("%s of %s", g.Kind, g.Node)
	switch g.Kind {
	case ProviderGate:
		subject = fmt.Sprintf("provider %q%s", g.Node.ShortName(), g.Key)
		if g.Node.Scope.Parent != nil {
			subject += " in " + g.Node.Scope.String()
		}
	case FileGate:
		subject = fmt.Sprintf("a file name in %s", g.Node)
	default:
	}
	if g.Range.Filename == "" {
		return subject
	}
	return fmt.Sprintf("%s (%s)", subject, tfconfig.Place(g.Range))
}

// Gates returns the node's own gates, whether or not they read anything.
func (n *Node) Gates() []*Gate {
	if n.Kind == Provider {
		return []*Gate{n.GateAt(addr.NoKey)}
	}
	var gates []*Gate
	add := func(kind GateKind, at hcl.Range, trace Trace, named ...*Node) {
		gates = append(gates, &Gate{Kind: kind, Node: n, Range: at, Trace: trace, named: named})
	}
	if repetition := n.Repetition(); repetition != nil {
		t := newTracer()
		t.repetition(n, startAt(n.Scope, nil))
		add(GateKind(repetition.Name), repetition.SrcRange, t.Trace, n.Scope.references(repetition.Expr)...)
	}
	if enabled := n.Block.Lifecycle("enabled"); enabled != nil { // OpenTofu's
		add(EnabledGate, enabled.Range(), TraceOf(n, enabled), n.Scope.references(enabled)...)
	}
	for _, block := range n.Imports {
		t, owner := newTracer(), &Node{Block: block.Block}
		t.repetition(owner, startAt(block.Scope, nil))
		t.whole(startAt(block.Scope, owner), block.Expr("id"), block.Expr("identity"))
		add(ImportGate, hcl.RangeOver(block.Header, block.Body.SrcRange), t.Trace,
			block.Scope.references(expressionsOf(block.Body, "provider")...)...)
	}
	for _, call := range n.FileCalls() {
		t := newTracer()
		t.whole(startAt(n.WrittenIn()), call.Args[0])
		add(FileGate, call.Range(), t.Trace)
	}
	return gates
}

// GateAt returns the gate of one instance of a provider. With no key it has what any instance reads.
func (n *Node) GateAt(key addr.Key) *Gate {
	t, start := newTracer(), startAt(n.Scope, n)
	if key != addr.NoKey {
		start.ownerKey = key.Text()
	}
	t.provider(n, start)
	return &Gate{Kind: ProviderGate, Node: n, Key: key, Range: n.Range(), Trace: t.Trace}
}

// FileCalls lists the node's calls of functions that read the file named by
// their first argument.
func (n *Node) FileCalls() []*hclsyntax.FunctionCallExpr {
	return lists.Where(n.Calls(ReadsFile), func(call *hclsyntax.FunctionCallExpr) bool { return len(call.Args) > 0 })
}

// ReadsFile reports whether a function fails without the file that its first argument names.
func ReadsFile(function string) bool {
	return function == "templatefile" || strings.HasPrefix(function, "file") && function != "fileexists" &&
		function != "fileset"
}

// Calls lists the node's calls of the functions wanted.
func (n *Node) Calls(wanted func(function string) bool) (calls []*hclsyntax.FunctionCallExpr) {
	for _, expr := range n.Expressions() {
		calls = append(calls, tfconfig.Calls(expr, wanted)...)
	}
	return calls
}

// ProviderGates returns the gate of every provider that reads anything.
func (g *Graph) ProviderGates() []*Gate {
	return lists.Where(lists.FlatMap(g.Providers(), (*Node).Gates), func(gate *Gate) bool { return len(gate.Reads) > 0 })
}

// Trigger is one entry of replace_triggered_by.
type Trigger struct {
	Node *Node
	// Key is the instance's key as written, or nil.
	Key  hclsyntax.Expression
	Path Path
}

// Triggers lists a resource's replace_triggered_by.
func (n *Node) Triggers() []Trigger {
	var triggers []Trigger
	for _, expr := range tfconfig.Elements(n.Block.Lifecycle("replace_triggered_by")) {
		node, rest := n.Scope.Resolve(tfconfig.StaticPart(expr))
		if node == nil {
			continue
		}
		trigger := Trigger{Node: node, Key: computedKey(expr)}
		if trigger.Key == nil && node.Repetition() != nil {
			trigger.Key, rest = CutKey(rest)
		}
		trigger.Path = PathOf(rest)
		triggers = append(triggers, trigger)
	}
	return triggers
}

func computedKey(expr hclsyntax.Expression) hclsyntax.Expression {
	switch expr := expr.(type) {
	case *hclsyntax.IndexExpr:
		return expr.Key
	case *hclsyntax.RelativeTraversalExpr:
		return computedKey(expr.Source)
	}
	return nil
}
