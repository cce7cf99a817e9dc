package report

import (
	"fmt"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/engine"
)

func TestMarkdownFits(t *testing.T) {
	for _, roots := range []int{1, 30, 3000} {
		run := &Report{Command: "plan"}
		for r := range roots {
			changes := make([]Change, 20_000/roots)
			for i := range changes {
				changes[i] = Change{Address: fmt.Sprintf("module.network.aws_subnet.private[%d]", i), Actions: []string{"create"}}
			}
			changes = append(changes, Change{Address: "a.precious", Actions: []string{"delete"}})
			run.Roots = append(run.Roots, Root{
				Name: fmt.Sprint("root", r), Status: engine.Planned, Stages: []Stage{{Changes: changes}},
			})
		}
		text := run.Markdown()
		if len(text) > MaxMarkdown || !strings.HasSuffix(text, cutNotice) ||
			(roots < 100 && strings.Count(text, "a.precious") != roots) {
			t.Errorf("%d roots: %d bytes, with %d deletions shown", roots, len(text), strings.Count(text, "a.precious"))
		}
	}
}

func TestNamesStayText(t *testing.T) {
	run := &Report{Roots: []Root{{Name: "a|b`<img>", Status: engine.Failed, Reason: "[x](y)\n# @team"}}}
	text := run.Markdown()
	for _, want := range []string{"| a\\|b\\`\\<img\\> | failed |", "- \\[x\\](y) \\# @\u2060team"} {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in\n%s", want, text)
		}
	}
}
