package planner

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/stage"
)

func unrefreshed(s *Snapshot) { s.Mode, s.NoRefresh = stage.Destroy, true }

func TestLooseObjects(t *testing.T) {
	const loose, both = "s_server.main p_object.web", " => s_server.main delete; p_object.web delete"
	const fresh, stale = "guard s_server.main =>", "guard stale s_server.main =>"
	const alone = " p_object.web => p_object.web delete"
	const viaData = "data \"s_x\" \"d\" {}\nprovider \"p\" { host = data.s_x.d.url }\nresource \"p_object\" \"web\" {}"
	orphaned, destroy := strings.Replace(site, `"web"`, `"other"`, 1), in(stage.Destroy)
	play(t, map[string]scene{
		"ordered by the state": {
			code: site, stored: deployed, with: unrefreshed, steps: steps(stale, "destroy stale"+both), want: "final:",
		},
		"ordered by the refresh": {
			code: site, stored: loose, with: destroy, steps: steps(fresh, "destroy"+both), want: "final:",
		},
		"never planned with the server": {
			code: site, stored: loose, with: unrefreshed, steps: steps(stale, "destroy stale"+alone),
			want: "emptying: s_server.main",
		},
		"nor with a data source": {
			code: viaData, stored: "data.s_x.d p_object.web", with: unrefreshed, steps: steps("destroy stale" + alone),
			want: "emptying:",
		},
		"out of the refresh's reach": {
			code: orphaned, stored: loose, with: destroy, steps: steps(fresh, "destroy"+alone), want: "emptying: s_server.main",
		},
		"gone already": {
			code: orphaned, stored: loose, with: destroy, want: "final:",
			steps: steps(fresh, "destroy p_object.web =>", "destroy => s_server.main delete"),
		},
		"prevent_destroy comes first": {
			code: site + "resource \"s_x\" \"a\" {\nlifecycle { prevent_destroy = true }\n}", stored: loose + " s_x.a",
			with: unrefreshed, steps: steps(stale, "destroy stale => ! 4 s_x.a Instance cannot be destroyed"),
			want: "failed: Instance cannot be destroyed",
		},
		"only the plan tells what targets take": {
			code: site, stored: loose, want: "final:",
			with:  func(s *Snapshot) { unrefreshed(s); s.Targets = sample.Addresses("p_object.web") },
			steps: steps(stale, "destroy stale"+alone),
		},
	})
}

func TestIdleProviders(t *testing.T) {
	const fresh, noHost, looked = "guard s_server.main =>", " => ! 2 - no host", "s_server.main data.p_x.d"
	code, destroy := strings.Replace(site, `resource "p_object" "web"`, `data "p_x" "d"`, 1), in(stage.Destroy)
	failing := steps(fresh, "destroy"+noHost, "destroy stale"+noHost)
	play(t, map[string]scene{
		"in time": {code: code, stored: looked, with: destroy, steps: steps(fresh, "destroy =>"), want: "final:"},
		"not needed without the refresh": {
			code: code, stored: "s_server.main", with: destroy, steps: steps(fresh, "destroy"+noHost, "destroy stale =>"),
			want: "final:",
		},
		"needed": {
			code: code, stored: looked, with: destroy, steps: failing, want: "refused: idle provider",
			says: "state rm data.p_x.d",
		},
		"another provider reads it": {
			code: code + "provider \"q\" { host = data.p_x.d.url }\nresource \"q_object\" \"app\" {}", with: destroy,
			stored: looked + " q_object.app<data.p_x.d<s_server.main", steps: append(steps(fresh), failing...),
			want: "failed: no host",
		},
		"it has objects": {
			code: site, stored: deployed, with: destroy, steps: steps(fresh, "destroy"+noHost), want: "failed: no host",
		},
		"only data is left": {
			code: site, stored: "data.s_x.d", with: destroy, steps: steps("destroy stale =>"), want: "final:",
		},
		"its address was never read": {
			code:   "data \"s_x\" \"d\" {}\nprovider \"p\" { host = data.s_x.d.url }\nresource \"p_object\" \"web\" {}",
			stored: "p_object.web", with: unrefreshed, want: "refused: doubtful server",
		},
	})
}
