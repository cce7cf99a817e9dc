package eval_test

import (
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
)

func TestValues(t *testing.T) {
	const files = `
variable "order" { default = "default" }
variable "env" {}
variable "missing" {}
variable "list" { type = list(number) }
variable "shaped" {
  type    = object({ port = optional(number, 443) })
  default = {}
}
resource "s" "x" {}
resource "s" "none" { count = 0 }
resource "s" "keyed" { for_each = toset(["a"]) }
data "s" "none" { count = 0 }
data "s" "x" {}
resource "s" "late" { count = s.x.size }
module "off" {
  source = "./m"
  lifecycle { enabled = false }
}
module "m" {
  source   = "./m"
  for_each = toset(["a"])
  in       = each.key
}
module "counted" {
  source = "./m"
  count  = 2
  in     = count.index + 1
}
module "mapped" {
  source   = "./m"
  for_each = { k = "v" }
  in       = "${each.key}=${each.value}"
}
-- terraform.tfvars --
order = "automatic"
-- flag.tfvars.json --
{"order": "${file}"}
-- m/main.tf --
variable "in" {}
output "out" { value = "${path.module}/${var.in}" }
`
	for expr, want := range map[string]string{
		"[var.order, var.env, var.list, var.shaped.port]": `["${file}","[1]",[2],443]`,
		`module.m["a"].out`: `"m/a"`,
		`format("%s-%s", terraform.workspace, upper("a"))`:               `"prod-A"`,
		`replace("a-b", "/-(.)/", "$1")`:                                 `"ab"`,
		`[coalesce("", "x"), lookup({}, "k", null), one([])]`:            `["x",null,null]`,
		`merge({ key = "k" }, { token = s.x.id }).key`:                   `"k"`,
		`length(yamldecode(file("flag.tfvars.json")))`:                   `1`,
		`try(var.shaped.nope, "fallback")`:                               `"fallback"`,
		`try(sha1("x"), "wrong")`:                                        "unknown",
		`try(s.x.id, "wrong")`:                                           "unknown",
		`[length(s.none), one(s.none[*].id), keys(s.keyed), module.off]`: `[0,null,["a"],null]`,
		`try(s.keyed["a"].id, "wrong")`:                                  "unknown",
		`length(data.s.none) == 0 ? "none" : data.s.x.id`:                `"none"`,
		`try(data.s.x.id, "wrong")`:                                      "unknown",
		`length(s.late)`:                                                 "unknown",
		`var.missing`:                                                    "unknown",
		`[replace(1, "1", "/"), basename("a/b"), dirname("a/b")]`:        `["/","b","a"]`,
		`[startswith("ab", "a"), endswith("ab", "a")]`:                   `[true,false]`,
		`[module.counted[1].out, module.mapped["k"].out]`:                `["m/2","m/k=v"]`,
		`[coalesce(true, "x"), lookup(tomap({ a = "x" }), "b", 1)]`:      `["true","1"]`,
		`[can(lookup([], "k", 1)), can(one({ a = 1 }))]`:                 `[false,false]`,
		`local.it`: "unknown",
	} {
		g := fixture.Must(source.Graph(graph.Options{Dir: fixture.Dir(t, "locals { it = "+expr+" }"+files)}, ""))
		variables := fixture.Must(source.Variables(g, []string{"TF_VAR_order=env", "TF_VAR_env=[1]"},
			[]source.Assignment{{Name: "order", Text: "flag"}, {File: "flag.tfvars.json"}, {Name: "list", Text: `["2"]`}}))
		got, err := ctyjson.SimpleJSONValue{
			Value: eval.Root(g, eval.Inputs{
				Functions: source.FileFunctions(g.Dir), Variables: variables, Workspace: "prod",
			}).Of(g.Root.Node("local.it")),
		}.MarshalJSON()
		if err != nil {
			got = []byte("unknown")
		}
		if string(got) != want {
			t.Errorf("%s is %s, want %s", expr, got, want)
		}
	}
}

func TestMembers(t *testing.T) {
	one := map[string]cty.Value{"a": cty.UnknownVal(cty.String)}
	for _, value := range []cty.Value{cty.ObjectVal(one), cty.MapVal(one)} {
		fixture.Equal(t, lists.Keys(eval.Members(value)), []string{"a"})
	}
	for _, value := range []cty.Value{
		cty.NilVal, cty.DynamicVal, cty.NullVal(cty.DynamicPseudoType), cty.NullVal(cty.Map(cty.String)),
		cty.UnknownVal(cty.Map(cty.String)), cty.ListVal([]cty.Value{cty.True}), cty.StringVal("a"),
	} {
		fixture.Equal(t, len(eval.Members(value)), 0)
	}
}
