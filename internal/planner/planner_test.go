package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
)

const (
	site = `resource "s_server" "main" {}
provider "p" { host = s_server.main.url }
resource "p_object" "web" {}
`
	deployed = "s_server.main p_object.web<s_server.main"
	guard    = "guard stale s_server.main => s_server.main "
	early    = "plan s_server.main => s_server.main "
	rotated  = `update "before": {"url": "a"}, "after": {"url": "b"}`
	unknown  = ": cannot be determined until apply"
)

func steps(list ...string) []string { return list }

func TestProviderGates(t *testing.T) {
	const chain = site + "provider \"q\" { host = p_object.web.url }\nresource \"q_object\" \"app\" {}\n"
	const viaData = "resource \"s_server\" \"main\" {}\nlocals { id = s_server.main.id }\n" +
		"data \"s_x\" \"d\" { id = local.id }\n" +
		"provider \"p\" { host = data.s_x.d.url }\nresource \"p_object\" \"web\" {}\n"
	const lookedUp = "data \"s_x\" \"d\" {}\nprovider \"p\" { host = data.s_x.d.url }\nresource \"p_object\" \"web\" {}\n"
	waits := "ordinary: p_object.web"
	play(t, map[string]scene{
		"lookup gives nothing": {
			code: lookedUp, stored: "data.s_x.d p_object.web", steps: steps("plan => data.s_x.d vanished"),
			want: "refused: fallback server",
		},
		"nor in a preview": {
			code: lookedUp, stored: "data.s_x.d p_object.web", steps: steps("plan => data.s_x.d vanished"),
			with: func(s *Snapshot) { s.IsPreview = true }, want: "final:",
		},
		"no gate": {code: `resource "s_x" "a" {}`, steps: steps("plan => s_x.a create"), want: "final:"},
		"new server": {
			code: site + `output "o" { value = p_object.web.id }`, steps: steps(early + "create ?"), want: waits,
			says: "stale:[o]",
		},
		"left alone": {
			code: site, stored: deployed, steps: steps(guard+"no-op", "plan => p_object.web update"), want: "final:",
		},
		"other attribute": {
			code: site, stored: deployed, want: "final:",
			steps: steps(guard+`update "before": {"url": "a", "n": 1}, "after": {"url": "a"}`, "plan =>"),
		},
		"rotated": {
			code: site, stored: deployed, steps: steps(guard+rotated, early+rotated), want: waits,
			says: "settled once s_server.main is updated",
		},
		"replaced": {
			code: site, stored: deployed, steps: steps(guard+"delete,create ?", early+"delete,create ?"), want: waits,
			says: "1 object lives on it",
		},
		"vanished": {
			code: site, stored: deployed, want: waits,
			steps: steps(guard+"no-op", "plan => s_server.main create ?; s_server.main vanished ! 0 - no host",
				early+"create ?; s_server.main vanished"),
		},
		"changed by hand": {
			code: site, stored: deployed, want: "final:",
			steps: steps(guard+rotated, early+"no-op", "guard s_server.main => s_server.main no-op", "plan =>"),
		},
		"switched off by hand": {
			code:   strings.NewReplacer(`"main" {}`, `"main" { count = 0 }`, "main.url", "main[0].url").Replace(site),
			stored: "s_server.main[0] p_object.web", want: "refused: server gone",
			steps: steps("guard stale s_server.main => s_server.main[0] delete",
				"plan s_server.main => s_server.main[0] vanished"),
		},
		"chained guards refresh": {
			code: chain, stored: deployed + " q_object.app", want: "ordinary: q_object.app",
			steps: steps(guard+"no-op", "guard p_object.web => p_object.web create ?",
				"plan p_object.web s_server.main => p_object.web create ?"),
		},
		"never settles": {
			code: site, stored: deployed, with: after("s_server.main create"), steps: steps(guard + "delete,create ?"),
			want: "refused: never settles",
		},
		"fresh and known": {
			code: site, stored: deployed, with: after("s_server.main create"), want: "final:", says: "changes again",
			steps: steps(guard+"delete,create", "plan => s_server.main delete,create"),
		},
		"data source put off": {
			code: viaData, stored: deployed, want: waits, says: "data.s_x.d.url, which cannot be read",
			steps: steps(guard+"no-op", "plan => s_server.main update; data.s_x.d read",
				"plan data.s_x.d s_server.main => s_server.main update"),
		},
		"no progress": {
			code: site, steps: steps("plan s_server.main =>", "plan s_server.main =>"), want: "refused: no progress",
		},
		"tolerant": {
			code: site, steps: steps("plan => s_server.main create ?"), want: "final:",
			with: func(s *Snapshot) { s.Graph.Root.Node("provider.p").Policy.Tolerant = true },
		},
		"upstream output": {
			code:  "variable \"h\" {}\nprovider \"p\" { host = var.h }\nresource \"p_object\" \"web\" {}",
			with:  upstream("var.h"),
			steps: steps("plan terraform_data.tfstage_nothing =>"), want: waits, says: `output "o" of root up`,
		},
	})
}

