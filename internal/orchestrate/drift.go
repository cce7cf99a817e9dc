package orchestrate

import (
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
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
