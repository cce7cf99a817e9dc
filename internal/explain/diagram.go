package explain

import (
	"bytes"
	"fmt"
	"strings"
)

// diagram is what DOT and Mermaid have in common. Its ids are made up, so that
// users' names appear only inside escaped labels.
type diagram struct {
	groups []group
	arrows []arrow
	ids    map[string]string
}

type group struct {
	label string
	boxes []box
}

type box struct {
	id, label string
	gate      bool
}

type arrow struct {
	from, to, label string
	dashed          bool
}

func (d *diagram) id(parts ...string) string {
	key := strings.Join(parts, "\x00")
	if d.ids[key] == "" {
		d.ids[key] = fmt.Sprintf("n%d", len(d.ids))
	}
	return d.ids[key]
}

// diagram draws the order of the roots if there are several, and else the stages.
func (e *Explanation) diagram() *diagram {
	d := &diagram{ids: map[string]string{}}
	if len(e.Roots) == 1 && len(e.Roots[0].After) == 0 {
		d.addStages(e.Roots[0])
		return d
	}
	var loose group
	add := func(name, label string) {
		if _, drawn := d.ids[name]; !drawn {
			loose.boxes = append(loose.boxes, box{id: d.id(name), label: label})
		}
	}
	for _, root := range e.Roots {
		if len(root.Stages) > 1 {
			add(root.Name, fmt.Sprintf("%s (%d stages)", root.Name, len(root.Stages)))
		}
		add(root.Name, root.Name)
		for _, edge := range root.After {
			add(edge.Root, edge.Root)
			d.arrows = append(d.arrows, arrow{from: d.id(edge.Root), to: d.id(root.Name), label: edge.Reason})
		}
	}
	d.groups = []group{loose}
	return d
}

func (d *diagram) addStages(root Root) {
	for _, stage := range root.Stages {
		g := group{label: fmt.Sprintf("Stage %d", stage.Number)}
		for _, resource := range stage.Resources {
			g.boxes = append(g.boxes, box{id: d.id(resource), label: resource})
		}
		d.groups = append(d.groups, g)
	}
	var gates group
	for i, gate := range root.Gates {
		id, label := d.id("gate", fmt.Sprint(i)), gate.label
		if !gate.Certain {
			label += " (possible)"
		}
		gates.boxes = append(gates.boxes, box{id, label, true})
		for _, read := range gate.Reads {
			d.arrows = append(d.arrows, arrow{d.id(read.Resource), id, read.chain(), !gate.Certain})
		}
		for _, resource := range gate.holds {
			d.arrows = append(d.arrows, arrow{from: id, to: d.id(resource), dashed: !gate.Certain})
		}
	}
	d.groups = append(d.groups, gates)
}

// notation is a language for diagrams.
type notation struct {
	start, end string
	// group is given a number and a label, and box and gate an id and a label.
	group, groupEnd, box, gate string
	// arrow and dashed are given the two ends, and then the label.
	arrow, dashed string
	// quote writes a label, and onArrow one that stands on an arrow.
	quote, onArrow func(text string) string
}

var dot = notation{
	"digraph tfstage {\n  rankdir=LR\n  node [shape=box]\n", "}\n",
	"  subgraph cluster_%d {\n    label=\"%s\"\n", "  }\n",
	"    %s [label=\"%s\"]\n", "    %s [label=\"%s\", shape=hexagon]\n",
	"  %s -> %s [label=\"%s\"]\n", "  %s -> %s [label=\"%s\", style=dashed]\n",
	dotText, dotText,
}

var mermaid = notation{
	"flowchart LR\n", "",
	"  subgraph s%d[%s]\n", "  end\n", "    %s[%s]\n", "    %s{{%s}}\n",
	"  %[1]s -->%[3]s %[2]s\n", "  %[1]s -.->%[3]s %[2]s\n",
	mermaidText, func(text string) string {
		if text == "" {
			return ""
		}
		return "|" + mermaidText(text) + "|"
	},
}

var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", "", "&", "&amp;").Replace

// mermaidText writes as an entity whatever Mermaid could take for syntax or HTML.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r < ' ' || strings.ContainsRune("\"#&<>`|%\\;$*", r) {
			fmt.Fprintf(&out, "#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

func (d *diagram) in(n notation) string {
	out := bytes.NewBufferString(n.start)
	for i, g := range d.groups {
		if g.label != "" {
			fmt.Fprintf(out, n.group, i, n.quote(g.label))
		}
		for _, b := range g.boxes {
			fmt.Fprintf(out, map[bool]string{false: n.box, true: n.gate}[b.gate], b.id, n.quote(b.label))
		}
		if g.label != "" {
			out.WriteString(n.groupEnd)
		}
	}
	for _, a := range d.arrows {
		fmt.Fprintf(out, map[bool]string{false: n.arrow, true: n.dashed}[a.dashed], a.from, a.to, n.onArrow(a.label))
	}
	return out.String() + n.end
}