func upstream(name string) func(*Snapshot) {
	return func(s *Snapshot) {
		s.Upstream = []stage.Upstream{
			{Root: "up", Output: "o", Node: s.Graph.Root.Node(name), Change: &tfjson.Change{AfterUnknown: true}},
		}
	}
}

func TestFailedPlans(t *testing.T) {
	const source, pending = "resource \"s_x\" \"source\" {}\n", "plan => s_x.source create ? ! "
	const counted, custom = source + `resource "s_x" "n" { count = s_x.source.url }`,
		source + "resource \"s_x\" \"n\" {\ndepends_on = [s_x.source]\n}"
	const cure, badCount, waits = "plan s_x.source => s_x.source create ?", "2 - Invalid count argument", "ordinary: s_x.n"
	play(t, map[string]scene{
		"unknown count": {
			code: counted, steps: steps(pending+badCount+unknown, cure), want: waits, says: "known once s_x.source is created",
		},
		"negative count": {code: counted, steps: steps(pending + badCount), want: "failed: Invalid count argument"},
		"nothing pending": {
			code: counted, steps: steps("plan => ! " + badCount + unknown), want: "failed: Invalid count argument",
		},
		"beside a real one": {
			code: counted, steps: steps(pending + badCount + unknown + " ! 1 - Unsupported argument"),
			want: "failed: Unsupported argument",
		},
		"count never settles": {
			code: counted, with: after("s_x.source create"), steps: steps(pending + badCount + unknown),
			want: "refused: never settles",
		},
		"untraced unknown": {
			code: counted, want: waits, says: "known once s_x.source is applied",
			steps: steps(`plan => s_x.source update "after_unknown": {"other": true} ! `+badCount+unknown, cure),
		},
		"fresh key": {
			code:  source + `resource "s_x" "n" { for_each = toset([uuid(), s_x.source.url]) }`,
			want:  "failed: Invalid for_each argument",
			steps: steps(pending + "2 - Invalid for_each argument" + unknown),
		},
		"upstream count": {
			code: "variable \"n\" {}\nresource \"s_x\" \"n\" { count = var.n }", with: upstream("var.n"), want: waits,
			steps: steps("plan => ! "+badCount+unknown, "plan terraform_data.tfstage_nothing =>"),
		},
		"missing type": {
			code: custom, steps: steps(pending+"2 s_x.n no such kind", cure), want: waits, says: "tried again once s_x.source",
		},
		"no place at all": {code: custom, steps: steps(pending+"0 - no client", cure), want: waits},
		"wrong argument":  {code: custom, steps: steps(pending + "3 s_x.n expected a name"), want: "failed: expected a name"},
		"no dependency":   {code: custom, steps: steps(pending + "1 s_x.source no such kind"), want: "failed: no such kind"},
		"prevent_destroy": {
			code: custom, steps: steps(pending + "2 s_x.n Instance cannot be destroyed"),
			want: "failed: Instance cannot be destroyed",
		},
		"a guess deletes nothing": {
			code: custom, steps: steps(pending+"2 s_x.n no such kind", "plan s_x.source => s_x.source delete,create"),
			want: "refused: a guess that deletes", says: "apply -target=s_x.source",
		},
		"nor beside it": {
			code: custom, stored: "s_x.old", want: "ordinary: s_x.n s_x.old",
			steps: steps(pending+"2 s_x.n no such kind", "plan s_x.old s_x.source => s_x.source create; s_x.old delete", cure),
		},
		"file still to come": {
			code: source + `resource "s_x" "n" { in = file(s_x.source.path) }`, want: waits,
			steps: steps(pending+"2 - Invalid function argument: no file exists", cure),
		},
	})
}

