package terraform

import (
	"fmt"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestParseExports(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\r\n\r\n# note\nB=x 'y'=z\n": `["A=1" "B=x 'y'=z"] <nil>`,
		"export A='a b' B=$HOME":         `["A=a b" "B=$HOME"] <nil>`,
		"export A='é;' B=b; ":            `["A=é;" "B=b"] <nil>`,
		"export A=1; export B=2":         "[] line 1 of its output has more than one command. Print one export a line",
		"\nexport A=x?a&b":               "[] line 2 of its output has more than one command. Print one export a line",
		"A=1\nhunter2":                   "[] line 2 of its output is not NAME=VALUE",
		"the key is=hunter2":             "[] line 1 of its output is not NAME=VALUE",
	} {
		entries, err := parseExports(text)
		fixture.Equal(t, fmt.Sprintf("%q %v", []string(entries), err), want)
	}
}
