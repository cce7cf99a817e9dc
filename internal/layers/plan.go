package layers

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/job"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/preview"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// planned is what a root's plan leaves for its readers and for the saved file.
type planned struct {
	// forecast is nil when the root's outputs stay as its state has them.
	forecast *preview.Forecast
	// pending is set when the root has resources to change.
	pending bool
	// wasEmpty is set, along with forecast, when the root has never been applied.
	wasEmpty bool
	saved    *planfile.Root
}

// Plan plans the selected roots, each against what its upstream is going to output.
// It returns the file to save, or nil when a root failed or none was asked for.
func (r *Run) Plan() (*planfile.File, error) {
	involved := r.selected()
	if r.looksAhead() {
		involved = closure(r.repo.Selection(), (*Layer).Upstream)
	}
	if err := r.begin(involved, true); err != nil {
		return nil, err
	}
	if r.looksAhead() { // a module that init fetched may read more roots
		involved = closure(r.repo.Selection(), (*Layer).Upstream)
	}
	r.each(involved, func(t *task) error {
		read := slices.ContainsFunc(t.layer.Downstream(), func(l *Layer) bool { return involved[l] })
		return r.plan(t, read && r.looksAhead())
	})
	file := &planfile.File{Layered: r.repo.Layered}
	for _, layer := range r.repo.Selection() {
		t := r.tasks[layer]
		if !t.Outcome.Status.Succeeded() {
			return nil, nil
		}
		if t.saved != nil {
			file.Roots = append(file.Roots, t.saved)
		}
	}
	return file, nil
}

func (r *Run) looksAhead() bool { return r.repo.Layered && r.args.Mode == runner.Normal }

func (r *Run) plan(t *task, isRead bool) error {
	if empty, err := r.hasNothingToDestroy(t); empty || err != nil {
		return err
	}
	saves := r.args.Out != "" && t.layer.Selected
	before := &tfstate.State{}
	if saves && r.repo.Layered { // before the plan, so that a change meanwhile makes it stale
		var err error
		if before, err = t.currentState(); err != nil {
			return err
		}
	}
	first, err := r.planFirstStage(t)
	if err != nil {
		return err
	}
	t.pending = t.HasChanged() || (first != nil && (!first.Final || len(first.Plan.Effective()) > 0))
	if isRead && (t.pending || t.Outcome.Kind != planfile.Exact || (first != nil && first.HasChanges)) {
		state, err := t.currentState()
		if err != nil {
			return err
		}
		t.wasEmpty = state.IsEmpty()
		if t.forecast = preview.Expect(t.Root, state, first); first != nil && first.Final && !first.HasChanges {
			t.forecast = nil
		}
	}
	if !saves {
		return nil
	}
	if t.saved, err = planfile.Capture(t.Root, t.Outcome.Kind, t.Options, first); err == nil {
		t.saved.Lineage, t.saved.Serial = identity(before)
		t.saved.Awaits, err = r.awaited(t)
	}
	return err
}

// awaited lists the roots that are not in the saved plan, and whose changes a root's part assumes.
func (r *Run) awaited(t *task) ([]planfile.Awaited, error) {
	if t.Outcome.Kind == planfile.Exact {
		return nil, nil
	}
	sources, err := r.sources(t, false)
	if err != nil {
		return nil, err
	}
	var awaited []planfile.Awaited
	for _, from := range t.layer.Upstream() {
		isDeclared := slices.ContainsFunc(t.layer.Edges, func(e Edge) bool { return e.From == from && e.Declared })
		matters := slices.Contains(sources.Affecting(), from.Name) || (isDeclared && t.Outcome.Kind == planfile.Waiting)
		if from.Selected || r.tasks[from].forecast == nil || !matters {
			continue
		}
		state, err := r.tasks[from].currentState()
		if err != nil {
			return nil, err
		}
		lineage, serial := identity(state)
		awaited = append(awaited, planfile.Awaited{Root: from.Name, Lineage: lineage, Serial: serial})
	}
	return awaited, nil
}

// planFirstStage plans a root exactly if it can, or else as a preview, or else not at all.
func (r *Run) planFirstStage(t *task) (*stage.Stage, error) {
	if !r.looksAhead() {
		if err := r.handInputs(t); err != nil {
			return nil, err
		}
		return t.planExactly()
	}
	if reason := r.hiddenDependency(t); reason != "" {
		return t.wait(reason)
	}
	sources, err := r.sources(t, false)
	if err != nil {
		return nil, err
	}
	affecting := sources.Affecting()
	exists, err := t.layer.HasWorkspace()
	if err != nil {
		return nil, err
	}
	if len(affecting) == 0 && exists {
		if _, err := sources.HandKnownInputs(); err != nil {
			return nil, err
		}
		return t.planExactly()
	}
	t.Outcome.Reason = fmt.Sprintf("the workspace %q does not exist yet", t.layer.Workspace)
	if len(affecting) > 0 {
		t.Outcome.Reason = "it reads outputs of " + strings.Join(affecting, " and ") + " that are only planned"
	}
	first, err := r.preview(t)
	if unfaithful := (*shadow.UnfaithfulError)(nil); errors.As(err, &unfaithful) {
		return t.wait(fmt.Sprintf("%s, and it cannot be previewed: %s", t.Outcome.Reason, unfaithful.Why))
	}
	return first, err
}

