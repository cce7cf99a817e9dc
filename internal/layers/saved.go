package layers

import (
	"errors"
	"fmt"

	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Of returns the root that a part of a saved plan is for. The file's roots must be the selected ones.
func (r *Repo) Of(file *planfile.File, part *planfile.Root) *Layer {
	if layer, err := r.Named(part.Name); err == nil && file.Layered {
		return layer
	}
	return r.Selection()[0]
}

// ApplySaved runs a saved plan, whose roots are the selected ones. Every root is
// checked before the first is changed.
func (r *Run) ApplySaved(file *planfile.File, permit tfargs.Permit) error {
	involved, parts := r.selected(), map[*Layer]*planfile.Root{}
	for _, part := range file.Roots {
		parts[r.repo.Of(file, part)] = part
	}
	if err := r.begin(involved, false); err != nil {
		return err
	}
	r.prepare(r.repo.Selection())
	var problems []error
	for _, layer := range r.repo.Selection() {
		t := r.tasks[layer]
		err := t.prepare()
		if err == nil {
			err = t.Verify(parts[layer])
		}
		if err == nil && !file.IsNative() {
			err = errors.Join(t.verifyState(parts[layer]), r.verifyAwaited(parts[layer]))
		}
		if err != nil {
			t.End(err)
			problems = append(problems, errShown)
		}
	}
	if err := errors.Join(append(problems, r.refuseToStrand())...); err != nil {
		return err
	}
	r.each(involved, func(t *task) error {
		part := parts[t.layer]
		if part.Kind == planfile.Exact {
			defer t.forgetState()
			return t.ApplySaved(part, permit) // the plan holds its inputs
		}
		return r.change(t, func() error { return t.ApplySaved(part, permit) })
	})
	return nil
}

func (t *task) verifyState(part *planfile.Root) error {
	state, err := t.currentState()
	if err != nil {
		return err
	}
	if lineage, serial := identity(state); lineage != part.Lineage || serial != part.Serial {
		return errors.New("the saved plan is stale: the state has changed since it was made. Nothing was changed. Plan again")
	}
	return nil
}

// identity tells states apart. All that hold nothing are alike, since some backends
// make one up each time they are asked.
func identity(state *tfstate.State) (lineage string, serial uint64) {
	if state.IsEmpty() {
		return "", 0
	}
	return state.Lineage, state.Serial
}

func (r *Run) verifyAwaited(part *planfile.Root) error {
	for _, awaited := range part.Awaits {
		from, err := r.repo.Named(awaited.Root)
		if err != nil {
			return err
		}
		state, err := r.tasks[from].currentState()
		if r.tasks[from].Console.Working(""); err != nil {
			return err
		}
		if lineage, serial := identity(state); lineage == awaited.Lineage && serial == awaited.Serial {
			return fmt.Errorf("this plan assumes changes in root %s, which has not been applied since. Nothing was changed.\n"+
				"Apply that root first, or plan again with -with-dependencies", from.Name)
		}
	}
	return nil
}
