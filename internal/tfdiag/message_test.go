package tfdiag

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func messagesOf(text string, jsonLines bool) (messages []Message) {
	Split(strings.Lines(text), jsonLines, func(m Message) { messages = append(messages, m) })
	return messages
}

func TestDiagnostics(t *testing.T) {
	const framed = "\x1b[31m╷\x1b[0m\r\n\x1b[31m│\x1b[0m \x1b[1mError: no: type\x1b[0m\n│ \n│   with a.b[\"x, y\"],\n" +
		"│   on my dir\\main.tf line 12, in resource \"a\" \"b\":\n" +
		"│   12: resource \"a\" \"b\" {\n│     ├────\n│     │ var.x is 1\n│ \n│ It cannot be\n│ determined.\n╵\n"
	const line = `{"type":"diagnostic","diagnostic":{"severity":"error","summary":"no: type","detail":"It cannot ` +
		`be\ndetermined.",` +
		`"address":"a.b[\"x, y\"]","range":{"filename":"my dir/main.tf","start":{"line":12}}}}`
	want := &Diagnostic{
		Error: true, Summary: "no: type", Detail: "It cannot be determined.", Address: `a.b["x, y"]`, File: "my dir/main.tf",
		Line: 12,
	}
	messages := messagesOf("a.b: Creation complete after 1s\n"+framed+"last", false)
	fixture.Equal(t, []string{messages[0].Address, messages[2].Text}, []string{"a.b", "last"})
	fixture.Equal(t, messages[1].Diagnostic, want)
	fixture.Equal(t, strings.HasPrefix(messages[1].Plain(), "\nError: no: type\n\n  with a.b"), true)
	fixture.Equal(t, messagesOf(line, true)[0].Diagnostic, want)
}

func TestTargetingWarningsAreDropped(t *testing.T) {
	const end = "\nTo see the full warning notes, run Terraform without -compact-warnings."
	for text, want := range map[string]string{
		"╷\n│ Warning: Resource targeting is in effect\n╵":                  "",
		"╷\n│ Warning: Deprecated\n╵":                                       "\nWarning: Deprecated",
		"Warnings:\n\n- Applied changes may be incomplete\n" + end:          "",
		"Warnings:\n\n- Applied changes may be incomplete\n- Other\n" + end: "Warnings:\n\n- Other\n" + end,
	} {
		got := ""
		if message, left := messagesOf(text, false)[0].Without(Targeting); left {
			got = message.Plain()
		}
		fixture.Equal(t, got, want)
	}
}

func TestEvents(t *testing.T) {
	for line, want := range map[string]Message{
		"OpenTofu will perform the following actions:": {Event: Actions},
		`  # a.b["x"] is tainted, so must be replaced`: {Event: Planned, Address: `a.b["x"]`,
			Action: Replace},
		"a.b: Destruction complete after 0s": {Event: Completed, Address: "a.b",
			Action: "delete"},
		`Action complete: action.a.b (triggered by a.b["x"])`: {Event: Invoked, Address: `a.b["x"]`,
			Invocation: "action.a.b"},
		"Destroy complete! Resources: 0 destroyed.":                      {Event: Finished},
		"Planning failed. Terraform encountered an error":                {Event: PlanFailed},
		`      + text = "Terraform will perform the following actions:"`: {},
	} {
		want.Text = line
		fixture.Equal(t, messagesOf(line, false)[0], want)
	}
	for line, want := range map[string]Event{
		"Interrupt received.":                                               Interrupted,
		"a.b (local-exec): Interrupt received.":                             NoEvent,
		`{"type": "log", "@message": "\nInterrupt received.\nPlease wait"}`: Interrupted,
		`{"type": "provision_progress", "@message": "Interrupt received."}`: NoEvent,
	} {
		fixture.Equal(t, messagesOf(line, true)[0].Event, want)
	}
}
