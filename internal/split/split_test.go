package split

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
)

// schema is that of x_y. Other types have an empty one.
var schema = func() *tfjson.SchemaBlock {
	attributes := map[string]*tfjson.SchemaAttribute{
		"secret": {Sensitive: true}, "maybe": {Optional: true}, "note": {Optional: true, AttributeType: cty.String},
		"tags": {AttributeType: cty.Map(cty.String)}, "ids": {AttributeType: cty.List(cty.String)},
	}
	return &tfjson.SchemaBlock{Attributes: attributes, NestedBlocks: map[string]*tfjson.SchemaBlockType{
		"auth":     {NestingMode: tfjson.SchemaNestingModeList, Block: &tfjson.SchemaBlock{Attributes: attributes}},
		"metadata": {NestingMode: tfjson.SchemaNestingModeList, Block: &tfjson.SchemaBlock{}},
		"timeouts": {NestingMode: tfjson.SchemaNestingModeSingle, Block: &tfjson.SchemaBlock{}},
		"rule":     {NestingMode: tfjson.SchemaNestingModeSet, Block: &tfjson.SchemaBlock{}},
	}}
}()

func plan(t *testing.T, code string, take ...string) (map[string]string, error) {
	dir := fixture.Dir(t, "-- site/main.tf --\n"+code)
	folder := filepath.Join(dir, "new")
	roots := fixture.Must(repo.Around(repo.Options{Context: t.Context(), Chdir: filepath.Join(dir, "site")}, folder))
	cut, err := Take(roots.Selection()[0].Graph, sample.Addresses(strings.Join(take, " ")))
	if err != nil {
		return nil, err
	}
	files, err := Plan(Request{cut, roots, roots.Selection(), folder, func(n *graph.Node) (*tfjson.SchemaBlock, error) {
		return map[string]*tfjson.SchemaBlock{"x_y": schema}[n.Address.Type], nil
	}})
	texts := map[string]string{}
	for path, file := range files {
		texts[disk.Relative(dir, path)] = file.Text
	}
	return texts, err
}

const first = "resource \"x_y\" \"a\" {}\n"

func second(body string) string { return "resource \"x_y\" \"b\" {\n  " + body + "\n}\n" }

