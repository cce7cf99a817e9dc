package owed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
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
	const moves = "moved {\nfrom = a_x.trigger\nto = a_x.cause\n}\nmoved {\nfrom = a_x.web\nto = a_x.site\n}\n"
	read := func(code string) *tfstate.State { return sample.State(sample.Graph(t, code), "a_x.trigger a_x.web") }
	left, moved, changed := read("#"), read(moves), read("#")
	changed.Objects[1].Attributes = []byte(`{"url": "other"}`)
	web, trigger := left.Objects[1].Address, &left.Objects[0].Address
	certain, fired := stage.Replacement{Address: web}, stage.Replacement{Address: web, Trigger: trigger, Before: "other"}
	unfired := stage.Replacement{Address: web, Trigger: trigger, Before: left.Objects[0].Fingerprint()}
	for name, c := range map[string]struct {
		lineage     string
		owed        stage.Replacement
		left, now   *tfstate.State
		due, lapsed string
	}{
		"certain":           {"", certain, left, left, "a_x.web", ""},
		"another state":     {"other", certain, left, left, "", ""},
		"trigger fired":     {"", fired, left, left, "a_x.web", ""},
		"trigger unchanged": {"", unfired, left, left, "", ""},
		"trigger renamed":   {"", unfired, left, moved, "", ""},
		"object renamed":    {"", fired, left, moved, "a_x.site", ""},
		"object gone":       {"", certain, left, &tfstate.State{}, "", ""},
		"object changed":    {"", certain, left, changed, "", "a_x.web"},
		"an older file":     {"", certain, &tfstate.State{}, changed, "a_x.web", ""},
	} {
		path := filepath.Join(t.TempDir(), "owed.json")
		list := List{Lineage: c.lineage, Replacements: []stage.Replacement{c.owed}}
		list.Leave(c.left)
		fixture.Error(t, list.Write(path), "")
		due, lapsed := fixture.Must(Read(path)).Due(c.now)
		names := func(all []stage.Replacement) string { return strings.Join(addr.Strings(stage.Replaced(all)), " ") }
		fixture.Equal(t, []string{name, names(due), names(lapsed)}, []string{name, c.due, c.lapsed})
	}
}
