package layers

import (
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
)

// withdrawn lists the outputs that a root's providers take their address from, and
// that a root applied in this run does not have.
func (r *Run) withdrawn(t *task) ([]stage.Upstream, error) {
	var gone []stage.Upstream
	for _, gate := range t.layer.Graph.ProviderGates() {
		for _, read := range gate.Reads {
			for from, outputs := range r.outputsBehind(t.layer, read) {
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
func (r *Run) outputsBehind(layer *Layer, read graph.Read) map[*Layer][]stage.Upstream {
	outputs := map[*Layer][]stage.Upstream{}
	for _, input := range layer.inputs {
		if from, _ := r.repo.Named(input.Root); read.Node == layer.Graph.Root.Node("var."+input.Variable.Value) { // Link has found it
			outputs[from] = append(outputs[from], stage.Upstream{Root: from.Name, Output: input.Output, Node: read.Node})
		}
	}
	if len(read.Path) < 2 || read.Path[0] != "outputs" || graph.IsWild(read.Path[1]) {
		return outputs
	}
	for _, state := range layer.reads {
		if state.from != nil && state.Node == read.Node && read.Covers(state.Address()) {
			outputs[state.from] = append(outputs[state.from], stage.Upstream{
				Root: state.from.Name, Output: read.Path[1], Node: read.Node, Instance: state.Address(), Path: read.Path[:2],
			})
		}
	}
	return outputs
}
