package preview

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/source"
)

// Long ones are written in pieces.
func TestExpressionGivesLongCollectionsBack(t *testing.T) {
	for _, size := range []int{200, 201, 450} {
		items, members := []cty.Value{}, map[string]cty.Value{}
		for i := range size {
			items = append(items, cty.ObjectVal(map[string]cty.Value{"n": cty.NumberIntVal(int64(i))}))
			members[fmt.Sprint(i)] = items[i]
		}
		for _, value := range []cty.Value{cty.ListVal(items), cty.SetVal(items), cty.MapVal(members)} {
			if got := evaluated(t, shadow.Expression(value)); !got.RawEquals(value) {
				t.Errorf("a %s of %d comes back as a %s", value.Type().FriendlyName(), size, got.Type().FriendlyName())
			}
		}
	}
}

func TestExpressionGivesTheValueBack(t *testing.T) {
	text := cty.StringVal("${x} %{y} \"q\" \\ \n ü $${z}")
	partly := cty.ObjectVal(map[string]cty.Value{
		"for": cty.DynamicVal, "${k}": cty.TupleVal([]cty.Value{text, cty.DynamicVal}),
	})
	for _, value := range []cty.Value{
		text, partly, cty.MustParseNumberVal("-12345678901234567890.5"), cty.NullVal(cty.DynamicPseudoType),
		cty.SetVal([]cty.Value{text}), cty.MapVal(map[string]cty.Value{"k": cty.ListVal([]cty.Value{cty.True})}),
	} {
		if got := evaluated(t, shadow.Expression(value)); !got.RawEquals(value) {
			t.Errorf("%s gives %#v, want %#v", shadow.Expression(value), got, value)
		}
	}
	if got := throughPlan(partly, cty.DynamicPseudoType); !got.RawEquals(partly) {
		t.Errorf("split and joined, it is %#v", got)
	}
}

// A null or an empty collection has a type too, and terraform_data is replaced when that changes.
func TestAnOutputKeepsItsTypeOnTheWayFromAPlan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		value := randomValue(random, randomType(random, 3))
		read := throughPlan(value, value.Type())
		if got := evaluated(t, shadow.Expression(read)); !got.RawEquals(value) {
			t.Fatalf("%s gives %#v, want %#v", shadow.Expression(read), got, value)
		}
	}
}

func TestKnownPartsKeepTheirTypesBesideUnknownOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		known := randomValue(random, randomType(random, 2))
		item := cty.ObjectVal(map[string]cty.Value{"id": cty.UnknownVal(cty.String), "known": known})
		value := cty.MapVal(map[string]cty.Value{"k": cty.ListVal([]cty.Value{item})})
		read := throughPlan(value, value.Type())
		if got := evaluated(t, shadow.Expression(read)+".k[0].known"); !got.RawEquals(known) {
			t.Fatalf("%s gives %#v, want %#v", shadow.Expression(read), got, known)
		}
	}
}

func throughPlan(value cty.Value, kind cty.Type) cty.Value {
	known, unknown := split(value)
	return join(known, unknown, kind)
}

func evaluated(t *testing.T, code string) cty.Value {
	t.Helper()
	g := fixture.Must(source.Graph(graph.Options{Dir: fixture.Dir(t, "locals { it = "+code+" }")}, ""))
	return eval.Root(g, eval.Inputs{}).Of(g.Root.Node("local.it"))
}

func randomType(random *rand.Rand, depth int) cty.Type {
	if depth == 0 {
		return []cty.Type{cty.String, cty.Number, cty.Bool}[random.IntN(3)]
	}
	a, b := randomType(random, depth-1), randomType(random, random.IntN(depth))
	return []cty.Type{
		cty.List(a), cty.Set(a), cty.Map(a), cty.Tuple([]cty.Type{a, b}),
		cty.Object(map[string]cty.Type{"for": a, "b": b}), b,
	}[random.IntN(6)]
}

func randomValue(random *rand.Rand, kind cty.Type) cty.Value {
	items, members := []cty.Value{}, map[string]cty.Value{}
	switch {
	case random.IntN(5) == 0:
		return cty.NullVal(kind)
	case kind.IsPrimitiveType():
		return map[cty.Type]cty.Value{
			cty.String: cty.StringVal("1"), cty.Number: cty.NumberIntVal(random.Int64N(9)), cty.Bool: cty.True,
		}[kind]
	case kind.IsTupleType():
		return cty.TupleVal([]cty.Value{
			randomValue(random, kind.TupleElementType(0)), randomValue(random, kind.TupleElementType(1)),
		})
	case kind.IsObjectType():
		return cty.ObjectVal(map[string]cty.Value{
			"for": randomValue(random, kind.AttributeType("for")), "b": randomValue(random, kind.AttributeType("b")),
		})
	}
	for i := range random.IntN(3) {
		items = append(items, randomValue(random, kind.ElementType()))
		members[fmt.Sprint(i)] = items[i]
	}
	switch {
	case kind.IsMapType() && len(items) == 0:
		return cty.MapValEmpty(kind.ElementType())
	case kind.IsMapType():
		return cty.MapVal(members)
	case kind.IsSetType() && len(items) == 0:
		return cty.SetValEmpty(kind.ElementType())
	case kind.IsSetType():
		return cty.SetVal(items)
	case len(items) == 0:
		return cty.ListValEmpty(kind.ElementType())
	}
	return cty.ListVal(items)
}
