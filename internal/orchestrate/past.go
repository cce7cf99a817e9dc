package orchestrate

import (
	"fmt"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfstate"
)

// A root of an earlier commit may have left a state behind that is only a copy: `init -migrate-state` keeps the
// old one, and so do an import and git. A lineage does not show that, so the objects are compared.

// heirOf finds the first of today's roots that has any of an earlier one's objects, or whose state cannot be read.
func (r *Run) heirOf(t *task, objects []*tfstate.Object) (heir *task, shared []*tfstate.Object, err error) {
	if len(objects) == 0 {
		return nil, nil, nil
	}
	for _, heir := range r.today.tasksOf(r.repo.Heirs(t.root)) {
		state, err := heir.consult()
		if err != nil {
			return heir, nil, err
		}
		theirs := lists.Set(lists.Map(state.Managed(), (*tfstate.Object).Identity))
		if shared = lists.Where(objects, func(o *tfstate.Object) bool { return theirs[o.Identity()] }); len(shared) > 0 {
			return heir, shared, nil
		}
	}
	return nil, nil, nil
}

func sharedText(heir *task, shared []*tfstate.Object) string {
	return fmt.Sprintf("its state lists objects that root %s has too: %s", heir.root.Name,
		addr.Listed(tfstate.AddressesOf(shared)))
}

const inheritedAdvice = "If it was renamed or merged, its state is an old copy, and there is nothing to destroy. " +
	"Otherwise bring its code back, `state rm` what must stay, and destroy it without -at"

// refuseInherited keeps a destroy from earlier code away from the objects of today's roots.
func (r *Run) refuseInherited() error {
	for _, t := range lists.Where(r.selected(), func(t *task) bool { return t.root.Ref != "" }) {
		state, err := t.consult()
		if t.forgetState(); err != nil {
			t.End(err)
			return ErrShown
		}
		heir, shared, err := r.heirOf(t, state.Managed())
		if heir == nil {
			continue
		}
		why := sharedText(heir, shared)
		if err != nil {
			heir.Console.Fail(err)
			why = "root " + heir.root.Name + " may have taken over its objects, and that state cannot be read"
		}
		return fmt.Errorf("root %s at %s: %s. Nothing was changed.\n%s", t.root.Name, t.root.Ref, why, inheritedAdvice)
	}
	return nil
}

// Abandoned reports the selected roots, whose code has been deleted since a commit, unless they are empty or renamed.
func (r *Run) Abandoned() (outcomes []*engine.Outcome) {
	for _, t := range r.selected() {
		if fate := r.fateOf(t); fate != "" {
			outcomes = append(outcomes, &engine.Outcome{
				Name: t.root.Name, Path: t.root.Path, Status: engine.Deleted,
				Reason: fmt.Sprintf("Root %s has been deleted, and %s", t.root.Name, fate),
			})
		}
	}
	return outcomes
}

// fateOf says what a deleted root has left, and what to do. It is empty where that is nothing.
func (r *Run) fateOf(t *task) string {
	remove := ". To remove them: " + t.root.Command("destroy")
	state, err := t.consult()
	if err != nil {
		return fmt.Sprintf("its state cannot be read (%v), so its objects may live on%s", err, remove)
	}
	objects := state.Managed()
	switch heir, shared, _ := r.heirOf(t, objects); { // after an error, the destroy asks again, and stops
	case len(shared) == len(objects):
		return ""
	case len(shared) > 0:
		return sharedText(heir, shared) + ". " + inheritedAdvice + "."
	}
	return "its objects live on: " + addr.Listed(tfstate.AddressesOf(objects)) + remove
}
