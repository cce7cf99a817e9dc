package repo

import (
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
)

// Use is a part of another root's output that a value is made from.
type Use struct {
	stage.Upstream
	From *Root
	// Within leads on from the output to the part.
	Within graph.Path
}

// Uses returns the outputs that a read names, through an input or a state.
func (r *Repo) Uses(member *Root, read graph.Read) []Use {
	var uses []Use
	for _, input := range member.Inputs {
		if from, _ := r.Named(input.Root); read.Node == member.Graph.Root.Node("var."+input.Variable.Value) {
			uses = append(uses, Use{stage.Upstream{Root: from.Name, Output: input.Output, Node: read.Node}, from, read.Path})
		}
	}
	if len(read.Path) < 2 || read.Path[0] != "outputs" || graph.IsWild(read.Path[1]) {
		return uses
	}
	for _, state := range member.Reads {
		if state.From != nil && state.Node == read.Node && read.Covers(state.Address()) {
			output := stage.Upstream{
				Root: state.From.Name, Output: read.Path[1], Node: read.Node, Instance: state.Address(), Path: read.Path[:2],
			}
			uses = append(uses, Use{output, state.From, read.Path[2:]})
		}
	}
	return uses
}

// Origins returns a use, and those further upstream whose values its output passes on.
func (r *Repo) Origins(use Use) []Use {
	origins := []Use{use}
	for i := 0; i < len(origins) && len(origins) < maxOrigins; i++ {
		for _, read := range origins[i].Trace().Reads {
			if read.Role == graph.Flows {
				origins = append(origins, r.Uses(origins[i].From, read)...)
			}
		}
	}
	return origins
}

// maxOrigins ends the search where roots read each other.
const maxOrigins = 1000

// Trace follows the part back within the root that outputs it.
func (u Use) Trace() graph.Trace {
	if u.From.Graph != nil {
		if output := u.From.Graph.Root.Node("output." + u.Output); output != nil {
			return output.TraceAt(u.Within)
		}
	}
	return graph.Trace{}
}
