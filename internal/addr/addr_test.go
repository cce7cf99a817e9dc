package addr

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
)

var valid = []string{
	"a.b", "a.b[0]", "data.a.b", "ephemeral.a.b", "module.m", `module.m["x"].module.n[1].a.b["y"]`,
	`a.b["say \"hi\""]`, `a.b["$${x}"]`, `a.b["back\\slash"]`, `a.b["größe\n"]`, `a.b[""]`, "module.module.a.b",
}

func parse(text string) Address { return fixture.Must(Parse(text)) }

func TestPrintsAsItParses(t *testing.T) {
	for _, text := range valid {
		fixture.Equal(t, parse(text).String(), text)
	}
	for _, text := range []string{
		"", "a", "a.b.c", "module", "data.a", "a[0].b", "a.b[0][1]", "a.b[1.5]", "a.b[x]", "a.b[*]", "module.m.module",
	} {
		_, err := Parse(text)
		fixture.Error(t, err, "is not an address")
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range valid {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Parse(text)
		if err != nil {
			return
		}
		if second, err := Parse(first.String()); err != nil || !second.Equal(first) || !first.Contains(second) {
			t.Fatalf("%q prints as %q, which parses as %q: %v", text, first, second, err)
		}
	})
}

func TestContains(t *testing.T) {
	for _, c := range []struct {
		target, other string
		want          bool
	}{
		{"a.b", "a.b[1]", true},
		{"a.b[0]", "a.b[1]", false},
		{"a.b[0]", `a.b["0"]`, false},
		{"a.b", "data.a.b", false},
		{"a.b", "module.m.a.b", false},
		{"module.m", `module.m["x"].module.n.a.b`, true},
		{`module.m["x"]`, `module.m["y"].a.b`, false},
		{"module.m.a.b", "module.m[0].a.b", false},
		{"module.m.module.n", "module.m[0].module.n.a.b", false},
	} {
		if got := parse(c.target).Contains(parse(c.other)); got != c.want {
			t.Errorf("%s contains %s: %v", c.target, c.other, got)
		}
	}
}

func TestFollow(t *testing.T) {
	// A move is "FROM TO", and "m: FROM TO" within the module m.
	for name, c := range map[string]struct{ moves, stored, want string }{
		"a chain in any order":  {"a.y a.z; a.x a.y", "a.x", "a.z"},
		"an instance first":     {"a.x a.y; a.x[0] a.z", "a.x[0] a.x[1]", "a.z a.y[1]"},
		"out of a module first": {"module.m module.n; module.m.a.x a.x", "module.m.a.x module.m.a.y", "a.x module.n.a.y"},
		"into a module first":   {"module.m module.n; a.x module.m.a.x", "a.x", "module.n.a.x"},
		"within a renamed one":  {"m: a.x a.y; module.l module.m", "module.l.a.x", "module.m.a.y"},
		"within a counted one":  {"m: a.x a.y; m: a.y a.z; module.m module.m[0]", "module.m.a.x", "module.m[0].a.z"},
		"onto an instance":      {"a.x a.y; a.y a.z", "a.x a.y", "a.x a.z"},
		"onto a resource":       {"a.x a.y", "a.x[0] a.y[1]", "a.x[0] a.y[1]"},
		"beside an instance":    {"a.x[0] a.y[0]", "a.x[0] a.y[1]", "a.y[0] a.y[1]"},
		"onto a module":         {"module.m module.n", "module.m.a.x module.n.data.a.y", "module.m.a.x module.n.data.a.y"},
	} {
		moves := lists.Map(strings.Split(c.moves, "; "), func(text string) Move {
			if words := strings.Fields(text); len(words) == 2 {
				return Move{From: parse(words[0]), To: parse(words[1])}
			}
			move := strings.Fields(text)[1:]
			return Move{[]Step{{Name: "m"}}, parse(move[0]), parse(move[1])}
		})
		got := Strings(Follow(moves, lists.Map(strings.Fields(c.stored), parse)))
		fixture.Equal(t, name+": "+strings.Join(got, " "), name+": "+c.want)
	}
}

func TestMove(t *testing.T) {
	for _, c := range []struct {
		in                       []Step
		from, to, instance, want string
	}{
		{nil, "a.b", "a.c", "a.b[3]", "a.c[3]"},
		{nil, "a.b", `a.b["x"]`, "a.b", `a.b["x"]`},
		{nil, "a.b", `a.c["x"]`, "a.b[1]", "a.b[1]"},
		{nil, "a.b[0]", "a.c", "a.b[0]", "a.c"},
		{nil, "a.b", "module.m[0].a.b", "a.b[2]", "module.m[0].a.b[2]"},
		{nil, "module.m", "module.n", "module.m[1].module.x.a.b", "module.n[1].module.x.a.b"},
		{nil, "module.m", "module.m[0]", "module.m.a.b", "module.m[0].a.b"},
		{[]Step{{Name: "m"}}, "a.b", "a.c", `module.m["k"].a.b`, `module.m["k"].a.c`},
		{[]Step{{Name: "m"}}, "a.b", "a.c", "a.b", "a.b"},
	} {
		got, _ := Move{c.in, parse(c.from), parse(c.to)}.Apply(parse(c.instance))
		fixture.Equal(t, got.String(), c.want)
	}
}