// An error that names no resource, as the kubernetes provider gives for a stored object whose kind has gone.
func TestUnnamedFailures(t *testing.T) {
	const (
		source    = "resource \"s_x\" \"source\" {}\nresource \"s_x\" \"old\" {}\n"
		declared  = "resource \"s_x\" \"n\" { depends_on = [s_x.source] }\n"
		loose     = "resource \"s_x\" \"n\" {}\n"
		empty     = "resource \"s_x\" \"none\" { count = s_x.old.url }\n"
		changes   = "s_x.source create; s_x.old no-op"
		noKind    = ` ! 0 - Plugin error: no matches for kind "Widget"`
		crash     = " ! 0 - Plugin error"
		fails     = "plan => " + changes + noKind
		cure      = "plan s_x.old s_x.source => " + changes
		withEmpty = "plan s_x.none s_x.old s_x.source => " + changes
		stored    = "s_x.old s_x.n"
		waits     = "ordinary: s_x.n"
	)
	play(t, map[string]scene{
		"beside a count of zero": {
			code: source + declared + empty, stored: stored, want: waits,
			steps: steps("plan => "+changes+crash, withEmpty),
		},
		"new, beside a count of zero": {
			code: source + declared + empty, stored: "s_x.old", want: waits,
			steps: steps("plan => "+changes+crash, withEmpty),
		},
		"behind a count of zero": {
			code: source + strings.Replace(declared, "]", ", s_x.none]", 1) + empty, stored: stored, want: waits,
			steps: steps("plan => "+changes+crash, withEmpty),
		},
		"a count of zero is not held up": {
			code: source + declared + strings.Replace(empty, "old", "source", 1), stored: stored, want: waits,
			steps: steps(fails, withEmpty),
		},
		"the wrong one was deferred": {
			code: source + declared + `resource "s_x" "bad" {}`, stored: stored + " s_x.bad", want: "failed: Plugin error",
			steps: steps("plan => "+changes+crash, "plan s_x.bad s_x.old s_x.source => "+changes+crash),
		},
		"a stored type comes back with the rest": {
			code: source + loose, stored: stored, steps: steps(fails, cure), want: waits, says: "once s_x.source is applied",
		},
		"also for an object that is to go": {
			code: source, stored: stored, steps: steps(fails, cure), want: waits, says: "s_x.n cannot be planned yet",
		},
		"not by an update": {
			code: source + loose, stored: stored, steps: steps("plan => s_x.source update; s_x.old no-op" + noKind),
			want: "failed: Plugin error",
		},
		"nor twice": {
			code: source + loose, stored: stored, with: after("s_x.source create"), steps: steps(fails),
			want: "failed: Plugin error",
		},
		"a new type may be a slip": {
			code: source + loose, stored: "s_x.old", steps: steps(fails), want: "failed: Plugin error",
		},
		"another error": {
			code: source + loose, stored: stored, steps: steps("plan => " + changes + crash), want: "failed: Plugin error",
		},
	})
}

