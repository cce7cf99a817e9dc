package repo

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestForeignFiles(t *testing.T) {
	const roots = "-- stages.yaml --\nroots: { up: {}, rival: {}, down: {} }\n"
	const others = `
-- up/main.tf --
resource "local_file" "on" { filename = "on" }
resource "local_file" "off" {
  count    = 0
  filename = "off"
}
resource "local_file" "both" { filename = "../both" }
output "on" { value = { path = local_file.on.filename, text = local_file.on.content } }
output "off" { value = try(local_file.off[0].filename, null) }
output "both" { value = local_file.both.filename }
-- rival/main.tf --
resource "local_file" "both" { filename = "../both" }
-- down/main.tf --
`
	const output, used = "data.terraform_remote_state.up.outputs.", "\nresource \"p_x\" \"a\" {}"
	given := func(path string) string { return `provider "p" { config_path = ` + path + ` }` }
	own := "\n" + `resource "local_file" "own" { filename = "../both" }`
	for name, c := range map[string]struct{ code, settings, want string }{
		"through an output":    {code: given(output+"on.path") + used, want: "on: up"},
		"only its text":        {code: given(output+"on.text") + used},
		"switched off":         {code: given(output+"off") + used},
		"as written":           {code: given(`"${path.root}/../up/./on"`) + used, want: "on: up"},
		"no root's":            {code: given(`"../up/other"`) + used},
		"read by Terraform":    {code: given(`try(file("../up/on"), null)`) + used},
		"an unused provider":   {code: given(`"../up/on"`)},
		"shared, by output":    {code: given(output+"both") + used, want: "both: up, shared"},
		"shared, as written":   {code: given(`"../both"`) + used, want: "both: up, shared"},
		"the root's own too":   {code: given(`"../both"`) + used + own},
		"with inference ended": {code: given(`"../up/on"`) + used, settings: "providers: { p: { infer: false } }"},
	} {
		dir := fixture.Dir(t, roots+c.settings+others+reads("up")+c.code)
		r := fixture.Must(Open(Options{Context: t.Context(), Chdir: dir}))
		var got []string
		for _, file := range r.ForeignFiles()[fixture.Must(r.Named("down"))] {
			for _, writer := range file.Writers {
				got = append(got, fmt.Sprintf("%s: %s%s", filepath.Base(file.Path), writer.Root.Name,
					map[bool]string{true: ", shared"}[file.IsShared]))
			}
		}
		fixture.Equal(t, []string{name, strings.Join(got, "; ")}, []string{name, c.want})
	}
}
