package graph

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/tfconfig"
)

// binding is a name that a for expression, a splat or a dynamic block gives to
// the elements of a collection.
type binding struct {
	name       string
	splat      *hclsyntax.AnonSymbolExpr
	part       elementPart
	collection hclsyntax.Expression
	key        string
	outer      *binding
}

// iteratorOf binds the iterator of a dynamic block.
func iteratorOf(block *hclsyntax.Block, outer *binding) *binding {
	collection := tfconfig.BlockOf(block).Expr("for_each")
	return &binding{name: IteratorName(block), part: pair, collection: collection, key: anyKey, outer: outer}
}

// IteratorName is what a dynamic block's content calls each element.
func IteratorName(block *hclsyntax.Block) string {
	return cmp.Or(NameAt(tfconfig.StaticPart(tfconfig.BlockOf(block).Expr("iterator")), 0), tfconfig.GeneratedType(block))
}

type elementPart int

const (
	elementValue elementPart = iota
	elementKey
	// pair has the attributes key and value, as `each` does.
	pair
)

// expr follows the part of an expression's value that path leads to.
func (t *tracer) expr(expr hclsyntax.Expression, p position, path Path) {
	switch e := expr.(type) {
	case nil, *hclsyntax.LiteralValueExpr:
	case *hclsyntax.ScopeTraversalExpr:
		t.reference(e.Traversal, p, path)
	case *hclsyntax.RelativeTraversalExpr:
		t.expr(e.Source, p, slices.Concat(PathOf(e.Traversal), path))
	case *hclsyntax.IndexExpr:
		t.index(e.Collection, e.Key, p, path)
	case *hclsyntax.ParenthesesExpr:
		t.expr(e.Expression, p, path)
	case *hclsyntax.TemplateWrapExpr:
		t.expr(e.Wrapped, p, path)
	case *hclsyntax.ConditionalExpr:
		t.expr(e.Condition, p.as(Steers), nil)
		t.each(p.choosing(), path, e.TrueResult, e.FalseResult)
	case *hclsyntax.ObjectConsExpr:
		t.object(e, p, path)
	case *hclsyntax.ObjectConsKeyExpr:
		if _, constant := tfconfig.ConstantText(e); !constant {
			t.expr(e.Wrapped, p, nil)
		}
	case *hclsyntax.TupleConsExpr:
		step, rest := path.split()
		for i, item := range e.Exprs {
			if step == anyKey || step == strconv.Itoa(i) {
				t.expr(item, p, rest)
			}
		}
	case *hclsyntax.ForExpr:
		t.loop(e, p, path)
	case *hclsyntax.SplatExpr:
		t.splat(e, p, path)
	case *hclsyntax.AnonSymbolExpr:
		for b := p.bound; b != nil; b = b.outer {
			if b.splat == e {
				t.element(b, p, path)
			}
		}
	case *hclsyntax.FunctionCallExpr:
		t.call(e, p, path)
	case *hclsyntax.TemplateExpr:
		t.whole(p, e.Parts...)
	case *hclsyntax.TemplateJoinExpr:
		t.whole(p, e.Tuple)
	case *hclsyntax.BinaryOpExpr:
		if isNull(e.LHS) || isNull(e.RHS) { // what is inside a collection does not make it null
			t.each(p, Path{size}, e.LHS, e.RHS)
		} else {
			t.whole(p, e.LHS, e.RHS)
		}
	case *hclsyntax.UnaryOpExpr:
		t.whole(p, e.Val)
	default:
		for _, traversal := range e.Variables() {
			t.reference(traversal, p, nil)
		}
	}
}

// each follows the same part of several expressions.
func (t *tracer) each(p position, path Path, exprs ...hclsyntax.Expression) {
	for _, expr := range exprs {
		t.expr(expr, p, path)
	}
}

func (t *tracer) whole(p position, exprs ...hclsyntax.Expression) { t.each(p, nil, exprs...) }

func (t *tracer) index(collection, key hclsyntax.Expression, p position, path Path) {
	step, constant := tfconfig.ConstantText(key)
	if !constant {
		t.expr(key, p.as(Steers), nil)
		step = anyKey
		if own := tfconfig.StaticPart(key); len(own) == 2 && isOwnKey(own) {
			step = p.ownerKey
		}
		p.chosen = p.chosen || step == anyKey
	}
	t.expr(collection, p, slices.Concat(Path{step}, path))
}

func isOwnKey(traversal hcl.Traversal) bool {
	name := traversal.RootName() + "." + NameAt(traversal, 1)
	return name == "each.key" || name == "count.index"
}

func (t *tracer) object(object *hclsyntax.ObjectConsExpr, p position, path Path) {
	step, rest := path.split()
	for _, item := range object.Items {
		key, constant := tfconfig.ConstantText(item.KeyExpr)
		if !constant {
			t.expr(item.KeyExpr, p.as(Steers), nil)
		}
		if !isShape(step) && (step == anyKey || !constant || step == key) {
			t.expr(item.ValueExpr, p, rest)
		}
	}
}

