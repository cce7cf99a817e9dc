package transfer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// sideOf reads objects as words, each ADDRESS=ID, with a "+" after one that has been refreshed.
func sideOf(t *testing.T, name, lineage, code, objects string) Side {
	var resources []any
	for word := range strings.FieldsSeq(objects) {
		text, id, _ := strings.Cut(word, "=")
		address := fixture.Must(addr.Parse(text))
		id, refreshed := strings.CutSuffix(id, "+")
		instance := map[string]any{"attributes": map[string]any{"id": id, "refreshed": refreshed}}
		if address.Key != addr.NoKey {
			instance["index_key"] = json.RawMessage(strings.Trim(address.Key.String(), "[]"))
		}
		mode := map[bool]string{true: "managed", false: "data"}[address.Mode == addr.Managed]
		resources = append(resources, map[string]any{
			"module": addr.Address{Module: address.Module}.String(), "mode": mode, "type": address.Type,
			"name": address.Name, "provider": `provider["s"]`, "instances": []any{instance},
		})
	}
	document := map[string]any{"version": 4, "lineage": lineage, "serial": 3, "resources": resources}
	g, state := sample.Graph(t, code), fixture.Must(tfstate.Parse(fixture.Must(json.Marshal(document))))
	state.FollowMoves(g)
	return Side{Name: name, Values: eval.Root(g, eval.Inputs{}), Graph: g, State: state}
}

// movesOf reads words, each FROM>TO.
func movesOf(text string) (moves []Move) {
	for i, word := range strings.Fields(text) {
		ends := sample.Addresses(strings.Replace(word, ">", " ", 1))
		moves = append(moves, Move{addr.Move{From: ends[0], To: ends[1]}, fmt.Sprint("entry ", i+1)})
	}
	return moves
}

func idOf(object *tfstate.Object) string { return fmt.Sprint(tfplan.Part(object.Values(), "id")) }

func listed(state *tfstate.State) string {
	return strings.Join(lists.Sorted(lists.Map(state.Objects, func(o *tfstate.Object) string {
		return o.Stored.String() + "=" + idOf(o)
	})), " ")
}

