package cli

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/runner"
)

// TestWithoutTerraform has the commands that only read files, and the mistakes that are caught before any runs.
func TestWithoutTerraform(t *testing.T) {
	dir := fixture.Dir(t, `-- stages.yaml --
roots:
  b:
  a: { depends_on: [b] }
-- a/main.tf --
resource "s" "main" {}
provider "p" { host = s.main.url }
resource "p" "web" {}
-- b/main.tf --
output "n" { value = 1 }
`)
	for line, want := range map[string]string{
		"roots":                             "0 b\na\n",
		"explain -root=a":                   "0 .*Stage 2, after these certain gates",
		"help plan":                         "0 .*-detailed-exitcode",
		"__complete plan -root=":            "0 b\na\n",
		"__complete ci g":                   "0 github\ngitlab\n",
		"__complete plan -scope=":           "0 ready\nminimal\n",
		"__complete plan -stage-c":          "0 -stage-check\t",
		"roots -root b -- ":                 "0 b\n$",
		"roots --root=a -with-dependencies": "0 b\na\n$",
		"roots -tag=t":                      `1 .*gives no root "t"`,
		"explain -format=dot":               "0 digraph .*n1 .*depends_on",
		"explain -root=a -format=mermaid":   "0 flowchart LR",
		"check":                             "0 No findings",
		"adopt -write":                      "1 .*exists, so nothing was written",
		"ci jobs":                           `0 \["root-b","root-a"\]`,
		"ci github":                         "1 .*keeps its state in a local file",
		"pool remove":                       "1 .*the only pool command",
		"state rm -all a.b":                 "1 .*runs in one root, and 2 are selected",
		"run -all -- /bin/sh -c false":      "1 == b\n.*a was skipped, since b failed",
		"split":                             "1 .*this folder is no root",
		"roots -root=c":                     `1 .*there is no root "c"`,
		"destroy":                           "1 .*To destroy, say which",
		"apply -json":                       "1 .*-json cannot ask for approval",
		"plan -target=s.main":               "1 .*name addresses in one root",
		"plan -state=x":                     "1 .*cannot be used with -all or -root",
		"plan -unreviewed=none":             "1 .*is for a saved plan",
		"plan -out=missing/x":               "1 .*there is no folder missing",
		"apply missing.plan":                "1 .*the plan file cannot be read",
		"plan -auto-aprove -root=b":         "1 .*plan has no flag -auto-aprove",
	} {
		var said bytes.Buffer
		status := execute(append([]string{"-chdir=" + dir}, strings.Fields(line)...),
			environ.Env{"TFSTAGE_NO_DOWNLOAD=1", "TFSTAGE_CACHE_DIR=" + dir},
			runner.Streams{In: strings.NewReader(""), Out: &said, Err: &said})
		if got := fmt.Sprint(status, " ", said.String()); !regexp.MustCompile("(?s)^" + want).MatchString(got) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
