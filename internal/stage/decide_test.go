package stage

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

const site = `
resource "s_server" "main" {}
provider "p" { host = s_server.main.url }
resource "p_object" "web" {}
`

func addresses(text string) []addr.Address {
	var list []addr.Address
	for word := range strings.FieldsSeq(text) {
		list = append(list, fixture.Must(addr.Parse(word)))
	}
	return list
}

// roundOf makes a round of a configuration and the addresses in its state. Each
// object's url is its own name.
func roundOf(t *testing.T, archive, stored string, options Options) *round {
	t.Helper()
	g := fixture.Must(graph.Load(graph.Options{Dir: fixture.Dir(t, archive)}))
	state := &tfstate.State{}
	for _, address := range addresses(stored) {
		provider := tfstate.Provider{Source: tfconfig.ParseSource(address.Type[:1])}
		state.Objects = append(state.Objects, &tfstate.Object{
			Address: address, Stored: address, Provider: provider, Attributes: fmt.Appendf(nil, `{"url": %q}`, address.Name+address.Key.Text()),
		})
	}
	state.FollowMoves(g)
	w := &world{
		Options: options, graph: g, values: eval.Root(g, eval.Inputs{}), applied: map[string]bool{},
		policy: func(*graph.Node) root.Policy { return root.Policy{} }, console: func(string) (any, bool) { return nil, false },
		command: func(words ...string) string { return strings.Join(words, " ") },
	}
	w.know(state)
	return newRound(w)
}

// planOf reads changes separated by ";", each "ADDRESS ACTIONS [more JSON members]".
func planOf(text string) *tfplan.Plan {
	var changes []string
	for line := range strings.SplitSeq(text, ";") {
		if fields := strings.SplitN(strings.TrimSpace(line)+"  ", " ", 3); fields[0] != "" {
			actions := fixture.Must(json.Marshal(strings.Split(fields[1], ",")))
			changes = append(changes, fmt.Sprintf(`{"address": %q, "change": {%s}}`, fields[0], strings.TrimSuffix(`"actions": `+string(actions)+","+strings.TrimSpace(fields[2]), ",")))
		}
	}
	return fixture.Must(tfplan.Parse([]byte(`{"resource_changes": [` + strings.Join(changes, ",") + "]}")))
}

func (r *round) blockProvider() {
	r.add(block{node: r.gates[0].Node, needs: graph.NodesOf(r.gates[0].Sources())})
}

func (r *round) deferred() string {
	return strings.Join(addr.Strings((&Stage{Waits: r.waits()}).Deferred()), " ")
}

const unknownURL = `"after_unknown": {"url": true}`

func TestProviderGate(t *testing.T) {
	for name, c := range map[string]struct {
		change    string
		applied   bool
		want, err string
	}{
		"left alone":           {"no-op", false, "", ""},
		"created":              {"create " + unknownURL, false, "is known once s_server.main is created", ""},
		"replaced, same value": {`delete,create "before": {"url": "a"}, "after": {"url": "a"}`, false, "is settled once s_server.main is replaced", ""},
		"other attribute":      {`update "before": {"url": "a", "n": 1}, "after": {"url": "a"}, "after_unknown": {"n": true}`, false, "", ""},
		"rotated":              {`update "before": {"url": "a"}, "after": {"url": "b"}`, false, "is updated", ""},
		"deleted":              {"delete", false, "is deleted", ""},
		"fresh and known":      {`delete,create "after": {"url": "b"}`, true, "", ""},
		"fresh and unknown":    {"delete,create " + unknownURL, true, "", "never settles"},
	} {
		t.Run(name, func(t *testing.T) {
			r := roundOf(t, site, "s_server.main", Options{})
			r.applied["s_server.main"] = c.applied
			closed, isClosed, err := r.closedBy(r.gates[0], planOf("s_server.main "+c.change))
			if fixture.Error(t, err, c.err); isClosed != (c.want != "") || !strings.Contains(closed.reason, c.want) {
				t.Errorf("closed is %v: %q, want %q", isClosed, closed.reason, c.want)
			}
		})
	}
}

