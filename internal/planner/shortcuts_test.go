package planner

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/stage"
)

func TestGuardIsSkippedOnlyWhileNothingAboveItChanges(t *testing.T) {
	const named = "variable \"n\" { default = \"a\" }\nlocals { n = var.n }\n" +
		"resource \"s_server\" \"main\" { name = local.n }\nprovider \"p\" { host = s_server.main.url }\n" +
		"resource \"p_object\" \"web\" { size = 1 }\n"
	next := func(code, setting string, quiet []string, steps ...string) []string {
		g := sample.Graph(t, code)
		tf := &script{t, sample.State(g, deployed), append(steps, "plan =>")}
		return fixture.Must(Next(Snapshot{
			Graph: g, Values: eval.Root(g, eval.Inputs{}), Selection: stage.Selection{Mode: stage.Normal},
			Quiet: quiet, Setting: setting,
		}, tf)).Quiet
	}
	quiet := next(named, "one", nil, guard+"no-op")
	fixture.Equal(t, next(strings.Replace(named, "size = 1", "size = 2", 1), "one", quiet), quiet)
	next(named, "two", quiet, guard+"no-op")
	for _, edit := range [][2]string{{`"a"`, `"b"`}, {"= var.n", "= upper(var.n)"}, {"name = ", "other = "}} {
		next(strings.Replace(named, edit[0], edit[1], 1), "one", quiet, guard+"no-op")
	}
	nested := strings.Replace(named, "{ name = local.n }", "{\ndisk { size = 8 }\n}", 1)
	quiet = next(nested, "one", nil, guard+"no-op")
	next(nested, "one", quiet)
	next(strings.Replace(nested, "8", "9", 1), "one", quiet, guard+"no-op")
	for _, value := range []string{`file("f")`, `core::file("f")`, "timestamp()", "data.s_x.d.id"} {
		code := strings.Replace(named, "= var.n", "= "+value, 1) + `data "s_x" "d" {}`
		fixture.Equal(t, next(code, "one", nil, guard+"no-op"), nil)
	}
}

func TestRefreshChanged(t *testing.T) {
	const fresh, stale = "guard s_server.main => s_server.main ", "plan stale => p_object.web update"
	changed := func(s *Snapshot) { s.Refresh = Changed }
	play(t, map[string]scene{
		"as stored": {
			code: site, stored: deployed, with: changed, want: "final:", says: "not looked for",
			steps: steps(fresh+"no-op", stale, "guard p_object.web =>"),
		},
		"only new": {
			code: site, stored: "s_server.main", with: changed, want: "final:",
			steps: steps(fresh+"no-op", "plan stale => p_object.web create"),
		},
		"drifted": {
			code: site, stored: deployed, with: changed, want: "ordinary:", says: "limited to it",
			steps: steps(fresh+"no-op", stale, "guard p_object.web => p_object.web vanished",
				"plan p_object.web => p_object.web create"),
		},
		"the refresh fails": {
			code: site, stored: deployed, with: changed, want: "final:",
			steps: steps(fresh+"no-op", stale, "guard p_object.web => ! 0 - no", "plan => p_object.web update"),
		},
		"server gone": {
			code: site, stored: deployed, with: changed, want: "ordinary: p_object.web",
			steps: steps(fresh+"create ?; s_server.main vanished", early+"create ?; s_server.main vanished"),
		},
		"server gone, and switched off": {
			code:   strings.NewReplacer(`"main" {}`, `"main" { count = 0 }`, "main.url", "main[0].url").Replace(site),
			stored: "s_server.main[0] p_object.web", with: changed, want: "refused: server gone",
			steps: steps("guard s_server.main => s_server.main[0] vanished"),
		},
		"server replaced": {
			code: site, stored: deployed, with: changed, want: "ordinary: p_object.web", says: "Only a full refresh",
			steps: steps(fresh+"delete,create ?", "plan stale s_server.main => s_server.main delete,create ?",
				"guard s_server.main =>"),
		},
		"and then": {
			code: site, stored: deployed, want: "final:",
			with:  func(s *Snapshot) { changed(s); after("s_server.main delete,create")(s) },
			steps: steps("guard stale s_server.main =>", "plan => p_object.web create"),
		},
		"left to Terraform": {
			code: site, stored: deployed, with: func(s *Snapshot) { s.Refresh = ChangedByTerraform }, want: "final:",
			steps: steps(fresh+"no-op", "plan minimal => p_object.web update"), says: "not looked for",
		},
	})
}
