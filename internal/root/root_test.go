package root

import (
	"os/exec"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestOneLine(t *testing.T) {
	for source, want := range map[string]string{
		"f(\na, # why\nb,\n)":         "f( a, b, )",
		"{\na = 1\nb = \"x ${y}\"\n}": `{ a = 1, b = "x ${y}", }`,
		"{ for k in x :\nk => 1\n}":   "{ for k in x : k => 1 }",
		"<<END\ntext\nEND\n":          "",
	} {
		got, ok := oneLine(source)
		if !ok {
			got = ""
		}
		fixture.Equal(t, got, want)
	}
}

func TestShellLine(t *testing.T) {
	words := []string{"plain", "", `a["it's"]`, "$(x) `y` *", "a b", "~"}
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+ShellLine(words)).Output()
	fixture.Error(t, err, "")
	fixture.Equal(t, string(output), strings.Join(words, "\n")+"\n")
}
