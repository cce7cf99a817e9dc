package split

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/repo"
)

func plan(t *testing.T, code string, take ...string) (map[string]string, error) {
	dir := fixture.Dir(t, "-- site/main.tf --\n"+code)
	folder := filepath.Join(dir, "new")
	roots := fixture.Must(repo.Around(repo.Options{Context: t.Context(), Chdir: filepath.Join(dir, "site")}, folder))
	cut, err := Take(roots.Selection()[0].Graph, sample.Addresses(strings.Join(take, " ")))
	if err != nil {
		return nil, err
	}
	files, err := Plan(Request{cut, roots, roots.Selection(), folder, func(*graph.Node) (*tfjson.SchemaBlock, error) {
		return &tfjson.SchemaBlock{Attributes: map[string]*tfjson.SchemaAttribute{
			"secret": {Sensitive: true}, "maybe": {Optional: true},
		}}, nil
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
	counted := strings.Replace(first, "{}", "{ count = 2 }", 1)
	for name, c := range map[string]struct{ code, file, want string }{
		"attribute":   {first + second("v = x_y.a.tags.name"), "new/main.tf", "v = " + read + "a_tags.name\n"},
		"sensitive":   {first + second("v = x_y.a.secret"), "new/main.tf", "sensitive(" + read + "a_secret)"},
		"may be null": {first + second("v = x_y.a.maybe"), "new/remote_state.tf", "a_maybe = null"},
		"splat":       {counted + second("v = x_y.a[*].id"), "new/main.tf", "v = " + read + "a_id\n"},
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
		"marked by a variable": {
			"variable \"p\" { sensitive = true }\nresource \"x_y\" \"a\" { v = var.p }\n" + second("v = x_y.a.v"),
			"site/outputs.tf", "sensitive = true",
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
		"with no resource": second(""),
	} {
		_, err := plan(t, code, "x_y.b")
		fixture.Error(t, err, want)
	}
}

func TestPathsInModules(t *testing.T) {
	const (
		local   = "module \"m\" { source = \"./m\" }\n-- site/m/main.tf --\n"
		fetched = "module \"m\" { source = \"git::https://example.com/m\" }\n-- site/.terraform/modules/modules.json --\n" +
			`{"Modules": [{"Key": "m", "Source": "git::https://example.com/m", "Dir": ".terraform/modules/m"}]}` +
			"\n-- site/.terraform/modules/m/main.tf --\n"
		changes, elsewhere = "main.tf:2: this path would be another", "main.tf:2: this file is read from the root's folder"
	)
	for _, c := range []struct{ module, body, want string }{
		{local, `v = file("${path.module}/f")`, ""},
		{local, "v = abspath(path.module)", ""},
		{local, "v = path.module", changes},
		{local, `v = file("f")`, elsewhere},
		{local, `v = abspath("f")`, elsewhere},
		{local, "v = abspath(path.root)", elsewhere},
		{fetched, "v = path.module", ""},
		{fetched, "v = abspath(path.module)", changes},
		{fetched, "v = path.cwd", changes},
	} {
		t.Run(c.body, func(t *testing.T) {
			_, err := plan(t, first+c.module+second(c.body), "module.m")
			fixture.Error(t, err, c.want)
		})
	}
	// A new trigger would run the command again.
	for trigger, want := range map[string]string{`filemd5("${path.module}/run")`: "", `"${path.module}/run"`: changes} {
		_, err := plan(t, first+local+"resource \"terraform_data\" \"s\" {\n  triggers_replace = "+trigger+
			"\n  provisioner \"local-exec\" { command = \"${path.module}/run\" }\n}\n", "module.m")
		fixture.Error(t, err, want)
	}
	// An argument is read where it is written, and not in the module that it goes to.
	const calls = "module \"m\" { source = \"./m\" }\n-- site/.terraform/modules/modules.json --\n" +
		`{"Modules": [{"Key": "m.n", "Source": "git::https://example.com/n", "Dir": ".terraform/modules/m.n"}]}` +
		"\n-- site/.terraform/modules/m.n/main.tf --\nvariable \"v\" {}\nresource \"x_y\" \"b\" { v = var.v }\n" +
		"-- site/m/main.tf --\nmodule \"n\" {\n  v = %s\n  source = \"git::https://example.com/n\"\n}\n" +
		"locals { far = \"/etc/f\" }\nlocals { near = \"f\" }\n"
	for argument, want := range map[string]string{
		`file("${path.module}/f")`: "", "file(local.far)": "", "file(local.near)": elsewhere, `"${path.module}/f"`: changes,
	} {
		t.Run("passed on: "+argument, func(t *testing.T) {
			_, err := plan(t, first+fmt.Sprintf(calls, argument), "module.m")
			fixture.Error(t, err, want)
		})
	}
	_, err := plan(t, first+`resource "local_file" "f" { filename = "out" }`, "local_file.f")
	fixture.Error(t, err, "local_file.f names a file from the root's folder")
}

func TestPathsOfDataSources(t *testing.T) {
	const (
		zip = "data \"archive_file\" \"z\" {\n  source_dir  = \"${path.module}/src\"\n" +
			"  output_path = \"${path.module}/z.zip\"\n}\n"
		inModule = "module \"m\" { source = \"./m\" }\n-- site/m/main.tf --\n"
	)
	files, err := plan(t, first+zip+second("v = data.archive_file.z.output_path"), "x_y.b")
	fixture.Error(t, err, "")
	fixture.Equal(t, files["new/main.tf"], strings.Replace(zip, "/src", "/../site/src", 1)+
		second("v = data.archive_file.z.output_path"))
	for _, c := range []struct{ module, take, used, want string }{
		{"", "x_y.b", ".source_dir", "main.tf:2: the source_dir of data.archive_file.z is used elsewhere"},
		{"", "x_y.b", "", "the source_dir of"},
		{inModule, "module.m", ".output_path", "m/main.tf:1: the output_path of"},
		{inModule, "module.m", ".output_md5", ""},
	} {
		_, err := plan(t, first+c.module+zip+second("v = data.archive_file.z"+c.used), c.take)
		fixture.Error(t, err, c.want)
	}
	_, err = plan(t, first+zip+"locals { zip = data.archive_file.z.output_path }\n"+
		second(`provisioner "local-exec" { command = "upload ${local.zip}" }`), "x_y.b")
	fixture.Error(t, err, "the output_path of data.archive_file.z is used elsewhere")
}

func TestReadsOfArchives(t *testing.T) {
	const (
		zip = "data \"archive_file\" \"z\" { output_path = \"${path.module}/z.zip\" }\n" +
			"data \"archive_file\" \"all\" {\n  for_each = {}\n  output_path = \"${each.key}.tgz\"\n}\n"
		stale = "main.tf:8: this would name an old archive. Write it as data.archive_file."
	)
	for path, want := range map[string]string{
		"data.archive_file.z.output_path":             "",
		"data.archive_file.all[each.key].output_path": "",
		`"z.zip"`:                stale + "z.output_path",
		`"${path.module}/z.zip"`: stale + "z",
		`"./${each.key}.tgz"`:    stale + "all",
		`"${path.module}/${data.archive_file.z.output_path}"`: stale + "z",
		"data.archive_file.z.source_file":                     "may be relative to the root",
	} {
		t.Run(path, func(t *testing.T) {
			hash := "filemd5(" + path + ")"
			user := second("v = " + hash + "\n  depends_on = [data.archive_file.z, data.archive_file.all]")
			files, err := plan(t, first+zip+user, "x_y.b")
			fixture.Error(t, err, want)
			fixture.Equal(t, strings.Contains(files["new/main.tf"], hash), want == "")
		})
	}
	files, err := plan(t, first+zip+second(`v = filemd5("z.zip")`), "x_y.b") // the old root goes on making it
	fixture.Error(t, err, "")
	fixture.Equal(t, files["new/main.tf"], second(`v = filemd5("../site/z.zip")`))
}

func TestFilesOfProviders(t *testing.T) {
	const (
		rest    = "variable \"f\" { default = \"login\" }\n-- site/login --\n"
		refused = `main.tf:2: provider.x is given "login"`
	)
	provider := func(body string) string { return "provider \"x\" {\n  " + body + "\n}\n" + second("") }
	for body, want := range map[string]string{
		`path = "login"`:                  `path = "../site/login"`,
		`paths = ["login", "absent"]`:     `paths = ["../site/login", "absent"]`,
		`cluster { path = "login" }`:      `path = "../site/login"`,
		`cluster = { login = "login" }`:   `{ login = "../site/login" }`,
		`path = "${path.module}/login"`:   `path = "${path.module}/../site/login"`,
		`paths = [file("login"), "."]`:    `paths = [file("../site/login"), "."]`,
		`path = "/somewhere/${var.f}"`:    `path = "/somewhere/${var.f}"`,
		`run { args = ["./login", "-"] }`: `args = ["../site/login", "-"]`,
	} {
		files, err := plan(t, provider(body)+first+rest, "x_y.b")
		if err != nil || !strings.Contains(files["new/main.tf"], want) || !strings.Contains(files["site/main.tf"], body) {
			t.Errorf("%s: %v:\n%s", body, err, files["new/main.tf"])
		}
	}
	for _, body := range []string{"path = var.f", "cluster { paths = [var.f] }", `paths = concat(["login"], [])`} {
		_, err := plan(t, provider(body)+first+rest, "x_y.b")
		fixture.Error(t, err, refused)
	}
	_, err := plan(t, first+"module \"m\" { source = \"./m\" }\n"+rest+"-- site/m/main.tf --\n"+provider(`path = "login"`),
		"module.m")
	fixture.Error(t, err, `m/main.tf:2: module.m.provider.x is given "login"`)
	_, err = plan(t, provider("")+first+rest+"-- site/override.tf --\n"+strings.Repeat("#\n", 200)+
		`provider "x" { path = "login" }`, "x_y.b")
	fixture.Error(t, err, "JSON or override file")

	files, err := plan(t, "provider \"x\" { alias = \"login\" }\n"+first+second("provider = x.login")+rest, "x_y.b")
	fixture.Error(t, err, "")
	fixture.Equal(t, strings.Contains(files["new/main.tf"], `alias = "login"`), true)
}

func TestPathsOfEveryEnvironment(t *testing.T) {
	const values = "variable \"f\" {}\n-- site/login --\n-- site/a.tfvars --\nf = \"/etc/login\"\n" +
		"-- stages.yaml --\nrules:\n  - { match: site, environments: [a, b], var_files: [$env.tfvars], workspace: $env }\n" +
		"-- site/b.tfvars --\n"
	for code, want := range map[string]string{
		second("v = file(var.f)"):                        "may be relative to the root",
		second("") + "provider \"x\" { path = var.f }\n": `provider.x is given "login"`,
	} {
		_, err := plan(t, first+code+values+`f = "login"`, "x_y.b")
		fixture.Error(t, err, want)
		_, err = plan(t, first+code+values+`f = "/var/login"`, "x_y.b")
		fixture.Error(t, err, "")
	}
	_, err := plan(t, first+`resource "local_file" "f" { filename = var.f }`+"\n"+values+`f = "login"`, "local_file.f")
	fixture.Error(t, err, "local_file.f names a file from the root's folder")
	_, err = plan(t, first+"module \"m\" {\n  source = \"./m\"\n  f = var.f\n}\n"+values+"f = \"login\"\n"+
		"-- site/m/main.tf --\nvariable \"f\" {}\n"+second("v = file(var.f)"), "module.m")
	fixture.Error(t, err, "this file is read from the root's folder")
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
