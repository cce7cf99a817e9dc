package orchestrate

import (
	"encoding/json"
	"slices"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfplan"
)

// handInputs gives a root the outputs that its upstream states hold now.
func (r *Run) handInputs(t *task) error {
	values := map[string]json.RawMessage{}
	for _, input := range t.root.Inputs {
		upstream := r.sourceOf(input)
		state, err := upstream.consult()
		if err != nil {
			return err
		}
		output, stored := state.Outputs[input.Output]
		if !stored {
			if state.Lineage == "" || !r.isNull(upstream, input.Output) {
				return input.Variable.Errorf(
					"the state of root %s has no output %q. Apply that root first, or add -with-dependencies", upstream.root.Name,
					input.Output)
			}
			output.Value = json.RawMessage("null")
		}
		values[input.Variable.Value] = output.Value
	}
	return t.root.Hand(values)
}

// isNull tells an output that is null, which no state holds, from one that has not
// been applied yet. Unless its root has just been applied, only a plan can.
func (r *Run) isNull(upstream *task, output string) bool {
	if upstream.root.Selected && !r.options.OnlyPlans && upstream.Outcome.Status != "" {
		return true
	}
	first, err := upstream.peek()
	if err != nil || slices.Contains(first.Unevaluated, output) {
		return false
	}
	planned, has := first.Plan.Outputs[output]
	return !has || !tfplan.DiffersAt(planned.Change, nil)
}

// HandInputs gives the one selected root its inputs, for a command that is passed through.
func (r *Run) HandInputs(variables bool) (*engine.Job, error) {
	t := r.tasks[r.repo.Selection()[0]]
	if err := t.handBackendInputs(); err != nil {
		return t.Job, err
	} else if len(t.root.BackendInputs) > 0 {
		return t.Job, t.missing()
	} else if !variables {
		return t.Job, nil
	}
	return t.Job, r.handInputs(t)
}

func (r *Run) sourceOf(input settings.Input) *task { return r.named(input.Root) }

func (r *Run) named(name string) *task {
	member, _ := r.repo.Named(name) // Link has found it
	return r.tasks[member]
}
