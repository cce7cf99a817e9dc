package split

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"tfstage.internal/tfstage/internal/tfconfig"
)

// edit replaces a range of bytes.
type edit struct {
	start, end int
	text       string
}

func replacing(r hcl.Range, text string) edit { return edit{r.Start.Byte, r.End.Byte, text} }

// apply ignores an edit inside a range that another has replaced.
func apply(source []byte, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out []byte
	done := 0
	for _, e := range edits {
		if e.start >= done {
			out = append(append(out, source[done:e.start]...), e.text...)
		}
		done = max(done, e.end)
		// Taking out the last lines of a block leaves no blank one before its brace.
		end := []byte(lineEnd(source[max(done-2, 0):done]))
		if e.text == "" && bytes.HasPrefix(bytes.TrimLeft(source[done:], " \t"), []byte("}")) &&
			bytes.HasSuffix(out, bytes.Repeat(end, 2)) {
			out = bytes.TrimSuffix(out, end)
		}
	}
	return string(append(out, source[done:]...))
}

var (
	trailing = regexp.MustCompile(`^[ \t]*,?[ \t]*((#|//).*|/\*.*\*/[ \t]*)?(\r?\n|$)`)
	blanks   = regexp.MustCompile(`^([ \t]*\r?\n)+`)
)

// removing takes out a block or an argument, with the comments right above it and beside it.
func removing(source []byte, r hcl.Range) edit {
	start := bytes.LastIndexByte(source[:r.Start.Byte], '\n') + 1
	if bytes.HasPrefix(source[start:], []byte("\ufeff")) {
		start += len("\ufeff")
	}
	rest := trailing.Find(source[r.End.Byte:])
	if len(bytes.TrimSpace(source[start:r.Start.Byte])) > 0 || rest == nil { // it shares its line
		return replacing(r, "")
	}
	above := func() (from int, line []byte) {
		from = bytes.LastIndexByte(source[:max(start-1, 0)], '\n') + 1
		return from, bytes.TrimSpace(source[from:start])
	}
	for start > 0 {
		from, line := above()
		if opening := bytes.LastIndex(source[:start], []byte("/*")); bytes.HasSuffix(line, []byte("*/")) && opening >= 0 {
			from = bytes.LastIndexByte(source[:opening], '\n') + 1
			line = append(bytes.Clone(bytes.TrimSpace(source[from:opening])), '#')
		}
		if !bytes.HasPrefix(line, []byte("#")) && !bytes.HasPrefix(line, []byte("//")) {
			break
		}
		start = from
	}
	end := r.End.Byte + len(rest)
	// One of the blank lines around it goes too.
	if _, line := above(); len(line) == 0 || bytes.HasSuffix(line, []byte("{")) {
		end += len(blanks.Find(source[end:]))
	}
	return edit{start, end, ""}
}

// finished tidies an edited file. One that was formatted stays so, and any other is left as it is.
func finished(original []byte, text string, isNew bool) string {
	if text == string(original) && !isNew {
		return text
	} else if text = strings.TrimRight(text, " \t\r\n"); strings.Trim(text, "\ufeff") == "" {
		return ""
	}
	if text += lineEnd(original); isNew || bytes.Equal(hclwrite.Format(original), original) {
		text = string(hclwrite.Format([]byte(text)))
	}
	return text
}

func lineEnd(source []byte) string {
	if bytes.Contains(source, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// inTemplate is text as it is written between quotes.
func inTemplate(text string) string { return tfconfig.Quote(text)[1 : len(tfconfig.Quote(text))-1] }

func refuse(at hcl.Range, format string, args ...any) error {
	return fmt.Errorf("%s: %w", tfconfig.Place(at), fmt.Errorf(format, args...))
}
