package report

import (
	"encoding/json"
	"os"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/stage"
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
