package settings

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"tfstage.internal/tfstage/internal/fixture"
)

// version1 has every key of format version 1. It must open in every later release.
const version1 = `version: 1
terraform: { binary: tofu, version: 1.10 }
exclude: [examples/**]
providers:
  helm: { wait: false }
  kubernetes.east: &shared
    after: [module.nodes]
    on_replace: destroy
roots:
  sddc:
    workspace: prod
    var_files: [prod.tfvars]
    backend_config: [prod.hcl]
  net.work:
    path: layers/network
    depends_on: []
    inputs: { host: sddc.url }
    providers: { nsxt: { <<: *shared, on_replace: keep } }
`

// later has the keys that were added within version 1.
const later = `retry: { attempts: 4, wait: 1m30s, errors: [quota] }
providers:
  kubernetes: { infer: false, ready_timeout: 0, ready_command: ./is-up }
rules:
  - environments: [dev, prod]
    workspace: ${env}_$folder
    var_files: [$env/$path.tfvars]
    export: { A: a, B: $env, C: "" }
  - match: [x/app@prod]
    environment: prod
    tags: [careful]
    export: { A: b }
    export_command: echo $env
    hooks: { before: a, after: b }
roots:
  base:
  x/app: { depends_on: [base], inputs: { v: base.o } }
  once: { environments: [], workspace: w, var_files: [], export: { B: b }, depends_on: [base] }
`

func TestResolve(t *testing.T) {
	file := fixture.Must(Parse([]byte(later), "f"))
	var got []string
	for _, root := range fixture.Must(file.Resolve(file.Roots))[2:] {
		got = append(got, root.Name.Value+" "+root.Summary())
	}
	fixture.Equal(t, got, []string{
		`x/app@dev "x/app" "dev_app" ["dev/x/app.tfvars"] [] ["base@dev"] ["v=base@dev.o"] A="a"B="dev"C=""`,
		`x/app@prod "x/app" "prod_app" ["prod/x/app.tfvars"] [] ["base@prod"] ["v=base@prod.o"] A="b"B="prod"C=""` +
			` "echo $env" "a" "prod"`,
		`once "once" "w" [] [] ["base@dev" "base@prod"] [] A="a"B="b"C=""`,
	})
	for source, want := range map[string]string{
		"roots: { a: { environment: b, workspace: $env_a } }": "f:1: $env_a is no variable",
		"rules: [{ workspace: $env }]\nroots: { a: }":         "f:1: $env has no value in root a",
		"roots: { a: { environments: [b] }, a@b: }":           `two roots are named "a@b"`,
		"roots: { a: { backend_config: [password=pa$env] } }": "",
	} {
		file := fixture.Must(Parse([]byte(source), "f"))
		_, err := file.Resolve(file.Roots)
		fixture.Error(t, err, want)
	}
}

func TestLaterKeys(t *testing.T) {
	file := fixture.Must(Parse([]byte(later), "f"))
	provider := file.Providers[0]
	fixture.Equal(t, fmt.Sprint(file.Retry, *provider.Infer, *provider.ReadyTimeout, " ", provider.ReadyCommand),
		"{4 1m30s [quota]} false 0s ./is-up")
}

func summary(file *File) string {
	text := file.Summary()
	for _, root := range file.Roots {
		text += "\n" + root.Name.Value + " " + root.Summary()
	}
	return text
}

func TestParse(t *testing.T) {
	const want = `"tofu" "1.10" "helm" [false,null] [];"kubernetes.east" [null,true] ["module.nodes"];
sddc "sddc" "prod" ["prod.tfvars"] ["prod.hcl"] [] [] 
net.work "layers/network" "" [] [] [] ["host=sddc.url"] "nsxt" [null,false] ["module.nodes"];`
	for _, source := range []string{
		version1, "\ufeff" + version1, strings.ReplaceAll(version1, "\n", "\r\n\r\n"), "---\n" + version1 + "---\n",
	} {
		fixture.Equal(t, summary(fixture.Must(Parse([]byte(source), "f"))), want)
	}
	fixture.Equal(t, summary(fixture.Must(Parse([]byte("# nothing\n"), "f"))), `"" "" `)
}

