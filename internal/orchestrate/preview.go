package orchestrate

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/preview"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

func (r *Run) preview(t *task) (*stage.Stage, error) {
	if t.root.IsRemote() {
		return nil, shadow.Unfaithful("it uses remote execution")
	}
	sources, err := r.sources(t, true)
	if err != nil {
		return nil, err
	}
	state, err := t.currentState()
	if err != nil {
		return nil, err
	}
	unhanded, err := sources.HandKnownInputs()
	if err != nil {
		return nil, err
	}
	empty, err := r.host.Scratch.Write("empty-*.tfstate", []byte(preview.EmptyState))
	if err != nil {
		return nil, err
	}
	changes, err := sources.Changes(empty, unhanded)
	if err != nil {
		return nil, err
	}
	changes.State = state.Raw
	twin, remove, err := t.TF.InCopy(changes)
	if err != nil {
		return nil, err
	}
	defer remove()
	t.Preview.Secrets, t.GenerateConfigOut = sources.Secrets(), ""
	// An output that only starts to name what is already there unsettles nothing.
	t.Upstream = lists.Except(sources.Changing(), func(u stage.Upstream) bool {
		return t.unmoved != nil && !r.named(u.Root).pending && u.Change.Before == nil && !tfplan.UnknownAt(u.Change, nil)
	})
	t.HideSensitive()
	t.Preview.Note = "Preview: " + t.Outcome.Reason + ". It is never applied; apply plans it again with real values."
	first, err := t.Plan(twin, stage.Preview)
	if first != nil {
		_ = os.Remove(first.PlanFile) // the scratch folder goes anyway
	}
	if failure := tfdiag.FailureIn(err); failure != nil && len(failure.Errors()) > 0 {
		failure.Trailer = slices.DeleteFunc(failure.Trailer,
			func(m tfdiag.Message) bool { return m.IsError() && sources.Causes(m.Diagnostic) })
		if len(failure.Errors()) == 0 {
			return nil, shadow.Unfaithful("it uses a sensitive or unknown output where Terraform needs a plain value")
		}
	}
	return first, err
}

// sources gathers what a root takes from others. Unless all is set it leaves out the
// states that stay as they are, which saves reading them.
func (r *Run) sources(t *task, all bool) (preview.Sources, error) {
	sources := preview.Sources{Root: t.root.Root}
	current := map[*repo.Root]*preview.Forecast{}
	var problems []error
	forecast := func(from *repo.Root, needed bool) *preview.Forecast {
		if upstream := r.tasks[from]; upstream.forecast != nil || !needed {
			return upstream.forecast
		} else if current[from] == nil {
			state, err := upstream.currentState()
			if problems = append(problems, err); err == nil {
				current[from] = preview.Current(from.Name, state)
			}
		}
		return current[from]
	}
	for _, read := range t.root.Reads {
		foreseen := preview.StateRead{StateRead: read}
		if read.From != nil && read.From.IsReadable() {
			foreseen.From = forecast(read.From, all)
		}
		sources.Reads = append(sources.Reads, foreseen)
	}
	for _, input := range t.root.Inputs {
		sources.Inputs = append(sources.Inputs, preview.Input{
			Variable: input.Variable.Value, Output: input.Output, From: forecast(r.sourceOf(input).root, true),
		})
	}
	return sources, errors.Join(problems...)
}

// hiddenDependency says why a root's plan cannot be exact, although no output shows what it takes
// from a root before it. It blocks where the plan would surely use a value that is out of date.
func (r *Run) hiddenDependency(t *task) (reason string, blocks bool) {
	unresolved := slices.ContainsFunc(t.root.Reads, func(read repo.StateRead) bool { return read.Unresolved != "" })
	looksUp := slices.ContainsFunc(t.root.Graph.Nodes, func(node *graph.Node) bool {
		return (node.Kind == graph.Data || node.Kind == graph.Ephemeral) && node.Address.Type != "terraform_remote_state"
	})
	for _, edge := range t.root.Edges {
		upstream := r.tasks[edge.From]
		isRead := slices.ContainsFunc(t.root.Edges, func(other repo.Edge) bool {
			return other.From == edge.From && !other.Declared && !other.Houses
		})
		switch {
		case !edge.Declared || upstream.forecast == nil:
		case edge.Writer != nil && upstream.changes(edge.Writer):
			return fmt.Sprintf("it reads what %s in root %s has yet to write", edge.Writer, edge.From.Name), true
		case edge.Writer != nil:
		case unresolved:
			return fmt.Sprintf("root %s has changes pending, and which state this root reads is not known from the files",
				edge.From.Name), true
		case !isRead && upstream.pending && (looksUp || upstream.wasEmpty):
			reason = fmt.Sprintf("root %s has changes pending, and no output says what this root takes from it", edge.From.Name)
		}
	}
	return reason, false
}

// changes reports whether a root's plan may alter a resource, or the versions that hold its value.
func (t *task) changes(node *graph.Node) bool {
	return t.first == nil || slices.ContainsFunc(append([]*graph.Node{node}, node.Users...), func(n *graph.Node) bool {
		return n.IsManaged() && (t.first.Plan.Alters(n.Address) || slices.ContainsFunc(t.first.Deferred(), n.Address.Equal))
	})
}

// wait stands in for the plan of a root that cannot be planned yet: all of it is deferred.
func (t *task) wait(reason string) (*stage.Stage, error) {
	state, err := t.currentState()
	if err != nil {
		return nil, err
	}
	deferred := graph.AddressesOf(t.root.Graph.Managed())
	for _, object := range state.Managed() {
		deferred = append(deferred, object.Address.Block())
	}
	first := &stage.Stage{
		Number: 1, Kind: stage.Ordinary, Plan: tfplan.Of(), Owed: stage.Replacing(t.Replaces),
		Waits: []stage.Wait{{Reason: "This root is waiting: " + reason + ".", Deferred: addr.Distinct(deferred)}},
	}
	engine.WithMoves(first, t.Preview.Moves)
	t.Outcome.Kind, t.Outcome.Reason, t.Outcome.Stages = stage.Waiting, reason, []*stage.Stage{first}
	t.Console.Show(first)
	t.Console.Reviewed()
	return first, nil
}
