package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"tfstage.internal/tfstage/internal/lists"
)

const (
	frameTime = 120 * time.Millisecond
	// In a log, hidden work is mentioned once it has lasted, and then now and again.
	mentionAfter, mentionEvery = time.Second, 30 * time.Second
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// liveView shows what each root is doing. On a terminal it is a few lines below the
// output. The cursor rests under them, so that a prompt which a provisioner or a
// credential helper writes there is not drawn over.
type liveView struct {
	consoles []*Console
	drawn    int
	frame    int
	stopped  bool
}

func (v *liveView) stop(d *Display) {
	d.mu.Lock()
	defer d.mu.Unlock()
	v.stopped = true
	v.erase(d)
}

// tick shows one frame, and has the next one follow.
func (v *liveView) tick(d *Display) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if v.stopped {
		return
	}
	time.AfterFunc(frameTime, func() { v.tick(d) })
	width, height := d.out.size()
	switch {
	case d.speaker != nil:
	case width > 0 && !d.JSON:
		v.draw(d, width, height)
	default:
		v.mention(d)
	}
}

func (v *liveView) mention(d *Display) {
	for _, c := range v.consoles {
		if !c.hidden || time.Since(c.since) < mentionAfter || time.Since(c.lastSaid) < mentionEvery {
			continue
		}
		text := c.activity + "..."
		if !c.lastSaid.IsZero() {
			text += fmt.Sprintf(" [%s elapsed]", time.Since(c.since).Round(time.Second))
		}
		c.lastSaid = time.Now()
		// Standard output opens with Terraform's version line, which is not there yet.
		to := d.out
		if d.JSON {
			to = d.err
		}
		d.put(to, c.marked(to, text))
	}
}

func (v *liveView) draw(d *Display, width, height int) {
	v.frame++
	shown := lists.Except(v.consoles, func(c *Console) bool { return !c.hidden && (c.name == "" || c.quiet) })
	room, more := max(height/2, 2), 0
	if len(shown) > room { // those at work first, then those still to come
		rank := func(c *Console) int { return min(len(c.result), 1) - min(len(c.activity), 1) }
		slices.SortStableFunc(shown, func(a, b *Console) int { return rank(a) - rank(b) })
		shown, more = shown[:room-1], len(shown)-room+1
	}
	var lines []string
	for _, c := range shown {
		lines = append(lines, ansi.Truncate(v.line(d.out, c), width-1, "…"))
	}
	if more > 0 {
		lines = append(lines, d.out.faint.Render("  and "+plural(more, "more root")))
	}
	if len(lines) != v.drawn {
		v.erase(d)
		_, _ = fmt.Fprint(d.out, strings.Repeat("\n", len(lines)))
	}
	if v.drawn = len(lines); v.drawn > 0 {
		_, _ = fmt.Fprint(d.out, ansi.SaveCursor+ansi.CursorUp(v.drawn)+"\r"+strings.Join(lines, ansi.EraseLineRight+"\n")+
			ansi.EraseLineRight+ansi.RestoreCursor)
	}
}

func (v *liveView) line(s *stream, c *Console) string {
	name := ""
	if c.name != "" {
		name = fmt.Sprintf("%-*s  ", c.width, printable(c.name))
	}
	switch {
	case c.result != "":
		return "  " + name + s.ofResult(c.result).Render(c.result)
	case c.activity == "":
		return "  " + s.faint.Render(name+"queued")
	}
	return s.accent.Render(string(spinner[v.frame%len(spinner)])) + " " + name + c.activity +
		s.faint.Render(" "+time.Since(c.since).Truncate(time.Second).String())
}

func (v *liveView) erase(d *Display) {
	if v.drawn > 0 {
		_, _ = fmt.Fprint(d.out, ansi.CursorUp(v.drawn)+"\r"+ansi.EraseScreenBelow)
		v.drawn = 0
	}
}

// running says what the roots other than one are doing.
func (v *liveView) running(d *Display, except *Console) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	busy := lists.Where(v.consoles, func(c *Console) bool {
		return c != except && c.name != "" && c.activity != "" && c.activity != awaitingTurn
	})
	return lists.Map(busy, func(c *Console) string { return printable(c.name) + " (" + c.activity + ")" })
}

const awaitingTurn = "Waiting to be asked about"
