package inventory_test

import (
	"encoding/json"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

const chain = `resource "s" "main" {}
provider "p" { host = s.main.url }
resource "p" "web" { count = 2 }
resource "s" "dns" { to = p.web[0].id }
resource "s" "other" {}
`

func TestWhatARunCovers(t *testing.T) {
	normal, destroy, named := stage.Normal, stage.Destroy, sample.Addresses
	for _, c := range []struct {
		stage.Selection
		want string
	}{
		{stage.Selection{Mode: normal}, "s.main p.web s.dns s.other p.old"},
		{stage.Selection{Mode: normal, Targets: named("p.web[1]")}, "s.main p.web"},
		{stage.Selection{Mode: normal, Targets: named("p.old")}, "s.main p.old"},
		{stage.Selection{Mode: normal, Excludes: named("p.web")}, "s.main s.other p.old"},
		{stage.Selection{Mode: normal, Excludes: named("p.web[1]")}, "s.main p.web s.dns s.other p.old"},
		{stage.Selection{Mode: destroy, Targets: named("s.main")}, "p.old p.web[0] s.dns s.main"},
		{stage.Selection{Mode: destroy, Excludes: named("p.web")}, "p.old s.dns s.other"},
	} {
		inv := sample.Inventory(t, chain, "s.main p.web[0] s.dns s.other p.old", c.Selection)
		covered := graph.AddressesOf(inv.Resources())
		if c.Mode == destroy {
			covered = tfstate.AddressesOf(inv.Destroyed())
		}
		fixture.Equal(t, strings.Join(addr.Strings(covered), " "), c.want)
	}
}

func TestPresence(t *testing.T) {
	inv := sample.Inventory(t, chain+`resource "s" "opaque" { for_each = toset([sha1("x")]) }
resource "s" "late" { count = s.main.size }`, "", stage.Selection{})
	inv.Console = func(source string) json.RawMessage {
		return json.RawMessage(map[bool]string{true: `{"k": true}`, false: "0"}[strings.Contains(source, "sha1")])
	}
	for _, c := range []struct {
		address string
		ask     bool
		want    inventory.Presence
	}{
		{"p.web[1]", false, inventory.Configured}, {"p.web[2]", false, inventory.Dropped},
		{"p.gone", false, inventory.Dropped}, {`s.opaque["k"]`, false, inventory.Unsure},
		{`s.opaque["k"]`, true, inventory.Configured}, {`s.opaque["j"]`, true, inventory.Dropped},
		{"s.late[0]", true, inventory.Unsure}, // the plan may see more than the state
	} {
		if got := inv.PresenceOf(sample.Addresses(c.address)[0], c.ask); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestNamingTakesInNoOtherObject(t *testing.T) {
	inv := sample.Inventory(t, chain, "p.web[0] p.web[1] p.old[0] p.old[1]", stage.Selection{})
	fixture.Equal(t, addr.Strings(inv.Naming(inv.State.Objects[:3])), []string{"p.old[0]", "p.web"})
}