func TestRewrites(t *testing.T) {
	const read = "data.terraform_remote_state.site.outputs."
	const triggering = "lifecycle {\naction_trigger { actions = [action.x_run.r] }\n}"
	counted := strings.Replace(first, "{}", "{ count = 2 }", 1)
	for name, c := range map[string]struct{ code, file, want string }{
		"attribute":   {first + second("v = x_y.a.tags.name"), "new/main.tf", "v = " + read + "a_tags.name\n"},
		"sensitive":   {first + second("v = x_y.a.secret"), "new/main.tf", "sensitive(" + read + "a_secret)"},
		"may be null": {first + second("v = x_y.a.maybe"), "new/remote_state.tf", "a_maybe = null"},
		"splat":       {counted + second("v = x_y.a[*].id"), "new/main.tf", "v = " + read + "a_id\n"},
		"typed null":  {first + second("v = x_y.a.note"), "new/remote_state.tf", "a_note = tostring(null)"},
		"a module's null": {
			"module \"m\" { source = \"../m\" }\n" + second("v = module.m.o") + "-- m/main.tf --\n" + first +
				`output "o" { value = x_y.a.note }`, "new/remote_state.tf", "m_o = tostring(null)",
		},
		"old indexes": {counted + second("v = x_y.a.1.rule.0.id"), "new/main.tf", "v = " + read + "a_rule[1].0.id\n"},
		"two splats":  {counted + second("v = x_y.a[*].rule[*].id"), "new/main.tf", "v = " + read + "a_rule[*][*].id\n"},
		"index":       {counted + second("v = try(x_y.a[3].id, 0)"), "new/main.tf", read + "a_id[3], 0)"},
		"only order":  {first + second("depends_on = [x_y.a]"), "stages.yaml", "depends_on:\n      - site"},
		"file":        {first + second(`v = file("keys/a.pub")`), "new/main.tf", `file("../site/keys/a.pub")`},
		"script": {
			first + second(`provisioner "local-exec" { command = "./run" }`), "new/main.tf", `working_dir = "../site"`,
		},
		"an archive's name": {
			first + second("v = data.archive_file.z.output_path") +
				`data "archive_file" "z" { output_path = "${path.module}/${filemd5("f")}.zip" }`, "new/main.tf",
			`"${path.module}/${filemd5("../site/f")}.zip"`,
		},
		"absolute": {first + second(`v = abspath("f")`), "new/main.tf", `abspath("../site/f")`},
		"where a command runs": {
			first + second(`provisioner "local-exec" { command = "${path.module}/run ${path.cwd}" }`), "new/main.tf",
			`"${path.module}/run ${path.cwd}/../site"`,
		},
		"a folder's contents": {
			first + second(`provisioner "file" { source = "conf/" }`), "new/main.tf", `source = "../site/conf/"`,
		},
		"remote scripts": {
			first + second(`provisioner "remote-exec" { scripts = ["a.sh", "${path.module}/b.sh"] }`), "new/main.tf",
			`["../site/a.sh", "${path.module}/../site/b.sh"]`,
		},
		"validation": {
			first + second("v = var.v") + "variable \"v\" {\n  type = object({ path = string })\n" +
				"  validation { condition = var.v.path != x_y.a.id }\n}\n", "new/main.tf", "var.v.path != " + read + "a_id",
		},
		"some order stays": {
			first + second("depends_on = [x_y.a, data.x_y.d]") + `data "x_y" "d" {}`, "new/main.tf", "depends_on = [data.x_y.d]",
		},
		"JSON values": {
			first + second("v = var.b") + "variable \"a\" {}\nvariable \"b\" {}\n-- site/terraform.tfvars.json --\n" +
				`{"a": 1, "b": 2}`, "new/terraform.tfvars.json", "{\n  \"b\": 2\n}",
		},
		"another root's input": {
			first + second("v = x_y.a.id") + "output \"o\" { value = x_y.b.id }\n-- app/main.tf --\nvariable \"v\" {}\n" +
				first + "-- stages.yaml --\nrules:\n  - match: app\n    inputs: { v: site.o }\n", "stages.yaml", "v: new.o",
		},
		"check": {
			first + second("v = x_y.a.id") + "check \"c\" {\n  assert { condition = x_y.b.id != x_y.a.id }\n}\n", "new/main.tf",
			"x_y.b.id != " + read + "a_id",
		},
		"backend": {
			first + second("") + "terraform {\n  backend \"consul\" { path = \"team/site\" }\n}\n", "new/main.tf", `"team/new"`,
		},
		"after, which another root needs too": {
			first + second("provider = p") + "provider \"p\" {}\n-- stages.yaml --\nproviders: { p: { after: [x_y.a] } }\n" +
				"-- other/main.tf --\n" + first + "provider \"p\" {}\n", "stages.yaml", "depends_on:\n      - site",
		},
		"an action of both": {
			strings.Replace(first, "{}", "{\n"+triggering+"\n}", 1) + second(triggering) + `action "x_run" "r" {}`,
			"new/main.tf", `action "x_run" "r"`,
		},
		"import": {first + second("") + "import {\n  to = x_y.b\n  id = \"i\"\n}\n", "new/main.tf", "to = x_y.b"},
		"comments": {first + "\n/* One\n   two */\n# three\n" + second(""), "new/main.tf",
			"/* One\n   two */\n# three\nresource"},
		"last locals": {
			"locals {\n  a = 1\n\n  b = 2\n  c = 3\n}\n" + first + second("v = [local.b, local.c]"), "site/main.tf", "a = 1\n}",
		},
		"headings": {
			"# Licence\n\nterraform {}\n\n# Old\n\n" + first + "\n# New\n\n" + second(""), "new/main.tf",
			"# Licence\n\nterraform {}\n\n# New\n\nresource",
		},
		"untouched text": {
			"\ufeffresource   \"x_y\" \"a\" {}\r\n\r\n# b\r\nresource \"x_y\" \"b\" {}\r\n\r\n# end\r\n", "site/main.tf",
			"\ufeffresource   \"x_y\" \"a\" {}\r\n\r\n# end\r\n",
		},
	} {
		if files, err := plan(t, c.code, "x_y.b"); err != nil || !strings.Contains(files[c.file], c.want) {
			t.Errorf("%s: %v: %s lacks %q:\n%s", name, err, c.file, c.want, files[c.file])
		}
	}
}

