package orchestrate

import (
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/stage"
)

// Apply applies or destroys the selected roots.
func (r *Run) Apply() error {
	if err := r.begin(true); err != nil {
		return err
	}
	if err := r.refuseToStrand(); err != nil {
		return err
	}
	if err := r.makeMoves(r.involved); err != nil {
		return err
	}
	r.each(r.change)
	return nil
}

// change readies a root, and applies it.
func (r *Run) change(t *task) error {
	defer t.forgetState()
	if empty, err := r.hasNothingToDestroy(t); empty || err != nil {
		return err
	}
	if err := r.handInputs(t); err != nil {
		return err
	}
	if done, err := t.settleBackend(); done || err != nil {
		return err
	}
	if err := t.TF.EnsureWorkspace(); err != nil {
		return err
	}
	return t.Apply()
}

// hasNothingToDestroy lets a destroy be repeated: an empty root is left alone,
// since the outputs that it reads may be gone.
func (r *Run) hasNothingToDestroy(t *task) (bool, error) {
	if r.options.Mode != stage.Destroy || t.unmoved != nil ||
		(len(t.root.Edges) == 0 && t.root.Workspace == "" && !t.Bootstrap) {
		return false, nil
	}
	state, err := t.currentState()
	if err != nil || !state.IsEmpty() {
		return false, err
	}
	if t.Console.Notice("Nothing to destroy: the state is empty."); t.homeless && !t.OnlyPlans {
		return true, t.LeavePrivate(nil)
	}
	return true, nil
}

// refuseToStrand keeps a destroy from removing what an unselected root still reads, or keeps its state in.
func (r *Run) refuseToStrand() error {
	if r.options.Mode != stage.Destroy || len(r.options.Targets) > 0 {
		return nil
	}
	for _, member := range r.repo.Selection() {
		for _, reader := range member.Downstream() {
			if reader.Selected || reader.Outdated {
				continue
			}
			uses := "reads"
			if !slices.Contains(reader.Sources(), member) {
				uses = "has its backend from"
			}
			state, err := r.tasks[reader].consult()
			if err != nil {
				r.tasks[reader].Console.Fail(err)
				return fmt.Errorf("root %s %s root %s, and whether it is empty cannot be told. Nothing was changed", reader.Name,
					uses, member.Name)
			}
			if !state.IsEmpty() {
				return fmt.Errorf("root %s still %s root %s, and is not empty. Nothing was changed.\n"+
					"Destroy it first, or add -with-dependents", reader.Name, uses, member.Name)
			}
		}
	}
	return nil
}
