package environ

import (
	"os/exec"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestShellLine(t *testing.T) {
	words := []string{"plain", "", `a["it's"]`, "$(x) `y` *", "a b", "~"}
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+ShellLine(words)).Output()
	fixture.Error(t, err, "")
	fixture.Equal(t, string(output), strings.Join(words, "\n")+"\n")
}
