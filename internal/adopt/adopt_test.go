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
	const used, emptied = `{"version": 4, "outputs": {"v": {"value": 1}}}`, `{"version": 4}`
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
		"a default workspace in use": {
			files("a/main.tf", code, "a/terraform.tfstate", used, "a/terraform.tfstate.d/blue/terraform.tfstate", used),
			"a@blue blue [] [];a@default default [] [];", "are workspaces",
		},
		"a default workspace at another path, which cannot be read": {
			files("a/main.tf", code+"terraform {\nbackend \"local\" { path = \"own\" }\n}", "a/own", "encrypted",
				"a/terraform.tfstate.d/blue/terraform.tfstate", used),
			"a@blue blue [] [];a@default default [] [];", "are workspaces",
		},
		"workspaces in another folder": {
			files("a/main.tf", code+"terraform {\nbackend \"local\" { workspace_dir = \"../states\" }\n}",
				"states/blue/terraform.tfstate", used, "a/terraform.tfstate.d/old/terraform.tfstate", used),
			"a@blue blue [] [];", "are workspaces",
		},
		"a default workspace that was emptied": {
			files("a/main.tf", code, "a/terraform.tfstate", emptied, "a/terraform.tfstate.d/blue/terraform.tfstate", used),
			"a@blue blue [] [];", "are workspaces",
		},
		"workspaces that have no file": {
			files("a/main.tf", code, "a/dev.tfvars", "v = 1", "a/prod.tfvars", "v = 2", "a/terraform.tfstate", used,
				"a/terraform.tfstate.d/dev/terraform.tfstate", used, "a/terraform.tfstate.d/blue/terraform.tfstate", used,
				"a/terraform.tfstate.d/old/terraform.tfstate", emptied, "a/terraform.tfstate.d/.DS_Store", ""),
			"a@dev dev [dev.tfvars] [];a@prod prod [prod.tfvars] [];", "no root runs in: blue, default\n",
		},
		"files for workspaces, and only the default one in use": {
			files("a/main.tf", code+"locals { w = terraform.workspace }", "a/dev.tfvars", "v = 1", "a/prod.tfvars", "v = 2",
				"a/terraform.tfstate", used),
			"a@dev dev [dev.tfvars] [];a@prod prod [prod.tfvars] [];", "no root runs in: default\n",
		},
		"a workspace in an environment's folder": {
			files("dev/a/main.tf", code, "prod/a/main.tf", code, "prod/a/terraform.tfstate", used,
				"prod/a/terraform.tfstate.d/blue/terraform.tfstate", used),
			"dev/a  [] [];prod/a  [] [];", "no root runs in: blue\n#   in prod/a\n",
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
		"names of several words": {
			files("a/main.tf", partial, "a/eu-dev.tfbackend", "key = 1", "a/eu-prod.tfbackend", "key = 2",
				"a/us-prod.tfbackend", "key = 3"),
			"a@eu-dev  [] [eu-dev.tfbackend];a@eu-prod  [] [eu-prod.tfbackend];a@us-prod  [] [us-prod.tfbackend];", "$env.tf",
		},
		"a word that all names share": {
			files("a/main.tf", partial, "a/eu-dev.tfbackend", "key = 1", "a/eu-prod.tfbackend", "key = 2"),
			"a@dev  [] [eu-dev.tfbackend];a@prod  [] [eu-prod.tfbackend];", "eu-$env",
		},
		"a name given twice": {
			files("a/main.tf", code, "vars/dev/dev.tfvars", "v = 1", "vars/blue/blue.tfvars", "v = 2"),
			"a@blue  [../vars/blue/blue.tfvars] [];a@dev  [../vars/dev/dev.tfvars] [];", "$env/$env.tfvars",
		},
		"files that add to an environment's": {
			files("a/main.tf", code, "a/dev.tfvars", "v = 1", "a/prod.tfvars", "v = 2", "a/dev-more.tfvars", "w = 1",
				"a/prod.secret.tfvars", "w = 1"),
			"a@dev  [dev.tfvars dev-more.tfvars] [];a@prod  [prod.tfvars prod.secret.tfvars] [];", "Not every environment",
		},
		"a file of one environment": {
			files("a/main.tf", partial, "a/blue.tfvars", "v = 1", "a/green.tfvars", "v = 2",
				"a/backends/blue.hcl", "key = 1", "a/more/green.tfvars", "w = 1"),
			"a@blue  [blue.tfvars] [backends/blue.hcl];a@green  [green.tfvars more/green.tfvars] [];", "a run is refused",
		},
		"another root's files": {
			files("r/a/main.tf", code, "r/b/main.tf", code, "vars/a/dev.tfvars", "v = 1", "vars/b/dev.tfvars", "v = 2"),
			"r/a@dev  [../../vars/a/dev.tfvars] [];r/b@dev  [../../vars/b/dev.tfvars] [];", "$folder/$env",
		},
		"rivals": {
			files("a/main.tf", partial, "a/dev/eu/s3.tfbackend", "key = 1", "a/dev/us/s3.tfbackend", "key = 2",
				"a/prod/eu/s3.tfbackend", "key = 3", "a/prod/us/s3.tfbackend", "key = 4"),
			"a@dev  [] [];a@prod  [] [];", "whether $env/us/s3.tfbackend is used",
		},
		"a file that no environment takes": {
			files("a/main.tf", partial, "a/dev.1.tfbackend", "key = 1", "a/prod.2.tfbackend", "key = 2"),
			"a@dev  [] [dev.1.tfbackend];", "whether $env.2.tfbackend is used",
		},
		"a folder's backend file": {
			files("dev/a/main.tf", partial, "prod/a/main.tf", partial, "dev.tfbackend", "key = 1", "prod.tfbackend", "key = 2"),
			"dev/a  [] [../../dev.tfbackend];prod/a  [] [../../prod.tfbackend];", "environment: prod",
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
