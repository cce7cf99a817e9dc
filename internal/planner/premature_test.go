package planner

import (
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/tfdiag"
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
	type d = tfdiag.Diagnostic
	both, shared := &d{File: "main.tf", Line: 3}, &d{File: "m/main.tf", Line: 2}
	for name, c := range map[string]struct {
		failures []*d
		change   string
		said     Completion
		want     bool
	}{
		"output of both stages":     {[]*d{both}, copied + " create", Completion{}, true},
		"output of this stage":      {[]*d{{File: "main.tf", Line: 4}}, "", Completion{}, false},
		"beside a resource's error": {[]*d{both, {File: "main.tf", Line: 2}}, "", Completion{}, false},
		"beside an unsaved state":   {[]*d{both, {}}, "", Completion{}, false},
		"a crash":                   {nil, "", Completion{}, false},
		"shared line, all created":  {[]*d{shared}, copied + " create", Completion{copied, tfjson.ActionCreate}, true},
		"shared line, all updated":  {[]*d{shared}, copied + " update", Completion{copied, tfjson.ActionUpdate}, true},
		"shared line, one skipped":  {[]*d{shared}, copied + " create", Completion{}, false},
		"half of a replacement": {[]*d{shared}, copied + " delete,create", Completion{copied, tfjson.ActionDelete},
			false},
		"a deletion skipped": {[]*d{both}, "s_x.gone delete", Completion{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			done := Completions{c.said: 1}
			fixture.Equal(t, FailedOnlyPrematurely(sample.Graph(t, code), sample.Plan("s_x.main create;"+c.change), c.failures,
				done), c.want)
		})
	}
}
