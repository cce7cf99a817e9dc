package tfdiag

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestUnfinishedInvocations(t *testing.T) {
	text := func(verb, action string) string { return "Action " + verb + ": " + action + " (triggered by a.b)\n" }
	line := func(kind string) string {
		return `{"type": "action_` + kind + `", "hook": {"action": {"addr": "action.p.a[0]"}}}` + "\n"
	}
	begun, done := text("started", "action.p.a"), text("complete", "action.p.a")
	for output, want := range map[string]string{
		"a.b: Creating...\n": "",
		begun + done:         "",
		begun + begun + done: "action.p.a",
		text("started", `module.m["x y"].action.p.a`) + begun: `action.p.a, module.m["x y"].action.p.a`,
		"a.b (local-exec): " + begun:                          "",
		line("start") + line("progress"):                      "action.p.a[0]",
		line("start") + line("progress") + line("complete"):   "",
	} {
		running := Invocations{}
		Split(strings.Lines(output), true, running.Note)
		fixture.Equal(t, strings.Join(running.Unfinished(), ", "), want)
	}
}
