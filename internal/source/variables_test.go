package source_test

import (
	"path/filepath"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/source"
)

func TestAnchoredResolvesOnlyRelativeFiles(t *testing.T) {
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "b.tfvars")
	given := []source.Assignment{{File: "a.tfvars"}, {Name: "x", Text: "a.tfvars"}, {File: elsewhere}}
	fixture.Equal(t, source.Anchored(dir, given),
		[]source.Assignment{{File: filepath.Join(dir, "a.tfvars")}, {Name: "x", Text: "a.tfvars"}, {File: elsewhere}})
	fixture.Equal(t, given[0].File, "a.tfvars") // the roots of a run share the list
}