func (t *task) planExactly() (*stage.Stage, error) {
	if job.IsRemote(t.Root) {
		t.Outcome.Kind = planfile.Exact
		return nil, t.RunRemote()
	}
	return t.Plan(t.Root, planfile.Exact)
}

func (r *Run) preview(t *task) (*stage.Stage, error) {
	if job.IsRemote(t.Root) {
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
	twin, remove, err := sources.Copy(state.Raw, unhanded)
	if err != nil {
		return nil, err
	}
	defer remove()
	t.Options.Upstream, t.Options.Secrets, t.Options.GenerateConfigOut = sources.Changing(), sources.Secrets(), ""
	t.Options.Flags = slices.DeleteFunc(slices.Clone(t.Options.Flags), func(flag string) bool { return strings.HasPrefix(flag, "-show-sensitive") })
	t.Options.Preview = "Preview: " + t.Outcome.Reason + ". It is never applied; apply plans it again with real values."
	first, err := t.Plan(twin, planfile.Preview)
	if first != nil {
		_ = os.Remove(first.PlanFile) // the scratch folder goes anyway
	}
	if failure := (*runner.Failure)(nil); errors.As(err, &failure) && len(failure.Errors()) > 0 {
		failure.Trailer = slices.DeleteFunc(failure.Trailer, func(m runner.Message) bool { return m.IsError() && sources.Causes(m.Diagnostic) })
		if len(failure.Errors()) == 0 {
			return nil, shadow.Unfaithful("it uses a sensitive or unknown output where Terraform needs a plain value")
		}
	}
	return first, err
}

// sources gathers what a root takes from others. Unless all is set it leaves out the
// states that stay as they are, which saves reading them.
func (r *Run) sources(t *task, all bool) (preview.Sources, error) {
	sources := preview.Sources{Root: t.Root}
	current := map[*Layer]*preview.Forecast{}
	var problems []error
	forecast := func(from *Layer, needed bool) *preview.Forecast {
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
	for _, read := range t.layer.reads {
		if read.from != nil {
			read.From = forecast(read.from, all)
		}
		sources.Reads = append(sources.Reads, read.StateRead)
	}
	for _, input := range t.layer.inputs {
		from, _ := r.repo.Named(input.Root) // Link has found it
		sources.Inputs = append(sources.Inputs, preview.Input{Variable: input.Variable.Value, Output: input.Output, From: forecast(from, true)})
	}
	return sources, errors.Join(problems...)
}

// hiddenDependency says why a root must wait for one that it is only declared to
// depend on. What it takes from there is not in the files, so cannot be previewed.
func (r *Run) hiddenDependency(t *task) string {
	unresolved := slices.ContainsFunc(t.layer.reads, func(read stateRead) bool { return read.unresolved != "" })
	looksUp := slices.ContainsFunc(t.layer.Graph.Nodes, func(node *graph.Node) bool {
		return (node.Kind == graph.Data || node.Kind == graph.Ephemeral) && node.Address.Type != "terraform_remote_state"
	})
	for _, edge := range t.layer.Edges {
		upstream := r.tasks[edge.From]
		isRead := slices.ContainsFunc(t.layer.Edges, func(other Edge) bool { return other.From == edge.From && !other.Declared })
		switch {
		case !edge.Declared || upstream.forecast == nil:
		case unresolved:
			return fmt.Sprintf("root %s has changes pending, and which state this root reads is not known from the files", edge.From.Name)
		case !isRead && upstream.pending && (looksUp || upstream.wasEmpty):
			return fmt.Sprintf("root %s has changes pending, and depends_on does not say what this root takes from it", edge.From.Name)
		}
	}
	return ""
}

// wait stands in for the plan of a root that cannot be planned yet: all of it is deferred.
func (t *task) wait(reason string) (*stage.Stage, error) {
	state, err := t.currentState()
	if err != nil {
		return nil, err
	}
	var deferred []addr.Address
	for _, node := range t.layer.Graph.Nodes {
		if node.Kind == graph.Managed {
			deferred = append(deferred, node.Address)
		}
	}
	for _, object := range state.Objects {
		if object.IsManaged() {
			deferred = append(deferred, object.Address.Block())
		}
	}
	first := &stage.Stage{
		Number: 1, Kind: stage.Ordinary, Plan: tfplan.Of(),
		Waits: []stage.Wait{{Reason: "This root is waiting: " + reason + ".", Deferred: addr.Distinct(deferred)}},
	}
	for _, address := range t.Options.Replaces {
		first.Owed = append(first.Owed, stage.Debt{Address: address})
	}
	t.Outcome.Kind, t.Outcome.Reason, t.Outcome.Stages = planfile.Waiting, reason, []*stage.Stage{first}
	t.Console.Show(first)
	t.Console.Reviewed()
	return first, nil
}