func TestOf(t *testing.T) {
	const (
		a, b     = `resource "s_x" "a" {}`, `resource "s_x" "b" {}`
		oneA     = `resource "s_x" "a" { count = 1 }`
		data     = "\n" + `data "s_x" "d" {}`
		keyedB   = `resource "s_x" "b" { for_each = toset(["k"]) }`
		gatedB   = a + "\n" + `resource "s_x" "b" { for_each = s_x.a.keys }`
		inModule = "module \"m\" { source = \"./m\" }\n-- m/main.tf --\n" + a
		inKeyed  = "module \"m\" {\nsource = \"./m\"\nfor_each = toset([\"k\"])\n}\n-- m/main.tf --\n" + a
		rename   = "moved {\nfrom = s_x.a\nto = s_x.b\n}"
		renamed  = b + "\n" + rename
		same     = "s_x.a>s_x.a"
	)
	for name, c := range map[string]struct{ oldCode, old, newCode, held, moves, want, err string }{
		"moves":          {b, "s_x.a=1 s_x.b=2", a, "", same, "s_x.b=2 | s_x.a=1", ""},
		"and is renamed": {"", "s_x.a=1", b, "", "s_x.a>s_x.b", " | s_x.b=1", ""},
		"keeps its keys": {"", `s_x.a["k"]=1 s_x.a["l"]=2`, a, "", same, ` | s_x.a["k"]=1 s_x.a["l"]=2`, ""},
		"a module":       {"", "module.n.s_x.a=1", inModule, "", "module.n>module.m", " | module.m.s_x.a=1", ""},
		"one instance":   {oneA, "s_x.a[0]=1 s_x.a[1]=2", b, "", "s_x.a[1]>s_x.b", "s_x.a[0]=1 | s_x.b=2", ""},
		"first entry":    {"", "s_x.a=1", a + "\n" + b, "", "s_x.a>s_x.b " + same, " | s_x.b=1", ""},
		"a moved block":  {"", "s_x.a=1", renamed, "", same, " | s_x.a=1", ""},

		"by its next name":        {rename, "s_x.a=1", b, "", "s_x.b>s_x.b", " | s_x.b=1", ""},
		"the stored name wins":    {rename, "s_x.a=1", a, "", "s_x.b>s_x.b " + same, " | s_x.a=1", ""},
		"next name is declared":   {renamed, "s_x.a=1", b, "", "s_x.b>s_x.b", "", "s_x.b is still in the code"},
		"renamed only over there": {"", "s_x.a=1", renamed, "", "s_x.b>s_x.b", "", "add an entry from s_x.a to s_x.b"},
		"to a name in use here":   {b, "s_x.a=1 s_x.b=2", renamed, "", "s_x.c>s_x.b", "", "add an entry from s_x.a to s_x.b"},
		"as that error advises":   {"", "s_x.a=1", renamed, "", "s_x.b>s_x.b s_x.a>s_x.b", " | s_x.b=1", ""},
		"a namesake that stays":   {a, "s_x.a=1", renamed, "", "s_x.b>s_x.b", "", ""},
		"a namesake that goes":    {"", "s_x.a=1", renamed, "s_x.b=2", "s_x.b>s_x.b", "", ""},

		"to a key":           {"", "s_x.a=1", keyedB, "", `s_x.a>s_x.b["k"]`, ` | s_x.b["k"]=1`, ""},
		"to an unknown key":  {"", "s_x.a=1", gatedB, "", `s_x.a>s_x.b["x"]`, ` | s_x.b["x"]=1`, ""},
		"to the only one":    {"", "s_x.a[1]=1", oneA, "", "s_x.a[1]>s_x.a", " | s_x.a=1", ""},
		"with one too many":  {"", "s_x.a[0]=1 s_x.a[1]=2", oneA, "", same, " | s_x.a[0]=1 s_x.a[1]=2", ""},
		"to what is off":     {"", "s_x.a[0]=1", `resource "s_x" "a" { count = 0 }`, "", same, " | s_x.a[0]=1", ""},
		"to a wrong key":     {"", "s_x.a=1", keyedB, "", `s_x.a>s_x.b["x"]`, "", `no s_x.b["x"], so it would be`},
		"to a key too many":  {"", "s_x.a=1", b, "", "s_x.a>s_x.b[1]", "", "no s_x.b[1], so"},
		"to no key":          {"", "s_x.a[0]=1", keyedB, "", "s_x.a[0]>s_x.b", "", `Its instances include s_x.b["k"]`},
		"to a wrong module":  {"", "module.n.s_x.a=1", inKeyed, "", `module.n>module.m["x"]`, "", `no module.m["x"].s_x.a`},
		"to no module's key": {"", "s_x.a=1", inKeyed, "", "s_x.a>module.m.s_x.a", "", `include module.m["k"].s_x.a`},

		"a data source goes along": {"", "s_x.a=1 data.s_x.d=2", a + data, "", same, " | s_x.a=1", ""},
		"or is in both":            {data, "s_x.a=1 data.s_x.d=2", a + data, "", same, "data.s_x.d=2 | s_x.a=1", ""},

		"was copied":         {"", "s_x.a=1", a, "s_x.a=1", same, " | s_x.a=1", ""},
		"and then refreshed": {"", "s_x.a=1", a, "s_x.a=1+", same, " | s_x.a=1", ""},
		"has moved":          {b, "s_x.b=2", a, "s_x.a=1", same, "", ""},
		"old name reused":    {a, "s_x.a=2", a, "s_x.a=1", same, "", ""},
		"where ids are one":  {a, "s_x.a=none+", a, "s_x.a=none", same, "", ""},

		"still declared":    {a, "s_x.a=1", a, "", same, "", "entry 1: s_x.a is still in the code of root old"},
		"instance declared": {oneA, "s_x.a[0]=1", b, "", "s_x.a[0]>s_x.b", "", "s_x.a[0] is still in the code"},
		"no block":          {"", "s_x.a=1", b, "", same, "", "entry 1: the code of root new has no s_x.a"},
		"address is held":   {"", "s_x.a=1", a, "s_x.a=2", same, "", "root new has another object at s_x.a"},
		"no ids to compare": {"", "s_x.a=", a, "s_x.a=+", same, "", "root new has another object at s_x.a"},
		"all have one id":   {"", "s_x.a=none", a, "s_x.a=none+", same, "", "root new has another object at s_x.a"},
		"held after a move": {"", "s_x.b=1", renamed, "s_x.a=2", "s_x.b>s_x.b", "", "another object at s_x.b"},
		"two to one":        {"", "s_x.a=1 s_x.b=2", a, "", same + " s_x.b>s_x.a", "", "entry 2: root new has another"},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := sideOf(t, "old", "A", c.oldCode, c.old), sideOf(t, "new", "B", c.newCode, c.held)
			result, err := Of(from, to, movesOf(c.moves), "fresh")
			fixture.Error(t, err, c.err)
			got := ""
			if result != nil {
				got = listed(result.From) + " | " + listed(result.To)
			}
			fixture.Equal(t, got, c.want)
		})
	}
}

func TestIsSame(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`{"id": "app", "namespace": "a"}`, `{"id": "app", "namespace": "b"}`, false},
		{`{"id": "consul", "key": [{"path": "a"}]}`, `{"id": "consul", "key": [{"path": "b"}]}`, false},
		{`{"id": "consul", "key": [{"path": "a"}]}`, `{"key": [{"path": "a"}], "id": "consul"}`, true},
		{`{"id": "i-1", "ip": "", "note": null}`, `{"id": "i-1", "ip": "10.0.0.1", "note": "x", "region": "r"}`, true},
		{`{"id": "i-1", "tags": null, "size": 1}`, `{"id": "i-1", "tags": {"root": "new"}, "size": 2}`, true},
	} {
		a, b := &tfstate.Object{Attributes: []byte(c.a)}, &tfstate.Object{Attributes: []byte(c.b)}
		fixture.Equal(t, []any{c.b, isSame(a, b), isSame(b, a)}, []any{c.b, c.want, c.want})
	}
}

