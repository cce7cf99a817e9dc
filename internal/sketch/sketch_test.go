package sketch

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestOverlap(t *testing.T) {
	for pair, want := range map[string]bool{
		"a a": true, "a b": false, "a* ab": true, "a*a a": false, "*b*c* abxc": true, "*c*b* abxc": false,
		"a*c ab*": true, "a*c *d": false, "x* y*": false,
	} {
		a, b, _ := strings.Cut(strings.ReplaceAll(pair, "*", Any), " ")
		if Overlap(a, b) != want || Overlap(b, a) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

func TestSketchesOfOneTextOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	blur := func(text string) string {
		for range random.IntN(3) {
			from := random.IntN(len(text))
			text = text[:from] + Any + text[from+random.IntN(len(text)-from):]
		}
		return text
	}
	for range 2000 {
		if a, b := blur("ab/aab/ba"), blur("ab/aab/ba"); !Overlap(a, b) {
			t.Fatalf("%s and %s", Show(a), Show(b))
		}
	}
}
