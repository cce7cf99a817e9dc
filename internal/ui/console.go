package ui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// Console is one root's share of the display.
type Console struct {
	display *Display
	// name marks each line. It is empty when the run has one root.
	name  string
	width int
	// quiet shows nothing but errors and activity.
	quiet    bool
	speaking bool
	// Hints adds advice after Terraform's errors.
	Hints func([]*tfdiag.Diagnostic) []string

	// The live view reads these, under the display's lock.
	activity        string
	hidden          bool
	since, lastSaid time.Time
	result          string
}

var _ engine.Console = (*Console)(nil)

// Root returns a root's console. With an empty name its lines are not marked.
// Names are padded to width.
func (d *Display) Root(name string, width int, quiet bool) *Console {
	c := &Console{display: d, name: name, width: width, quiet: quiet}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.live.consoles = append(d.live.consoles, c)
	return c
}

// Silenced makes a console show nothing but errors.
func (c *Console) Silenced() *Console {
	c.quiet = true
	return c
}

func (c *Console) prefix(s *stream) string {
	if c.name == "" {
		return ""
	}
	return s.accent.Render(fmt.Sprintf("%-*s |", c.width, printable(c.name))) + " "
}

// printable keeps a name from breaking its line or steering the terminal.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f {
			return '?'
		}
		return r
	}, name)
}

func (c *Console) marked(s *stream, text string) string {
	prefix := c.prefix(s)
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) + "\n"
}

func (c *Console) say(s *stream, text string) { c.display.write(c, s, c.marked(s, text)) }

// Working says what is going on out of sight. An empty activity ends it.
func (c *Console) Working(activity string) { c.setActivity(activity, activity != "") }

func (c *Console) setActivity(activity string, hidden bool) {
	c.display.mu.Lock()
	defer c.display.mu.Unlock()
	if activity != c.activity {
		c.activity, c.since, c.lastSaid = activity, time.Now(), time.Time{}
	}
	c.hidden = hidden
}

// Output shows a line or a diagnostic of Terraform's.
func (c *Console) Output(message tfdiag.Message) {
	if !c.quiet {
		to, text := c.format(message)
		c.display.write(c, to, text)
	}
}

func (c *Console) format(message tfdiag.Message) (*stream, string) {
	d, to := c.display, c.display.out
	if message.Stderr {
		to = d.err
	}
	switch {
	case message.Type != "":
		return d.out, c.tagged(message.Text)
	case d.JSON && message.Diagnostic != nil:
		return d.out, c.diagnosticLine(message.Diagnostic.Error, message.Diagnostic.Summary, message.Diagnostic.Detail)
	case d.JSON && !message.Stderr:
		return d.out, c.event("info", "log", message.Plain(), nil)
	case to.color:
		return to, c.marked(to, message.Text)
	}
	return to, c.marked(to, message.Plain())
}

// writeWhole shows messages in one piece for each stream, with more before and after on standard output.
func (c *Console) writeWhole(before string, messages []tfdiag.Message, after string) {
	d, texts := c.display, map[*stream][]string{}
	for _, message := range messages {
		to, text := c.format(message)
		texts[to] = append(texts[to], text)
	}
	d.write(c, d.out, before+strings.Join(texts[d.out], "")+after)
	d.write(c, d.err, strings.Join(texts[d.err], ""))
}

// Notice says something in tfstage's own voice.
func (c *Console) Notice(text string) {
	switch d := c.display; {
	case c.quiet:
	case d.JSON:
		d.write(c, d.out, c.event("info", "tfstage_notice", text, nil))
	default:
		c.say(d.out, d.out.wrapped("", text, c.width))
	}
}

// Warn goes to standard error, so that it never mixes with a command's result.
func (c *Console) Warn(text string) {
	if d := c.display; d.JSON {
		d.write(c, d.out, c.diagnosticLine(false, text, ""))
	} else {
		c.say(d.err, d.err.warning.Render("Warning:")+" "+text)
	}
}

// Show prints a stage's heading and plan in one piece.
func (c *Console) Show(s *stage.Stage) {
	d := c.display
	if c.setActivity("", false); c.quiet {
		return
	}
	if d.Asks && s.HasChanges {
		c.setActivity(awaitingTurn, false)
		d.takeFloor(c)
	}
	if d.JSON {
		c.writeWhole("", s.Rendering, c.event("info", "tfstage_stage", headline(s),
			map[string]any{"stage": report.StageOf(s)}))
	} else {
		c.writeWhole(c.heading(s), s.Rendering, "")
	}
}

