package orchestrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
)

// Of returns the root that a part of a saved plan is for. The file's roots must be the selected ones.
func (r *Run) Of(file *planfile.File, part *planfile.Root) *repo.Root {
	if member, err := r.repo.Named(part.Name); err == nil && file.Layered {
		return member
	}
	return r.repo.Selection()[0]
}

// ApplySaved runs a saved plan, whose roots are the selected ones. Every root is
// checked before the first is changed.
func (r *Run) ApplySaved(file *planfile.File, permit review.Permit) error {
	parts := map[*repo.Root]*planfile.Root{}
	for _, part := range file.Roots {
		parts[r.Of(file, part)] = part
	}
	if err := r.begin(false); err != nil {
		return err
	}
	r.prepare(r.repo.Selection(), (*task).prepare)
	var problems []error
	for _, t := range r.selected() {
		part, err := parts[t.root], t.prepare()
		if t.HoldTo(part.Approval(), permit); terraform.LacksBackend(err) && part.Kind != stage.Exact {
			err = nil
		}
		if err == nil {
			err = t.Verify(part)
		}
		if err == nil && !file.IsNative() {
			err = errors.Join(t.verifyState(part), r.verifyAwaited(part))
		}
		if err != nil {
			t.End(err)
			problems = append(problems, ErrShown)
		}
	}
	if err := errors.Join(append(problems, r.refuseToStrand())...); err != nil {
		return err
	}
	// An exact plan was made with no move pending, and would go stale.
	previewed := lists.Where(r.repo.Selection(), func(l *repo.Root) bool { return parts[l].Kind != stage.Exact })
	if err := r.makeMoves(lists.Set(previewed)); err != nil {
		return err
	}
	for _, t := range r.selected() { // the checks that open a turn go by its targets too
		t.Selection, t.Minimal = parts[t.root].Selection, parts[t.root].Minimal
	}
	r.each(func(t *task) error {
		part := parts[t.root]
		if part.Kind == stage.Exact {
			defer t.forgetState()
			return t.ApplySaved(part) // the plan holds its inputs
		}
		if err := t.Resume(part); err != nil {
			return err
		}
		return r.change(t)
	})
	return nil
}

func (t *task) verifyState(part *planfile.Root) error {
	state, err := t.currentState()
	if err == nil && state.Version() != part.State {
		return errors.New("the saved plan is stale: the state has changed since it was made. Nothing was changed. Plan again")
	}
	return err
}

func (r *Run) verifyAwaited(part *planfile.Root) error {
	for _, awaited := range part.Awaits {
		from, err := r.repo.Named(awaited.Root)
		if err != nil {
			return err
		}
		state, err := r.tasks[from].consult()
		if err != nil {
			return err
		}
		if state.Version() == awaited.State {
			return fmt.Errorf("this plan assumes changes in root %s, which has not been applied since. Nothing was changed.\n"+
				"Apply that root first, or plan again with -with-dependencies", from.Name)
		}
	}
	return nil
}

// awaited lists the roots that are not in the saved plan, and whose changes a root's part assumes.
func (r *Run) awaited(t *task) ([]planfile.Awaited, error) {
	if t.Outcome.Kind == stage.Exact {
		return nil, nil
	}
	sources, err := r.sources(t, false)
	if err != nil {
		return nil, err
	}
	var awaited []planfile.Awaited
	for _, from := range t.root.Upstream() {
		isDeclared := slices.ContainsFunc(t.root.Edges, func(e repo.Edge) bool { return e.From == from && e.Declared })
		matters := slices.Contains(sources.Affecting(), from.Name) || (isDeclared && t.Outcome.Kind == stage.Waiting)
		if from.Selected || r.tasks[from].forecast == nil || !matters {
			continue
		}
		state, err := r.tasks[from].currentState()
		if err != nil {
			return nil, err
		}
		awaited = append(awaited, planfile.Awaited{Root: from.Name, State: cmp.Or(r.tasks[from].unmoved, state).Version()})
	}
	return awaited, nil
}
