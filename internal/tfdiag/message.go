// Package tfdiag turns what Terraform prints into typed messages. Its wording is
// matched here and nowhere else.
package tfdiag

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	tfjson "github.com/hashicorp/terraform-json"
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
	Type  string
	Event Event
	// Address and Action are set for a change that is Planned or Completed, and Address also where it has Invoked.
	Address string
	Action  tfjson.Action
	// Invocation is the address of the action that has Started or been Invoked.
	Invocation string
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

// Without drops the warnings of one kind, and reports whether anything is left of the message.
func (m Message) Without(kind Kind) (Message, bool) {
	if m.Diagnostic == nil || m.Diagnostic.Error {
		return m, true
	}
	if m.Diagnostic.Summary != compactTop {
		return m, !m.Diagnostic.Is(kind)
	}
	lines := slices.DeleteFunc(strings.Split(m.Text, "\n"), func(line string) bool {
		return (&Diagnostic{Summary: strings.TrimPrefix(stripColor(line), "- ")}).Is(kind)
	})
	m.Text = strings.Join(lines, "\n")
	return m, strings.Contains(m.Plain(), "\n- ")
}

// Split gathers lines into messages.
func Split(lines iter.Seq[string], jsonLines bool, each func(Message)) {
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
		} else if !snippetLine.MatchString(line) {
			detail = append(detail, strings.Fields(line)...)
		}
	}
	d.Detail = strings.Join(detail, " ")
	return d
}

var placeLine = regexp.MustCompile(`^  on (.+?) line (\d+)(?:, in .*)?:$`)

var snippetLine = regexp.MustCompile(`^ *(\d+: |├─|│ )`)

// AllWithout applies Without to each message.
func AllWithout(messages []Message, kind Kind) (kept []Message) {
	for _, message := range messages {
		if message, left := message.Without(kind); left {
			kept = append(kept, message)
		}
	}
	return kept
}