func TestHolds(t *testing.T) {
	const code = `resource "s_server" "main" { in = s_x.needed.id }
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
	scenes := map[string]scene{}
	for changes, c := range map[string]struct{ held, says string }{
		"s_x.used update; s_x.further delete,create":             {"", ""},
		"s_x.used create,delete":                                 {"s_x.used", "waits with p_object.web"},
		"s_x.used create,delete; s_x.further delete,create":      {"s_x.used s_x.further", ""},
		"s_x.needed delete,create":                               {"", "p_object.web will be replaced in a later stage"},
		"s_x.hook create":                                        {"s_x.hook", "runs only once"},
		`s_x.trigger update "after": {"n": 2}`:                   {"s_x.trigger", "replaces p_object.web"},
		`s_x.trigger update "after": {"other": 2}, "before": {}`: {"", ""},
	} {
		all := strings.Fields("s_server.main s_x.further s_x.hook s_x.needed s_x.trigger s_x.used")
		script := steps("plan " + strings.Join(all, " ") + " => s_server.main create ?;" + changes)
		if left := slices.DeleteFunc(all, func(name string) bool { return strings.Contains(c.held, name) }); c.held != "" {
			script = append(script, "plan "+strings.Join(left, " ")+" => s_server.main create ?")
		}
		scenes[changes] = scene{
			code: code, stored: "p_object.web s_x.needed s_x.used s_x.further s_x.trigger", steps: script,
			want: strings.TrimSpace("ordinary: p_object.web " + c.held), says: c.says,
		}
	}
	scenes["minimal"] = scene{
		code: site + `resource "s_x" "a" {}`, with: func(s *Snapshot) { s.Minimal = true },
		want:  "ordinary: p_object.web s_x.a",
		steps: steps("plan s_server.main s_x.a => s_server.main create ?; s_x.a create", early+"create ?"),
	}
	scenes["needed on every run"] = scene{
		code: strings.Replace(site, "{}", "{ in = uuid() }", 1), steps: steps(early + "create"),
		want: "ordinary: p_object.web", says: "runs in each stage",
	}
	scenes["follows what is needed on every run"] = scene{
		code: strings.Replace(site, "{}", "{ in = uuid() }", 1) + `resource "s_x" "a" { in = s_server.main.in }`,
		want: "ordinary: p_object.web s_x.a", says: "runs only once",
		steps: steps("plan s_server.main s_x.a => s_server.main create ?; s_x.a create", early+"create ?"),
	}
	play(t, scenes)
}

func TestWhatUsesADeletionGoesWithIt(t *testing.T) {
	const (
		code = `resource "s_server" "main" {}
provider "p" { host = s_server.main.url }
resource "p_object" "web" { depends_on = [s_x.nodes] }
resource "s_x" "nodes" { in = [s_server.main.url, s_x.image.url] }
resource "s_x" "image" {}
`
		stored   = "s_server.main s_x.image s_x.nodes p_object.web"
		replaced = "s_server.main delete,create ?; "
		guard    = "guard stale s_server.main => " + replaced
		all      = "plan s_server.main s_x.image s_x.nodes => "
		nodes    = "s_x.nodes delete,create"
		waits    = "ordinary: p_object.web"
	)
	minimal := func(s *Snapshot) { s.Minimal = true }
	play(t, map[string]scene{
		"nodes before their cluster": {code: code, stored: stored, steps: steps(guard, all+replaced+nodes), want: waits},
		"and all that they need": {
			code: code + `resource "s_x" "disk" { in = s_x.image.url }`, stored: stored + " s_x.disk", with: minimal,
			want: waits, steps: steps(guard, "plan s_server.main s_x.disk s_x.image s_x.nodes => "+replaced+nodes+
				"; s_x.image delete,create; s_x.disk delete,create"),
		},
		"by a reference in the state": {
			code: code, stored: stored + " s_x.old<s_server.main", with: minimal, want: waits,
			steps: steps(guard, "plan s_server.main s_x.image s_x.nodes s_x.old => "+replaced+"s_x.old delete"),
		},
		"an update after a deletion can wait": {
			code: code, stored: stored, with: minimal, want: waits + " s_x.nodes",
			steps: steps(guard, all+replaced+"s_x.nodes update", "plan s_server.main => "+replaced),
		},
		"one before it cannot": {
			code: code, stored: stored, with: minimal, want: waits,
			steps: steps(guard, all+"s_server.main create,delete ?; s_x.nodes update"),
		},
		"nothing is made twice for it": {
			code: strings.Replace(code, `"image" {}`, `"image" { in = uuid() }`, 1), stored: stored,
			want:  waits + " s_x.nodes s_x.image",
			steps: steps(guard, all+replaced+nodes+"; s_x.image update", "plan s_server.main => "+replaced),
		},
		"a password needs no order": {
			code: strings.ReplaceAll(code, "s_server", "random_password"), stored: "s_x.image s_x.nodes p_object.web",
			want: waits + " s_x.nodes",
			steps: steps("plan random_password.main s_x.image s_x.nodes => random_password.main delete,create ?; "+nodes,
				"plan random_password.main s_x.image => random_password.main delete,create ?"),
		},
	})
}

func TestTerraformsRulesHold(t *testing.T) {
	web := func(body string) string { return strings.Replace(site, `"web" {}`, "\"web\" {\n"+body+"\n}", 1) }
	play(t, map[string]scene{
		"false precondition": {
			code:  web("lifecycle {\nprecondition {\ncondition = 1 > 2\nerror_message = \"Too small.\"\n}\n}"),
			steps: steps(early + "create ?"), want: "refused: false condition", says: "Too small.",
		},
		"action behind its own gate": {
			code: strings.Replace(site, "{}", "{\nlifecycle {\naction_trigger { actions = [action.p_ping.a] }\n}\n}", 1) +
				`action "p_ping" "a" {}`,
			want: "refused: no progress", says: "s_server.main cannot be planned without action.p_ping.a",
		},
		"what is left of a stage that failed": {
			code: site + `resource "s_x" "a" {}`, want: "ordinary: p_object.web",
			with:  func(s *Snapshot) { s.Minimal, s.Unfinished = true, sample.Addresses("s_x.a") },
			steps: steps("plan s_server.main s_x.a => s_server.main create ?; s_x.a create"),
		},
		"protected user that is only held back": {
			code:   site + "resource \"s_x\" \"a\" {\nin = s_server.main.id\nlifecycle { prevent_destroy = true }\n}",
			stored: "s_server.main s_x.a", with: func(s *Snapshot) { s.Minimal = true }, want: "ordinary: p_object.web s_x.a",
			steps: steps(guard+"delete,create ?", "plan s_server.main s_x.a => s_server.main delete,create ?; s_x.a update",
				early+"delete,create ?"),
		},
		"protected user": {
			code: strings.Replace(web("in = s_x.key.id\nlifecycle { prevent_destroy = true }"), "host = s_server.main.url",
				"\ntoken = s_x.key.id\nhost = s_server.main.url\n", 1) + `resource "s_x" "key" {}`,
			stored: deployed + " s_x.key", want: "refused: prevent_destroy",
			steps: steps("guard stale s_server.main s_x.key => s_x.key delete,create",
				"plan s_server.main s_x.key => s_x.key delete,create"),
		},
	})
}

func TestStagesThatComeFirst(t *testing.T) {
	emptyFirst := func(s *Snapshot) { s.Graph.Root.Node("provider.p").Policy.EmptyFirst = true }
	replacing := steps(guard+"delete,create ?", early+"delete,create ?")
	moved, old := site+"moved {\nfrom = p_object.old\nto = p_object.web\n}\n", "s_server.main p_object.old"
	const standIn, record = "guard stale stand-in s_server.main => ", "refresh-only p_object.old p_object.web =>"
	play(t, map[string]scene{
		"emptying": {
			code: site, stored: deployed, with: emptyFirst, want: "emptying: p_object.web s_server.main",
			says:  "empties it first",
			steps: append(replacing, "destroy stale p_object.web => p_object.web delete"),
		},
		"emptying, for a review": {
			code: site, stored: deployed, want: "emptying: p_object.web s_server.main", says: "half done",
			with:  func(s *Snapshot) { emptyFirst(s); s.KeptPermit = review.DefaultPermit() },
			steps: append(replacing, "destroy stale p_object.web => p_object.web delete"),
		},
		"emptying nothing": {
			code: site, stored: deployed, with: emptyFirst, steps: append(replacing, "destroy stale p_object.web =>"),
			want: "refused: cannot empty",
		},
		"moves": {
			code: moved, stored: old, steps: steps(standIn+"s_server.main "+rotated, record),
			want: "moves: p_object.web s_server.main",
		},
		"no stand-in": {
			code: moved, stored: old, steps: steps(standIn+"no stand-in", record), want: "moves: p_object.web s_server.main",
		},
		"a move that loses an object": {
			code: moved, stored: old, steps: steps(standIn+"no stand-in", record+" p_object.web vanished"),
			want: "refused: unrecorded move",
		},
		"a move with no server": {
			code: moved, stored: "p_object.old", want: "refused: unrecorded move", says: "state mv p_object.old p_object.web",
		},
	})
}

func TestModulesBeyondTargets(t *testing.T) {
	const source, object = "resource \"s_x\" \"source\" {}\n", "\n-- m/main.tf --\nresource \"s_x\" \"n\" {}"
	const code = source + "module \"m\" {\nsource = \"./m\"\ncount = s_x.source.url\n}" + object
	const creates, off = " => s_x.source create ?", "plan without module.m s_x.source"
	const fails, failed = creates + " ! 4 - Invalid count argument" + unknown, "failed: Invalid count argument"
	then := func(last string) []string { return steps("plan"+fails, "plan s_x.source"+fails, off+last) }
	play(t, map[string]scene{
		"switched off":       {code: code, steps: then(creates), want: "ordinary: module.m.s_x.n"},
		"no copy":            {code: code, steps: then(" => no stand-in"), want: failed},
		"the copy fails too": {code: code, steps: then(fails), want: failed},
		"the copy does more": {code: code, steps: then(creates + "; module.m[0].s_x.n delete"), want: failed},
		"the copy does less": {code: code, steps: then(" => "), want: failed},
	})
}

func TestOtherModes(t *testing.T) {
	const counted = "resource \"s_x\" \"source\" {}\nresource \"s_x\" \"n\" { count = s_x.source.url }\n"
	const atGate, destroy, fresh = " => ! 2 - Invalid count argument" + unknown, stage.Destroy, "guard s_server.main => "
	play(t, map[string]scene{
		"destroy": {
			code: site, stored: deployed, with: in(destroy), steps: steps(fresh, "destroy => p_object.web delete"),
			want: "final:",
		},
		"with a change pending": {
			code: site, stored: deployed, with: in(destroy), want: "final:", says: "not refreshed first",
			steps: steps(fresh+"s_server.main "+rotated, "destroy stale => p_object.web delete"),
		},
		"with a guard that fails": {
			code: site, stored: deployed, with: in(destroy), steps: steps(fresh+"! 1 - Invalid value", "destroy stale =>"),
			want: "final:",
		},
		"with the state locked": {
			code: site, stored: deployed, with: in(destroy), steps: steps(fresh + "! 0 - no state lock"),
			want: "failed: no state lock",
		},
		"with the server gone": {
			code: site, stored: "p_object.web", with: in(destroy), want: "refused: server gone", says: "state rm p_object.web",
		},
		"past a count": {
			code: counted, stored: "s_x.source", with: in(destroy), want: "ordinary:",
			steps: steps("destroy"+atGate, "destroy stale"+atGate, "destroy stale s_x.source => s_x.source delete"),
		},
		"refresh": {
			code: site, stored: deployed, with: in(stage.RefreshOnly), steps: steps("refresh-only =>"), want: "final:",
		},
		"refresh after a loss": {
			code: site, stored: deployed, with: in(stage.RefreshOnly), want: "final: p_object.web",
			steps: steps("refresh-only => s_server.main vanished", "refresh-only s_server.main => s_server.main vanished"),
		},
	})
}

func TestStrategiesPassTheSameRules(t *testing.T) {
	invoking := func(s *Snapshot) { s.Execution, s.Targets = Invoking, sample.Addresses("action.p_ping.a") }
	const action = site + `action "p_ping" "a" {}`
	play(t, map[string]scene{
		"one process": {code: `resource "s_x" "a" {}`, with: by(InOneProcess), want: "unplanned:"},
		"not with any gate": {
			code: site, with: by(InOneProcess), steps: steps(early + "create ?"), want: "ordinary: p_object.web",
		},
		"remote": {code: site, with: by(Remotely), want: "unplanned:", says: "passed through without stages"},
		"remote, with only a fallback left": {
			code: `resource "s_server" "main" {}`, stored: deployed, want: "refused: fallback server",
			with: func(s *Snapshot) { s.Execution, s.HasIdleProvider = Remotely, true },
		},
		"an action": {
			code: action, stored: deployed, with: invoking, steps: steps(guard + "no-op"), want: "unplanned:",
		},
		"an action that waits": {code: action, with: invoking, want: "refused: no server yet"},
	})
}

func TestTargets(t *testing.T) {
	const mixed, free = "-- m/main.tf --\nresource \"s_x\" \"in\" {}\nresource \"p_object\" \"in\" {}\n",
		"-- m/main.tf --\nresource \"s_x\" \"a\" {}\nresource \"s_x\" \"b\" {}\n"
	call := func(repetition string) string { return "module \"m\" {\nsource = \"./m\"\n" + repetition + "\n}\n" }
	var chain strings.Builder
	for i := range 2 * maxTargets {
		fmt.Fprintf(&chain, "resource \"s_x\" \"r%d\" { in = s_x.r%d.id }\n", i, i+1)
	}
	for name, c := range map[string]struct{ code, stored, own, want string }{
		"module collapses": {call("count = 9") + free, "", "", "module.m s_server.main"},
		"keys from the files": {
			call(`for_each = toset(["a"])`) + mixed, `module.m["old"].s_x.in`, "",
			`module.m["a"].s_x.in module.m["old"].s_x.in s_server.main`,
		},
		"keys from the state": {
			call("for_each = unknown()") + mixed, `module.m["a"].s_x.in`, "", `module.m["a"].s_x.in s_server.main`,
		},
		"orphans": {
			"", "s_x.gone[1] p_object.gone module.old[0].s_x.a module.old[0].s_x.b", "", "module.old[0] s_server.main s_x.gone",
		},
		"both ends of a move": {
			"resource \"s_x\" \"new\" {}\nmoved {\nfrom = s_x.old\nto = s_x.new\n}", "s_x.old", "",
			"s_server.main s_x.new s_x.old",
		},
		"the user's instances": {
			call("count = 9") + free, "", "p_object.web module.m[3].s_x.a[1]", "module.m[3].s_x.a[1] s_server.main",
		},
		"implied ones drop out": {chain.String(), "", "", "s_server.main s_x.r0"},
		"behind the gate":       {`resource "s_x" "user" { in = p_object.web.id }`, "", "", "s_server.main"},
	} {
		t.Run(name, func(t *testing.T) {
			g := sample.Graph(t, site+c.code)
			snapshot := Snapshot{
				Graph: g, Values: eval.Root(g, eval.Inputs{}), Selection: stage.Selection{Targets: sample.Addresses(c.own)},
			}
			s := fixture.Must(newSearch(snapshot, &script{state: sample.State(g, c.stored)}))
			s.add(deferral{node: g.Root.Node("provider.p")})
			fixture.Equal(t, strings.Join(addr.Strings(planReady(s).request.Targets), " "), c.want)
		})
	}
}