func TestTargets(t *testing.T) {
	const mixed, free = "-- m/main.tf --\nresource \"s_x\" \"in\" {}\nresource \"p_object\" \"in\" {}\n", "-- m/main.tf --\nresource \"s_x\" \"a\" {}\nresource \"s_x\" \"b\" {}\n"
	call := func(repetition string) string { return "module \"m\" {\nsource = \"./m\"\n" + repetition + "\n}\n" }
	var chain strings.Builder
	for i := range 2 * maxTargets {
		fmt.Fprintf(&chain, "resource \"s_x\" \"r%d\" { in = s_x.r%d.id }\n", i, i+1)
	}
	for name, c := range map[string]struct{ code, stored, own, want string }{
		"module collapses":      {call("count = 9") + free, "", "", "module.m s_server.main"},
		"keys from the files":   {call(`for_each = toset(["a"])`) + mixed, `module.m["old"].s_x.in`, "", `module.m["a"].s_x.in module.m["old"].s_x.in s_server.main`},
		"keys from the state":   {call("for_each = unknown()") + mixed, `module.m["a"].s_x.in`, "", `module.m["a"].s_x.in s_server.main`},
		"orphans":               {"", "s_x.gone[1] p_object.gone module.old[0].s_x.a module.old[0].s_x.b", "", "module.old[0] s_server.main s_x.gone"},
		"both ends of a move":   {"resource \"s_x\" \"new\" {}\nmoved {\nfrom = s_x.old\nto = s_x.new\n}", "s_x.old", "", "s_server.main s_x.new s_x.old"},
		"the user's instances":  {call("count = 9") + free, "", "p_object.web module.m[3].s_x.a[1]", "module.m[3].s_x.a[1] s_server.main"},
		"implied ones drop out": {chain.String(), "", "", "s_server.main s_x.r0"},
		"behind the gate":       {`resource "s_x" "user" { in = p_object.web.id }`, "", "", "s_server.main"},
	} {
		t.Run(name, func(t *testing.T) {
			r := roundOf(t, site+c.code, c.stored, Options{Targets: addresses(c.own)})
			r.blockProvider()
			fixture.Equal(t, strings.Join(addr.Strings(r.request().Targets), " "), c.want)
		})
	}
}

func TestDiagnose(t *testing.T) {
	const code = `resource "s_x" "source" {}
resource "s_x" "counted" { count = s_x.source.url }
resource "s_x" "fresh" { for_each = toset([uuid(), s_x.source.url]) }
resource "s_x" "custom" {
  depends_on = [s_x.source]
}
resource "s_x" "alone" {}
locals { text = file(s_x.source.path) }
`
	const unknown, pending = "cannot be determined until apply", "s_x.source create " + unknownURL
	type d = runner.Diagnostic
	for name, c := range map[string]struct {
		d          d
		plan, want string
	}{
		"unknown count":      {d{Summary: "Invalid count argument", Detail: unknown, Line: 2}, pending, "s_x.counted"},
		"negative count":     {d{Summary: "Invalid count argument", Detail: "must be greater", Line: 2}, pending, "fatal"},
		"nothing pending":    {d{Summary: "Invalid count argument", Detail: unknown, Line: 2}, "s_x.source no-op", "fatal"},
		"untraced unknown":   {d{Summary: "Invalid count argument", Detail: unknown, Line: 2}, `s_x.source update "after_unknown": {"other": true}`, "s_x.counted"},
		"fresh key":          {d{Summary: "Invalid for_each argument", Detail: unknown, Line: 3}, pending, "fatal"},
		"missing type":       {d{Summary: "no such kind", Address: "s_x.custom", Line: 4}, pending, "guess s_x.custom"},
		"wrong argument":     {d{Summary: "expected a name", Address: "s_x.custom", Line: 5}, pending, "fatal"},
		"no dependency":      {d{Summary: "no such kind", Address: "s_x.alone", Line: 7}, pending, "fatal"},
		"prevent_destroy":    {d{Summary: "Instance cannot be destroyed", Address: "s_x.custom", Line: 4}, pending, "fatal"},
		"failed condition":   {d{Summary: "Resource postcondition failed", Address: "s_x.custom", Line: 4}, pending, "fatal"},
		"no place at all":    {d{Summary: "no client"}, pending + "; s_x.alone create; s_x.counted[0] create; s_x.fresh[0] create", "guess s_x.custom"},
		"file still to come": {d{Summary: "Invalid function argument", Detail: "no file exists", Line: 8}, pending, "guess local.text"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.d.Error = true; c.d.Line > 0 {
				c.d.File = "main.tf"
			}
			blocks, fatal, err := roundOf(t, code, "", Options{}).diagnose([]runner.Message{{Diagnostic: &c.d}}, planOf(c.plan))
			fixture.Error(t, err, "")
			got := strings.Repeat("fatal", len(fatal))
			for _, b := range blocks {
				got += map[bool]string{true: "guess "}[b.guess != nil] + b.node.String()
			}
			fixture.Equal(t, got, c.want)
		})
	}
}