func TestReadersFollowAnOutput(t *testing.T) {
	const (
		old, moved = "data.terraform_remote_state.site", "data.terraform_remote_state.new.outputs.o"
		user       = `output "o" { value = ` + old + ".outputs.o }\n"
	)
	site := first + second("v = x_y.a.id") + "output \"o\" { value = x_y.b.id }\noutput \"stays\" { value = 1 }\n" +
		"-- app/main.tf --\n" + first + "data \"terraform_remote_state\" \"site\" {\nbackend = \"local\"\n" +
		"config = { path = \"../site/terraform.tfstate\" }\n}\n"
	for _, place := range []string{
		"check \"c\" {\nassert { condition = %s }\n}", "variable \"v\" {\nvalidation { condition = %s }\n}",
		"output \"p\" {\nvalue = 1\nprecondition { condition = %s }\n}", "import {\nto = x_y.a\nid = %s\n}",
	} {
		files, err := plan(t, site+fmt.Sprintf(place, old+".outputs.o"), "x_y.b")
		fixture.Equal(t, []any{place, err, strings.Contains(files["app/main.tf"], moved)}, []any{place, nil, true})
		files, err = plan(t, site+user+fmt.Sprintf(place, old+".outputs.stays"), "x_y.b")
		fixture.Equal(t, []any{place, err, strings.Count(files["app/main.tf"], "backend")}, []any{place, nil, 2})
	}
	files, err := plan(t, site+user+second("depends_on = ["+old+"]"), "x_y.b")
	fixture.Equal(t, []any{err, strings.Count(files["app/main.tf"], "backend")}, []any{nil, 2})
	_, err = plan(t, site+second("v = "+old+".outputs"), "x_y.b")
	fixture.Error(t, err, "which output it uses cannot be told")
	_, err = plan(t, site+"-- app/more.tf.json --\n"+`{"locals": {"v": "${`+old+`.outputs.o}"}}`, "x_y.b")
	fixture.Error(t, err, "cannot rewrite a JSON file")
}

func TestBrokenCodeIsNotWritten(t *testing.T) {
	w := &writer{files: Files{"a.yaml": {Text: "a: ["}, "b.tf": {Text: first}, "c.tf": {Text: "v = a.0.0"}}}
	w.checkSyntax()
	fixture.Error(t, errors.Join(w.problems...), "does not parse: c.tf:1")
}

func TestMarks(t *testing.T) {
	const (
		nested  = "metadata {\nname = 1\nnote = var.p\n}"
		dynamic = "dynamic \"metadata\" {\nfor_each = [{ a = 1, b = var.p }]\ncontent {\n" +
			"name = metadata.value.a\nnote = metadata.value.b\n}\n}"
	)
	for _, c := range []struct {
		body, read     string
		output, marked bool
	}{
		{"v = var.p", ".v", true, true},
		{"v = var.p", ".id", false, false},
		{"sensitive = true", ".id", false, false},
		{"v = var.p\nlifecycle { ignore_changes = all }", ".v", true, true},
		{"for_each = { k = var.p }\nv = each.value", `["k"].v`, true, true},
		{"for_each = { k = var.p }\nv = each.key", `["k"].v`, false, false},
		{"tags = { a = 1, b = var.p }", ".tags.a", true, false},
		{"tags = { a = 1, b = var.p }", `.tags["b"]`, true, true},
		{"ids = [1, var.p]", ".ids", true, true},
		{nested, ".metadata[0].name", true, false},
		{nested, ".metadata[0].note", true, true},
		{nested, ".metadata", true, true},
		{dynamic, ".metadata[0].name", true, false},
		{dynamic, ".metadata[0].note", true, true},
		{"timeouts { create = var.p }", ".timeouts.create", true, true},
		{"timeouts { create = var.p }", ".timeouts.delete", true, false},
		{"", ".auth[0].secret", true, true},
		{"", ".auth[0].maybe", true, false},
		{"v = x_y.c.rule[*].name", ".v", true, true},
		{"v = data.x_y.d.v", ".v", true, true},
		{"v = data.x_y.d.id", ".v", false, false},
		{"v = module.m.declared", ".v", true, true},
	} {
		files, err := plan(t, "variable \"p\" { sensitive = true }\ndata \"x_y\" \"d\" { v = var.p }\n"+
			"resource \"x_y\" \"c\" {\nrule {\nname = 1\nnote = var.p\n}\n}\n"+
			"resource \"x_y\" \"a\" {\n"+c.body+"\n}\n"+second("v = x_y.a"+c.read)+
			"module \"m\" { source = \"../m\" }\n-- m/main.tf --\noutput \"declared\" {\nvalue = 1\nsensitive = true\n}",
			"x_y.b")
		fixture.Error(t, err, "")
		output := strings.Contains(files["site/outputs.tf"], "sensitive = true")
		marked := strings.Contains(files["new/main.tf"], "sensitive(")
		fixture.Equal(t, []any{c.body, c.read, output, marked}, []any{c.body, c.read, c.output, c.marked})
	}
}

