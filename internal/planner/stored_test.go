package planner

import (
	"fmt"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
)

func TestASavedPlanNeedsTheFilesOfTheProvidersThatItUses(t *testing.T) {
	g := sample.Graph(t, `resource "local_file" "f" {}
provider "p" { config_path = local_file.f.filename }
resource "p_object" "web" {}
resource "s_x" "other" {}`)
	refuses := func(changes string, isAltered bool) bool {
		d := &draft{Draft: &stage.Draft{Plan: sample.Plan(changes)}, isAltered: func(*graph.Node) bool { return isAltered }}
		return alteredFile(&search{Snapshot: Snapshot{Graph: g}}, d) != nil
	}
	fixture.Equal(t, refuses("p_object.web delete", true), true)
	fixture.Equal(t, refuses("p_object.web delete", false), false)
	fixture.Equal(t, refuses("p_object.web no-op; s_x.other create", true), false)
}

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
