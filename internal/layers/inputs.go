package layers

import (
	"encoding/json"
	"slices"

	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfplan"
)

// handInputs gives a root the outputs that its upstream states hold now.
func (r *Run) handInputs(t *task) error {
	values := map[string]json.RawMessage{}
	for _, input := range t.layer.inputs {
		from, _ := r.repo.Named(input.Root) // Link has found it
		source := r.tasks[from]
		state, err := source.currentState()
		if !from.Selected {
			source.Console.Working("")
		}
		if err != nil {
			return err
		}
		output, stored := state.Outputs[input.Output]
		if !stored {
			if state.Lineage == "" || !r.isNull(source, input.Output) {
				return input.Variable.Errorf("the state of root %s has no output %q. Apply that root first, or add -with-dependencies", from.Name, input.Output)
			}
			output.Value = json.RawMessage("null")
		}
		values[input.Variable.Value] = output.Value
	}
	return t.layer.Hand(values)
}

// isNull tells an output that is null, which no state holds, from one that has not
// been applied yet. Unless its root has just been applied, only a plan can.
func (r *Run) isNull(source *task, output string) bool {
	if source.layer.Selected && r.args.Command == "apply" && r.args.Mode != runner.Destroy {
		return true
	}
	first, err := source.peek()
	if err != nil || slices.Contains(first.Unevaluated, output) {
		return false
	}
	planned, has := first.Plan.Outputs[output]
	return !has || !tfplan.DiffersAt(planned.Change, nil)
}

// HandInputs gives the one selected root its inputs, for a command that is passed through.
func (r *Run) HandInputs() (*root.Root, error) {
	t := r.tasks[r.repo.Selection()[0]]
	return t.Root, r.handInputs(t)
}