func TestCalledProviderIsKept(t *testing.T) {
	const (
		required = "terraform {\nrequired_providers {\np = { source = \"o/q\" }\n}\n}\n"
		user     = "resource \"x_y\" \"a\" { provider = p }\n"
		call     = "provider::p::f(x_y.a.id)"
	)
	for code, want := range map[string][2]bool{
		user + second("v = x_y.a.id"):                                                                       {true, false},
		user + second("v = "+call):                                                                          {true, true},
		first + second("v = "+call):                                                                         {false, true},
		user + second("v = local.v") + "locals { v = " + call + " }":                                        {true, true},
		user + second("") + "import {\nto = x_y.b\nid = " + call + "\n}":                                    {true, true},
		second("provider = p") + `resource "x_y" "a" { v = provider::p::f(1) }`:                             {true, true},
		user + second("v = x_y.a.id") + "check \"c\" {\nassert { condition = x_y.b.id != " + call + " }\n}": {true, true},
	} {
		files, err := plan(t, required+code, "x_y.b")
		fixture.Error(t, err, "")
		got := [2]bool{strings.Contains(files["site/main.tf"], "o/q"), strings.Contains(files["new/main.tf"], "o/q")}
		fixture.Equal(t, []any{code, got}, []any{code, want})
	}
}

func TestRefusals(t *testing.T) {
	for want, code := range map[string]string{
		"main.tf:3: all of x_y.a would cross":   first + second("v = x_y.a"),
		"main.tf:3: this path would be another": first + second(`v = "${path.module}/f"`),
		"may be relative to the root":           first + second("v = file(var.f)") + `variable "f" {}`,
		"cannot reach across roots":             first + second("lifecycle { replace_triggered_by = [x_y.a] }"),
		"an ephemeral value cannot cross": "ephemeral \"x_t\" \"t\" {}\n" + second("v = ephemeral.x_t.t.v") +
			`resource "x_y" "a" { v = ephemeral.x_t.t.v }`,
		"x_y.c (main.tf:5) needs x_y.b":  first + second("v = x_y.a.id") + `resource "x_y" "c" { v = x_y.b.id }`,
		"JSON or override file":          first + second("") + "-- site/override.tf --\n" + second("v = 1"),
		"do not say where this state is": first + second("") + "terraform {\n  backend \"s3\" {}\n}\n",
		`stages.yaml:1: provider "p" and x_y.a would be in different roots`: first + second("provider = p") +
			"provider \"p\" {}\n-- stages.yaml --\nproviders: { p: { after: [x_y.a] } }\n",
		"root site is encrypted": first + second("") +
			"-- stages.yaml --\nrules:\n  - match: site\n    export: { TF_ENCRYPTION: x }\n",
		"with no resource": second(""),
	} {
		_, err := plan(t, code, "x_y.b")
		fixture.Error(t, err, want)
	}
}

