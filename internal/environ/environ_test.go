package environ

import (
	"os/exec"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestExcept(t *testing.T) {
	for _, c := range []struct{ env, added, want Env }{
		{Env{"A=1", "B=2"}, Env{"B=2"}, Env{"A=1"}},
		{Env{"A=1", "A=2", "A=1"}, Env{"A=1"}, Env{"A=1", "A=2"}},
		{Env{"A=1", "A=1", "A=1"}, Env{"A=1", "A=1"}, Env{"A=1"}},
		{Env{"A=1"}, Env{"A=2"}, Env{"A=1"}},
	} {
		fixture.Equal(t, c.env.Except(c.added), c.want)
	}
}

func TestShellLine(t *testing.T) {
	words := []string{"plain", "", `a["it's"]`, "$(x) `y` *", "a b", "~"}
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+ShellLine(words)).Output()
	fixture.Error(t, err, "")
	fixture.Equal(t, string(output), strings.Join(words, "\n")+"\n")
}