// Reviewed lets the other roots write again.
func (c *Console) Reviewed() {
	c.display.yieldFloor(c)
	c.setActivity("Applying", false)
}

func headline(s *stage.Stage) string {
	changes := plural(len(s.Plan.Effective()), "change")
	switch deferred := len(s.Deferred()); {
	case len(s.Waits) == 0:
		return fmt.Sprintf("Stage %d: %s, nothing deferred", s.Number, changes)
	case deferred == 0:
		return fmt.Sprintf("Stage %d: %s now, and another stage follows", s.Number, changes)
	default:
		return fmt.Sprintf("Stage %d: %s now, %s deferred", s.Number, changes, plural(deferred, "resource"))
	}
}

// heading is empty for a run of one stage, which looks like plain Terraform.
func (c *Console) heading(s *stage.Stage) string {
	out := c.display.out
	var lines []string
	indent := ""
	if !s.IsOnly() {
		lines, indent = append(lines, out.accent.Render(headline(s))), "  "
	}
	for _, note := range s.Notes {
		lines = append(lines, out.wrapped(indent, note, c.width))
	}
	for _, wait := range s.Waits {
		lines = append(lines, out.wrapped(indent, wait.Reason, c.width))
		if len(wait.Deferred) > 0 {
			lines = append(lines, out.wrapped(indent, out.strong.Render("Deferred:")+" "+grouped(wait.Deferred), c.width))
		}
	}
	for _, warning := range s.Warnings {
		lines = append(lines, out.wrapped(indent, out.warning.Render("Warning:")+" "+warning, c.width))
	}
	if len(lines) == 0 {
		return ""
	}
	return c.marked(out, "\n"+strings.Join(lines, "\n")+"\n")
}

// grouped names a module in place of its resources, where it has many.
func grouped(addresses []addr.Address) string {
	const few = 4
	counts := map[string]int{}
	for _, address := range addresses {
		if len(address.Module) > 0 {
			counts[address.Module[0].Name]++
		}
	}
	var names []string
	for _, address := range addresses {
		name := address.String()
		if len(address.Module) > 0 && counts[address.Module[0].Name] > few {
			name = fmt.Sprintf("module.%s (%d resources)", address.Module[0].Name, counts[address.Module[0].Name])
		}
		names = append(names, name)
	}
	return strings.Join(slices.Compact(names), ", ")
}

// Fail shows an error: as Terraform wrote it, if it is Terraform's.
func (c *Console) Fail(err error) {
	d := c.display
	c.setActivity("", false)
	if failure := tfdiag.FailureIn(err); failure != nil && len(failure.Trailer) > 0 {
		c.writeWhole("", failure.Trailer, "")
		if !errors.As(err, new(*stage.Refusal)) { // which says for itself what to do
			c.explain(failure)
			return
		}
	}
	if login, failed := errors.AsType[*terraform.LoginError](err); failed && login.Said != "" {
		c.say(d.err, login.Said)
	}
	if d.JSON {
		summary, detail, _ := strings.Cut(err.Error(), "\n")
		d.write(c, d.out, c.diagnosticLine(true, summary, strings.TrimSpace(detail)))
		return
	}
	c.say(d.err, "\n"+d.err.bad.Render("Error:")+" "+strings.TrimRight(err.Error(), "\n"))
}

func (c *Console) explain(failure *tfdiag.Failure) {
	if c.Hints == nil {
		return
	}
	for _, text := range c.Hints(failure.Errors()) {
		if d := c.display; d.JSON {
			d.write(c, d.out, c.event("info", "tfstage_hint", text, nil))
		} else {
			c.say(d.err, "\n"+d.err.accent.Render("Hint:")+" "+text)
		}
	}
}

// Finish notes how the root ended.
func (c *Console) Finish(outcome *engine.Outcome) {
	c.display.yieldFloor(c)
	c.setActivity("", false)
	c.display.mu.Lock()
	c.result = report.RootOf(outcome).Label()
	c.display.mu.Unlock()
	switch outcome.Status {
	case engine.Declined:
		if slices.ContainsFunc(outcome.Stages, func(s *stage.Stage) bool { return s.Applied }) {
			c.Notice("Apply cancelled. Nothing was changed in this stage; the earlier ones stay applied.")
		} else {
			c.Notice("Apply cancelled. Nothing was changed.")
		}
	case engine.Interrupted:
		c.Notice("Interrupted. No further stage was started, and the same command goes on from here.")
	case engine.Skipped:
		c.Notice("Skipped: " + outcome.Reason + ".")
	}
}
