package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

const sources = `
resource "s" "one" {}
resource "s" "many" { for_each = {} }
resource "s" "list" { count = 2 }
`

func load(t *testing.T, archive string) *graph.Graph {
	t.Helper()
	g, err := source.Graph(graph.Options{Dir: fixture.Dir(t, archive), Tofu: true}, "")
	fixture.Error(t, err, "")
	return g
}

// readsOf prints each managed source, with a mark for any role but Flows.
func readsOf(gate *graph.Gate) string {
	var texts []string
	for _, read := range gate.Sources() {
		texts = append(texts, read.String()+[]string{"", " steers", " blurs", " postpones", " precedes"}[read.Role])
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), ", ")
}

func TestProviderReads(t *testing.T) {
	const module = "\n-- m/main.tf --\nvariable \"in\" {}\nresource \"s\" \"own\" {}\n" +
		"output \"own\" { value = s.own }\noutput \"in\" { value = var.in }\n"
	for name, c := range map[string]struct{ body, rest, want string }{
		"constant":      {`host = "x"`, "", ""},
		"template":      {`host = "https://${s.one.ip}:${s.list[1].port}"`, "", "s.list[1].port, s.one.ip"},
		"whole local":   {"host = local.a.url", "locals { a = s.one }", "s.one.url"},
		"object member": {"host = local.a.x", "locals { a = { x = s.one.url, y = s.one.other } }", "s.one.url"},
		"merged":        {"host = local.a.x", "locals { a = merge({ x = s.one.url }, { y = s.one.other }) }", "s.one.url"},
		"keyed loop": {
			`host = local.a["east"]`, "locals { a = { for k, v in s.many : k => v.url } }", `s.many["east"].url`,
		},
		"rekeyed loop": {
			`host = local.a["east"]`, "locals { a = { for v in s.many : v.name => v.url } }",
			"s.many steers, s.many.name steers, s.many.url",
		},
		"lookup": {
			`host = lookup(local.a, "x")`, "locals { a = { x = s.one.url, y = s.one.other } }",
			"s.one.other blurs, s.one.url, s.one.url blurs",
		},
		"splat":           {"host = one(s.list[*].url)", "", "s.list.url"},
		"splat of one":    {"host = one(s.one[*].url)", "", "s.one.url"},
		"condition":       {"host = s.one.ready ? s.one.url : null", "", "s.one.ready steers, s.one.url"},
		"opaque function": {"host = jsondecode(s.one.config).host", "", "s.one.config"},
		"nested block":    {"auth {\n token = s.one.token\n}", "", "s.one.token"},
		"object setting":  {"cluster = { host = s.one.url, auth = { token = s.one.token } }", "", "s.one.token, s.one.url"},
		"computed key":    {"headers = { (s.one.name) = s.one.token }", "", "s.one.name steers, s.one.token"},
		"template loop":   {`host = "%{ for v in s.list }${v.url},%{ endfor }"`, "", "s.list steers, s.list.url"},
		"core namespace":  {"host = core::one(s.list[*]).url", "", "s.list.url"},
		"negation":        {"insecure = !s.one.ready", "", "s.one.ready"},
		"element":         {"host = element(s.list, s.one.index).url", "", "s.list.url, s.one.index steers"},
		"dynamic block": {
			"dynamic \"auth\" {\n for_each = s.many\n iterator = it\n content { token = it.value.token }\n}", "",
			"s.many steers, s.many.token",
		},
		"data source": {"host = data.d.x.url", `data "d" "x" { id = s.one.id }`, "s.one postpones, s.one.id"},
		"data via local": {
			"host = data.d.x.url", "locals { id = s.one.id }\n" + `data "d" "x" { id = local.id }`, "s.one.id",
		},
		"data depends_on": {"host = data.d.x.url", `data "d" "x" { depends_on = [s.one] }`, "s.one postpones"},
		"data's provider": {
			"host = data.d.x.url", "provider \"d\" { address = s.one.url }\n" + `data "d" "x" {}`, "s.one.url steers",
		},
		"ephemeral": {
			"token = ephemeral.e.x.value", `ephemeral "e" "x" { name = s.one.name }`, "s.one precedes, s.one.name",
		},
		"module output": {
			"host = module.m.own.url", "module \"m\" {\n source = \"./m\"\n in = s.one.id\n}" + module, "module.m.s.own.url",
		},
		"through module": {
			`host = module.m["a"].in.url`, "module \"m\" {\n source = \"./m\"\n for_each = s.many\n in = each.value\n}" + module,
			`s.many["a"].url`,
		},
		"cyclic locals": {"host = local.a", "locals {\n a = [local.b.x, s.one.id]\n b = local.a.y\n}", "s.one.id"},
		"override":      {"host = s.one.url", "-- z_override.tf --\nprovider \"p\" { host = s.one.ip }", "s.one.ip"},
		"json": {
			"host = local.a.x", "-- a.tf.json --\n" + `{"locals": {"a": {"x": "${s.one.url}", "y": "${s.one.ip}"}}}`,
			"s.one.url",
		},
		"tofu twin": {
			"host = local.a", "-- a.tf --\nlocals { a = s.one.ip }\n-- a.tofu --\nlocals { a = s.one.url }", "s.one.url",
		},
		"CRLF and BOM": {"host = local.a", "-- a.tf --\n\ufefflocals {\r\n  a = s.one.url\r\n}\r\n", "s.one.url"},
	} {
		t.Run(name, func(t *testing.T) {
			g := load(t, sources+"provider \"p\" {\n"+c.body+"\n}\n"+c.rest)
			fixture.Equal(t, readsOf(g.Root.Node("provider.p").Gates()[0]), c.want)
		})
	}
}

