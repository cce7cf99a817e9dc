package tfdiag

import (
	"encoding/json"
	"regexp"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// Event is what a line says of a plan's or an apply's progress.
type Event uint8

// The events.
const (
	NoEvent Event = iota
	Version
	AwaitingLock
	// Drifted is a line of -json output about what a refresh found.
	Drifted
	// Actions opens the changes to resources, and OtherChanges those to outputs or the state alone.
	Actions
	OtherChanges
	Planned
	// PlanFailed shows that nothing is going to be applied.
	PlanFailed
	Started
	Completed
	// Invoked ends an action, which the change at Address has triggered.
	Invoked
	// Interrupted says that the program has had a signal.
	Interrupted
	// Asking is the last line of the question that an apply puts.
	Asking
	// AskingOther opens its question for a variable or a provider's setting.
	AskingOther
	// Finished is the summary of an apply, in text.
	Finished
	// Outputs opens the values that follow an apply.
	Outputs
)

// Replace is an action that only messages have. A plan has a deletion and a creation for it.
const Replace tfjson.Action = "replace"

// ShowsChanges reports whether only a plan with changes has this line.
func (m Message) ShowsChanges() bool {
	return m.Event == Actions || m.Event == OtherChanges || m.Event == Planned
}

var jsonEvents = map[string]Event{
	"version": Version, "resource_drift": Drifted, "planned_change": Planned, "planned_action_invocation": Planned,
	"apply_start": Started, "apply_complete": Completed, "outputs": Outputs,
	"action_start": Started, "action_complete": Invoked,
}

const interruptPhrase = "Interrupt received."

// textEvents finds each by a phrase, which is quick, and then by a pattern whose groups name what it is about.
var textEvents = []struct {
	event   Event
	phrase  string
	pattern *regexp.Regexp
}{
	{AwaitingLock, "Acquiring state lock", regexp.MustCompile(`^Acquiring`)},
	{Actions, " the following action", regexp.MustCompile(`^\w+ will (?:perform|invoke) the following action`)},
	{OtherChanges, "Changes to Outputs:", regexp.MustCompile(`^Changes`)},
	{OtherChanges, "This is a refresh-only plan", regexp.MustCompile(`^This`)},
	{Planned, " be ", regexp.MustCompile(`^  # (?P<address>.+?)(?: \(deposed object \w+\))? ` +
		`(?:is tainted, so (?:it )?)?(?:will|must) be (?P<verb>created|updated|destroyed|replaced)`)},
	{PlanFailed, "Planning failed.", regexp.MustCompile(`^Planning`)},
	{PlanFailed, " planned the following actions, but then encountered a problem:", regexp.MustCompile(`^\w+ planned`)},
	{Started, "ing...", regexp.MustCompile(`^\S.*: (?:Creating|Modifying|Destroying|Importing)\.\.\.`)},
	{Completed, " complete after ", regexp.MustCompile(
		`^(?P<address>.+?): (?P<verb>Creation|Modifications|Destruction) complete after `)},
	{Started, "Action started: ", regexp.MustCompile(`^Action started: (?P<invocation>.+?) \(triggered by `)},
	{Invoked, "Action complete: ", regexp.MustCompile(
		`^Action complete: (?P<invocation>.+?) \(triggered by (?P<address>.+)\)$`)},
	{Interrupted, interruptPhrase, regexp.MustCompile(`^Interrupt`)},
	{Asking, "Only 'yes' will be accepted", regexp.MustCompile(`^  (There is no undo\. )?Only`)},
	{AskingOther, ".", regexp.MustCompile(`^(?:var|provider)\.[\w.-]+$`)},
	{Finished, " complete! Resources: ", regexp.MustCompile(`^(?:Apply|Destroy) complete!`)},
	{Outputs, "Outputs:", regexp.MustCompile(`^Outputs:$`)},
}

var textActions = map[string]tfjson.Action{
	"created": "create", "updated": "update", "destroyed": "delete", "replaced": Replace,
	"Creation": "create", "Modifications": "update", "Destruction": "delete",
}

func parseTextLine(line, plain string) Message {
	for _, known := range textEvents {
		if !strings.Contains(plain, known.phrase) {
			continue
		}
		if match := known.pattern.FindStringSubmatch(plain); match != nil {
			group := func(name string) string {
				if i := known.pattern.SubexpIndex(name); i > 0 {
					return match[i]
				}
				return ""
			}
			return Message{
				Text: line, Event: known.event, Address: group("address"), Action: textActions[group("verb")],
				Invocation: group("invocation"),
			}
		}
	}
	return Message{Text: line}
}

func parseJSONLine(line string) Message {
	var event struct {
		Type       string
		Message    string `json:"@message"`
		Diagnostic *struct {
			Severity, Summary, Detail, Address string
			Range                              struct {
				Filename string
				Start    struct{ Line int }
			}
		}
		Outputs map[string]struct{ Action string }
		Hook    struct {
			Action    any // an object, where it is one that a provider defines
			Resource  struct{ Addr string }
			Lifecycle struct{ Resource struct{ Addr string } }
		}
	}
	if json.Unmarshal([]byte(line), &event) != nil {
		return Message{Text: line}
	}
	message := Message{Text: line, Type: event.Type, Event: jsonEvents[event.Type]}
	if event.Type == "log" && strings.HasPrefix(strings.TrimSpace(event.Message), interruptPhrase) {
		message.Event = Interrupted
	}
	if d := event.Diagnostic; d != nil {
		message.Diagnostic = &Diagnostic{
			Error: d.Severity == "error", Summary: d.Summary, Detail: strings.Join(strings.Fields(d.Detail), " "),
			Address: d.Address, File: strings.ReplaceAll(d.Range.Filename, `\`, "/"), Line: d.Range.Start.Line,
		}
	}
	for _, output := range event.Outputs {
		if output.Action != "" && output.Action != "noop" {
			message.Event = OtherChanges
		}
	}
	action, _ := event.Hook.Action.(string)
	invocation, _ := event.Hook.Action.(map[string]any)
	message.Invocation, _ = invocation["addr"].(string)
	message.Address, message.Action = event.Hook.Resource.Addr+event.Hook.Lifecycle.Resource.Addr, tfjson.Action(action)
	return message
}

var destroySummary = regexp.MustCompile(`Apply complete! Resources: 0 added, 0 changed, (\d+) destroyed`)

// AsDestroy rewords the summary of a destroy's plan file, which Terraform calls an apply.
func (m Message) AsDestroy() Message {
	if strings.Contains(m.Text, "Apply complete!") {
		m.Text = destroySummary.ReplaceAllString(m.Text, "Destroy complete! Resources: $1 destroyed")
		m.Text = strings.Replace(m.Text, `"operation":"apply"`, `"operation":"destroy"`, 1)
	}
	return m
}

// Lines makes a message of each line of a text.
func Lines(text string) []Message {
	var messages []Message
	for line := range strings.Lines(text) {
		messages = append(messages, Message{Text: strings.TrimRight(line, "\r\n")})
	}
	return messages
}

// Changes returns the lines of a rendered plan from its first change to its summary.
func Changes(rendering []Message) []string {
	var lines []string
	for _, message := range rendering {
		line := message.Plain()
		if message.Diagnostic == nil && line != "" && (len(lines) > 0 || message.Event == Actions) {
			if lines = append(lines, line); strings.HasPrefix(line, "Plan: ") {
				break
			}
		}
	}
	return lines
}