// mistakes has files that both the parser and the published schema reject.
var mistakes = map[string]string{
	"roots:\n  a:\n    depend_on: [b]":         `f:3: unknown key "depend_on". The nearest valid name is "depends_on"`,
	"Roots: {}":                                `f:1: unknown key "Roots". The nearest valid name is "roots"`,
	"retry: { attempts: 0 }":                   "f:1: attempts must be a whole number from 1 to 100",
	"retry: { wait: 5 }":                       `f:1: "5" is not a duration`,
	"rules:\n  - hook: [a]":                    `f:2: unknown key "hook". The nearest valid name is "hooks"`,
	"rules: { match: a }":                      "f:1: expected a list of rules",
	"rules: [{ path: a }]":                     `f:1: unknown key "path"`,
	"rules: [{ environments: [a@b] }]":         "cannot name an environment",
	"rules: [{ hooks: { pre: a } }]":           `f:1: unknown key "pre"`,
	"ci: { unreviewed: [replace] }":            `f:1: "replace" is not one of create, update, delete`,
	"ci: { jobs: [{ secrets: ['a b'] }] }":     `f:1: "a b" cannot name a secret`,
	"ci: { jobs: [{ oidc: { cloud: aws } }] }": "f:1: oidc needs",
	"moves: [{ from: 'a:t.n' }]":               "f:1: a move has from and to",
	"moves: [{ from: t.n, to: 'b:t.n' }]":      "f:1: an end of a move is written ROOT:ADDRESS",
	"version: 2":                               "f:1: version is \"2\"",
	"roots: [a]":                               "f:1: expected keys and values",
	"exclude: a":                               "f:1: expected a list",
	"providers:\n  a: { wait: maybe }":         "f:2: wait must be true or false",
	"providers:\n  a: { on_replace: Destroy }": "f:2: on_replace must be keep or destroy",
	"roots:\n  a: { inputs: { x: output } }":   "f:2: an input is written ROOT.OUTPUT",
	"roots:\n  a: { path: [x] }":               "f:2: expected one value",
}

func TestMistakes(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	others := map[string]string{
		"roots:\n  a:\n  a:": `f:3: "a" is given twice`, "roots:\n\ta: b": "f:2: not valid YAML: it is indented with a tab",
		"a: \xff":                         "not valid YAML",
		"version:\u00a01\nroots: {}":      "f:1: not valid YAML: it has a no-break space",
		"```yaml\nversion: 1\n```":        "f:1: not valid YAML: remove the Markdown fence",
		"providers:\n  a: { after: [x] }": `f:2: "x" is not an address`, "version: 1\n---\nroots: {}": "second YAML document",
		bomb: "limit of 500000 values", "roots: &a { <<: *a }": "limit of 500000 values",
	}
	for _, cases := range []map[string]string{mistakes, others} {
		for source, want := range cases {
			_, err := Parse([]byte(source), "f")
			fixture.Error(t, err, want)
		}
	}
}

func TestSchemaAgrees(t *testing.T) {
	schema := fixture.Must(jsonschema.NewCompiler().Compile("../../docs/stages.schema.json"))
	validate := func(source string) error {
		var value any
		fixture.Error(t, yaml.Unmarshal([]byte(source), &value), "")
		return schema.Validate(fixture.Must(jsonschema.UnmarshalJSON(
			strings.NewReader(string(fixture.Must(json.Marshal(value)))))))
	}
	fixture.Error(t, validate(version1), "")
	fixture.Error(t, validate(later), "")
	for source := range mistakes {
		fixture.Error(t, validate(source), "validation failed")
	}
}

func TestFind(t *testing.T) {
	top := fixture.Dir(t,
		"-- stages.yaml --\nversion: 1\n-- a/b/x --\n-- repo/.git --\n-- typo/Stages.yml --\nversion: 1\n")
	fixture.Equal(t, fixture.Must(Find(filepath.Join(top, "a", "b"))).Dir, top)
	fixture.Equal(t, fixture.Must(Find(filepath.Join(top, "repo"))).Dir, "")
	_, err := Find(filepath.Join(top, "typo"))
	fixture.Error(t, err, "rename it to stages.yaml")
	fixture.Error(t, os.Symlink("../gone.yaml", filepath.Join(top, "a", FileName)), "")
	_, err = Find(filepath.Join(top, "a", "b"))
	fixture.Error(t, err, "../stages.yaml is a link to ../gone.yaml, which is not there")
}

func FuzzParse(f *testing.F) {
	f.Add(version1)
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := Parse([]byte(source), "f"); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("the error has no place: %v", err)
		}
	})
}
