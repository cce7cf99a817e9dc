package planner

import (
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
)

func TestChangesPartedFromTheirActions(t *testing.T) {
	for name, c := range map[string]struct {
		actions, done     string
		triggers, invoked int
		want              bool
	}{
		"no actions":               {"create", "create", 0, 0, false},
		"nothing has happened":     {"create", "", 2, 0, false},
		"all has":                  {"update", "update", 2, 2, false},
		"one would be dropped":     {"update", "update", 2, 1, true},
		"one would be repeated":    {"create", "", 2, 1, true},
		"only the old one is gone": {"delete,create", "delete", 1, 0, false},
		"only the new one is made": {"create,delete", "create", 1, 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			change := sample.Plan("s_x.a " + c.actions).Changes[0]
			change.Invokes = make([]addr.Address, c.triggers)
			done := Completions{{"s_x.a", tfjson.Action(c.done)}: 1}
			done[Completion{Address: "s_x.a"}] = c.invoked
			fixture.Equal(t, done.Parts(change), c.want)
		})
	}
}

func TestReplacementsThatLoseTheirTrigger(t *testing.T) {
	g := sample.Graph(t, `resource "s_x" "trigger" {}
resource "s_x" "other" {}
resource "s_x" "web" {
  lifecycle { replace_triggered_by = [s_x.trigger] }
}`)
	plan := sample.Plan("s_x.web create,delete; s_x.trigger create,delete; s_x.other update")
	plan.Changes[0].Reason = "replace_by_triggers"
	for steps, want := range map[string]string{
		"other update":               "",
		"trigger create":             "s_x.web",
		"trigger create, web create": "",
	} {
		done := Completions{}
		for step := range strings.SplitSeq(steps, ", ") {
			name, action, _ := strings.Cut(step, " ")
			done[Completion{"s_x." + name, tfjson.Action(action)}]++
		}
		fixture.Equal(t, strings.Join(addr.Strings(done.Untriggered(g, plan)), " "), want)
	}
}
