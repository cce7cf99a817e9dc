// Package ui is what people see of a run, and with -json what stands in for it.
package ui

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
	"golang.org/x/term"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/runner"
)

// Options say how to show a run.
type Options struct {
	NoColor, JSON bool
	// Asks is set when stages are going to be approved one by one.
	Asks bool
	Env  environ.Env
	// Stop is called when the output's reader has gone.
	Stop func()
	// Stopping is closed when the run is interrupted.
	Stopping <-chan struct{}
}

// Display owns the streams. Whatever is written through it arrives whole.
type Display struct {
	Options
	in       io.Reader
	out, err *stream

	mu sync.Mutex
	// speaker is the root whose plan awaits an answer. Until it has one, what the
	// others write is kept in backlog.
	speaker *Console
	backlog []func()
	// floor is held by the speaker.
	floor   sync.Mutex
	live    liveView
	failure error
}

type stream struct {
	io.Writer
	color bool
	// terminal is the file descriptor, or -1.
	terminal int

	strong, faint, good, warning, bad, accent lipgloss.Style
}

func newStream(w io.Writer, options Options) *stream {
	s := &stream{Writer: w, terminal: -1}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && options.Env.Get("TERM") != "dumb" {
		s.terminal = int(file.Fd())
	}
	s.color = s.terminal >= 0 && !options.NoColor && !options.JSON && options.Env.Get("NO_COLOR") == ""
	renderer := lipgloss.NewRenderer(io.Discard)
	if renderer.SetColorProfile(termenv.Ascii); s.color {
		renderer.SetColorProfile(termenv.ANSI)
	}
	s.strong, s.faint = renderer.NewStyle().Bold(true), renderer.NewStyle().Faint(true)
	in := func(color lipgloss.Color) lipgloss.Style { return s.strong.Foreground(color) }
	s.bad, s.good, s.warning, s.accent = in("1"), in("2"), in("3"), in("6")
	return s
}

// size returns the terminal's width and height, or zeros.
func (s *stream) size() (width, height int) {
	if s.terminal >= 0 {
		width, height, _ = term.GetSize(s.terminal)
	}
	return width, height
}

// New takes over the streams until Close.
func New(streams runner.Streams, options Options) *Display {
	d := &Display{
		Options: options, in: streams.In, out: newStream(streams.Out, options), err: newStream(streams.Err, options),
	}
	d.live.tick(d)
	return d
}

// Close removes the live view.
func (d *Display) Close() { d.live.stop(d) }

// write prints lines in one piece, or keeps them until the speaker is done.
func (d *Display) write(from *Console, to *stream, text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	emit := func() {
		d.live.erase(d)
		d.put(to, text)
	}
	switch {
	case text == "": // even that fails on a full disk
	case d.speaker != nil && d.speaker != from:
		d.backlog = append(d.backlog, emit)
	default:
		emit()
	}
}

// put stops the run when a write fails: nothing may be applied that was not shown.
func (d *Display) put(to *stream, text string) {
	if _, err := io.WriteString(to, text); err != nil {
		if d.failure = cmp.Or(d.failure, err); d.Stop != nil {
			d.Stop()
		}
	}
}

// Failure returns the error of the first write that failed.
func (d *Display) Failure() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.failure
}

func (d *Display) takeFloor(c *Console) {
	if c.speaking {
		return
	}
	d.floor.Lock()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.speaker, c.speaking = c, true
}

func (d *Display) yieldFloor(c *Console) {
	if !c.speaking {
		return
	}
	d.mu.Lock()
	defer d.floor.Unlock()
	defer d.mu.Unlock()
	for _, emit := range d.backlog {
		emit()
	}
	d.speaker, d.backlog, c.speaking = nil, nil, false
}

// Write lets TF_LOG output through.
func (d *Display) Write(p []byte) (int, error) {
	d.write(nil, d.err, string(p))
	return len(p), nil
}

// Print writes text as it is to standard output.
func (d *Display) Print(text string) { d.write(nil, d.out, text) }

// Run returns the console for what concerns the run as a whole.
func (d *Display) Run() *Console { return &Console{display: d} }

// wrapped breaks a paragraph at spaces to fit a terminal, indenting every line.
// Logs keep it on one line, where it can be searched for.
func (s *stream) wrapped(indent, text string, margin int) string {
	width, _ := s.size()
	if width -= margin + len(indent); width < 40 {
		return indent + text
	}
	var lines []string
	line := ""
	for word := range strings.SplitSeq(text, " ") {
		if line != "" && lipgloss.Width(line+" "+word) > min(width, 100) {
			lines, line = append(lines, indent+line), ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return strings.Join(append(lines, indent+line), "\n")
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
