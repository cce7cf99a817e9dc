package explain

import (
	"strings"
	"testing"
)

func TestNamesStayText(t *testing.T) {
	e := &Explanation{Roots: []Root{{Name: "base"}, {Name: "a\"]-->x\\", After: []Edge{{"base", "<b>|why"}}}}}
	for format, want := range map[string]string{
		"dot":     "n1 [label=\"a\\\"]-->x\\\\\"]\n  n0 -> n1 [label=\"<b>|why\"]",
		"mermaid": "n1[\"a#34;]--#62;x#92;\"]\n  n0 -->|\"#60;b#62;#124;why\"| n1",
	} {
		if text, _ := e.Render(format); !strings.Contains(text, want) {
			t.Errorf("want %q in\n%s", want, text)
		}
	}
}
