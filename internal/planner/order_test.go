package planner

import (
	"strings"
	"testing"
)

func TestOrderIsPassedOn(t *testing.T) {
	const first = "lifecycle { create_before_destroy = true }\n}\n"
	const counted = "resource \"s_x\" \"source\" {}\nresource \"s_x\" \"n\" { count = s_x.source.url }\n" +
		"resource \"s_x\" \"user\" {\ndepends_on = [s_x.n]\n" + first
	const lost, kept, cycle = " => s_x.source delete,create ?", " => s_x.source create,delete ?", " ! 0 - Cycle: a, b"
	const gate, own, copied = "plan" + lost + " ! 2 - Invalid count argument" + unknown, "plan s_x.source",
		"plan first s_x.source s_x.source"
	const waits, warning = "ordinary: s_x.n s_x.user", "s_x.source is deleted before it is created again"
	scenes := map[string]scene{
		"from a copy": {steps: steps(gate, own+lost, copied+kept), want: waits, says: "[] stale"},
		"past a cycle": {
			steps: steps(gate, own+lost+cycle, copied+kept), want: waits, says: "[] stale",
		},
		"a cycle that stays": {
			steps: steps(gate, own+lost+cycle, copied+kept+cycle, own+lost+cycle), want: "failed: Cycle",
		},
		"not for an apply that plans again": {
			with: func(s *Snapshot) { s.MayNeedTunnel = true }, steps: steps(gate, own+lost), want: waits, says: warning,
		},
		"no replacement": {steps: steps(gate, own+" => s_x.source update ?"), want: waits, says: "[] stale"},
	}
	for name, answer := range map[string]string{
		"no copy": " => no stand-in", "the copy fails": kept + cycle, "the copy does more": kept + "; s_x.n[0] delete",
	} {
		scenes[name] = scene{steps: steps(gate, own+lost, copied+answer, own+lost), want: waits, says: warning}
	}
	for name, c := range scenes {
		c.code, c.stored = counted, "s_x.source"
		scenes[name] = c
	}

	served := strings.Replace(site, `"web" {}`, "\"web\" {\ndepends_on = [s_server.main]\n"+first, 1)
	const replaced, succeeded = "delete,create ?", "create,delete ?"
	scenes["not from what goes with its server"] = scene{
		code: served, stored: deployed, steps: steps(guard+replaced, early+replaced), want: "ordinary: p_object.web",
		says: "s_server.main is deleted before it is created again, because p_object.web",
	}
	scenes["unless the plans are cycles without it"] = scene{
		code: served, stored: deployed, want: "ordinary: p_object.web",
		steps: steps(guard+replaced+cycle, "plan s_server.main => s_server.main "+replaced+cycle,
			"plan first s_server.main s_server.main => s_server.main "+succeeded),
	}
	const login = `; s_x.login delete,create "replace_paths": [["nonce"]]`
	scenes["from what is behind a login step"] = scene{
		code: "resource \"s_x\" \"source\" {}\nresource \"s_x\" \"login\" {\nnonce = uuid()\nin = s_x.source.id\n}\n" +
			"provider \"p\" { host = s_x.login.url }\nresource \"p_object\" \"web\" {\nin = s_x.source.id\n" + first,
		stored: "s_x.source s_x.login p_object.web<s_x.login", want: "ordinary: p_object.web", says: "runs in each stage",
		steps: steps("guard stale s_x.login"+lost+login, "plan s_x.login s_x.source"+lost+login,
			"plan first s_x.source s_x.login s_x.source"+kept+login),
	}
	scenes["not through a provider"] = scene{
		code: "resource \"s_x\" \"key\" {}\nprovider \"p\" { token = s_x.key.url }\n" +
			"resource \"p_object\" \"web\" {\n" + first,
		stored: "s_x.key p_object.web<s_x.key", want: "ordinary: p_object.web", says: "[] stale",
		steps: steps("guard stale s_x.key => s_x.key "+replaced, "plan s_x.key => s_x.key "+replaced),
	}
	const file = " => local_file.source " + replaced
	scenes["not to a file"] = scene{
		code:   strings.NewReplacer(`s_x" "so`, `local_file" "so`, "s_x.source", "local_file.source").Replace(counted),
		stored: "local_file.source", want: waits, says: "[] stale",
		steps: steps("plan"+file+" ! 2 - Invalid count argument"+unknown, "plan local_file.source"+file),
	}
	scenes["in a stage for what has drifted"] = scene{
		code:   "resource \"s_x\" \"a\" {}\nresource \"s_x\" \"b\" {}\nresource \"s_x\" \"user\" {\nin = s_x.a.id\n" + first,
		stored: "s_x.a s_x.b s_x.user", with: func(s *Snapshot) { s.Refresh = Changed }, want: "ordinary:",
		steps: steps("plan stale => s_x.a delete,create; s_x.b update", "guard s_x.a s_x.b => s_x.b vanished",
			"plan s_x.a s_x.b => s_x.a delete,create; s_x.b create",
			"plan first s_x.a first s_x.user s_x.a s_x.b => s_x.a create,delete; s_x.b create"),
	}
	play(t, scenes)
}
