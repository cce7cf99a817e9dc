package adopt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/repo"
)

// TestSuggest saves the suggestion, and reads the roots as it describes them.
func TestSuggest(t *testing.T) {
	const code = "variable \"v\" {}\noutput \"v\" { value = var.v }\n"
	const partial = code + "terraform {\nbackend \"s3\" {}\n}"
	const prefixed = code + "terraform {\nbackend \"remote\" {\norganization = \"o\"\nworkspaces { prefix = \"a-\" }\n}\n}"
	const tagged = code + "terraform {\ncloud {\norganization = \"o\"\nworkspaces { tags = [\"a\"] }\n}\n}"
	files := func(pairs ...string) string {
		text := ""
		for i := 0; i < len(pairs); i += 2 {
			text += "-- " + pairs[i] + " --\n" + pairs[i+1] + "\n"
		}
		return text
	}
	for name, c := range map[string]struct{ files, want, says string }{
		"files for each environment": {
			files("a/main.tf", partial, "a/blue.tfvars", "v = 1", "a/green.tfvars", "v = 2",
				"a/backend-blue.hcl", "key = 1", "a/backend-green.hcl", "key = 2"),
			"a@blue  [blue.tfvars] [backend-blue.hcl];a@green  [green.tfvars] [backend-green.hcl];", "for each environment",
		},
		"workspaces": {
			files("a/main.tf", code+"locals { w = terraform.workspace }", "vars/dev/a.tfvars", "v = 1",
				"vars/dev/common.tfvars", "v = 0", "vars/prod/a.tfvars", "v = 2"),
			"a@dev dev [../vars/dev/common.tfvars ../vars/dev/a.tfvars] [];a@prod prod [../vars/prod/a.tfvars] [];",
			"are workspaces",
		},
		"nothing parts the states": {
			files("a/main.tf", code, "a/dev.tfvars", "v = 1", "a/prod.tfvars", "v = 2"),
			"a@dev  [dev.tfvars] [];a@prod  [prod.tfvars] [];", "a run is refused",
		},
		"files by topic": {
			files("a/main.tf", code, "a/net.tfvars", "v = 1", "a/disk.tfvars", "w = 2", "a/dev.example.tfvars", "v = 1"),
			"a  [net.tfvars] [];", "whether disk.tfvars is used",
		},
		"folders": {
			files("dev/a/main.tf", partial, "prod/a/main.tf", partial, "prod/config/backend.tfvars", "bucket = 1"),
			"dev/a  [] [];prod/a  [] [../config/backend.tfvars];", "environment: prod",
		},
		"workspaces that have states": {
			files("a/main.tf", code, "a/terraform.tfvars", "v = 1", "a/terraform.tfstate.d/blue/terraform.tfstate", "",
				"a/terraform.tfstate.d/green/terraform.tfstate", ""),
			"a@blue blue [] [];a@green green [] [];", "are workspaces",
		},
		"a prefix, with files": {
			files("a/main.tf", prefixed, "a/dev.tfvars", "v = 1", "a/prod.tfvars", "v = 2"),
			"a@dev dev [dev.tfvars] [];a@prod prod [prod.tfvars] [];", "are workspaces",
		},
		"a prefix alone": {files("a/main.tf", prefixed), "a  [] [];", "which workspaces the backend is written for"},
		"tags":           {files("a/main.tf", tagged), "a  [] [];", "the workspace that the tags stand for"},
		"tags, read by name": {
			files("a/main.tf", tagged, "a/dev.tfvars", "v = 1", "a/prod.tfvars", "v = 2", "b/main.tf", `
output "v" { value = data.tfe_outputs.a.values.v }
data "tfe_outputs" "a" {
  organization = "o"
  workspace    = "a-dev"
}`),
			"a@dev a-dev [dev.tfvars] [];a@prod a-prod [prod.tfvars] [];b  [] [];", "chosen by tag",
		},
		"a name that is a pattern": {
			files("{a}: #b/main.tf", code, "{a}: #b/common.tfvars", "v = 1", "a/main.tf", code),
			"a  [] [];{a}: #b  [common.tfvars] [];", "a (var.v)",
		},
	} {
		dir := fixture.Dir(t, c.files)
		text := fixture.Must(Suggest(fixture.Must(repo.Open(repo.Options{Context: t.Context(), Lists: true, Chdir: dir}))))
		fixture.Error(t, os.WriteFile(filepath.Join(dir, "stages.yaml"), []byte(text), 0o600), "")
		got := ""
		for _, member := range fixture.Must(repo.Open(repo.Options{Context: t.Context(), Lists: true, Chdir: dir})).Roots {
			got += fmt.Sprintf("%s %s %s %s;", member.Name, member.Workspace, member.VarFiles, member.BackendConfig)
		}
		if fixture.Equal(t, name+": "+got, name+": "+c.want); !strings.Contains(text, c.says) {
			t.Errorf("%s: %q is not in\n%s", name, c.says, text)
		}
	}
}
