package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/root"
)

func TestFilesOfASavedPlan(t *testing.T) {
	g := sample.Graph(t, `
data "archive_file" "code" { output_path = "file" }
resource "s_function" "f" { filename = data.archive_file.code.output_path }
resource "local_file" "access" { filename = "file" }
resource "s_x" "other" {}`)
	const sha1OfPlanned = "80e61027a7c98c342030ad21de534a15dcc05d89"
	for name, c := range map[string]struct {
		onDisk, changes           string
		missing, altered, repacks bool
	}{
		"as planned":                {"planned", "s_function.f update", false, false, false},
		"altered":                   {"other", "s_function.f update", false, true, true},
		"altered, and not used":     {"other", "s_x.other create", false, true, false},
		"missing, as in a new copy": {"", "s_function.f update", true, false, false},
	} {
		j := &Job{Root: &root.Root{Spec: root.Spec{Dir: t.TempDir()}, Graph: g}}
		if c.onDisk != "" {
			fixture.Equal(t, os.WriteFile(filepath.Join(j.Root.Dir, "file"), []byte(c.onDisk), 0o600), nil)
		}
		plan := sample.Plan(c.changes)
		plan.JSON = fmt.Appendf(nil, `{"prior_state": {"values": {"root_module": {"resources": [
			{"address": "data.archive_file.code", "values": {"output_path": "file", "id": %[1]q}},
			{"address": "local_file.access", "values": {"filename": "file", "id": %[1]q}}]}}}}`, sha1OfPlanned)
		missing, altered := j.compareFiles(g.Root.Node("local_file.access"), plan)
		fixture.Equal(t, []any{name, missing, altered, len(j.alteredArchives(plan)) > 0},
			[]any{name, c.missing, c.altered, c.repacks})
	}
}
