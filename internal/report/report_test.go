package report

import (
	"encoding/json"
	"os"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

// TestVersion1 finds every field in a report of the first release still there.
func TestVersion1(t *testing.T) {
	stored := fixture.Must(os.ReadFile("testdata/report.json"))
	var run Report
	fixture.Error(t, json.Unmarshal(stored, &run), "")
	fixture.Equal(t, string(fixture.Must(json.MarshalIndent(run, "", "  ")))+"\n", string(stored))
	fixture.Equal(t, run.Roots[1].Counts(), Counts{Add: 1, Deferred: 1})
}
