package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	columns    = 104
	lineHeight = 17
)

// colours picks a line's colour by how it starts.
var colours = []struct{ prefix, colour string }{
	{"$ ", "#ffffff"}, {"Stage ", "#56d4dd"}, {"│ Error", "#ff7b72"}, {"Apply complete", "#7ee787"},
	{"Finished", "#7ee787"}, {"  + ", "#7ee787"},
}

// boilerplate starts the lines of Terraform's that the picture leaves out.
var boilerplate = []string{
	"Terraform used", "plan. Resource", "  + create", "Terraform will", "Terraform planned", "      + ", "    }",
	"  + resource", "╷", "╵",
}

// draw renders a transcript as a terminal would show it.
func draw(transcript string) []byte {
	var lines []string
	for line := range strings.Lines(ansi.Strip(transcript)) {
		line = strings.TrimRight(line, " \n")
		repeatedBlank := line == "" && (len(lines) == 0 || lines[len(lines)-1] == "")
		if !repeatedBlank && line != "│" && !slices.ContainsFunc(boilerplate,
			func(start string) bool { return strings.HasPrefix(line, start) }) {
			lines = append(lines, strings.Split(strings.ReplaceAll(ansi.Wordwrap(line, columns, ""), "\n", "\n  "), "\n")...)
		}
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="860" height="%d" font-family="DejaVu Sans Mono, `+
		`Menlo, Consolas, monospace" font-size="13" xml:space="preserve">`+
		"\n"+`<rect width="100%%" height="100%%" rx="8" fill="#0d1117"/>`+"\n", (len(lines)+1)*lineHeight+8)
	for i, line := range lines {
		colour := "#b1bac4"
		for _, rule := range colours {
			if strings.HasPrefix(line, rule.prefix) {
				colour = rule.colour
			}
		}
		if line != "" {
			fmt.Fprintf(&out, `<text x="14" y="%d" fill="%s" style="white-space:pre">%s</text>`+"\n", (i+1)*lineHeight+6, colour,
				html.EscapeString(line))
		}
	}
	out.WriteString("</svg>\n")
	return out.Bytes()
}
