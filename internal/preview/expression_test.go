package preview

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/source"
)

func TestExpressionGivesTheValueBack(t *testing.T) {
	text := cty.StringVal("${x} %{y} \"q\" \\ \n ü $${z}")
	partly := cty.ObjectVal(map[string]cty.Value{
		"for": cty.DynamicVal, "${k}": cty.TupleVal([]cty.Value{text, cty.DynamicVal}),
	})
	for _, value := range []cty.Value{
		text, partly, cty.MustParseNumberVal("-12345678901234567890.5"), cty.NullVal(cty.DynamicPseudoType),
		cty.SetVal([]cty.Value{text}), cty.MapVal(map[string]cty.Value{"k": cty.ListVal([]cty.Value{cty.True})}),
	} {
		g := fixture.Must(source.Graph(graph.Options{Dir: fixture.Dir(t, "locals { it = "+expression(value)+" }")}, ""))
		if got := eval.Root(g, eval.Inputs{}).Of(g.Root.Node("local.it")); !got.RawEquals(value) {
			t.Errorf("%s gives %#v, want %#v", expression(value), got, value)
		}
	}
	known, unknown := split(partly)
	if got := join(known, unknown, nil); !got.RawEquals(partly) {
		t.Errorf("split and joined, it is %#v", got)
	}
}
