package root

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

func read(t *testing.T, archive string, spec Spec) *Root {
	t.Helper()
	spec.Name, spec.Path, spec.Dir, spec.Settings = "site", ".", fixture.Dir(t, archive), &settings.File{}
	return fixture.Must(Read(spec))
}

func TestCheckSettled(t *testing.T) {
	for files, refusal := range map[string]string{
		"":                                  "",
		"-- tfstage-bootstrap.tfstate --\n": "",
		"-- tfstage-bootstrap.tfstate --\n" + `{"version": 4, "outputs": {"o": {"value": 1}}}`: "unfinished",
		"-- tfstage-bootstrap.tfstate --\n" + `{"version": 4, "outp`:                           "unfinished",
		// A folder stands for another user's file, which the superuser could read.
		"-- tfstage-bootstrap.tfstate/x --\n": "unfinished",
	} {
		fixture.Error(t, read(t, files, Spec{}).CheckSettled(), refusal)
	}
}

func TestCheckBackend(t *testing.T) {
	const (
		partial  = "terraform {\n  backend \"s3\" { bucket = \"b\" }\n}\n"
		recorded = "-- .terraform/terraform.tfstate --\n" + `{"backend":{"type":"s3","config":{"bucket":"b","key":"old"}}}`
	)
	for name, c := range map[string]struct {
		files       string
		config      []string
		initialised bool
		refusal     string
	}{
		"no backend":              {"", nil, true, ""},
		"a key left to a flag":    {partial, nil, false, `main.tf:2: backend "s3" leaves key to -backend-config`},
		"a key that is given":     {partial, []string{"key=new"}, false, ""},
		"the key of the old init": {partial + recorded, nil, true, ""},
		"the same key again":      {partial + recorded, []string{"key=old"}, true, ""},
		"another key":             {partial + recorded, []string{"key=new"}, true, "initialised for s3:b/old"},
	} {
		t.Run(name, func(t *testing.T) {
			initialised, err := read(t, c.files, Spec{BackendConfig: c.config}).CheckBackend()
			fixture.Error(t, err, c.refusal)
			fixture.Equal(t, initialised, c.initialised)
		})
	}
}

func TestCurrentWorkspace(t *testing.T) {
	const selected = "-- .terraform/environment --\nchosen\r\n"
	for want, r := range map[string]*Root{
		"default":  read(t, selected, Spec{DataDir: "other"}),
		"chosen":   read(t, selected, Spec{}),
		"exported": read(t, selected, Spec{Env: []string{"TF_WORKSPACE=exported"}}),
		"listed":   read(t, selected, Spec{Env: []string{"TF_WORKSPACE=exported"}, Workspace: "listed"}),
	} {
		fixture.Equal(t, r.CurrentWorkspace(), want)
	}
}

func TestMissingVariables(t *testing.T) {
	r := read(t, `
variable "typed" {}
variable "handed" {}
variable "in_file" {}
variable "optional" { default = null }
-- terraform.tfvars --
in_file = 1
`, Spec{})
	missing := func() []string { return lists.Map(r.Missing(), func(b *tfconfig.Block) string { return b.Name }) }
	fixture.Equal(t, missing(), []string{"handed", "typed"})
	fixture.Error(t, r.Answer("typed", "x"), "")
	fixture.Equal(t, missing(), []string{"handed"})
	fixture.Error(t, r.Hand(map[string]json.RawMessage{"handed": json.RawMessage("null")}), "")
	fixture.Equal(t, len(missing()), 0)
}

func TestStorableLeavesOutWhatMustNotLast(t *testing.T) {
	const code = `
variable "plain" {}
variable "secret" { sensitive = true }
variable "token" { ephemeral = true }
variable "input" {}
`
	spec := Spec{Inputs: []settings.Input{{Variable: settings.Text{Value: "input"}, Root: "other", Output: "o"}}}
	for _, name := range []string{"plain", "secret", "token", "input", "undeclared"} {
		spec.Variables = append(spec.Variables, source.Assignment{Name: name, Text: "x"})
	}
	fixture.Equal(t, lists.Keys(read(t, code, spec).Storable()), []string{"plain", "secret"})
	spec.Env = []string{"TF_ENCRYPTION=on"}
	fixture.Equal(t, lists.Keys(read(t, code, spec).Storable()), []string{"plain"})
}

func TestCommandSelectsTheRootAgain(t *testing.T) {
	for want, spec := range map[string]Spec{
		"tfstage state rm a.b":                {Name: "site"},
		"tfstage -chdir=infra state rm a.b":   {Name: "site", Chdir: "infra"},
		"tfstage state rm -root=site@dev a.b": {Name: "site@dev", WorkingDir: "/site"},
	} {
		fixture.Equal(t, (&Root{Spec: spec}).Command("state rm", "a.b"), want)
	}
}

func TestAbspathKeepsLinksOnlyWhereTerraformStarts(t *testing.T) {
	top := source.RealPath(fixture.Dir(t, "-- deep/base/main.tf --\nlocals { up = abspath(\"../x\") }\n"), ".")
	link := filepath.Join(top, "prod")
	fixture.Equal(t, os.Symlink("deep/base", link), nil)
	for start, want := range map[string]string{link: "x", top: "deep/x"} {
		r := fixture.Must(Read(Spec{Dir: link, WorkingDir: start, Settings: &settings.File{}}))
		fixture.Equal(t, r.Values.Of(r.Graph.Root.Node("local.up")).AsString(), filepath.Join(top, want))
	}
}
