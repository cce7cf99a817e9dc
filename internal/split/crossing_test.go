package split

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// nestedIn puts a value at the end of a dotted name.
func nestedIn(name string, value cty.Value) *hcl.EvalContext {
	first, rest, isNested := strings.Cut(name, ".")
	if isNested {
		value = cty.ObjectVal(nestedIn(rest, value).Variables)
	}
	return &hcl.EvalContext{Variables: map[string]cty.Value{first: value}}
}

func valueOf(code string, context *hcl.EvalContext) (value cty.Value, isValid bool) {
	expr, err := tfconfig.ParseExpression(code)
	if err != nil {
		return cty.NilVal, false
	}
	value, problems := expr.Value(context)
	return value, !problems.HasErrors()
}

// waysInto lists each reference of up to some steps that leads somewhere.
func waysInto(start string, context *hcl.EvalContext, depth int) []string {
	if _, isValid := valueOf(start, context); !isValid || depth < 0 {
		return nil
	}
	steps := []string{
		"[0]", ".0", "[0 + 0]", `["k"]`, ".k", `[true ? "k" : ""]`, "[*]", ".*", ".id", `["id"]`, ".rule", ".tags",
	}
	longer := lists.FlatMap(steps, func(step string) []string { return waysInto(start+step, context, depth-1) })
	return append(longer, start)
}

// However a reference is written, the read of the output must give what it gave.
func TestReadsKeepTheirValues(t *testing.T) {
	instance := func(n int) string {
		return fmt.Sprintf(`{ id = "i%d", rule = [{ id = "r%[1]d" }, { id = "s%[1]d" }], tags = { id = "t%[1]d" } }`, n)
	}
	for repetition, object := range map[string]string{
		"":                     instance(0),
		"count = 2":            "[" + instance(0) + "," + instance(1) + "]",
		"for_each = { k = 1 }": "{ k = " + instance(0) + " }",
	} {
		value, _ := valueOf(object, nil)
		upstream := nestedIn("x_plain.a", value)
		ways := waysInto("x_plain.a", upstream, 4)
		files, err := plan(t, "resource \"x_plain\" \"a\" { "+repetition+" }\n"+
			second("v = [\n"+strings.Join(ways, ",\n")+"\n]"), "x_y.b")
		fixture.Error(t, err, "")

		outputs := map[string]cty.Value{}
		for _, block := range fixture.Must(tfconfig.Parse("o.tf", []byte(files["site/outputs.tf"]))).Body.Blocks {
			outputs[block.Labels[0]], _ = block.Body.Attributes["value"].Expr.Value(upstream)
		}
		downstream := nestedIn("data.terraform_remote_state.site.outputs", cty.ObjectVal(outputs))
		reader := fixture.Must(tfconfig.Parse("r.tf", []byte(files["new/main.tf"])))
		reads := tfconfig.Elements(reader.Body.Blocks[0].Body.Attributes["v"].Expr)
		fixture.Equal(t, []any{len(reads), len(ways) > 100}, []any{len(ways), true})
		for i, read := range reads {
			want, _ := valueOf(ways[i], upstream)
			if got, _ := read.Value(downstream); !got.RawEquals(want) {
				t.Errorf("with %q, %s became %s", repetition, ways[i], read.Range().SliceBytes(reader.Source))
			}
		}
	}
}
