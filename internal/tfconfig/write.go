package tfconfig

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Literal writes a value as code.
func Literal(value cty.Value) string { return string(hclwrite.TokensForValue(value).Bytes()) }

// Quote writes a text as code that gives just that text.
func Quote(text string) string { return Literal(cty.StringVal(text)) }

// Edit replaces a range of a file. Writing a whole file back through hclwrite would also reformat the rest.
type Edit struct {
	Range hcl.Range
	Text  string
}

// Edited returns a file's text after some edits. One inside a range that another has replaced is left out.
func Edited(source []byte, edits []Edit) (text []byte) {
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.Range.Start.Byte - b.Range.Start.Byte })
	done := 0
	for _, edit := range edits {
		if edit.Range.Start.Byte >= done {
			text, done = append(append(text, source[done:edit.Range.Start.Byte]...), edit.Text...), edit.Range.End.Byte
		}
	}
	return append(text, source[done:]...)
}
