package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/diff"
	"tfstage.internal/tfstage/internal/lists"
)

// details lists a root's changes, and then their values.
func details(root Root, terms string) string {
	var rows, values []string
	if root.Reason != "" {
		rows = append(rows, "- "+Escaped(root.Reason))
	}
	if len(root.Invokes) > 0 {
		rows = append(rows, "- Invokes "+strings.Join(lists.Map(root.Invokes, code), ", "))
	}
	for i, retry := range root.Retries {
		if i == 0 || retry.Reason != root.Retries[i-1].Reason {
			rows = append(rows, fmt.Sprintf("- Stage %d: %s.", retry.Stage, Escaped(retry.Reason)))
		}
	}
	describe := func(changes []Change, how string) {
		for _, change := range slices.Concat(lists.Where(changes, loses), lists.Except(changes, loses)) {
			rows = append(rows, "  - "+change.row())
			if change.planned.Change != nil {
				values = withValues(values, change.Address+how+": "+change.verb(),
					diff.Lines("", change.planned.Change, root.secrets))
			}
		}
	}
	if len(root.Drift) > 0 {
		rows = append(rows, "- **Changed outside Terraform**")
		describe(root.Drift, " outside Terraform")
	}
	for _, s := range root.Stages {
		var outputs []string
		for _, name := range lists.Keys(s.outputs) {
			outputs = append(outputs, diff.Lines(name, s.outputs[name].Change, root.secrets)...)
		}
		if len(s.Changes)+len(s.Deferred)+len(s.Notes)+len(s.Warnings)+len(outputs) == 0 {
			continue
		}
		state := cmp.Or(string(root.Plan), "not applied")
		if s.Applied {
			state = "applied"
		}
		rows = append(rows, fmt.Sprintf("- **Stage %d** (%s)", s.Number, state))
		describe(s.Changes, "")
		if values = withValues(values, "Outputs", outputs); len(outputs) > 0 {
			rows = append(rows, "  - Outputs change")
		}
		rows = append(rows, s.remarks(terms)...)
	}
	if len(rows) == 0 {
		return ""
	}
	text := fmt.Sprintf("\n### %s\n\n%s\n", code(root.Name), strings.Join(rows, "\n"))
	if len(values) > 0 {
		text += openValues + strings.Join(values, "\n") + "\n" + closeValues
	}
	return text
}

func withValues(values []string, heading string, lines []string) []string {
	if len(lines) == 0 {
		return values
	}
	return append(append(values, "# "+strings.Join(strings.Fields(heading), " ")), lines...)
}

func (s Stage) remarks(terms string) (rows []string) {
	for _, warning := range s.Warnings {
		rows = append(rows, "  - **Warning:** "+Escaped(warning))
	}
	for _, note := range s.Notes {
		rows = append(rows, "  - "+Escaped(note))
	}
	for i, deferred := range s.Deferred {
		if i == 0 || deferred.Reason != s.Deferred[i-1].Reason {
			rows = append(rows, "  - Deferred: "+Escaped(deferred.Reason))
		}
		rows = append(rows, "    - "+code(deferred.Address))
	}
	if len(s.Deferred) > 0 && terms != "" {
		rows = append(rows, "  - "+Escaped(terms))
	}
	return rows
}

func loses(c Change) bool {
	return slices.Contains(c.Actions, "delete") || slices.Contains(c.Actions, "forget")
}

func (c Change) verb() string {
	return strings.NewReplacer("delete, create", "replace", "create, delete", "replace, creating first").
		Replace(strings.Join(c.Actions, ", "))
}

func (c Change) row() string {
	row := c.verb() + ": " + code(c.Address)
	if loses(c) {
		row = "**" + c.verb() + "**: " + code(c.Address)
	}
	if c.Deposed {
		row += ", a deposed object"
	}
	if len(c.Invokes) > 0 {
		row += ", invoking " + strings.Join(lists.Map(c.Invokes, code), ", ")
	}
	if c.planned.From != "" {
		row += ", " + map[bool]string{true: "to", false: "from"}[c.planned.Leaves] + " " + code(c.planned.From)
	}
	if c.planned.Change != nil && len(c.planned.ReplacePaths) > 0 {
		row += ", forced by " + strings.Join(lists.Map(diff.Forcing(c.planned.Change), code), ", ")
	} else if c.planned.Reason != "" && loses(c) {
		row += " (" + Escaped(strings.NewReplacer("delete_because_", "", "replace_because_", "", "replace_", "", "_", " ").
			Replace(c.planned.Reason)) + ")"
	}
	return row
}