func TestHold(t *testing.T) {
	const code = `
resource "s_server" "main" { in = s_x.needed.id }
provider "p" { host = s_server.main.url }
resource "p_object" "web" {
  in = [s_x.used.id, s_x.needed.id]
  lifecycle { replace_triggered_by = [s_x.trigger.n, s_x.needed] }
}
resource "s_x" "needed" {}
resource "s_x" "used" { in = s_x.further.id }
resource "s_x" "further" {}
resource "s_x" "trigger" {}
resource "s_x" "hook" { in = timestamp() }
`
	for changes, want := range map[string]string{
		"s_x.used update; s_x.further delete,create":             "p_object.web",
		"s_x.used create,delete":                                 "p_object.web s_x.used",
		"s_x.used create,delete; s_x.further delete,create":      "p_object.web s_x.used s_x.further",
		"s_x.needed delete,create":                               "p_object.web",
		"s_x.hook create":                                        "p_object.web s_x.hook",
		`s_x.trigger update "after": {"n": 2}`:                   "p_object.web s_x.trigger",
		`s_x.trigger update "after": {"other": 2}, "before": {}`: "p_object.web",
	} {
		r := roundOf(t, code, "p_object.web s_x.needed s_x.used s_x.further s_x.trigger", Options{})
		r.blockProvider()
		again, err := r.hold(planOf(changes))
		fixture.Error(t, err, "")
		fixture.Equal(t, []any{changes, r.deferred(), again}, []any{changes, want, want != "p_object.web"})
	}
}

func TestSwitchingOff(t *testing.T) {
	const code = `
resource "s_server" "n" { count = 1 }
provider "p" { host = try(s_server.n[choice()].url, null) }
resource "p_object" "web" { count = %d }
`
	for name, c := range map[string]struct {
		count int
		host  any
		known bool
		empty bool
		err   string
	}{
		"old host, objects go":     {0, "https://n1:443", true, true, ""},
		"old host, objects stay":   {1, "n1", true, false, "may still be configured"},
		"another host that stays":  {0, "n0", true, false, ""},
		"a host that looks alike":  {0, "n10", true, false, "could hit another one"},
		"null":                     {0, nil, true, false, "could hit another one"},
		"unknown":                  {0, nil, false, false, "could hit another one"},
		"objects follow elsewhere": {1, "external", true, false, ""},
		"objects left with null":   {1, nil, true, false, "may still be configured"},
	} {
		t.Run(name, func(t *testing.T) {
			r := roundOf(t, fmt.Sprintf(code, c.count), "s_server.n[0] s_server.n[1] p_object.web[0]", Options{})
			r.console = func(string) (any, bool) { return c.host, c.known }
			r.blockProvider()
			toEmpty, err := r.reviewServers(&Stage{Plan: planOf("s_server.n[0] no-op; s_server.n[1] delete")})
			fixture.Error(t, err, c.err)
			fixture.Equal(t, err == nil && toEmpty != nil, c.empty)
		})
	}
}

func TestLedgerVersion1(t *testing.T) {
	dir := fixture.Dir(t, "-- owed.json --\n"+`{"format_version": 1, "lineage": "l", "replacements": [{"address": "a.b[0]", "trigger": "a.c", "before": "00"}]}`)
	fixture.Equal(t, fixture.Must(readLedger(filepath.Join(dir, "owed.json"))), ledger{1, "l", []Debt{{addresses("a.b[0]")[0], &addresses("a.c")[0], "00"}}})
}

func TestDebtsFallDue(t *testing.T) {
	state := roundOf(t, site, "s_server.main p_object.web", Options{}).state
	web, trigger := addresses("p_object.web")[0], &state.Objects[0].Address
	for name, c := range map[string]struct {
		debt Debt
		due  int
	}{
		"certain":           {Debt{Address: web}, 1},
		"trigger fired":     {Debt{web, trigger, "other"}, 1},
		"trigger unchanged": {Debt{web, trigger, state.Objects[0].Fingerprint()}, 0},
		"object gone":       {Debt{Address: addresses("p_object.gone")[0]}, 0},
	} {
		path := filepath.Join(t.TempDir(), "owed.json")
		fixture.Error(t, writeLedger(path, "lineage", []Debt{c.debt}), "")
		fixture.Equal(t, []any{name, len(due(fixture.Must(readLedger(path)).Debts, state))}, []any{name, c.due})
	}
}
