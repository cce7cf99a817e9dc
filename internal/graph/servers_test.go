package graph_test

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
)

func TestServersBehindWhatKeepsAnAddress(t *testing.T) {
	const code = `
resource "s_server" "n" { count = 2 }
resource "s_login" "me" {}
resource "local_file" "each" {
  count    = 2
  filename = "${count.index}.conf"
  content  = yamlencode({ server = s_server.n[count.index].url, token = s_login.me.secret })
}
resource "time_sleep" "wait" { triggers = { host = s_server.n[0].url, me = s_login.me.id } }
resource "terraform_data" "chained" { input = time_sleep.wait.triggers.host }
resource "terraform_data" "pinned" {
  input = s_server.n[0].url
  lifecycle { ignore_changes = [input] }
}
resource "random_id" "loop" { keepers = { a = local.loop } }
locals { loop = random_id.loop.keepers.a }
`
	for setting, want := range map[string]string{
		"path = local_file.each[1].filename":                   "s_server.n[1].url",
		"ca_file = local_file.each[1].filename":                "",
		"host = time_sleep.wait.triggers.host":                 "s_server.n[0].url",
		"host = time_sleep.wait.id":                            "",
		"host = terraform_data.chained.output":                 "terraform_data.chained.output s_server.n[0].url",
		"host = terraform_data.pinned.output":                  "terraform_data.pinned.output",
		"host = random_id.loop.keepers.a":                      "",
		`host = time_sleep.wait.triggers.me == "" ? "a" : "b"`: "",
	} {
		gate := sample.Graph(t, code+"provider \"p\" {\n"+setting+"\n}").Root.Node("provider.p").Gates()[0]
		got := strings.Join(lists.Map(gate.Servers(), graph.Read.String), " ")
		fixture.Equal(t, []any{setting, got, len(gate.Reads)}, []any{setting, want, 1})
	}
}
