package owed

import (
	"os"
	"path/filepath"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/stage"
)

// TestVersion1 reads a file that the first release wrote, and writes it again byte for byte.
func TestVersion1(t *testing.T) {
	stored := filepath.Join("testdata", filepath.Base(Path("", "default", "")))
	list, again := fixture.Must(Read(stored)), filepath.Join(t.TempDir(), "owed.json")
	fixture.Equal(t, list.Replacements, stage.Replacing(sample.Addresses("terraform_data.each[0]")))
	fixture.Error(t, list.Write(again), "")
	fixture.Equal(t, string(fixture.Must(os.ReadFile(again))), string(fixture.Must(os.ReadFile(stored))))

	_, err := Read(filepath.Join(fixture.Dir(t, "-- later --\n{\"format_version\": 2}"), "later"))
	fixture.Error(t, err, "its format version is 2")
}

func TestDue(t *testing.T) {
	state := sample.State(sample.Graph(t, "#"), "a_x.trigger a_x.web")
	web, trigger := state.Objects[1].Address, &state.Objects[0].Address
	for name, c := range map[string]struct {
		lineage string
		owed    stage.Replacement
		due     int
	}{
		"certain":       {"", stage.Replacement{Address: web}, 1},
		"another state": {"other", stage.Replacement{Address: web}, 0},
		"trigger fired": {"", stage.Replacement{Address: web, Trigger: trigger, Before: "other"}, 1},
		"trigger unchanged": {
			"", stage.Replacement{Address: web, Trigger: trigger, Before: state.Objects[0].Fingerprint()}, 0,
		},
		"object gone": {"", stage.Replacement{Address: sample.Addresses("a_x.gone")[0]}, 0},
	} {
		path := filepath.Join(t.TempDir(), "owed.json")
		fixture.Error(t, List{c.lineage, []stage.Replacement{c.owed}}.Write(path), "")
		fixture.Equal(t, []any{name, len(fixture.Must(Read(path)).Due(state))}, []any{name, c.due})
	}
}
