package orchestrate

import (
	"fmt"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Drift looks at each selected root as it was last applied.
func (r *Run) Drift() error {
	if err := r.begin(true); err != nil {
		return err
	}
	if err := r.foreseeMoves(); err != nil {
		return err
	}
	r.each(func(t *task) error {
		defer func() { t.pending = t.HasChanges() }()
		if t.unmoved != nil {
			_, err := t.wait(awaitsMove)
			return err
		}
		behind := lists.Where(t.root.Upstream(), func(from *repo.Root) bool { return r.tasks[from].pending })
		if len(behind) > 0 {
			if state, err := t.currentState(); err != nil {
				return err
			} else if state.IsEmpty() {
				_, err = t.wait("root " + behind[0].Name + " is not applied yet")
				return err
			}
		}
		if err := r.handInputs(t); err != nil {
			return err
		}
		return t.Drift()
	})
	return nil
}

// Abandoned reports the selected roots, whose code has been deleted since a commit, unless they are empty.
func (r *Run) Abandoned(ref string) (outcomes []*engine.Outcome) {
	for _, member := range r.repo.Selection() {
		state, err := r.tasks[member].consult()
		reason := fmt.Sprintf("its state cannot be read (%v), so its objects may live on", err)
		if err == nil {
			objects := state.Managed()
			if reason = "its objects live on: " + addr.Listed(tfstate.AddressesOf(objects)); len(objects) == 0 {
				continue
			}
		}
		outcomes = append(outcomes, &engine.Outcome{
			Name: member.Name, Path: member.Path, Status: engine.Deleted,
			Reason: fmt.Sprintf("Root %s has been deleted, and %s. To remove them: %s", member.Name, reason,
				member.Command("destroy", "-at="+ref)),
		})
	}
	return outcomes
}
