package servers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfstate"
)

func verdict(q Question) string {
	answer, err := Ask(q)
	switch {
	case err != nil:
		return err.Error()
	case answer.EmptyFirst != nil:
		return "empties " + answer.EmptyFirst.Server
	}
	return cmp.Or(strings.Join(answer.Warnings, " "), "proceeds")
}

func question(t *testing.T, code, stored string) Question {
	t.Helper()
	q := Question{Inventory: sample.Inventory(t, code, stored, stage.Selection{}), Waiting: graph.Set{}}
	q.HasSettings = func(tfconfig.Source) bool { return true }
	for _, gate := range q.Gates {
		q.Waiting[gate.Node] = true
	}
	return q
}

func expect(t *testing.T, q Question, want string) {
	t.Helper()
	if got := verdict(q); !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func TestAServerThatGoes(t *testing.T) {
	const code = `
resource "s_server" "n" { count = 1 }
provider "p" { host = try(s_server.n[choice()].url, null) }
resource "p_object" "web" {
  %s
}
`
	const goes, stays, protect = "count = 0", "count = 1", "count = 1\nlifecycle { prevent_destroy = true }"
	for name, c := range map[string]struct {
		body, change string
		host         any
		emptyFirst   bool
		want         string
	}{
		"old host, objects go":        {goes, "delete", "https://n1:443", false, "empties s_server.n[1]"},
		"old host, objects stay":      {stays, "delete", "n1", false, "may still be configured"},
		"another host that stays":     {goes, "delete", "n0", false, "1 object lives on it"},
		"a host that looks alike":     {goes, "delete", "n10", false, "could hit another one"},
		"null":                        {goes, "delete", nil, false, "could hit another one"},
		"objects follow elsewhere":    {stays, "delete", "external", false, "created again"},
		"objects follow to a new one": {stays, "delete; s_server.n[2] create", nil, false, "created again"},
		"objects left with null":      {stays, "delete", nil, false, "may still be configured"},
		"replaced":                    {stays, "delete,create", "n1", false, "is replaced"},
		"a sibling is replaced":       {stays, "delete,create", "n0", true, "proceeds"},
		"replaced, emptied first":     {stays, "delete,create", "n1", true, "empties"},
		"not to be reached for it":    {stays, "delete,create", nil, true, "asks for it to be emptied"},
		"protected":                   {protect, "delete,create", "n1", false, "has prevent_destroy"},
	} {
		t.Run(name, func(t *testing.T) {
			q := question(t, fmt.Sprintf(code, c.body), "s_server.n[0] s_server.n[1] p_object.web[0]")
			q.Console = func(string) json.RawMessage { return fixture.Must(json.Marshal(c.host)) }
			q.Plan = sample.Plan("s_server.n[1] " + c.change)
			q.Gates[0].Node.Policy.EmptyFirst = c.emptyFirst
			expect(t, q, c.want)
		})
	}
}

func TestAnOptionalPartOfAnAddress(t *testing.T) {
	const code = `
resource "s_server" "main" {}
resource "s_proxy" "extra" { count = %d }
provider "p" { host = "${s_server.main.url}${join("", s_proxy.extra[*].url)}" }
resource "p_object" "web" {}
`
	for count, want := range []string{"proceeds", "does not exist any more"} {
		q := question(t, fmt.Sprintf(code, count), "s_server.main p_object.web")
		q.Console = func(string) json.RawMessage { return json.RawMessage(`"main"`) }
		q.Touched = func(*tfstate.Object) bool { return true }
		expect(t, q, want)
	}
}

func TestOtherCases(t *testing.T) {
	const server, provider = "resource \"s_server\" \"new\" {}\n", "provider \"p\" { host = s_server.new.url }\n"
	const web, guarded = `resource "p_object" "web" {}`,
		"resource \"p_object\" \"web\" {\nlifecycle { prevent_destroy = true }\n}"
	const keyed = "resource \"s_server\" \"new\" { for_each = { a = 1, b = 2 } }\n" +
		"provider \"p\" { host = s_server.new[\"a\"].url }\n"
	const old = "s_server.old p_object.web<s_server.old"
	const off = "resource \"s_server\" \"new\" { count = 0 }\nprovider \"p\" { host = one(s_server.new[*].url) }\n"
	for name, c := range map[string]struct{ code, stored, plan, want string }{
		"renamed": {server + provider + web, old, "s_server.new create", "add a moved block"},
		"renamed and protected": {
			server + provider + guarded, old, "s_server.new create", "from = s_server.old\n    to   = s_server.new",
		},
		"given a key": {
			keyed + guarded, "s_server.new p_object.web<s_server.new", `s_server.new["a"] create`,
			"from = s_server.new\n    to   = s_server.new[\"a\"]",
		},
		"given keys": {
			keyed + web, "s_server.new[0] s_server.new[1] p_object.web<s_server.new", `s_server.new["a"] create`,
			"An instance of s_server.new is gone from the files",
		},
		"one more key": {
			keyed + guarded, `s_server.new["b"] p_object.web<s_server.new`, `s_server.new["a"] create`, "proceeds",
		},
		"block deleted":         {"#", old, "", "has no block any more"},
		"address deleted":       {`provider "p" { security_token = "t" }`, old, "", "is given no address"},
		"never had a source":    {"#", "p_object.web", "", "proceeds"},
		"switched off before":   {off, "p_object.web", "", "on a fallback server"},
		"off, and objects stay": {off + web, "p_object.web", "", "proceeds"},
		"vanished for good":     {off, "s_server.new[0] p_object.web", "s_server.new[0] vanished", "does not exist any more"},
		"forgotten": {
			off + "removed {\nfrom = p_object.web\nlifecycle { destroy = false }\n}", "s_server.new[0] p_object.web",
			"s_server.new[0] delete", "Forget it first",
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := question(t, c.code, c.stored)
			q.Plan = sample.Plan(c.plan)
			q.Vanished = q.Plan.Vanished
			expect(t, q, c.want)
		})
	}
	q := question(t, "#", old)
	q.HasSettings = func(tfconfig.Source) bool { return false }
	expect(t, q, "proceeds")
}