func TestProviderResolution(t *testing.T) {
	g := load(t, `
terraform {
  required_providers {
    net = { source = "Acme/p" }
  }
}
provider "net" { host = "default" }
provider "net" {
  alias = "other"
  host  = "other"
}
resource "p_x" "aliased" { provider = net.other }
resource "q_x" "implied" {}
module "inherits" { source = "./m" }
module "passed" {
  source    = "./m"
  providers = { p = net.other }
}
module "own" { source = "./own" }
-- m/main.tf --
terraform {
  required_providers {
    p = { source = "registry.terraform.io/acme/p" }
  }
}
resource "p_x" "it" {}
-- own/main.tf --
terraform {
  required_providers {
    p = { source = "acme/p" }
  }
}
provider "p" { host = "own" }
module "below" { source = "../m" }
`)
	got := map[string]string{}
	for _, node := range g.Nodes {
		if node.Kind == graph.Managed {
			got[node.String()] = node.Provider.String()
		}
	}
	fixture.Equal(t, got, map[string]string{
		"p_x.aliased": "provider.net.other", "q_x.implied": "provider.q", "module.inherits.p_x.it": "provider.net",
		"module.passed.p_x.it": "provider.net.other", "module.own.module.below.p_x.it": "module.own.provider.p",
	})
}

func TestForecast(t *testing.T) {
	for repetition, want := range map[string]string{
		"count = length(s.one.ids)":                           "certain",
		"for_each = toset(s.list[*].id)":                      "certain",
		"for_each = { (s.one.id) = 1 }":                       "certain",
		"count = s.one.id != null ? 1 : 0":                    "certain",
		"count = length(data.d.later.ids)":                    "certain",
		"count = length(s.named.copied)":                      "possible",
		"for_each = transpose({ a = [s.one.id] })":            "possible",
		"count = length(s.named.name)":                        "none",
		"count = length(s.list)":                              "none",
		"count = length(s.list[*].id)":                        "none",
		"for_each = s.many":                                   "none",
		"for_each = { a = s.one.id }":                         "none",
		"for_each = { for k, v in s.many : k => v.id }":       "none",
		"for_each = zipmap([\"a\", \"b\"], s.list[*].id)":     "none",
		"for_each = merge({ a = s.one.id }, { b = s.one.x })": "none",
		"count = length(data.d.now.ids)":                      "none",
	} {
		t.Run(repetition, func(t *testing.T) {
			g := load(t, sources+"resource \"s\" \"named\" {\n name = \"x\"\n copied = s.one.id\n}\n"+
				"data \"d\" \"now\" {}\ndata \"d\" \"later\" { depends_on = [s.one] }\nresource \"s\" \"gated\" {\n"+repetition+
				"\n}")
			forecast, got := g.Forecast(), "none"
			for _, gate := range forecast.Gates {
				got = map[bool]string{true: "certain", false: "possible"}[gate.Certain]
			}
			fixture.Equal(t, got, want)
			fixture.Equal(t, len(forecast.Stages) == 2, want == "certain")
		})
	}
}

func TestFreshArguments(t *testing.T) {
	g := load(t, `
locals { now = { stamp = timestamp(), fixed = 1 } }
resource "s" "x" {
  a = local.now.stamp
  b = local.now.fixed
  c = uuid()
  provisioner "local-exec" { command = timestamp() }
  lifecycle { ignore_changes = [c] }
}`)
	fixture.Equal(t, g.Root.Node("s.x").FreshArguments(), []string{"a"})
}

func TestLoadRefuses(t *testing.T) {
	chain := func(levels int, calls ...string) (archive string) {
		for level := range levels {
			for _, name := range calls {
				archive += fmt.Sprintf("module %q { source = \"%s/d%d\" }\n", name,
					map[bool]string{true: ".", false: ".."}[level == 0], level)
			}
			archive += fmt.Sprintf("-- d%d/main.tf --\n", level)
		}
		return archive
	}
	for want, archive := range map[string]string{
		"main.tf:2: Invalid expression": "locals {\n a =\n}",
		"a.tf.json:1":                   "-- a.tf.json --\n{,}",
		"there is no such folder":       `module "m" { source = "./missing" }`,
		"m/main.tf:1: module \"back\"": "module \"m\" { source = \"./m\" }\n" +
			"-- m/main.tf --\nmodule \"back\" { source = \"../\" }",
		"deeper than the limit of 64":          chain(graph.MaxDepth+1, "a"),
		"past the limit of 20000 module calls": chain(40, "a", "b"),
	} {
		_, err := source.Graph(graph.Options{Dir: fixture.Dir(t, archive)}, "")
		fixture.Error(t, err, want)
	}
}

func TestTriggers(t *testing.T) {
	g := load(t, `resource "s" "one" {}
resource "s" "list" { count = 2 }
resource "p" "x" {
  count = 2
  lifecycle { replace_triggered_by = [s.one.id, s.list[1].id, s.list[count.index], s.list, s.missing, "no"] }
}`)
	got := lists.Map(g.Root.Node("p.x").Triggers(), func(trigger graph.Trigger) string {
		key, constant := tfconfig.ConstantText(trigger.Key)
		if !constant {
			key = g.Root.Code(trigger.Key)
		}
		return fmt.Sprintf("%s[%s]%s", trigger.Node, key, trigger.Path)
	})
	fixture.Equal(t, got, []string{"s.one[][id]", "s.list[1][id]", "s.list[count.index][]", "s.list[][]"})
}
