//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Only Terraform is given these variables, so to eval they are what a resource's attributes are.
const (
	unknownVariables = `
variable "text" { type = string }
variable "empty" {}
variable "list" { type = list(string) }
variable "map" {}
`
	theirValues = `{"text": "a", "empty": "", "list": ["a", "b"], "map": {"a": 1}}`
)

var arguments = strings.Split(`""; "a"; "b"; "a/b/"; "/(a)/"; "$1"; "%s-%v"; "1"; "true"; "é "; "[1]"; "a: 1"; `+
	`0; 1; 2; -1; 1.5; 16; true; null; tostring(null); []; ["a"]; [1, "a"]; ["b", "", "b"]; [null]; [["a"], []]; `+
	`tolist(["b", "a"]); toset(["a"]); toset([2, "1"]); {}; { a = 1 }; { a = null, b = "" }; tomap({ a = "x" }); `+
	`tomap({ b = 2 }); var.text; var.empty; var.list; var.map; "a${var.text}"; [var.text]; ["a", var.empty]; `+
	`toset([var.text, "a"]); { a = var.text }; tomap({ b = var.text, a = "x" }); { (var.text) = 1 }`, "; ")

// mayFail fits the calls that fail for the type of an argument that is not known, or only in an older Terraform.
var mayFail = regexp.MustCompile(`var\.|contains\(.*null|element\(.*-1`)

// TestRandomValuesAreTerraforms calls every function with random arguments. Whatever eval
// knows, a failure included, must be what Terraform gives.
func TestRandomValuesAreTerraforms(t *testing.T) {
	t.Parallel()
	forSeeds(t, 1, func(t *testing.T, random *rand.Rand) {
		s := newSandbox(t, map[string]string{"variables.tf": unknownVariables, "given.tfvars.json": theirValues})
		var functions tfjson.MetadataFunctions
		must(t, json.Unmarshal([]byte(s.ok("tf", "metadata", "functions", "-json").Stdout), &functions))
		module := eval.Root(fixture.Must(source.Graph(graph.Options{Dir: s.Work}, "")), eval.Inputs{})
		known := map[string]cty.Value{}
		for _, name := range lists.Keys(functions.Signatures) {
			failures := 0
			for range 200 {
				call := fmt.Sprintf(`try(%s, "fails")`, randomCall(name, functions.Signatures[name], random))
				value := module.Value(fixture.Must(tfconfig.ParseExpression(call)))
				if value.RawEquals(cty.StringVal("fails")) {
					if failures++; failures > 50 {
						continue
					}
				}
				if value.IsWhollyKnown() && !strings.Contains(name, "::") && !strings.Contains(name, "sensitive") {
					known[call] = value
				}
			}
		}
		calls := lists.Keys(known)
		must(t, s.Write(map[string]string{
			"main.tf": "output \"all\" { value = [jsonencode(" + strings.Join(calls, "),\njsonencode(") + ")] }",
		}))
		s.ok("tf", "apply", "-auto-approve", "-var-file=given.tfvars.json")
		var theirs []string
		must(t, json.Unmarshal([]byte(s.ok("tf", "output", "-json", "all").Stdout), &theirs))
		if len(theirs) < 3000 {
			t.Errorf("only %d values are known", len(theirs))
		}
		for i, call := range calls {
			ours := fixture.Must(stdlib.JSONEncode(known[call])).AsString()
			// Terraform has no value for some calls with a null.
			if ours != theirs[i] && theirs[i] != "" && (theirs[i] != `"fails"` || !mayFail.MatchString(call)) {
				t.Errorf("%s is %s, and in Terraform %s", call, ours, theirs[i])
			}
		}
	})
}

func randomCall(name string, signature *tfjson.FunctionSignature, random *rand.Rand) string {
	given := make([]string, len(signature.Parameters))
	if signature.VariadicParameter != nil {
		given = make([]string, len(given)+random.IntN(4))
	}
	for i := range given {
		given[i] = arguments[random.IntN(len(arguments))]
	}
	return name + "(" + strings.Join(given, ", ") + ")"
}
