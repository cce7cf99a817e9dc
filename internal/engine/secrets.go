package engine

import (
	"encoding/json"
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
)

// noteSecrets gathers what a plan may repeat without marking it as sensitive.
func (j *Job) noteSecrets(plan *tfplan.Plan) {
	if !j.Reported || plan.JSON == nil {
		return
	}
	values := plan.Sensitive()
	for name, block := range j.Root.Graph.Root.Variables {
		var value any
		if block.Flag("sensitive") && json.Unmarshal(plan.Variables[name], &value) == nil {
			values = append(values, value)
		}
	}
	for node, names := range j.SecretOutputs { // terraform_remote_state drops the mark
		for _, answer := range plan.Answers(node.Address) {
			values = append(values, lists.Map(names, func(name string) any {
				return tfplan.Select(answer, graph.Path{"outputs", name})
			}))
		}
	}
	for _, secret := range j.TF.Exported() {
		values = append(values, secret)
	}
	current := slices.Concat(j.Outcome.Secrets, j.Preview.Secrets).With(values)
	j.Outcome.Secrets = current.With(current.Replaced(plan))
}
