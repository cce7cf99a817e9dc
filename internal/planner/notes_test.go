package planner

import "testing"

func TestDeferredUsersAreNamed(t *testing.T) {
	const code = `resource "s_x" "cert" {}
resource "s_x" "secret" { in = s_x.cert.id }
resource "s_x" "key" {}
resource "s_x" "account" { in = s_x.key.id }
resource "s_server" "main" { in = [s_x.secret.id, s_x.account.id] }
provider "p" { host = s_server.main.url }
resource "p_object" "web" { in = s_x.secret.id }
`
	const late = " and can only be planned afterwards."
	scenes := map[string]scene{}
	for changes, warnings := range map[string]string{
		"s_x.cert create,delete; s_x.secret update": "s_x.cert is replaced now, " +
			"while p_object.web still depends on it" + late,
		"s_x.cert delete,create; s_x.secret delete,create": "s_x.secret is replaced now, " +
			"while p_object.web still refers to it" + late,
		"s_x.cert create,delete; s_x.secret no-op":  "",
		"s_x.cert update; s_x.secret update":        "",
		"s_x.key create,delete; s_x.account update": "", // only its provider leads there
	} {
		scenes[changes] = scene{
			code: code, stored: "p_object.web s_x.cert s_x.secret s_x.key s_x.account",
			steps: steps("plan s_server.main s_x.account s_x.cert s_x.key s_x.secret => s_server.main create ?;" + changes),
			want:  "ordinary: p_object.web", says: "[" + warnings + "] stale",
		}
	}
	play(t, scenes)
}
