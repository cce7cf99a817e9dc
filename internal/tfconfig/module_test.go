package tfconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/rogpeppe/go-internal/txtar"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
)

func build(archive string) *Module {
	return Build(".", lists.Map(txtar.Parse([]byte(archive)).Files, func(file txtar.File) *File {
		return fixture.Must(Parse(file.Name, file.Data))
	}), false)
}

// outline lists a body's arguments, each with what it refers to, and then its blocks.
func outline(body *hclsyntax.Body) string {
	words := lists.Map(Arguments(body), func(argument *hclsyntax.Attribute) string {
		return argument.Name + fmt.Sprint(lists.Map(argument.Expr.Variables(), hcl.Traversal.RootName))
	})
	return strings.Join(append(words, lists.Sorted(lists.Map(body.Blocks, func(block *hclsyntax.Block) string {
		return GeneratedType(block) + "{" + outline(block.Body) + "}"
	}))...), " ")
}

func TestEverySpellingGivesOneForm(t *testing.T) {
	for name, archive := range map[string]string{
		"native": `-- main.tf --
resource "a" "b" {
  provider   = p.east
  depends_on = [c.d]
  name       = "x-${var.n}"
  dynamic "disk" {
    for_each = local.disks
    content { size = disk.value }
  }
  lifecycle { prevent_destroy = true }
}`,
		"quoted references": `-- main.tf --
resource "a" "b" {
  provider   = "p.east"
  depends_on = ["c.d"]
  name       = "x-${var.n}"
  dynamic "disk" {
    for_each = local.disks
    content { size = disk.value }
  }
  lifecycle { prevent_destroy = true }
}`,
		"JSON": `-- main.tf.json --
{"resource": {"a": {"b": {
  "provider": "p.east", "depends_on": ["c.d"], "name": "x-${var.n}", "lifecycle": {"prevent_destroy": true},
  "dynamic": {"disk": {"for_each": "${local.disks}", "content": {"size": "${disk.value}"}}}
}}}}`,
		"override": `-- main.tf --
resource "a" "b" {
  provider   = p.east
  depends_on = [c.d]
  name       = old.name
  disk { old = 1 }
  lifecycle { prevent_destroy = true }
}
-- override.tf --
resource "a" "b" {
  name       = "x-${var.n}"
  depends_on = []
  dynamic "disk" {
    for_each = local.disks
    content { size = disk.value }
  }
  lifecycle { replace_triggered_by = [ignored.here] }
}`,
	} {
		t.Run(name, func(t *testing.T) {
			resources := build(archive).Resources
			fixture.Equal(t, []any{len(resources), outline(resources[0].Body)}, []any{
				1, "depends_on[c] name[var] provider[p] disk{for_each[local] content{size[disk]}} lifecycle{prevent_destroy[]}",
			})
		})
	}
}

func TestSettings(t *testing.T) {
	m := build(`-- main.tf --
terraform {
  required_version = "1.5.7"
  required_providers {
    old = "~> 1.0"
    new = { source = "team/thing", version = "2.0", configuration_aliases = [new.east] }
  }
  backend "s3" {}
}
provider "new" { alias = "east" }
moved {
  from = a.b
  to   = module.m[0].a.b
}
-- override.tf --
terraform {
  required_version = ">= 1.9"
  cloud {}
}`)
	to, _ := m.Moves[0].Address("to")
	_, hasOther := m.Moves[0].Address("other")
	fixture.Equal(t, []any{m.RequiredVersions, m.Backend.Name, m.Providers[0].Name, to.String(), hasOther},
		[]any{[]string{">= 1.9"}, "cloud", "new.east", "module.m[0].a.b", false})
	fixture.Equal(t, m.Requirements, map[string]Requirement{
		"old": {ParseSource("hashicorp/old"), "~> 1.0"}, "new": {ParseSource("team/thing"), "2.0"},
	})
}

func TestNoBlockReadsAsEmpty(t *testing.T) {
	var b *Block
	fixture.Equal(t, []any{b.Text("x"), b.Flag("x"), b.Lifecycle("x"), b.Repetition() == nil}, []any{"", false, nil, true})
}

func TestQuotedTextStaysText(t *testing.T) {
	for _, text := range []string{"", `"\`, "${var.x} %{ if true }", "a\r\nb", "$${"} {
		got, _ := ConstantText(build("-- main.tf --\nlocals { it = " + Quote(text) + " }").Locals["it"].Expr)
		fixture.Equal(t, got, text)
	}
}

func TestEdited(t *testing.T) {
	file := build("-- main.tf --\nlocals {\n  a  =  outer(inner(1))  # kept\n  b = last()\n}").Files[0]
	edits := lists.Map(Calls(file.Body, func(string) bool { return true }), func(call *hclsyntax.FunctionCallExpr) Edit {
		return Edit{call.Range(), Quote(call.Name)}
	})
	fixture.Equal(t, string(Edited(file.Source, edits)), "locals {\n  a  =  \"outer\"  # kept\n  b = \"last\"\n}\n")
}
