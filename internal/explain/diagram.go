package explain

import (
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
			d.arrows = append(d.arrows, arrow{
				d.id(read.Resource), id, strings.Join(append(append([]string{}, read.Via...), read.Reference), " -> "),
				!gate.Certain,
			})
		}
		for _, resource := range gate.holds {
			d.arrows = append(d.arrows, arrow{from: id, to: d.id(resource), dashed: !gate.Certain})
		}
	}
	d.groups = append(d.groups, gates)
}

var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", "", "&", "&amp;")

func (d *diagram) dot() string {
	var out strings.Builder
	out.WriteString("digraph tfstage {\n  rankdir=LR\n  node [shape=box]\n")
	for i, g := range d.groups {
		if g.label != "" {
			fmt.Fprintf(&out, "  subgraph cluster_%d {\n    label=\"%s\"\n", i, g.label)
		}
		for _, b := range g.boxes {
			shape := map[bool]string{true: ", shape=hexagon"}[b.gate]
			fmt.Fprintf(&out, "    %s [label=\"%s\"%s]\n", b.id, dotText.Replace(b.label), shape)
		}
		if g.label != "" {
			out.WriteString("  }\n")
		}
	}
	for _, a := range d.arrows {
		style := map[bool]string{true: ", style=dashed"}[a.dashed]
		fmt.Fprintf(&out, "  %s -> %s [label=\"%s\"%s]\n", a.from, a.to, dotText.Replace(a.label), style)
	}
	return out.String() + "}\n"
}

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

func (d *diagram) mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, g := range d.groups {
		if g.label != "" {
			fmt.Fprintf(&out, "  subgraph s%d[%s]\n", i, mermaidText(g.label))
		}
		for _, b := range g.boxes {
			shape := map[bool]string{false: "    %s[%s]\n", true: "    %s{{%s}}\n"}[b.gate]
			fmt.Fprintf(&out, shape, b.id, mermaidText(b.label))
		}
		if g.label != "" {
			out.WriteString("  end\n")
		}
	}
	for _, a := range d.arrows {
		line := map[bool]string{false: "-->", true: "-.->"}[a.dashed]
		if a.label != "" {
			line += "|" + mermaidText(a.label) + "|"
		}
		fmt.Fprintf(&out, "  %s %s %s\n", a.from, line, a.to)
	}
	return out.String()
}