func (t *tracer) loop(loop *hclsyntax.ForExpr, p position, path Path) {
	step, rest := path.split()
	key, shape := anyKey, size
	if same := tfconfig.StaticPart(loop.KeyExpr); len(same) == 1 && same.RootName() == loop.KeyVar && !isShape(step) &&
		step != anyKey {
		// { for k, v in x : k => ... }["east"] concerns only x["east"].
		key, shape = step, keysKnown
	} else if step == keysKnown {
		shape = keysKnown
	}
	t.expr(loop.CollExpr, p.as(Steers), Path{shape})
	value := &binding{name: loop.ValVar, collection: loop.CollExpr, key: key, outer: p.bound}
	p.bound = &binding{name: loop.KeyVar, part: elementKey, outer: value}
	t.whole(p.as(Steers), loop.KeyExpr, loop.CondExpr)
	if isShape(step) {
		return
	}
	if loop.Group {
		_, rest = rest.split()
	}
	if loop.CondExpr != nil {
		p = p.choosing()
	}
	t.expr(loop.ValExpr, p, rest)
}

func (t *tracer) splat(splat *hclsyntax.SplatExpr, p position, path Path) {
	if path.wantsShape() {
		t.expr(splat.Source, p, path)
		return
	}
	key, rest := path.split()
	node, more := p.scope.Resolve(tfconfig.StaticPart(splat.Source))
	if node != nil && len(more) == 0 && node.value == nil && node.Kind != Variable && node.Repetition() == nil {
		key = "" // a splat wraps a single object in a list
	}
	p.bound = &binding{splat: splat.Item, collection: splat.Source, key: key, outer: p.bound}
	t.expr(splat.Each, p, rest)
}

// symbol follows a reference to an iterator, and reports whether it was one.
func (t *tracer) symbol(traversal hcl.Traversal, p position, path Path) bool {
	path = slices.Concat(PathOf(traversal[1:]), path)
	for b := p.bound; b != nil; b = b.outer {
		if b.name == traversal.RootName() {
			t.element(b, p, path)
			return true
		}
	}
	if traversal.RootName() != "each" {
		return false
	}
	if p.owner != nil && p.owner.Repetition() != nil {
		each := &binding{part: pair, collection: p.owner.Repetition().Expr, key: p.ownerKey}
		p.owner = nil // `each` has no meaning within for_each itself
		t.element(each, p, path)
	}
	return true
}

func (t *tracer) element(b *binding, p position, path Path) {
	p.bound = b.outer
	if b.part == pair {
		var name string
		if name, path = path.split(); name == "key" {
			t.expr(b.collection, p, Path{keysKnown})
			return
		}
	}
	switch {
	case b.part == elementKey: // the loop has followed the collection's keys already
	case b.splat != nil && b.key == "":
		t.expr(b.collection, p, path)
	default:
		t.expr(b.collection, p, slices.Concat(Path{b.key}, path))
	}
}

func (t *tracer) call(call *hclsyntax.FunctionCallExpr, p position, path Path) {
	args := call.Args
	step, rest := path.split()
	reindexed := slices.Concat(Path{anyKey}, rest)
	if isShape(step) {
		reindexed = path
	}
	name := call.Name
	if call.ExpandFinal {
		name = ""
	}
	switch {
	case t.marks != nil && t.markedCall(call, p):
	case name == "timestamp" || name == "uuid" || name == "bcrypt" || name == "plantimestamp":
		if p.role != Blurs {
			t.Fresh = name
		}
		if name != "plantimestamp" && !p.loose && !p.chosen {
			t.FreshUnknown = name
		}
		t.whole(p, args...)
	case slices.Contains([]string{"sensitive", "nonsensitive", "ephemeralasnull", "tomap", "tolist", "merge"}, name):
		t.each(p, path, args...)
	case name == "try" || name == "coalesce" || name == "coalescelist":
		t.each(p.choosing(), path, args...)
		if name == "try" && len(path) > 0 { // it gives up on a value that is unknown anywhere
			t.each(p.choosing().as(Blurs), nil, args...)
		}
	case name == "values" || name == "concat" || name == "reverse":
		t.each(p, reindexed, args...)
	case name == "length" || name == "keys":
		shape := size
		if step == keysKnown {
			shape = keysKnown
		}
		t.each(p, Path{shape}, args...)
	case name == "one":
		t.each(p, slices.Concat(Path{anyKey}, path), args...)
	case name == "element" && len(args) == 2:
		t.expr(args[1], p.as(Steers), nil)
		t.expr(args[0], p.choosing(), slices.Concat(Path{anyKey}, path))
	case name == "lookup" && len(args) >= 2:
		t.index(args[0], args[1], p.choosing(), path)
		t.each(p.choosing(), path, args[2:]...)
		t.expr(args[0], p.choosing().as(Blurs), nil) // as try does
	case name == "zipmap" && len(args) == 2:
		t.expr(args[0], p.as(Steers), nil)
		if !isShape(step) {
			t.expr(args[1], p, reindexed)
		}
	default:
		// A set's members are its keys, so toset hides nothing.
		p.loose = p.loose || (len(path) > 0 && name != "toset")
		t.whole(p, args...)
	}
}

// PathOf is the path that some steps of a reference take.
func PathOf(traversal hcl.Traversal) Path {
	path := make(Path, len(traversal))
	for i := range traversal {
		key, _ := CutKey(traversal[i:])
		var constant bool
		if path[i], constant = tfconfig.ConstantText(key); !constant {
			path[i] = cmp.Or(NameAt(traversal, i), anyKey)
		}
	}
	return path
}

func isNull(expr hclsyntax.Expression) bool {
	literal, isLiteral := expr.(*hclsyntax.LiteralValueExpr)
	return isLiteral && literal.Val.IsNull()
}
