package check

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/source"
)

const (
	slot   = `{"block": {"attributes": {"size": {"type": "string"}}}}`
	schema = `{"attributes": {"id": {"type": "string"}, "name": {"type": "string"},
"zones": {"type": ["list", "string"]}, "any": {"type": "dynamic"}},
"block_types": {"rule": ` + slot + `, "disks": {"block": {"block_types": {
  "scsi": {"block": {"block_types": {"scsi0": ` + slot + `, "scsi1": ` + slot + `}}},
  "ide": {"block": {"block_types": {"ide0": ` + slot + `, "ide1": ` + slot + `}}}}}}}}`
	prelude = "variable \"list\" { default = [\"a\", \"b\"] }\nvariable \"map\" { default = { scsi1 = \"1G\" } }\n" +
		"resource \"p_set\" \"one\" {}\n"
)

func run(t *testing.T, dir string) []*Finding {
	t.Helper()
	var block tfjson.SchemaBlock
	fixture.Error(t, json.Unmarshal([]byte(schema), &block), "")
	g := fixture.Must(source.Graph(graph.Options{Dir: dir}, ""))
	values := eval.Root(g, eval.Inputs{
		Functions: source.FileFunctions(dir), Variables: fixture.Must(source.Variables(g, nil, nil)),
	})
	return Subject{g, values, source.AutomaticFiles(dir), func(*graph.Node) *tfjson.SchemaBlock { return &block }}.Run()
}

func TestFindings(t *testing.T) {
	vm := func(body string) string { return "resource \"p_vm\" \"x\" {\n" + body + "\n}\n" }
	dynamic := func(label, collection string) string {
		return fmt.Sprintf("dynamic %q {\nfor_each = %s\ncontent { size = %[1]s.value }\n}", label, collection)
	}
	call := func(arguments, code string) string {
		return "module \"m\" {\nsource = \"./m\"\n" + arguments +
			"\n}\n-- m/main.tf --\nvariable \"in\" { default = null }\n" + code
	}
	for name, c := range map[string]struct{ code, want string }{
		"quoted": {vm(`name = "p_set.one.id"`), "quoted-reference main.tf:5 fixable"},
		"quoted with a key": {
			vm(`name = "p_set.many[1].id"`) + `resource "p_set" "many" { count = 2 }`, "quoted-reference main.tf:5 fixable",
		},
		"quoted with a key that is lacking": {
			vm(`name = "p_set.many[2].id"`) + `resource "p_set" "many" { count = 2 }`, "quoted-reference main.tf:5",
		},
		"quoted into a cycle": {
			vm(`name = "p_vm.y.id"`) + `resource "p_vm" "y" { name = p_vm.x.id }`, "quoted-reference main.tf:5",
		},
		"quoted into a cycle, together": {
			vm(`name = "p_vm.y.id"`) + `resource "p_vm" "y" { name = "p_vm.x.id" }`,
			"quoted-reference main.tf:5; quoted-reference main.tf:7",
		},
		"quoted in tfvars": {
			"-- terraform.tfvars --\nmap = { as = \"p_set.one.id\" }", "quoted-reference terraform.tfvars:1",
		},
		"quoted for a module": {
			"locals { vms = { as = \"p_set.inner.id\" } }\n" + call("in = local.vms", `resource "p_set" "inner" {}`),
			"quoted-reference main.tf:4",
		},
		"quoted in what another call downloads": {
			"module \"m\" { source = \"./.terraform/modules/all/m\" }\n-- .terraform/modules/all/m/main.tf --\n" +
				vm(`name = "p_set.in.id"`) + `resource "p_set" "in" {}`,
			"quoted-reference .terraform/modules/all/m/main.tf:2",
		},
		"dotted strings": {
			vm(`zones = ["db.example.com", "p_set.one", "p_set.one.json", "p_set.two.id", "var.list", "see p_set.one.id"]`), "",
		},
		"addresses on purpose": {
			vm("depends_on = [\"p_set.one\"]\ntags = { of = \"p_set.one.id\" }\nname = var.list[0] == \"p_set.one.id\""), "",
		},
		"list":           {vm("count = 2\nname = var.list"), "list-for-one-value main.tf:6 fixable"},
		"list too short": {vm("count = 3\nname = var.list"), "list-for-one-value main.tf:6"},
		"list through a module": {
			call("in = var.list", vm("count = length(var.in)\nrule { size = var.in }")),
			"list-for-one-value m/main.tf:4 fixable",
		},
		"lists that belong": {vm("count = 2\nzones = var.list\nany = var.list\nname = var.list[count.index]"), ""},
		"dynamic device": {
			vm("disks {\nscsi {\n" + dynamic("device", "var.map") + "\n}\n}"), "numbered-blocks main.tf:7 fixable",
		},
		"dynamic container": {vm("disks {\n" + dynamic("scsi", "var.map") + "\n}"), "numbered-blocks main.tf:6 fixable"},
		"dynamic over buses": {
			vm("disks {\n" + dynamic("device", `{ ide0 = "1G" }`) + "\n}"), "numbered-blocks main.tf:6 fixable",
		},
		"dynamic, other keys": {vm("disks {\nide {\n" + dynamic("ide", "var.map") + "\n}\n}"), "numbered-blocks main.tf:7"},
		"dynamic that is right": {
			vm(dynamic("rule", "var.map") + "\ndisks {\ndynamic \"scsi\" {\nfor_each = [1]\ncontent {\nscsi0 {}\n}\n}\n}"), "",
		},
		"provider in module": {
			call("depends_on = [p_set.one]", `provider "p" { host = "x" }`), "provider-in-module m/main.tf:2",
		},
		"provider, plain call": {call("", `provider "p" { host = "x" }`), ""},
		"empty provider block": {call("count = 1", `provider "p" { alias = "x" }`), ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := fixture.Dir(t, prelude+c.code)
			findings := run(t, dir)
			var got []string
			for _, f := range findings {
				got = append(got, fmt.Sprintf("%s %s:%d%s", f.Rule, f.File, f.Line, map[bool]string{true: " fixable"}[f.Fixable]))
			}
			fixture.Equal(t, strings.Join(got, "; "), c.want)
			if fixture.Error(t, Fix(dir, findings), ""); strings.HasSuffix(c.want, "fixable") {
				fixture.Equal(t, len(run(t, dir)), 0)
			}
		})
	}
}

func TestFixKeepsTheRest(t *testing.T) {
	const before = "\ufeffvariable  \"list\"{ default=[1] }\r\n\r\n\r\nresource \"p_vm\" \"x\" {\r\n" +
		"\tcount=1 // odd\r\n\tname   =  var.list # one each\r\n" +
		"\tdisks {\r\n\t\tscsi {\r\n\t\t\tdynamic \"d\" {\r\n\t\t\t\tfor_each = {} # all disks\r\n\t\t\t\tcontent {}\r\n" +
		"\t\t\t}\r\n\t\t}\r\n\t}\r\n}\r\n"
	dir := fixture.Dir(t, before)
	fixture.Error(t, Fix(dir, run(t, dir)), "")
	after := string(fixture.Must(os.ReadFile(filepath.Join(dir, "main.tf"))))
	kept, _, _ := strings.Cut(before, "dynamic")
	kept = strings.Replace(kept, "var.list #", "var.list[count.index] #", 1)
	if !strings.HasPrefix(after, kept+"# all disks\r\n\t\t\tdynamic \"scsi0\"") ||
		strings.Count(after, "\n") != strings.Count(after, "\r\n") || !strings.Contains(after, "precondition") {
		t.Errorf("the file is now:\n%s", after)
	}
}
