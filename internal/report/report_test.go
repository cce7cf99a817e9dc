package report

import (
	"encoding/json"
	"os"
	"testing"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// TestVersion1 finds every field in a report of the first release still there.
func TestVersion1(t *testing.T) {
	stored := fixture.Must(os.ReadFile("testdata/report.json"))
	var run Report
	fixture.Error(t, json.Unmarshal(stored, &run), "")
	fixture.Equal(t, string(fixture.Must(json.MarshalIndent(run, "", "  ")))+"\n", string(stored))
	fixture.Equal(t, run.Roots[1].Counts(), Counts{Add: 1, Deferred: 1})
}

func TestChangesTellOfOldObjectsAndActions(t *testing.T) {
	plan := sample.Plan("a.b delete; a.b update")
	plan.Changes[0].Deposed, plan.Changes[1].Invokes = true, sample.Addresses("action.p.z action.p.a")
	fixture.Equal(t, string(fixture.Must(json.Marshal(StageOf(&stage.Stage{Plan: plan}).Changes))),
		`[{"address":"a.b","actions":["delete"],"deposed":true},`+
			`{"address":"a.b","actions":["update"],"invokes":["action.p.a","action.p.z"]}]`)
}

func TestRootTellsOfActionsThatNoChangeTriggers(t *testing.T) {
	plan := fixture.Must(tfplan.Parse([]byte(`{"action_invocations": [
		{"address": "action.p.z", "invoke_action_trigger": {}}, {"address": "action.p.a[0]", "invoke_action_trigger": {}},
		{"address": "action.p.b", "lifecycle_action_trigger": {"triggering_resource_address": "a.b"}}]}`)))
	for want, outcome := range map[string]*engine.Outcome{
		"":                                      {Stages: []*stage.Stage{{Plan: tfplan.Of()}}},
		"\n### `r`\n\n- Invokes `action.p.a`\n": {Invokes: sample.Addresses("action.p.a action.p.a")},
		"\n### `r`\n\n- Invokes `action.p.a[0]`, `action.p.z`\n": {Stages: []*stage.Stage{{Plan: plan}}},
	} {
		outcome.Name = "r"
		fixture.Equal(t, details(RootOf(outcome), ""), want)
	}
}
