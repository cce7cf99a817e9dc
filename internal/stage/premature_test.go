package stage

import (
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/runner"
)

func TestPrematureFailures(t *testing.T) {
	const code = `resource "s_x" "main" {}
resource "s_x" "late" { count = s_x.main.size }
output "both" { value = [s_x.main.id, s_x.late[0].id] }
output "early" { value = s_x.main.list[0] }
module "early" {
  source = "./m"
  list   = s_x.main.list
}
module "late" {
  source = "./m"
  list   = s_x.late[*].id
}
-- m/main.tf --
variable "list" {}
locals { first = var.list[0] }
resource "s_x" "copy" { in = local.first }
`
	const copied = "module.early.s_x.copy"
	type d = runner.Diagnostic
	both, shared := &d{File: "main.tf", Line: 3}, &d{File: "m/main.tf", Line: 2}
	for name, c := range map[string]struct {
		failures []*d
		change   string
		said     runner.Message
		want     bool
	}{
		"output of both stages":     {[]*d{both}, copied + " create", runner.Message{}, true},
		"output of this stage":      {[]*d{{File: "main.tf", Line: 4}}, "", runner.Message{}, false},
		"beside a resource's error": {[]*d{both, {File: "main.tf", Line: 2}}, "", runner.Message{}, false},
		"beside an unsaved state":   {[]*d{both, {}}, "", runner.Message{}, false},
		"a crash":                   {nil, "", runner.Message{}, false},
		"shared line, all created":  {[]*d{shared}, copied + " create", runner.Message{Created: copied}, true},
		"shared line, all updated":  {[]*d{shared}, copied + " update", runner.Message{Updated: copied}, true},
		"shared line, one skipped":  {[]*d{shared}, copied + " create", runner.Message{}, false},
		"half of a replacement":     {[]*d{shared}, copied + " delete,create", runner.Message{Destroyed: copied}, false},
		"a deletion skipped":        {[]*d{both}, "s_x.gone delete", runner.Message{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			done := newCompletions()
			done.note(c.said)
			fixture.Equal(t, failedOnlyPrematurely(roundOf(t, code, "", Options{}).graph, planOf("s_x.main create;"+c.change), c.failures, done), c.want)
		})
	}
}
