package runner

import (
	"encoding/json"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Message is one line of output, or all the lines of one diagnostic.
//
// Terraform is always run with colour, because only then does it frame its
// diagnostics. Plain gives the text as -no-color would have.
type Message struct {
	Text       string
	Stderr     bool
	Diagnostic *Diagnostic
	// Type is set for a line of -json output.
	Type string
	// Created, Updated and Destroyed give the address whose change this line reports done.
	Created, Updated, Destroyed string
	// Changes is set for a line that only a plan with changes has.
	Changes bool
}

// Diagnostic is an error or a warning.
type Diagnostic struct {
	Error           bool
	Summary, Detail string
	// Address is the resource or provider at fault, where Terraform names one.
	Address string
	File    string
	Line    int
}

const (
	frameTop, frameSide, frameBottom = "╷", "│", "╵"
	compactTop, compactBottom        = "Warnings:", "To see the full warning notes"
)

// IsError reports whether the message is an error diagnostic.
func (m Message) IsError() bool { return m.Diagnostic != nil && m.Diagnostic.Error }

// Plain returns the text without colour or frame.
func (m Message) Plain() string {
	if m.Type != "" {
		return m.Text
	}
	text := stripColor(m.Text)
	if !strings.HasPrefix(text, frameTop) {
		return text
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"+frameBottom), "\n")
	lines[0] = ""
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimPrefix(line, frameSide), " ")
	}
	return strings.Join(lines, "\n")
}

func stripColor(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return ansi.Strip(text)
}

// WithoutTargetingWarning drops what Terraform says about -target.
func (m Message) WithoutTargetingWarning() (Message, bool) {
	return m.Without("Resource targeting is in effect", "Applied changes may be incomplete")
}

// Without drops the warnings with some summaries, and reports whether anything is
// left of the message.
func (m Message) Without(summaries ...string) (Message, bool) {
	if m.Diagnostic == nil || m.Diagnostic.Error || len(summaries) == 0 {
		return m, true
	}
	if m.Diagnostic.Summary != compactTop {
		return m, !slices.Contains(summaries, m.Diagnostic.Summary)
	}
	lines := slices.DeleteFunc(strings.Split(m.Text, "\n"), func(line string) bool {
		return slices.Contains(summaries, strings.TrimPrefix(stripColor(line), "- "))
	})
	m.Text = strings.Join(lines, "\n")
	return m, strings.Contains(m.Plain(), "\n- ")
}

var (
	progressLine  = regexp.MustCompile(`^(.+?): (Creation|Modifications|Destruction) complete after `)
	changesFollow = regexp.MustCompile(`^(\w+ will (perform|invoke) the following action|Changes to Outputs:|This is a refresh-only plan)`)
	placeLine     = regexp.MustCompile(`^  on (.+?) line (\d+)(?:, in .*)?:$`)
)

func split(lines iter.Seq[string], jsonLines bool, each func(Message)) {
	var held []string
	var closer string
	release := func() {
		message := Message{Text: strings.Join(held, "\n"), Diagnostic: &Diagnostic{Summary: compactTop}}
		if closer == frameBottom {
			message.Diagnostic = parseFramed(message.Plain())
		}
		held = nil
		each(message)
	}
	for line := range lines {
		line = strings.TrimRight(line, "\r\n")
		switch plain := stripColor(line); {
		case jsonLines && strings.HasPrefix(line, "{"):
			each(parseJSONLine(line))
		case held != nil:
			if held = append(held, line); strings.HasPrefix(plain, closer) {
				release()
			}
		case plain == frameTop:
			held, closer = []string{line}, frameBottom
		case plain == compactTop:
			held, closer = []string{line}, compactBottom
		default:
			each(parseTextLine(line, plain))
		}
	}
	if held != nil {
		release()
	}
}

func parseTextLine(line, plain string) Message {
	message := Message{Text: line, Changes: changesFollow.MatchString(plain)}
	if !strings.Contains(plain, " complete after ") {
		return message
	}
	if match := progressLine.FindStringSubmatch(plain); match != nil {
		message.complete(match[2], match[1])
	}
	return message
}

// complete takes an action by its name in text or in JSON.
func (m *Message) complete(action, address string) {
	switch action {
	case "Creation", "create":
		m.Created = address
	case "Modifications", "update":
		m.Updated = address
	case "Destruction", "delete":
		m.Destroyed = address
	}
}

func parseFramed(plain string) *Diagnostic {
	headline, rest, _ := strings.Cut(strings.TrimSpace(plain), "\n")
	severity, summary, _ := strings.Cut(headline, ": ")
	d := &Diagnostic{Error: severity == "Error", Summary: summary}
	var detail []string
	for line := range strings.SplitSeq(rest, "\n") {
		if address, ok := strings.CutPrefix(line, "  with "); ok && d.Address == "" && d.File == "" {
			d.Address = strings.TrimSuffix(address, ",")
		} else if match := placeLine.FindStringSubmatch(line); match != nil && d.File == "" {
			d.File = strings.ReplaceAll(match[1], `\`, "/")
			d.Line, _ = strconv.Atoi(match[2])
		} else if !isSnippet(line) {
			detail = append(detail, strings.Fields(line)...)
		}
	}
	d.Detail = strings.Join(detail, " ")
	return d
}

var snippetLine = regexp.MustCompile(`^ *(\d+: |├─|│ )`)

func isSnippet(line string) bool { return snippetLine.MatchString(line) }

func parseJSONLine(line string) Message {
	var event struct {
		Type       string
		Diagnostic *struct {
			Severity, Summary, Detail, Address string
			Range                              struct {
				Filename string
				Start    struct{ Line int }
			}
		}
		Outputs map[string]struct{ Action string }
		Hook    struct {
			Action   string
			Resource struct{ Addr string }
		}
	}
	if json.Unmarshal([]byte(line), &event) != nil {
		return Message{Text: line}
	}
	message := Message{Text: line, Type: event.Type}
	if d := event.Diagnostic; d != nil {
		message.Diagnostic = &Diagnostic{
			Error: d.Severity == "error", Summary: d.Summary, Detail: strings.Join(strings.Fields(d.Detail), " "),
			Address: d.Address, File: strings.ReplaceAll(d.Range.Filename, `\`, "/"), Line: d.Range.Start.Line,
		}
	}
	message.Changes = event.Type == "planned_change" || event.Type == "planned_action_invocation"
	for _, output := range event.Outputs {
		message.Changes = message.Changes || (output.Action != "" && output.Action != "noop")
	}
	if event.Type == "apply_complete" {
		message.complete(event.Hook.Action, event.Hook.Resource.Addr)
	}
	return message
}
