package planner

import (
	"fmt"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
)

func TestTheProviderOfAnActionHasPerishablesToo(t *testing.T) {
	g := sample.Graph(t, `data "s_token" "login" {}
provider "p" { token = data.s_token.login.value }
action "p_ping" "a" {}
resource "s_x" "release" {}`)
	plan := sample.Plan("s_x.release create")
	fixture.Equal(t, len(Perishables(g, plan)), 0)
	plan.Changes[0].Invokes = []addr.Address{fixture.Must(addr.Parse(`action.p_ping.a["x"]`))}
	fixture.Equal(t, fmt.Sprint(Perishables(g, plan)), "[data.s_token.login.value]")
}
