//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mattn/go-shellwords"

	"tfstage.internal/tfstage/test/testbed"
)

var unblocked = map[string]string{
	"main.tf": `
variable "a" { default = "default" }
variable "n" { default = 2 }
resource "terraform_data" "a" { input = "${var.a} in ${terraform.workspace}" }
resource "terraform_data" "b" {
  count = var.n
  input = [terraform_data.a.output, count.index]
  provisioner "local-exec" { command = "echo made ${count.index} >> made${count.index}.log" }
}
output "a" { value = terraform_data.a.output }
`,
	"file.tfvars":   `a = "file"`,
	"sub/main.tf":   `resource "terraform_data" "where" { input = basename(path.cwd) }`,
	"needs/main.tf": "variable \"a\" {}\noutput \"a\" { value = var.a }",
}

// TestLikeTerraform runs command lines under both programs, on a configuration with
// no gate. Each must end with the same status and leave the same states and files.
func TestLikeTerraform(t *testing.T) {
	t.Parallel()
	const apply = "@ apply -auto-approve"
	for name, script := range map[string][]string{
		"variables": {
			apply + " -var a=flag -var-file=file.tfvars", apply + " --var-file file.tfvars -var=a=last", "TF_VAR_a=env " + apply,
		},
		"environment": {
			"TF_CLI_ARGS=-var=a=all 'TF_CLI_ARGS_apply=-auto-approve -var=a=apply -var=n=1' @ apply",
			"'TF_CLI_ARGS=-var a=env' " + apply + " -var a=typed",
		},
		"selection": {
			apply + " -target=terraform_data.a", apply + " -target terraform_data.b[1]", apply,
			apply + " -replace=terraform_data.b[0]", "@ destroy -auto-approve -target=terraform_data.b",
		},
		"modes": {
			apply, apply + " -refresh=false -var n=1", apply + " -refresh-only", "@ plan -destroy -detailed-exitcode",
			apply + " -destroy", "@ destroy -auto-approve",
		},
		"statuses": {
			"@ plan -detailed-exitcode", "@ plan", apply, "@ plan -detailed-exitcode", "@ apply", "@ apply -var n=3",
			"yes @ apply -var n=3", "y @ destroy", "yes @ destroy",
		},
		"state files": {
			apply + " -state=one.tfstate", apply + " -state=one.tfstate -state-out=two.tfstate -backup=old.bak -var n=1",
		},
		"plan files": {
			"@ plan -out=tfplan -var a=saved", "@ apply tfplan", "@ apply tfplan", "@ apply missing",
			"@ plan -destroy -out tfplan", "@ apply -auto-approve tfplan",
		},
		"passed on": {
			apply + " -lock=false -lock-timeout=3s -parallelism=1 -compact-warnings -no-color -input=false",
			apply + " -json -var n=1", "@ output -raw a", "@ output nope", "@ taint terraform_data.a", apply,
		},
		"workspaces": {
			"@ workspace new prod", apply, "TF_WORKSPACE=default " + apply + " -var n=0", "TF_DATA_DIR=elsewhere " + apply,
			"@ -chdir=sub apply -auto-approve",
		},
		"input": {
			"typed " + "@ -chdir=needs apply -auto-approve", "x TF_INPUT=0 @ -chdir=needs plan",
			"x @ -chdir=needs plan -input=false", "@ -chdir=needs plan",
		},
		"mistakes": {
			apply + " -var nope=1", apply + " -var a", apply + " -var-file=nope", apply + " -target=nope",
			apply + " -parallelism=x", apply + " -out=x",
			"@ plan -auto-approve", "@ apply -json", "@ plan -refresh-only -refresh=false", "@ plan -destroy -refresh-only",
			"@ plan one two", "@ nope",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plain, wrapped := newSandbox(t, unblocked), newSandbox(t, unblocked)
			for _, line := range script {
				want, got := runLine(plain, "tf", line), runLine(wrapped, "tfstage", line)
				if got.Status != want.Status {
					t.Fatalf("%s: exit status %d, and Terraform's is %d\n%s\nTerraform:\n%s", line, got.Status, want.Status,
						got.Said(), want.Said())
				}
				if diff := cmp.Diff(plain.traces(), wrapped.traces()); diff != "" {
					t.Fatalf("%s: (-terraform +tfstage)\n%s", line, diff)
				}
			}
		})
	}
}

// runLine puts the program in place of @. A first word in lower case is the input.
func runLine(s sandbox, program, line string) testbed.Result {
	words, err := shellwords.Parse(strings.Replace(line, "@", program, 1))
	must(s.t, err)
	input := ""
	if words[0] != program && words[0] == strings.ToLower(words[0]) {
		input, words = words[0]+"\n", words[1:]
	}
	cmd := s.Command(words...)
	cmd.Stdin = strings.NewReader(input)
	return testbed.Finish(cmd)
}

// traces returns every state without its random parts, and what provisioners wrote.
func (s sandbox) traces() map[string]any {
	found := map[string]any{}
	must(s.t, filepath.WalkDir(s.Work, func(path string, _ os.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, s.Work); filepath.Ext(path) {
		case ".log":
			found[name] = s.read(name)
		case ".tfstate", ".bak":
			var state struct {
				Outputs   map[string]any
				Resources []struct {
					Name      string
					Instances []struct {
						Status     string
						Attributes struct{ Input any }
					}
				}
			}
			if text := s.read(name); text != "" {
				must(s.t, json.Unmarshal([]byte(text), &state))
				found[name] = state
			}
		}
		return err
	}))
	return found
}

func TestJSONLines(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{
		"versions.tf": testbed.Versions, "main.tf": gated + `output "id" { value = nsxt_policy_segment.web.id }`,
	})
	var kinds []string
	for line := range strings.Lines(s.ok("tfstage", "apply", "-auto-approve", "-json").Stdout) {
		var message struct {
			Type    string
			Level   string `json:"@level"`
			Message string `json:"@message"`
		}
		must(t, json.Unmarshal([]byte(line), &message))
		if message.Level != "info" || message.Message == "" {
			t.Errorf("unexpected line %s", line)
		}
		if !strings.HasPrefix(message.Type, "refresh") && message.Type != "change_summary" && message.Type != "outputs" &&
			message.Type != "resource_drift" {
			kinds = append(kinds, message.Type)
		}
	}
	stage := "planned_change tfstage_stage apply_start apply_complete "
	if got, want := strings.Join(kinds, " "), "version "+stage+stage+"tfstage_summary"; got != want {
		t.Errorf("message types are\n%s, want\n%s", got, want)
	}
}