func TestObjectsOnProviderInstances(t *testing.T) {
	const code = `
resource "s_server" "n" { for_each = toset(["a", "b"]) }
provider "p" {
  alias    = "n"
  for_each = toset(["a", "b", "new"])
  host     = s_server.n[each.key].url
}
resource "p_edge" "e" {
  for_each = toset(["a", "b"])
  provider = p.n[each.key]
}
provider "q" { host = p_edge.e["b"].url }
resource "q_object" "web" {}
`
	r := question(t, code, `s_server.n["a"] s_server.n["b"] p_edge.e["a"] p_edge.e["b"] p_edge.e["old"] q_object.web`)
	got := map[string]string{}
	for _, gate := range r.Gates {
		got[gate.Node.ShortName()+gate.Key.Text()] = strings.Join(addr.Strings(r.Naming(r.ObjectsOn(gate))), " ")
	}
	fixture.Equal(t, got, map[string]string{
		"p.na": `p_edge.e["a"]`, "p.nb": `p_edge.e["b"] q_object.web`, "p.nnew": "", "p.nold": `p_edge.e["old"]`,
		"q": "q_object.web",
	})
}

func TestWithDependents(t *testing.T) {
	const stored = "module.m[0].p_x.base module.m[0].p_x.user module.m[1].p_x.base module.m[1].p_x.user " +
		"p_x.outside p_x.apart"
	for targets, want := range map[string]string{
		"module.m[0].p_x.base": "module.m[0].p_x.base module.m[0].p_x.user p_x.outside",
		"module.m[1].p_x.user": "module.m[1].p_x.user",
	} {
		r := question(t, "#", stored)
		for _, object := range r.State.Objects {
			if name := object.Address.Name; name == "user" || name == "outside" {
				object.Dependencies = []string{"module.m.p_x.base"}
			}
		}
		targeted := slices.DeleteFunc(slices.Clone(r.State.Objects),
			func(object *tfstate.Object) bool { return object.Address.String() != targets })
		fixture.Equal(t, strings.Join(addr.Strings(tfstate.AddressesOf(withDependents(r, targeted))), " "), want)
	}
}

func TestAProviderInAModuleIsAskedThroughItsVariable(t *testing.T) {
	const code = `resource "s_server" "n" { count = 1 }
module "m" {
  source = "./m"
  host   = try(s_server.n[1].url, s_server.n[0].url)
}
-- m/main.tf --
variable "host" {}
provider "p" { host = %s }
resource "p_object" "web" { count = 0 }
`
	for setting, want := range map[string]string{
		"var.host": "empties s_server.n[1]", "lower(var.host)": "no longer evaluates to the old server",
	} {
		q := question(t, fmt.Sprintf(code, setting), "s_server.n[0] s_server.n[1] module.m.p_object.web[0]")
		q.Plan, q.Console = sample.Plan("s_server.n[1] delete"), func(source string) json.RawMessage {
			fixture.Equal(t, source, "try(s_server.n[1].url, s_server.n[0].url)")
			return json.RawMessage(`"https://n1"`)
		}
		expect(t, q, want)
	}
}
