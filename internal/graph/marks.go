package graph

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/tfconfig"
)

// Schema reports whether a provider marks anything at a path into a resource. It also gives that path as the code
// has it: without the indexes of nested blocks, and no further than to where the marks of all parts become one.
type Schema func(resource *Node, path Path) (inCode Path, isMarked bool)

// marks makes a tracer follow a value as Terraform's sensitive mark does.
type marks struct {
	schema Schema
	found  bool
}

// IsSensitive reports whether Terraform marks anything at a path into any instance of a resource or a module.
func (n *Node) IsSensitive(path Path, schema Schema) bool {
	t := newTracer()
	if t.marks = (&marks{schema: schema}); n.Repetition() != nil {
		path = slices.Concat(Path{anyKey}, path)
	}
	t.node(n, startAt(n.Scope, n), path)
	return t.marks.found
}

// markIf leaves out what can only make the value unknown.
func (t *tracer) markIf(isMarked bool, p position) {
	t.marks.found = t.marks.found || (isMarked && p.role < Blurs)
}

// markedResource needs no relay: a mark passes from an argument only to the attribute of its name.
func (t *tracer) markedResource(node *Node, p position, path Path) {
	inCode, isMarked := t.marks.schema(node, path.withoutShape())
	t.markIf(isMarked, p)
	t.arguments(node.Block.Body, p, inCode, metaArguments...)
}

// arguments follows the part of a body that a path of names leads to.
func (t *tracer) arguments(body *hclsyntax.Body, p position, path Path, except ...string) {
	step, rest := path.split()
	isWanted := func(name string) bool { return (step == anyKey || step == name) && !slices.Contains(except, name) }
	for _, argument := range tfconfig.Arguments(body) {
		if isWanted(argument.Name) {
			t.expr(argument.Expr, p, rest)
		}
	}
	for _, block := range body.Blocks {
		switch {
		case !isWanted(tfconfig.GeneratedType(block)):
		case block.Type != "dynamic":
			t.arguments(block.Body, p, rest)
		default:
			dynamic, inner := tfconfig.BlockOf(block), p
			t.expr(dynamic.Expr("for_each"), p, Path{size})
			inner.bound = iteratorOf(block, p.bound)
			for _, content := range dynamic.Nested("content") {
				t.arguments(content.Body, inner, rest)
			}
		}
	}
}

// markedCall follows a function that treats marks in its own way, and reports whether this is one.
func (t *tracer) markedCall(call *hclsyntax.FunctionCallExpr, p position) bool {
	switch call.Name {
	case "sensitive":
		t.markIf(true, p)
	case "nonsensitive", "issensitive":
	case "one", "coalesce": // a mark anywhere in an argument goes to all of the result
		t.whole(p, call.Args...)
	default:
		return false
	}
	return true
}