func TestHasArrived(t *testing.T) {
	const (
		two     = `resource "s_x" "a" { count = 2 }`
		unknown = `resource "s_x" "b" {}` + "\n" + `resource "s_x" "a" { count = s_x.b.size }`
		module  = "module \"m\" {\nsource = \"./m\"\ncount = 1\n}\n-- m/main.tf --\n" + two + "\ndata \"s_x\" \"d\" {}"
		gated   = "resource \"s_x\" \"b\" {}\nmodule \"m\" {\nsource = \"./m\"\ncount = s_x.b.size\n}\n" +
			"-- m/main.tf --\n" + two
	)
	for name, c := range map[string]struct {
		code, held, to string
		want           bool
	}{
		"nothing":             {two, "", "s_x.a", false},
		"some instances":      {two, "s_x.a[0]=1", "s_x.a", false},
		"all instances":       {two, "s_x.a[0]=1 s_x.a[1]=2", "s_x.a", true},
		"the one that moves":  {two, "s_x.a[1]=2", "s_x.a[1]", true},
		"keys are unknown":    {unknown, "s_x.a[0]=1", "s_x.a", true},
		"a part of a module":  {module, "module.m[0].s_x.a[0]=1", "module.m", false},
		"all of a module":     {module, "module.m[0].s_x.a[0]=1 module.m[0].s_x.a[1]=2", "module.m", true},
		"modules are unknown": {gated, "module.m[0].s_x.a[0]=1 module.m[0].s_x.a[1]=2", "module.m", true},
	} {
		got := HasArrived(sideOf(t, "new", "B", c.code, c.held), movesOf(c.to+">"+c.to))
		fixture.Equal(t, fmt.Sprint(name, ": ", got), fmt.Sprint(name, ": ", c.want))
	}
}

func TestOneStateIsRefused(t *testing.T) {
	const code = `resource "s_x" "a" {}` + "\n" + `resource "s_x" "b" {}`
	from, to := sideOf(t, "old", "A", "", "s_x.a=1"), sideOf(t, "new", "A", code, "s_x.a=1")
	for _, moves := range []string{"s_x.a>s_x.a", "s_x.a>s_x.b"} {
		_, err := Of(from, to, movesOf(moves), "fresh")
		fixture.Error(t, err, "entry 1: the roots old and new have one state")
	}
	half := sideOf(t, "new", "A", code, "s_x.b=2")
	fixture.Equal(t, listed(fixture.Must(Of(from, half, movesOf("s_x.a>s_x.a"), "fresh")).To), "s_x.a=1 s_x.b=2")
}

// A run may stop after either write. The next one must come to the same two states, which hold each object once.
func TestAnyStopGoesOn(t *testing.T) {
	random, moved := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		var oldCode, old, newCode, held, entries string
		for i := range 4 {
			block := fmt.Sprintf("resource \"s_x\" \"r%d\" {}\n", i)
			if random.IntN(4) > 0 {
				old += fmt.Sprintf("s_x.r%d=old%[1]d ", i)
			}
			if random.IntN(8) == 0 {
				held += fmt.Sprintf("s_x.r%d=new%[1]d ", i)
			}
			if random.IntN(8) > 0 {
				newCode += block
			}
			if random.IntN(2) == 0 {
				oldCode += block
			} else {
				entries += fmt.Sprintf("s_x.r%d>s_x.r%d ", i, random.IntN(4))
			}
		}
		from, to, moves := sideOf(t, "old", "A", oldCode, old), sideOf(t, "new", "B", newCode, held), movesOf(entries)
		whole, _ := Of(from, to, moves, "fresh")
		if whole == nil {
			continue
		}
		moved++
		ids := func(a, b *tfstate.State) []string {
			return append(lists.Map(a.Objects, idOf), lists.Map(b.Objects, idOf)...)
		}
		before, after := ids(from.State, to.State), ids(whole.From, whole.To)
		fixture.Equal(t, lists.Sorted(after), lists.Sorted(before))
		fixture.Equal(t, len(after), len(before))

		to.State = whole.To
		resumed := fixture.Must(Of(from, to, moves, "fresh"))
		fixture.Equal(t, listed(resumed.From)+" | "+listed(resumed.To), listed(whole.From)+" | "+listed(whole.To))
		from.State = whole.From
		fixture.Equal(t, fixture.Must(Of(from, to, moves, "fresh")) == nil, true)
		fixture.Equal(t, []uint64{whole.From.Serial, whole.To.Serial}, []uint64{4, 4})
	}
	if moved < 100 {
		t.Errorf("only %d cases moved anything", moved)
	}
}
