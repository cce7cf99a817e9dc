package preview

import (
	"encoding/json"
	"slices"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// StateRead is a read of another root's state, with what that is going to hold.
type StateRead struct {
	repo.StateRead
	// From is nil for a state that no root here writes.
	From *Forecast
}

// Input is a variable that takes another root's output.
type Input struct {
	Variable, Output string
	From             *Forecast
}

// Sources is everything that a root takes from others.
type Sources struct {
	Root   *root.Root
	Reads  []StateRead
	Inputs []Input
}

// Changing lists the outputs on their way into the root that are about to change.
func (s Sources) Changing() []stage.Upstream { return s.entries(Output.IsChanging) }

// Secrets returns the sensitive outputs of the roots that are read, as they are and as they will be.
func (s Sources) Secrets() tfplan.Secrets {
	forecasts := map[*Forecast]bool{}
	for _, read := range s.Reads {
		forecasts[read.From] = true
	}
	for _, input := range s.Inputs {
		forecasts[input.From] = true
	}
	delete(forecasts, nil)
	var secrets tfplan.Secrets
	for forecast := range forecasts {
		for _, output := range forecast.Outputs {
			if output.Sensitive {
				secrets = secrets.With([]any{output.Change.Before, output.Change.After})
			}
		}
	}
	return secrets
}

// Affecting names the roots whose pending changes would make an ordinary plan wrong.
func (s Sources) Affecting() []string {
	var roots []string
	for _, read := range s.Reads {
		if read.From != nil && read.From.Reshaped {
			roots = append(roots, read.From.Root)
		}
	}
	changing := s.Changing()
	reads := uses(lists.Map(changing, func(u stage.Upstream) *graph.Node { return u.Node }))
	for _, upstream := range changing {
		if upstream.Node.Kind == graph.Variable ||
			slices.ContainsFunc(reads, func(read graph.Read) bool { return upstream.Meets(read, tfplan.DiffersAt) }) {
			roots = append(roots, upstream.Root)
		}
	}
	return lists.Sorted(roots)
}

// HandKnownInputs gives the root the inputs that an ordinary variable can carry,
// and returns the rest.
func (s Sources) HandKnownInputs() ([]Input, error) {
	values := map[string]json.RawMessage{}
	var rest []Input
	for _, input := range s.Inputs {
		output, stored := input.From.Outputs[input.Output]
		document := json.RawMessage("null")
		var err error
		if stored {
			document, err = eval.ToJSON(output.Value)
		}
		if err != nil || (output.Sensitive && !s.Root.Graph.Root.Variables[input.Variable].Flag("sensitive")) {
			rest = append(rest, input)
		} else {
			values[input.Variable] = document
		}
	}
	return rest, s.Root.Hand(values)
}

// Changes says how the scratch copy to plan differs from the root. emptyState is a file that
// holds EmptyState, and unhanded has the inputs that HandKnownInputs returned.
func (s Sources) Changes(emptyState string, unhanded []Input) (shadow.Changes, error) {
	w := &rewriter{root: s.Root, emptyState: emptyState, files: map[string]string{}}
	if err := w.replaceReads(s.Reads); err != nil {
		return shadow.Changes{}, err
	}
	for _, input := range unhanded {
		if err := w.replaceInput(input); err != nil {
			return shadow.Changes{}, err
		}
	}
	w.guardOutputs(s.entries(isSensitive))
	return shadow.Changes{Edits: w.edits, Files: w.files}, nil
}
