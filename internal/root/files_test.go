package root

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

// A saved plan has a digest of each of these.
func TestFilesRead(t *testing.T) {
	const code = `locals { it = [for f in ["a", "/b", "~/c"] : [file(f), fileexists("d"), file("${f}/${s.x.id}")]] }`
	fixture.Equal(t, read(t, code, Spec{}).FilesRead(), []string{"a"})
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
