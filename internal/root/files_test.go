package root

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
)

// A saved plan has a digest of each of these.
func TestFilesRead(t *testing.T) {
	const code = `locals { it = [for f in ["a", "/b", "~/c"] : [file(f), fileexists("d"), file("${f}/${s.x.id}")]] }`
	fixture.Equal(t, read(t, code, Spec{}).FilesRead(), []string{"a"})
}

func TestFilesWritten(t *testing.T) {
	r := read(t, `
variable "unset" {}
resource "local_file" "each" {
  for_each = toset(["b", "./a"])
  filename = "${path.module}/${each.key}"
}
resource "local_sensitive_file" "again" { filename = "a" }
resource "local_file" "unknown" { filename = "c-${var.unset}" }
resource "local_file" "off" {
  count    = 0
  filename = "off"
}
resource "local_file" "incomplete" {}
data "local_file" "read" { filename = "d" }
data "archive_file" "packed" { output_path = "e/../f.zip" }`, Spec{})
	names := func(wanted func(*graph.Node) bool) []string {
		return lists.Map(lists.Keys(r.FilesWritten(wanted)), func(path string) string {
			return disk.Relative(source.RealPath(r.Dir, "."), path)
		})
	}
	fixture.Equal(t, names(func(*graph.Node) bool { return true }), []string{"a", "b", "f.zip"})
	fixture.Equal(t, names((*graph.Node).IsArchive), []string{"f.zip"})
}

func TestFilePatterns(t *testing.T) {
	const declared = `
variable "unset" {}
locals { sets = { x = ["a", "b"], y = ["c"] } }
`
	local := func(expr string) string { return "locals { it = " + expr + " }" }
	dynamic := func(arguments, path string) string {
		return "resource \"a_x\" \"r\" {\ndynamic \"part\" {\n" + arguments + "\ncontent { text = " + path + " }\n}\n}"
	}
	for code, want := range map[string]string{
		local(`[for f in ["a", "b"] : file(f)]`):                                       "a b",
		local(`[for k, set in local.sets : [for f in set : file("${k}/${f}")]]`):       "x/a x/b y/c",
		local(`[for f in ["a"] : [for f in ["${f}b"] : file(f)]]`):                     "ab",
		local(`[for f in ["a"] : [for line in split(",", file(f)) : line]]`):           "a",
		local(`{ for f in ["a"] : filemd5(f) => 1 if fileexists("${f}.on") }`):         "a a.on",
		local(`"%{ for f in ["a"] }${file(f)}%{ endfor }"`):                            "a",
		local(`[for local in [{ sets = "a" }] : file(local.sets)]`):                    "a",
		local(`[for dir in ["a"] : fileset(dir, "*.json")]`):                           "a/*.json",
		local(`[for f in var.unset : file("dir/${f}")]`):                               "dir/**",
		local(`[for f in [] : file("dir/${f}")]`):                                      "dir/**",
		local(`[for f in var.unset : file(f)]`):                                        "",
		dynamic(`for_each = local.sets.x`, `file(part.value)`):                         "a b",
		dynamic("for_each = local.sets\niterator = s", `[for f in s.value : file(f)]`): "a b c",
		dynamic("", `file("dir/${part.key}")`):                                         "dir/**",
		"resource \"a_x\" \"r\" {}\nimport {\nto = a_x.r\nid = file(\"a\")\n}":         "a",
	} {
		got := read(t, code+declared, Spec{}).FilePatterns()
		fixture.Equal(t, []string{code, strings.Join(got, " ")}, []string{code, want})
	}
}
