// Package explain describes the likely stages of each root, and the order of the
// roots, from the files alone.
package explain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Explanation is the whole answer, and the JSON format.
type Explanation struct {
	FormatVersion int    `json:"format_version"`
	Roots         []Root `json:"roots"`

	layered bool
}

// Root is one root's stages and what it comes after.
type Root struct {
	Name   string  `json:"name"`
	Path   string  `json:"path"`
	After  []Edge  `json:"after"`
	Stages []Stage `json:"stages"`
	Gates  []Gate  `json:"gates"`
	// Unread lists the modules that are not installed, and so not explained.
	Unread []string `json:"unread_modules,omitempty"`
	// Fault is the first thing found wrong with the root.
	Fault string `json:"fault,omitempty"`

	unreadable bool
}

// Edge is one reason why a root comes after another.
type Edge struct {
	Root   string `json:"root"`
	Reason string `json:"reason"`
}

// Stage has the resources that can first be planned in one stage.
type Stage struct {
	Number    int      `json:"number"`
	Resources []string `json:"resources"`
}

// Gate is a value that must be settled first.
type Gate struct {
	Kind    graph.GateKind `json:"kind"`
	Address string         `json:"address"`
	Place   string         `json:"place"`
	Certain bool           `json:"certain"`
	// Stage is the first in which it is settled.
	Stage int    `json:"stage"`
	Reads []Read `json:"reads"`

	label string
	// holds has the resources directly behind the gate.
	holds []string
}

// Read is one chain of references from a gate to a resource.
type Read struct {
	Resource  string   `json:"resource"`
	Reference string   `json:"reference"`
	Via       []string `json:"via"`
	// Evidence is set where no reference leads to the resource.
	Evidence string `json:"evidence,omitempty"`
}

func (r Read) chain() string { return strings.Join(append(slices.Clip(r.Via), r.Reference), " -> ") }

// Of explains the selected roots.
func Of(roots *repo.Repo) *Explanation {
	e := &Explanation{FormatVersion: report.FormatVersion, Roots: []Root{}, layered: roots.Layered}
	for _, member := range roots.Selection() {
		root := Root{
			Name: member.Name, Path: member.Path, After: []Edge{}, Stages: []Stage{}, Gates: []Gate{},
			Fault: member.Fault,
		}
		for _, edge := range member.Edges {
			root.After = append(root.After, Edge{edge.From.Name, edge.Reason})
		}
		if member.Graph == nil {
			root.unreadable = true
			e.Roots = append(e.Roots, root)
			continue
		}
		root.Unread = names(member.Graph.Unread())
		forecast := member.Graph.Forecast()
		for i, nodes := range forecast.Stages {
			root.Stages = append(root.Stages, Stage{i + 1, names(nodes)})
		}
		for _, gate := range forecast.Gates {
			root.Gates = append(root.Gates, gateOf(member.Graph, gate))
		}
		e.Roots = append(e.Roots, root)
	}
	return e
}

func names(nodes []*graph.Node) []string {
	return lists.Map(nodes, (*graph.Node).String)
}

func gateOf(g *graph.Graph, from graph.ForecastGate) Gate {
	gate := Gate{
		Kind: from.Kind, Address: from.Node.String(), Certain: from.Certain, Stage: from.Stage, label: from.String(),
	}
	if from.Range.Filename != "" {
		gate.Place = tfconfig.Place(from.Range)
	}
	seen := map[string]bool{}
	// A resource that only postpones a data source adds nothing to its own attribute.
	for _, exact := range []bool{true, false} {
		for _, read := range from.Causes {
			if id := read.String(); (read.Role <= graph.Steers) == exact && !seen[id] {
				seen[id], seen[read.Node.String()] = true, true
				gate.Reads = append(gate.Reads, Read{read.Node.String(), id, names(read.Via), read.Tie.Evidence()})
			}
		}
	}
	if from.Kind == graph.ProviderGate {
		gate.holds = names(lists.Where(from.Node.Users, (*graph.Node).IsTargetable))
	} else if from.Node.Kind == graph.Call || from.Node.IsTargetable() {
		gate.holds = names(g.Select(from.Node.Address))
	}
	return gate
}

// Render writes the explanation in a format that -format accepts.
func (e *Explanation) Render(format string) (string, error) {
	switch format {
	case "json":
		document, err := json.MarshalIndent(e, "", "  ")
		return string(document) + "\n", err
	case "dot":
		return e.diagram().in(dot), nil
	case "mermaid":
		return e.diagram().in(mermaid), nil
	}
	var out strings.Builder
	for _, root := range e.Roots {
		indent := ""
		if e.layered {
			fmt.Fprintf(&out, "Root %s\n", root.Name)
			for _, edge := range root.After {
				fmt.Fprintf(&out, "  after %s: %s\n", edge.Root, edge.Reason)
			}
			indent = "  "
		}
		for _, line := range root.text() {
			out.WriteString(strings.TrimRight(indent+line, " ") + "\n")
		}
	}
	return strings.TrimRight(out.String(), "\n") + "\n", nil
}

func (r Root) text() []string {
	var lines []string
	describe := func(gate Gate) {
		lines = append(lines, "  "+gate.label+" reads")
		for _, read := range gate.Reads {
			lines = append(lines, "    "+read.chain())
			if read.Evidence != "" {
				lines = append(lines, "      with no reference, because "+read.Evidence)
			}
		}
	}
	for _, stage := range r.Stages {
		if len(r.Gates) == 0 {
			verdict := "One stage: nothing waits"
			if len(r.Unread) > 0 {
				verdict = "No gate in the code that is here"
			}
			lines = append(lines, fmt.Sprintf("%s (resources and data sources: %d).", verdict, len(stage.Resources)), "")
			break
		}
		title := fmt.Sprintf("Stage %d", stage.Number)
		if stage.Number > 1 {
			title += ", after these certain gates:"
		}
		lines = append(lines, title)
		for _, gate := range r.Gates {
			if gate.Certain && gate.Stage == stage.Number {
				describe(gate)
			}
		}
		for _, resource := range stage.Resources {
			lines = append(lines, "  + "+resource)
		}
		lines = append(lines, "")
	}
	if r.unreadable {
		lines = append(lines, "Its files cannot be read.", "")
	} else if len(r.Stages)+len(r.Unread) == 0 {
		lines = append(lines, "No resources.", "")
	}
	if possible := lists.Except(r.Gates, func(gate Gate) bool { return gate.Certain }); len(possible) > 0 {
		lines = append(lines, "Possible gates, which add a stage only if the value is not known during plan:")
		for _, gate := range possible {
			describe(gate)
		}
		lines = append(lines, "")
	}
	if len(r.Unread) > 0 {
		lines = append(lines, "Not installed, so not explained (run init): "+strings.Join(r.Unread, ", "), "")
	}
	return lines
}
