package orchestrate

import (
	"iter"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

// addressUses yields each output of another root that one of a root's providers takes its address from.
func (r *Run) addressUses(member *repo.Root) iter.Seq2[*graph.Gate, repo.Use] {
	return func(yield func(*graph.Gate, repo.Use) bool) {
		if member.Graph == nil || len(member.Edges) == 0 {
			return
		}
		for _, gate := range member.Graph.ProviderGates() {
			for _, read := range gate.Locators() {
				for _, use := range r.repo.Uses(member, read) {
					if !yield(gate, use) {
						return
					}
				}
			}
		}
	}
}

// noteServed tells each root which of its outputs give other roots their servers,
// whether or not those are in the run.
func (r *Run) noteServed() {
	for _, member := range r.repo.Roots {
		for gate, use := range r.addressUses(member) {
			for _, origin := range r.repo.Origins(use) {
				r.tasks[origin.From].Served = append(r.tasks[origin.From].Served, stage.Served{
					Output: origin.Output, Path: origin.Within, Root: member.Name, Provider: gate.String(), Spell: member.Command,
					Objects: func() ([]addr.Address, error) { return r.tasks[member].objectsOf(gate.Node.String()) },
				})
			}
		}
	}
}

// objectsOf lists what a provider has in the root's state now.
func (t *task) objectsOf(provider string) ([]addr.Address, error) {
	state, err := t.consult()
	if err != nil {
		return nil, err
	}
	t.reading.Lock() // several roots may ask at once
	defer t.reading.Unlock()
	inv := inventory.Inventory{Graph: t.root.Graph, Values: t.root.Values}
	inv.Load(state)
	var objects []*tfstate.Object
	for _, gate := range inv.Gates {
		if gate.Node.String() == provider {
			objects = append(objects, inv.ObjectsOn(gate)...)
		}
	}
	return inv.Naming(objects), nil
}

// noteUpstreamServers tells a root what this run has done to the servers that others give it.
func (r *Run) noteUpstreamServers(t *task) {
	for _, use := range r.addressUses(t.root) {
		if slices.ContainsFunc(r.repo.Origins(use), r.hasChanged) {
			t.Fresh = append(t.Fresh, use.Upstream)
		}
		if r.isWithdrawn(use) {
			t.Withdrawn = append(t.Withdrawn, use.Upstream)
		}
	}
	for _, edge := range t.root.Edges {
		if edge.Declared && len(r.tasks[edge.From].History.Applied) > 0 {
			t.Fresh = append(t.Fresh, stage.Upstream{Root: edge.From.Name})
		}
	}
	// An earlier root may have replaced a server that this one only looks up, and taken its objects.
	t.RefreshChanged = t.RefreshChanged && !r.followsChange(t.root)
}

// isWithdrawn reports whether an output is missing, and not about to be made. It is left to the reader's own plan
// where that may have a default, or where nothing else opens the other root, which may take another login.
func (r *Run) isWithdrawn(use repo.Use) bool {
	from := r.tasks[use.From]
	isComing := from.forecast != nil && from.forecast.Outputs[use.Output].IsChanging()
	if isComing || use.Node.Block.Expr("defaults") != nil || (!r.involved[use.From] && use.Node.Kind != graph.Variable) {
		return false
	}
	state, err := from.consult()
	return err == nil && state.Outputs[use.Output].Value == nil // whatever needs the state reports its error
}

func (r *Run) followsChange(member *repo.Root) bool {
	for earlier := range member.Earlier() {
		if len(r.tasks[earlier].History.Applied) > 0 {
			return true
		}
	}
	return false
}

func (r *Run) hasChanged(use repo.Use) bool {
	applied := r.tasks[use.From].History.Applied
	return slices.ContainsFunc(use.Trace().Sources(), func(read graph.Read) bool { return applied[read.Node.String()] })
}
