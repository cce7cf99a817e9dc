package graph_test

import (
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
)

func TestChangingEveryRun(t *testing.T) {
	const code = `resource "terraform_data" "remade" {
  triggers_replace = uuid()
  input            = "x"
}
resource "terraform_data" "stamp" { input = timestamp() }
resource "s_x" "tagged" { tags = { at = timestamp() } }
resource "s_x" "ignoring" {
  tags = { at = timestamp() }
  lifecycle { ignore_changes = [tags] }
}
resource "s_x" "follower" { triggers = terraform_data.remade.id }
data "s_x" "postponed" { depends_on = [s_x.tagged] }
`
	for body, want := range map[string]bool{
		"in = terraform_data.remade.id":                          true,
		"in = terraform_data.remade.input":                       false,
		"in = terraform_data.stamp.output":                       true,
		"in = terraform_data.stamp.id":                           false,
		"in = s_x.tagged.tags.at":                                true,
		"in = s_x.tagged.id":                                     false,
		"in = s_x.ignoring.tags":                                 false,
		"in = s_x.follower.id":                                   true,
		"in = data.s_x.postponed.id":                             true,
		"in = s_x.asked.in":                                      false,
		"depends_on = [terraform_data.remade]":                   false,
		"lifecycle { replace_triggered_by = [s_x.tagged] }":      true,
		"lifecycle { replace_triggered_by = [s_x.tagged.id] }":   false,
		"lifecycle { replace_triggered_by = [s_x.follower.id] }": true,
	} {
		t.Run(body, func(t *testing.T) {
			g := sample.Graph(t, code+"resource \"s_x\" \"asked\" {\n"+body+"\n}\n")
			fixture.Equal(t, g.ChangingEveryRun()[g.Root.Node("s_x.asked")], want)
		})
	}
}
