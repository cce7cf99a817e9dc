package stage

import (
	"slices"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/tfstate"
)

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
	r := roundOf(t, code, `s_server.n["a"] s_server.n["b"] p_edge.e["a"] p_edge.e["b"] p_edge.e["old"] q_object.web`, Options{})
	for _, object := range r.state.Objects {
		object.Provider.Key = object.Address.Key
	}
	r.know(r.state)
	got := map[string]string{}
	for _, gate := range r.gates {
		got[gate.Node.ShortName()+gate.Key.Text()] = strings.Join(addr.Strings(r.naming(r.objectsOn(gate))), " ")
	}
	fixture.Equal(t, got, map[string]string{
		"p.na": `p_edge.e["a"]`, "p.nb": `p_edge.e["b"] q_object.web`, "p.nnew": "", "p.nold": `p_edge.e["old"]`, "q": "q_object.web",
	})
}

func TestWithDependents(t *testing.T) {
	const stored = "module.m[0].p_x.base module.m[0].p_x.user module.m[1].p_x.base module.m[1].p_x.user p_x.outside p_x.apart"
	for targets, want := range map[string]string{
		"module.m[0].p_x.base": "module.m[0].p_x.base module.m[0].p_x.user p_x.outside",
		"module.m[1].p_x.user": "module.m[1].p_x.user",
	} {
		r := roundOf(t, site, stored, Options{})
		for _, object := range r.state.Objects {
			if name := object.Address.Name; name == "user" || name == "outside" {
				object.Dependencies = []string{"module.m.p_x.base"}
			}
		}
		targeted := slices.DeleteFunc(slices.Clone(r.state.Objects), func(object *tfstate.Object) bool { return object.Address.String() != targets })
		fixture.Equal(t, strings.Join(addr.Strings(addressesOf(r.withDependents(targeted))), " "), want)
	}
}
