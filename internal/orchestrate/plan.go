package orchestrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/preview"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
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
	first    *stage.Stage
	saved    *planfile.Root
}

// Plan plans the selected roots, each against what its upstream is going to output.
// It returns the file to save, or nil when a root failed or none was asked for.
func (r *Run) Plan() (*planfile.File, error) {
	r.previews = r.repo.Layered && r.options.Mode == stage.Normal
	r.involveUpstream()
	if err := r.begin(true); err != nil {
		return nil, err
	}
	r.involveUpstream() // a module that init fetched may read more roots
	if err := r.foreseeMoves(); err != nil {
		return nil, err
	}
	r.each(r.plan)
	file := &planfile.File{Layered: r.repo.Layered}
	for _, t := range r.selected() {
		if !t.Outcome.Status.Succeeded() {
			return nil, nil
		}
		if t.saved != nil {
			file.Roots = append(file.Roots, t.saved)
		}
	}
	return file, nil
}

// involveUpstream adds the roots that the selected ones read. One with a fault is read as it was last applied.
func (r *Run) involveUpstream() {
	if r.previews {
		r.involved = graph.Reach(r.repo.Selection(), func(member *repo.Root) []*repo.Root {
			return lists.Where(member.Sources(), (*repo.Root).IsReadable)
		})
	}
}

func (r *Run) plan(t *task) error {
	if empty, err := r.hasNothingToDestroy(t); empty || err != nil {
		return err
	}
	saves := r.options.Saves && t.root.Selected
	if saves && t.root.IsRemote() {
		return errors.New("remote execution gives no plan that could be saved with those of other roots")
	}
	before := &tfstate.State{}
	// It is read before the plan, so that a change meanwhile makes that stale.
	if saves && (r.repo.Layered || t.unmoved != nil || t.Bootstrap) {
		var err error
		if before, err = t.currentState(); err != nil {
			return err
		}
	}
	first, err := r.planFirstStage(t)
	if err != nil {
		return err
	}
	t.first = first
	t.pending = (first == nil && t.HasChanges()) ||
		(first != nil && (!first.Final || len(first.Plan.Effective()) > len(t.Preview.Moves)))
	isRead := r.previews && slices.ContainsFunc(t.root.Readers(), func(l *repo.Root) bool { return r.involved[l] })
	if isRead && (t.pending || t.Outcome.Kind != stage.Exact || (first != nil && first.HasChanges)) {
		state, err := t.currentState()
		if err != nil {
			return err
		}
		t.wasEmpty = state.IsEmpty()
		if t.forecast = preview.Expect(t.root.Root, state, first); first != nil && first.Final && !first.HasChanges {
			t.forecast = nil
		}
	}
	if !saves {
		return nil
	}
	t.saved, err = planfile.Capture(t.root.Root, cmp.Or(t.asBegun, t.root.Root), t.Outcome.Kind, first, t.Preview.Secrets)
	if err == nil {
		t.saved.State, t.saved.Selection, t.saved.Minimal = cmp.Or(t.unmoved, before).Version(), t.Selection, t.Minimal
		t.saved.Awaits, err = r.awaited(t)
	}
	return err
}

// planFirstStage plans a root exactly if it can, or else as a preview, or else not at all.
func (r *Run) planFirstStage(t *task) (*stage.Stage, error) {
	if first, homeless, err := r.planHomeless(t); homeless || err != nil {
		return first, err
	}
	if r.previews {
		err := t.checkForeignFiles()
		if refusal, is := errors.AsType[*stage.Refusal](err); is {
			return t.wait(strings.TrimSuffix(refusal.Why, "."))
		} else if err != nil {
			return nil, err
		}
	}
	if t.unmoved != nil {
		t.Outcome.Reason = awaitsMove
		return r.previewOrWait(t, "")
	}
	if !r.previews {
		if err := r.handInputs(t); err != nil {
			return nil, err
		}
		return t.Plan(t.TF, stage.Exact)
	}
	hidden, blocks := r.hiddenDependency(t)
	if blocks {
		return t.wait(hidden)
	}
	sources, err := r.sources(t, false)
	if err != nil {
		return nil, err
	}
	affecting := sources.Affecting()
	exists, err := t.TF.HasWorkspace()
	if err != nil {
		return nil, err
	}
	if len(affecting) == 0 && exists && hidden == "" {
		if _, err := sources.HandKnownInputs(); err != nil {
			return nil, err
		}
		return t.Plan(t.TF, stage.Exact)
	}
	t.Outcome.Reason = cmp.Or(hidden, fmt.Sprintf("the workspace %q does not exist yet", t.root.Workspace))
	if len(affecting) > 0 {
		t.Outcome.Reason = "it reads outputs of " + strings.Join(affecting, " and ") + " that are only planned"
	}
	return r.previewOrWait(t, hidden)
}

func (r *Run) previewOrWait(t *task, hidden string) (*stage.Stage, error) {
	first, err := r.preview(t)
	if unfaithful, is := errors.AsType[*shadow.UnfaithfulError](err); is {
		return t.wait(fmt.Sprintf("%s, and it cannot be previewed: %s", t.Outcome.Reason, unfaithful.Why))
	}
	if failure := tfdiag.FailureIn(err); hidden != "" && failure != nil && len(failure.Errors()) > 0 &&
		lists.All(failure.Errors(), (*tfdiag.Diagnostic).MayLackDependency) {
		return t.wait(hidden + ", and a provider refuses its plan for now")
	}
	return first, err
}

// awaitsMove is why a root is not planned as it stands.
const awaitsMove = "objects have yet to move between it and another root"
