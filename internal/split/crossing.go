package split

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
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
	// kind is the attribute's type, where a schema gives it.
	kind cty.Type
}

func (x *crossing) String() string { return strings.TrimSuffix(x.unit.Name+"."+x.attribute, ".") }

// expression keeps the instances' keys, so that the reader's index still works.
func (x *crossing) expression() string {
	switch by := x.unit.RepeatedBy(); {
	case x.attribute != "" && isOptional(x.unit):
		return "one(" + x.unit.Name + "[*]." + x.attribute + ")"
	case x.attribute == "" || by == "":
		return x.String()
	case by == "count":
		return x.unit.Name + "[*]." + x.attribute
	}
	return fmt.Sprintf("{ for key, item in %s : key => item.%s }", x.unit.Name, x.attribute)
}

// isOptional reports whether OpenTofu may switch a unit off, which makes it null.
func isOptional(unit *graph.Node) bool { return unit.Block.Lifecycle("enabled") != nil }

// null has the type, since a terraform_data takes a null of another type for a change.
func (x *crossing) null() string {
	if x.kind.IsPrimitiveType() {
		return "to" + x.kind.FriendlyName() + "(null)"
	}
	return "null"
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
		w.describe(x, ref)
		w.crossings = append(w.crossings, x)
	}
	text := fmt.Sprintf("data.terraform_remote_state.%s.outputs.%s", w.readName, x.name)
	if x.sensitive && w.isSensitive(ref.unit, ref.path) {
		text = "sensitive(" + text + ")"
	}
	edits := []edit{replacing(ref.base, text)}
	if ref.attribute == "" {
		return edits
	} else if ref.index != nil { // a.0.b.0 must not become a.0.0, which does not parse
		edits = append(edits, replacing(ref.index.SrcRange, "["+tfconfig.Literal(ref.index.Key)+"]"))
	}
	return append(edits, replacing(ref.step, ""))
}

func (w *writer) describe(x *crossing, ref reference) {
	at, stem := ref.base, x.unit.Block.Name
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
	x.sensitive = w.isSensitive(x.unit, ref.path[:min(len(ref.path), 1)])
	if x.sensitive && x.attribute == "" {
		w.fail(refuse(at, "all of %s would cross, and its sensitive parts would lose their mark. Refer to its attributes",
			x.unit))
	}
	for _, output := range outputsOf(x.unit, x.attribute) {
		if output.Block.Flag("ephemeral") {
			w.fail(refuse(at, "%s is ephemeral, so it cannot cross", output))
		}
	}
	w.describeNull(x, ref)
}

// describeNull works out whether the value may be null, which a state does not hold.
func (w *writer) describeNull(x *crossing, source reference) {
	for _, output := range outputsOf(x.unit, x.attribute) {
		expr, scope := output.Value()
		x.mayBeNull = x.mayBeNull || mentionsNull.MatchString(scope.Code(expr))
		_, isPlain := expr.(*hclsyntax.ScopeTraversalExpr)
		if refs := allReferences(scope, expr); isPlain && x.attribute != "" && len(refs) == 1 && len(refs[0].path) == 1 {
			source = refs[0] // the output only hands that attribute on
		}
	}
	if source.unit.Kind == graph.Managed && source.attribute != "" {
		attribute := cmp.Or(w.schemaOf(source.unit).Attributes[source.attribute], &tfjson.SchemaAttribute{})
		_, isSet := tfconfig.Constant(source.unit.Block.Expr(source.attribute), cty.DynamicPseudoType)
		x.mayBeNull, x.kind = attribute.Optional && !attribute.Computed && !isSet, attribute.AttributeType
	}
	x.mayBeNull = (x.mayBeNull && x.unit.Repetition() == nil) || (x.attribute == "" && isOptional(x.unit))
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
