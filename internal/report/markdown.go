package report

import (
	"fmt"
	"strings"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/lists"
)

// MaxMarkdown keeps a summary within the 65,536 characters of a GitHub comment.
const MaxMarkdown = 60_000

const cutNotice = "\n_This summary is cut short to fit. The run's own output has every change._\n"

// Section is one root's part of a summary. Several runs may each add some to one.
type Section struct {
	Name, Label string
	Counts      Counts
	// Quiet is set when there is nothing to say of the root.
	Quiet bool
	// Details is Markdown, with what matters most first, since it is cut from its end.
	Details string
}

// Markdown returns the run as a summary for a pull request.
func (r *Report) Markdown() string {
	head := fmt.Sprintf("## tfstage %s\n\n", r.Command)
	if r.Error != "" {
		head += fmt.Sprintf("**Refused:** %s\n\n", Escaped(r.Error))
	}
	text, _ := Summary(head, r.Sections(), "", MaxMarkdown)
	return text
}

// Sections describes each root.
func (r *Report) Sections() []Section {
	return lists.Map(r.Roots, func(root Root) Section {
		return Section{
			root.Name, root.Label(), root.Counts(), root.Status == engine.Unchanged && len(root.Drift) == 0,
			details(root, r.Terms),
		}
	})
}

// Summary joins sections, each after a separator, and reports whether each has its place. Where that is too
// long, the longest details get shorter, so that no root crowds out the others.
func Summary(head string, sections []Section, separator string, limit int) (text string, complete bool) {
	var quiet []string
	table := "| Root | Result | Add | Change | Destroy | Deferred |\n|---|---|--:|--:|--:|--:|\n"
	for _, s := range sections {
		if s.Quiet {
			quiet = append(quiet, code(s.Name))
		} else {
			head += fmt.Sprintf("%s| %s | %s | %d | %d | %d | %d |\n", table, code(s.Name), s.Label, s.Counts.Add,
				s.Counts.Change, s.Counts.Destroy, s.Counts.Deferred)
			table = ""
		}
	}
	if len(quiet) > 0 {
		head += fmt.Sprintf("\nUnchanged: %s\n", strings.Join(quiet, ", "))
	}
	for most := limit; ; most = most * 7 / 8 {
		var out strings.Builder
		notice := ""
		for _, s := range lists.Except(sections, func(s Section) bool { return s.Quiet }) {
			shown := cut(s.Details, most)
			if out.WriteString(separator + shown); shown != s.Details || strings.HasSuffix(shown, cutMark) {
				notice = cutNotice
			}
		}
		if text = head + out.String() + separator + notice; len(text) <= limit {
			return text, true
		} else if most == 0 {
			return text[:strings.LastIndex(text[:max(limit-len(cutNotice), 0)], "\n")+1] + cutNotice, false
		}
	}
}

const (
	openValues  = "\n<details><summary>Values</summary>\n\n```diff\n"
	closeValues = "```\n\n</details>\n"
	cutMark     = "\n_Cut short._\n"
)

func cut(text string, most int) string {
	if len(text) <= most {
		return text
	}
	start := strings.Index(text, openValues)
	text = strings.TrimSuffix(text[:strings.LastIndex(text[:most], "\n")+1], cutMark)
	switch {
	case text == "":
		return ""
	case start < 0 || len(text) <= start:
	case len(text) <= start+len(openValues):
		text = text[:start]
	default:
		values, _, _ := strings.Cut(text[start+len(openValues)-1:], "\n```\n")
		text = text[:start] + openValues + strings.Trim(values, "\n") + "\n" + closeValues
	}
	return text + cutMark
}

// Escaped keeps text from being read as Markdown, HTML or a mention.
func Escaped(text string) string {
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
		return Escaped(name)
	}
	return "`" + name + "`"
}
