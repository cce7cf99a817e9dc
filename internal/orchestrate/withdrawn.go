package orchestrate

import (
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/stage"
)

// withdrawn lists the outputs that a root's providers take their address from, and
// that a root applied in this run does not have.
func (r *Run) withdrawn(t *task) ([]stage.Upstream, error) {
	var gone []stage.Upstream
	for _, gate := range t.root.Graph.ProviderGates() {
		for _, read := range gate.Reads {
			for from, outputs := range r.outputsBehind(t.root, read) {
				if !from.Selected || !read.Locates() {
					continue
				}
				state, err := r.tasks[from].currentState()
				if err != nil {
					return nil, err
				}
				for _, upstream := range outputs {
					if _, stored := state.Outputs[upstream.Output]; !stored {
						gone = append(gone, upstream)
					}
				}
			}
		}
	}
	return gone, nil
}

// outputsBehind returns, by root, the outputs that a read names.
func (r *Run) outputsBehind(member *repo.Root, read graph.Read) map[*repo.Root][]stage.Upstream {
	outputs := map[*repo.Root][]stage.Upstream{}
	for _, input := range member.Inputs {
		if from := r.sourceOf(input); read.Node == member.Graph.Root.Node("var."+input.Variable.Value) { // Link has found it
			outputs[from] = append(outputs[from], stage.Upstream{Root: from.Name, Output: input.Output, Node: read.Node})
		}
	}
	if len(read.Path) < 2 || read.Path[0] != "outputs" || graph.IsWild(read.Path[1]) {
		return outputs
	}
	for _, state := range member.Reads {
		if state.From != nil && state.Node == read.Node && read.Covers(state.Address()) {
			outputs[state.From] = append(outputs[state.From], stage.Upstream{
				Root: state.From.Name, Output: read.Path[1], Node: read.Node, Instance: state.Address(), Path: read.Path[:2],
			})
		}
	}
	return outputs
}
