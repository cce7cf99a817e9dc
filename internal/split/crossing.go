package split

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// crossing is a value that one root outputs and the other reads.
type crossing struct {
	unit *graph.Node
	// attribute is empty for the whole of it.
	attribute, name      string
	sensitive, mayBeNull bool
}

func (x *crossing) String() string { return strings.TrimSuffix(x.unit.Name+"."+x.attribute, ".") }

// expression keeps the instances' keys, so that the reader's index still works.
func (x *crossing) expression() string {
	switch by := x.unit.RepeatedBy(); {
	case x.attribute == "" || by == "":
		return x.String()
	case by == "count":
		return x.unit.Name + "[*]." + x.attribute
	}
	return fmt.Sprintf("{ for key, item in %s : key => item.%s }", x.unit.Name, x.attribute)
}

// reference is one use of a crossing: the unit's name, and the step that picks the attribute.
type reference struct {
	unit       *graph.Node
	attribute  string
	base, step hcl.Range
}

// referencesIn finds where an expression uses the other root's objects.
func (c *Cut) referencesIn(s side, expr hclsyntax.Expression) []reference {
	return lists.Where(allReferences(c.graph.Root, expr), func(ref reference) bool { return c.isAcross(s, ref.unit) })
}

// allReferences finds where an expression uses any node of its module.
func allReferences(scope *graph.Scope, expr hclsyntax.Expression) (found []reference) {
	free := map[hcl.Range]bool{}
	for _, traversal := range expr.Variables() {
		free[traversal.SourceRange()] = true
	}
	// A parent is visited first, and may hold the attribute that follows an index or a splat.
	following, splats := map[hclsyntax.Node]hcl.Traversal{}, map[hclsyntax.Node]hcl.Range{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.RelativeTraversalExpr:
			if index, ok := e.Source.(*hclsyntax.IndexExpr); ok {
				following[index.Collection] = e.Traversal
			}
		case *hclsyntax.SplatExpr:
			if each, ok := e.Each.(*hclsyntax.RelativeTraversalExpr); ok && each.Source == hclsyntax.Expression(e.Item) {
				if following[e.Source] = each.Traversal; len(each.Traversal) == 1 {
					splats[e.Source] = e.MarkerRange
				}
			}
		case *hclsyntax.ScopeTraversalExpr:
			unit, rest := scope.Resolve(e.Traversal)
			if unit == nil || !free[e.Traversal.SourceRange()] {
				break
			}
			ref := reference{unit: unit, base: e.Traversal[:len(e.Traversal)-len(rest)].SourceRange()}
			if unit.Repetition() != nil && len(rest) == 0 {
				rest = following[node]
			} else if unit.Repetition() != nil {
				rest = rest[1:]
			}
			if step, ok := append(rest[:len(rest):len(rest)], nil)[0].(hcl.TraverseAttr); ok {
				if ref.attribute, ref.step = step.Name, step.SrcRange; unit.Repetition() != nil && !splats[node].Empty() {
					ref.step = hcl.RangeOver(splats[node], step.SrcRange)
				}
			}
			found = append(found, ref)
		}
		return nil
	})
	return found
}

// Crossing lists the values that one root would read from the other.
func (c *Cut) Crossing() []string {
	var names []string
	reader := c.upstream.other()
	for _, unit := range c.has[reader].Sorted() {
		exprs := unit.Expressions()
		if unit.Kind == graph.Call {
			exprs = lists.Map(tfconfig.Arguments(unit.Block.Body), func(a *hclsyntax.Attribute) hclsyntax.Expression {
				return a.Expr
			})
		}
		for _, expr := range exprs {
			if expr != unit.Block.Expr("depends_on") {
				names = append(names, lists.Map(c.referencesIn(reader, expr), func(ref reference) string {
					return (&crossing{unit: ref.unit, attribute: ref.attribute}).String()
				})...)
			}
		}
	}
	return lists.Sorted(names)
}

// read rewrites a reference to go through the other root's state, which drops the sensitive mark.
func (w *writer) read(ref reference) []edit {
	x := &crossing{unit: ref.unit, attribute: ref.attribute}
	if i := slices.IndexFunc(w.crossings, func(other *crossing) bool { return other.String() == x.String() }); i >= 0 {
		x = w.crossings[i]
	} else {
		w.describe(x, ref.base)
		w.crossings = append(w.crossings, x)
	}
	text := fmt.Sprintf("data.terraform_remote_state.%s.outputs.%s", w.readName, x.name)
	if x.sensitive {
		text = "sensitive(" + text + ")"
	}
	if ref.attribute == "" {
		return []edit{replacing(ref.base, text)}
	}
	return []edit{replacing(ref.base, text), replacing(ref.step, "")}
}

func (w *writer) describe(x *crossing, at hcl.Range) {
	stem := x.unit.Block.Name
	_, kind, _ := strings.Cut(x.unit.Address.Type, "_")
	if slices.Contains([]string{"main", "this", "default"}, stem) && kind != "" {
		stem = kind
	}
	if !strings.HasPrefix(x.attribute, stem+"_") {
		stem = strings.TrimSuffix(stem+"_"+x.attribute, "_")
	} else {
		stem = x.attribute
	}
	if x.attribute == "" && x.unit.Repetition() != nil {
		stem = "all_" + stem
	}
	x.name = unused(stem, func(name string) bool {
		return w.graph.Root.Outputs[name] != nil ||
			slices.ContainsFunc(w.crossings, func(other *crossing) bool { return other.name == name })
	})
	x.sensitive = w.isSensitive(x.unit, x.attribute)
	if x.sensitive && x.attribute == "" {
		w.fail(refuse(at, "all of %s would cross, and its sensitive parts would lose their mark. Refer to its attributes",
			x.unit))
	}
	for _, output := range outputsOf(x.unit, x.attribute) {
		if output.Block.Flag("ephemeral") {
			w.fail(refuse(at, "%s is ephemeral, so it cannot cross", output))
		}
		expr, scope := output.Value()
		x.mayBeNull = x.mayBeNull || mentionsNull.MatchString(scope.Code(expr))
	}
	if x.unit.Kind == graph.Managed && x.attribute != "" {
		attribute := w.schemaOf(x.unit).Attributes[x.attribute]
		_, isSet := tfconfig.Constant(x.unit.Block.Expr(x.attribute), cty.DynamicPseudoType)
		x.mayBeNull = attribute != nil && attribute.Optional && !attribute.Computed && !isSet
	}
	x.mayBeNull = x.mayBeNull && x.unit.Repetition() == nil
}

var mentionsNull = regexp.MustCompile(`\bnull\b|\bone\(|^var\.`)

func unused(name string, isTaken func(string) bool) string {
	free := name
	for n := 2; isTaken(free); n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	return free
}

// outputsOf returns a module's output, or with no name all of them.
func outputsOf(call *graph.Node, name string) []*graph.Node {
	if call.Kind != graph.Call {
		return nil
	}
	return lists.Where(call.Child.Nodes, func(n *graph.Node) bool {
		return n.Kind == graph.Output && (name == "" || n.ShortName() == name)
	})
}
