package ui

import (
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"tfstage.internal/tfstage/internal/runner"
)

// Approve asks about the stage that was last shown. Only "yes" approves.
func (c *Console) Approve(question string) (bool, error) {
	answer, err := c.prompt(question, "Only 'yes' will be accepted to approve.", false)
	if errors.Is(err, io.EOF) {
		c.Notice("There is no input to take an answer from. -auto-approve applies without asking.")
		return false, nil
	}
	return strings.TrimSpace(answer) == "yes", err
}

// Ask gets a variable's value.
func (c *Console) Ask(name, description string, hidden bool) (string, error) {
	defer c.display.yieldFloor(c)
	return c.prompt("var."+name, description, hidden)
}

func (c *Console) prompt(title, detail string, hidden bool) (string, error) {
	d, out := c.display, c.display.out
	d.takeFloor(c)
	text := "\n" + out.strong.Render(title) + "\n"
	if detail != "" {
		text += "  " + detail + "\n"
	}
	running := d.live.running(d, c)
	if len(running) > 0 {
		text += "  Still running, and not stopped by a no or one Ctrl-C: " + strings.Join(running, ", ") + "\n"
	}
	defer d.write(c, out, "\n")

	read, lineEnd := func() (string, error) { return readLine(d.in) }, "\n"
	if file, ok := d.in.(*os.File); ok && (hidden || len(running) > 0) && term.IsTerminal(int(file.Fd())) {
		terminal := int(file.Fd())
		if state, err := term.GetState(terminal); err == nil {
			defer func() { _ = term.Restore(terminal, state) }() // an interrupt leaves the read unfinished
		}
		if hidden {
			read = func() (string, error) {
				secret, err := term.ReadPassword(terminal)
				return string(secret), err
			}
		} else if _, err := term.MakeRaw(terminal); err == nil {
			read, lineEnd = func() (string, error) { return readRaw(file, out) }, "\r\n"
		}
	}
	// Only now, so that whatever is typed in answer is read in that mode.
	d.write(c, out, strings.ReplaceAll(c.marked(out, text), "\n", lineEnd)+c.prefix(out)+"  "+
		out.strong.Render("Enter a value:")+" ")
	select {
	case <-d.Stopping: // an earlier read may still be waiting for its line
		return "", runner.ErrInterrupted
	default:
	}
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-d.Stopping:
		return "", runner.ErrInterrupted
	}
}

// readLine reads no further than the line's end, which leaves the rest of a
// script's input to the commands after this one.
func readLine(in io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		_, err := io.ReadFull(in, next)
		if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
			return "", err
		}
		if err != nil || next[0] == '\n' {
			return strings.TrimSuffix(string(line), "\r"), nil //nolint:nilerr // the last line needs no line break
		}
	}
}

// readRaw reads from a terminal on which Ctrl-C is only a key, and so reaches no other process.
// It gives an empty answer.
func readRaw(in io.Reader, echo io.Writer) (string, error) {
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, echo}, "").ReadLine()
	if errors.Is(err, io.EOF) {
		return "", nil
	}
	return line, err
}
