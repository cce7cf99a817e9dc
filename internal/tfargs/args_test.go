package tfargs

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/stage"
)

func TestParse(t *testing.T) {
	environment := map[string]string{
		"TF_CLI_ARGS": "-var 'a=all of it'", "TF_CLI_ARGS_apply": "-auto-approve -var-file=env",
	}
	words := fixture.Must(FromEnvironment("apply", func(name string) string { return environment[name] }))
	args := fixture.Must(Parse("apply", words,
		strings.Fields(
			"--var b==1 -scope minimal -target=a.b -all -destroy -lock-timeout 3s -compact-warnings -jobs=2 file")))
	fixture.Equal(t, args.Repo.Variables, []source.Assignment{
		{File: "env"}, {Name: "a", Text: "all of it", Private: true}, {Name: "b", Text: "=1"},
	})
	fixture.Equal(t, []any{args.Mode, args.AutoApprove, args.Minimal, args.Repo.All, args.Jobs},
		[]any{stage.Destroy, true, true, true, 2})
	fixture.Equal(t, args.Shared, []string{"-lock-timeout=3s", "-compact-warnings"})
	fixture.Equal(t, strings.Join(args.Native, " "),
		"-auto-approve -target=a.b -destroy -lock-timeout 3s -compact-warnings file")
}

func TestParseRefuses(t *testing.T) {
	for line, want := range map[string]string{
		"apply -auto-aprove": `The nearest valid name is "-auto-approve"`,
		"plan -auto-approve": "plan has no flag -auto-approve",
		"plan -target=a":     "is not an address", "plan -target=a.b -exclude=a.c": "cannot be used together",
		"apply a b":            "too many arguments",
		"destroy -replace=a.b": "destroy mode", "apply -unreviewed=none,create": "none stands alone",
		"plan -jobs=0":          "from 1 up",
		"plan -with-dependents": "add to -root", "explain -format=png": "dot or mermaid", "plan -out": "needs an argument",

		"apply -invoke=action.a.b -stage-check=true": "-invoke gives no plan",
		"plan -invoke=action.a.b -record=r":          "-invoke gives no plan",
		"apply -invoke=action.a.b -reviewed=r":       "-invoke gives no plan",
		"plan -invoke=action.a.b -pull-request":      "-invoke gives no plan",
	} {
		words := strings.Fields(line)
		_, err := Parse(words[0], nil, words[1:])
		fixture.Error(t, err, want)
	}
	if _, err := Parse("plan", nil, []string{"-var", "hunter2"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("want an error without the value, got %v", err)
	}
}

func TestTakeVariables(t *testing.T) {
	variables, rest, err := TakeVariables(strings.Fields("-var a=1 -lock=false"),
		strings.Fields("-config x --var-file f -var=b=2 a.b id -- -var=c=3"))
	fixture.Error(t, err, "")
	fixture.Equal(t, variables,
		[]source.Assignment{{Name: "a", Text: "1", Private: true}, {File: "f"}, {Name: "b", Text: "2"}})
	fixture.Equal(t, strings.Join(rest, " "), "-lock=false -config x a.b id -- -var=c=3")
	_, _, err = TakeVariables(nil, []string{"-var-file"})
	fixture.Error(t, err, "needs an argument")
}

func TestTake(t *testing.T) {
	for line, want := range map[string]string{
		"-chdir=a plan -chdir=b": "a: plan -chdir=b", "--chdir a plan": "a: plan", "-help": ": -help", "": ": ",
	} {
		dir, rest, err := TakeChdir(strings.Fields(line))
		fixture.Error(t, err, "")
		fixture.Equal(t, dir+": "+strings.Join(rest, " "), want)
	}
	backendConfig, others, _ := InitFlags(strings.Fields(
		"-upgrade -backend-config a=b --reconfigure -lockfile=readonly -migrate-state=true"))
	fixture.Equal(t, [][]string{backendConfig, others}, [][]string{{"a=b"}, {"-lockfile=readonly"}})
}

func TestImported(t *testing.T) {
	for _, c := range []struct{ environment, typed, want string }{
		{"", "import a.b id", "a.b: import a.b id"},
		{"", "import -backup=- a.b id", "a.b: import -backup=- a.b id"},
		{"-backup=x", "import -lock=false -backup y a.b id", "a.b: import -backup=/root/y -lock=false a.b id"},
		{"-backup=x", "import a.b id", "a.b: import -backup=/root/x a.b id"},
		{"-state=x", "import a.b id", ""},
		{"", "import -config=x a.b id", ""},
		{"", "taint -lock=false a.b", ""},
	} {
		got, env := "", map[string]string{"TF_CLI_ARGS_import": c.environment}
		getenv := func(name string) string { return env[name] }
		if resource, words, ok := Imported(strings.Fields(c.typed), "/root", getenv); ok {
			got = resource.String() + ": " + strings.Join(words, " ")
		}
		fixture.Equal(t, got, c.want)
	}
}

func TestAddressFiles(t *testing.T) {
	dir := fixture.Dir(t,
		"-- good --\n\ufeffa.b\r\n\r\n# note\r\n module.m\r\n-- bad --\na.b\nnope\n-- empty --\n# none\n")
	args := &Args{TargetFiles: []string{"good"}}
	fixture.Error(t, args.ReadAddressFiles(dir), "")
	fixture.Equal(t, addr.Strings(args.Targets), []string{"a.b", "module.m"})
	fixture.Error(t, (&Args{ExcludeFiles: []string{"bad"}}).ReadAddressFiles(dir), "bad:2")
	fixture.Error(t, (&Args{TargetFiles: []string{"empty"}}).ReadAddressFiles(dir), "holds no address")
}

// FuzzParse checks that a line which parses still does without tfstage's flags and the variables, to the same effect.
func FuzzParse(f *testing.F) {
	f.Add("-var a=b --target a.b -scope=minimal -all -lock=false -- file")
	f.Add("-root -- -report -- -parallelism 1")
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		_, _, _ = TakeChdir(words)
		_, _, _ = TakeSelection(words)
		args, err := Parse("apply", nil, words)
		if err != nil {
			return
		}
		again, err := Parse("apply", nil, args.Native)
		fixture.Error(t, err, "")
		fixture.Equal(t, []any{len(again.Repo.Variables), again.Targets, again.Shared, again.Operands},
			[]any{0, args.Targets, args.Shared, args.Operands})
	})
}

func TestListedFlags(t *testing.T) {
	listed := append(ListedIn("  -fast    Go fast.\n  -depth=n  How deep.\n  -out=path  Save.\n  -both=false  Off.\n",
		true),
		ListedIn("  -label 'a=b'  Label.\n  -both=false  Off.\n", false)...)
	args := fixture.Must(Parse("apply", nil, strings.Fields("-fast -depth 2 -label a=b file -both=false -concise"),
		listed...))
	fixture.Equal(t, [][]string{args.PlanOnly, args.ApplyOnly, args.Shared, args.Operands},
		[][]string{{"-fast", "-depth=2"}, {"-label=a=b"}, {"-both=false", "-concise"}, {"file"}})
	for command, word := range map[string]string{"plan": "-label=a", "apply": "-out=x"} {
		_, err := Parse(command, nil, []string{word}, listed...)
		fixture.Error(t, err, "has no flag")
	}
}
