package report

import (
	"fmt"
	"strings"
)

// MaxMarkdown keeps a summary within the 65,536 characters of a GitHub comment.
const MaxMarkdown = 60_000

const cutNotice = "\n_This summary is cut short to fit. `-report` has every change._\n"

// Markdown returns the run as a summary for a pull request. Where it is too long,
// each root's details get shorter, so that no root crowds out the others.
func (r *Report) Markdown() string {
	for most := 1000; ; most /= 2 {
		text, whole := r.markdown(most)
		if !whole {
			text += cutNotice
		}
		if len(text) <= MaxMarkdown {
			return text
		}
		if most == 0 {
			return text[:strings.LastIndex(text[:MaxMarkdown-len(cutNotice)], "\n")+1] + cutNotice
		}
	}
}

// markdown lists at most that many rows for each root, and reports whether that was all.
func (r *Report) markdown(most int) (text string, whole bool) {
	var out strings.Builder
	fmt.Fprintf(&out, "## tfstage %s\n\n", r.Command)
	if r.Error != "" {
		fmt.Fprintf(&out, "**Refused:** %s\n\n", escaped(r.Error))
	}
	out.WriteString("| Root | Result | Add | Change | Destroy | Deferred |\n|---|---|--:|--:|--:|--:|\n")
	for _, root := range r.Roots {
		counts := root.Counts()
		fmt.Fprintf(&out, "| %s | %s | %d | %d | %d | %d |\n", code(root.Name), root.Label(), counts.Add, counts.Change,
			counts.Destroy, counts.Deferred)
	}
	whole = true
	for _, root := range r.Roots {
		rows := details(root)
		if whole = whole && len(rows) <= most; len(rows) == 0 || most == 0 {
			continue
		}
		fmt.Fprintf(&out, "\n### %s\n\n%s\n", code(root.Name), strings.Join(rows[:min(len(rows), most)], "\n"))
		if len(rows) > most {
			fmt.Fprintf(&out, "- and %d more lines\n", len(rows)-most)
		}
	}
	return out.String(), whole
}

func details(root Root) []string {
	var rows []string
	if root.Reason != "" && root.Plan == "" {
		rows = append(rows, "- "+escaped(root.Reason))
	}
	for i, retry := range root.Retries {
		if i == 0 || retry.Reason != root.Retries[i-1].Reason {
			rows = append(rows, fmt.Sprintf("- Stage %d: %s.", retry.Stage, escaped(retry.Reason)))
		}
	}
	for _, s := range root.Stages {
		if len(s.Changes)+len(s.Deferred)+len(s.Notes) == 0 {
			continue
		}
		state := "not applied"
		if s.Applied {
			state = "applied"
		} else if root.Plan != "" {
			state = string(root.Plan)
		}
		rows = append(rows, fmt.Sprintf("- **Stage %d** (%s)", s.Number, state))
		for _, warning := range s.Warnings {
			rows = append(rows, "  - **Warning:** "+escaped(warning))
		}
		for _, note := range s.Notes {
			rows = append(rows, "  - "+escaped(note))
		}
		// What is destroyed comes first, and is the last to be cut.
		for _, destructive := range []bool{true, false} {
			for _, change := range s.Changes {
				if actions := strings.Join(change.Actions, ", "); strings.Contains(actions, "delete") == destructive {
					rows = append(rows, fmt.Sprintf("  - %s: %s", actions, code(change.Address)))
				}
			}
		}
		for i, deferred := range s.Deferred {
			if i == 0 || deferred.Reason != s.Deferred[i-1].Reason {
				rows = append(rows, "  - Deferred: "+escaped(deferred.Reason))
			}
			rows = append(rows, "    - "+code(deferred.Address))
		}
	}
	return rows
}

// escaped keeps text from being read as Markdown, HTML or a mention.
func escaped(text string) string {
	var out strings.Builder
	for _, r := range strings.Join(strings.Fields(text), " ") {
		switch {
		case r == '@':
			out.WriteString("@\u2060")
		case strings.ContainsRune("\\`*_[]<>|&#~!$", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// code shows a name as it is. One that could end a code span or a table cell is escaped instead.
func code(name string) string {
	if strings.ContainsAny(name, "`|<\r\n") {
		return escaped(name)
	}
	return "`" + name + "`"
}
