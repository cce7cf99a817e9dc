package shadow

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

func TestWithout(t *testing.T) {
	g := sample.Graph(t, `resource "s" "main" {}
provider "p" {
  alias = "east"
  host  = s.main.url
}
resource "p" "web" { provider = p.east }
data "p" "web" { provider = p.east }
locals {
  kept = 1
  gone = p.web.id
}
check "c" {}
`)
	changes := fixture.Must(Without(g, graph.Downstream(g.Root.Node("provider.p.east")), sample.State(g, "")))
	source := g.Root.Files[0].Source
	text := string(tfconfig.Edited(source, changes.Edits))
	fixture.Equal(t, strings.Join(strings.Fields(text), " "),
		`resource "s" "main" {} provider "p" { alias = "east" } locals { kept = 1 }`)
	fixture.Equal(t, strings.Count(text, "\n"), strings.Count(string(source), "\n"))
}

func TestWithoutRefusesHalfOfAModulesCalls(t *testing.T) {
	g := sample.Graph(t, `module "a" { source = "./m" }
module "b" { source = "./m" }
-- m/main.tf --
resource "p" "web" {}
`)
	_, err := Without(g, graph.SetOf(g.Select(sample.Addresses("module.a")[0])...), sample.State(g, ""))
	fixture.Error(t, err, "m/main.tf:1 cannot be left out")
}

func TestAsStored(t *testing.T) {
	g := sample.Graph(t, "data \"s\" \"t\" {\n  for_each = var.now\n  url = each.value\n}")
	state := sample.State(g, `data.s.t["k"]`)
	changes := fixture.Must(AsStored(g, state.Objects, state))
	fixture.Equal(t, strings.Join(strings.Fields(strings.Join(lists.Values(changes.Files), "")), " "),
		`data "s" "t" { for_each = { k = true } url = ({ k = "tk" })[each.key] }`)
}
