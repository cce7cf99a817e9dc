// Package sketch compares texts that are known only in part.
package sketch

import "strings"

// Any stands for a part that is not known. No path, key or name holds a NUL.
const Any = "\x00"

// IsExact reports whether all of a text is known.
func IsExact(text string) bool { return !strings.Contains(text, Any) }

// IsBlank reports whether too little of a text is known to tell it from any other.
func IsBlank(text string) bool { return strings.Trim(text, Any+"/.") == "" }

// Show puts a star for each unknown part.
func Show(text string) string { return strings.ReplaceAll(text, Any, "*") }

// Overlap reports whether some text fits both.
func Overlap(a, b string) bool {
	if IsExact(a) {
		a, b = b, a
	}
	first, last := strings.Index(a, Any), strings.LastIndex(a, Any)
	if first < 0 {
		return a == b
	}
	head, tail := a[:first], a[last+1:]
	// With a gap on each side, either can take in the other's middle.
	if i := strings.Index(b, Any); i >= 0 {
		otherHead, otherTail := b[:i], b[strings.LastIndex(b, Any)+1:]
		return (strings.HasPrefix(head, otherHead) || strings.HasPrefix(otherHead, head)) &&
			(strings.HasSuffix(tail, otherTail) || strings.HasSuffix(otherTail, tail))
	}
	rest, fits := strings.CutPrefix(b, head)
	if fits {
		rest, fits = strings.CutSuffix(rest, tail)
	}
	for part := range strings.SplitSeq(a[first:last], Any) {
		if fits {
			_, rest, fits = strings.Cut(rest, part)
		}
	}
	return fits
}
