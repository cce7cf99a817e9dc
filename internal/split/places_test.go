package split

import (
	"fmt"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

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
		{local, `v = fileset(path.cwd, "*")`, elsewhere},
		{local, "v = file(each.key)\nfor_each = { f = 1 }", elsewhere},
		{local, "v = fileexists(each.key)\nfor_each = { \"/f\" = 1 }", ""},
		{local, "v = file(x_y.c.name)", ""},
		{local, `v = fileset(x_y.c.name, "*")`, elsewhere},
		{local, `v = file(true ? "f" : "${path.module}/f")`, elsewhere},
		{local, `v = file(coalesce("f", "${path.module}/f"))`, elsewhere},
		{local, `v = file(coalesce("", "${path.module}/f"))`, ""},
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
		second(`v = file(var.f == "" ? "${path.module}/f" : var.f)`): "may be relative to the root",
		second(`v = file("" == var.f ? "/f" : var.f)`):               "may be relative to the root",
		second("v = file(var.f)"):                                    "may be relative to the root",
		second("") + "provider \"x\" { path = var.f }\n":             `provider.x is given "login"`,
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

func TestASourceInAnotherCallsDownload(t *testing.T) {
	const (
		lib = "module \"lib\" { source = \"git::https://example.com/lib\" }\n"
		own = "resource \"x_y\" \"b\" {}\n"
		// Terraform keeps a download that is no longer called, so only a new checkout would fail.
		downloads = "-- site/.terraform/modules/lib/main.tf --\n" + own +
			"-- site/.terraform/modules/lib/vpc/main.tf --\n" + own + "-- site/.terraform/modules/modules.json --\n" +
			`{"Modules": [{"Key": "lib", "Source": "git::https://example.com/lib", "Dir": ".terraform/modules/lib"}]}` + "\n"
		direct = "module \"m\" { source = \"./.terraform/modules/lib/vpc\" }\n"
		nested = "module \"m\" { source = \"./m\" }\n-- site/m/main.tf --\n" +
			"module \"n\" { source = \"../.terraform/modules/lib/vpc\" }\n"
	)
	for name, borrower := range map[string]string{"direct": direct, "nested": nested} {
		for take, want := range map[string]string{
			"module.m": "in what the old root downloads", "module.lib": "in what module.lib downloads", "x_y.b": "",
		} {
			t.Run(name+" "+take, func(t *testing.T) {
				_, err := plan(t, first+own+lib+borrower+downloads, take)
				fixture.Error(t, err, want)
			})
		}
	}
}