func TestPasswordStaysOutOfCode(t *testing.T) {
	for connection, hasPassword := range map[string]bool{
		"postgres://u:s3cret@db/x": true, "host=db password = s3cret": true, "postgres://db/x?password=s3cret": true,
		"postgres://u@db:5432/x": false,
	} {
		files, err := plan(t, first+second("v = x_y.a.id")+"terraform {\n  backend \"pg\" {}\n}\n"+
			"-- site/pg.tfbackend --\nconn_str = \""+connection+"\"\n"+
			"-- stages.yaml --\nversion: 1\nroots:\n  site:\n    path: site\n    backend_config: [pg.tfbackend]\n", "x_y.b")
		if hasPassword {
			fixture.Error(t, err, "conn_str has a password")
		} else if err != nil || !strings.Contains(files["new/remote_state.tf"], connection) {
			t.Errorf("%s: %v:\n%s", connection, err, files["new/remote_state.tf"])
		}
	}
}

func TestGuardNamesStoredObjects(t *testing.T) {
	moved := func(from, to string) string { return "moved {\nfrom = " + from + "\nto = " + to + "\n}\n" }
	call := func(repetition string) string { return "module \"m\" {\nsource = \"../m\"\n" + repetition + "\n}\n" }
	const module, refused = "-- m/main.tf --\n" + first, "the files name no instance"
	for _, c := range []struct{ code, take, want, err string }{
		{second(`for_each = toset(["k", "l"])`), "x_y.b", `x_y.b["k"]`, ""},
		{second("count = x_y.a.size"), "x_y.b", "x_y.b[0]", ""},
		{second("for_each = x_y.a.keys"), "x_y.b", "", refused},
		{call("count = x_y.a.size") + module, "module.m", "module.m[0].x_y.a", ""},
		{call("") + module + second("count = x_y.a.size") + `resource "x_y" "A" { count = x_y.a.size }`, "module.m",
			"module.m.x_y.a", ""},
		{call("for_each = x_y.a.keys") + module, "module.m", "", refused},
		{second("") + moved("x_y.c", "x_y.d") + moved("x_y.d", "x_y.b"), "x_y.b", "x_y.b x_y.c x_y.d", ""},
		{call("") + module + moved("x_y.c[1]", "x_y.a"), "module.m", "module.m.x_y.a module.m.x_y.c[1]", ""},
		{ // the module stays, and a second block from one address is an error
			second("") + moved("module.m.x_y.b", "x_y.b") + call("") + module + moved("x_y.c", "x_y.b"), "x_y.b",
			"module.m.x_y.b x_y.b", "",
		},
		{
			second("for_each = var.on ? x_y.a.keys : x_y.a.tags") + "resource \"x_y\" \"c\" { count = var.on ? 1 : 0 }\n" +
				"variable \"on\" {}\n-- site/a.tfvars --\non = true\n-- site/b.tfvars --\non = false\n-- stages.yaml --\n" +
				"rules:\n  - { match: site, environments: [a, b], var_files: [$env.tfvars] }\n", "x_y.b x_y.c", "", refused,
		},
	} {
		files, err := plan(t, first+c.code, c.take)
		fixture.Error(t, err, c.err)
		named := lists.Map(regexp.MustCompile(`from = (\S+)`).FindAllStringSubmatch(files["site/moved.tf"], -1),
			func(match []string) string { return match[1] })
		fixture.Equal(t, strings.Join(lists.Sorted(named), " "), c.want)
	}
}

func TestEarlierGuardIsNoResource(t *testing.T) {
	files, err := plan(t, first+second(""), "x_y.a")
	fixture.Error(t, err, "")
	rest := second("") + "-- site/moved.tf --\n" + files["site/moved.tf"]
	_, err = plan(t, rest, "x_y.b")
	fixture.Error(t, err, "with no resource")
	_, err = plan(t, rest, "terraform_data.moved_to_new")
	fixture.Error(t, err, "is not a whole resource")

	again, err := plan(t, "resource \"x_y\" \"c\" {}\n"+rest, "x_y.b")
	fixture.Error(t, err, "")
	fixture.Equal(t, strings.Count(again["site/moved.tf"], "prevent_destroy"), 2)
}
