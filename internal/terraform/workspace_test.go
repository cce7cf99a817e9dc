package terraform

import (
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestWorkspacesIn(t *testing.T) {
	const warning = "Warning: Deprecated Parameter\n\n  on main.tf line 5, in terraform:\n   5: x\n\nUse another.\n"
	for _, list := range []string{
		"* default\n  prod\n\n",
		"  default\r\n* prod\r\n",
		"\x1b[0m* default\n  prod\n\x1b[0m\n",
		warning + "* default\n  prod\n",
		"╷\n│ Warning:\n│   x\n╵\n* default\n  prod\n",
	} {
		fixture.Equal(t, workspacesIn(list), []string{"default", "prod"})
	}
}
