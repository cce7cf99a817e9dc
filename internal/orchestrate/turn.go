package orchestrate

import (
	"cmp"
	"fmt"
	"sync"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/terraform"
)

// Turn does a root's work between its hooks, on its files as they then are.
func (r *Run) Turn(member *repo.Root, work func() error) error {
	t := r.tasks[member]
	// What a hook writes for one environment must not reach another, which has the same folder.
	var folder sync.Locker = t.folder
	if !t.hasBeforeHook() {
		folder = t.folder.RLocker()
	}
	folder.Lock()
	defer folder.Unlock()
	defer t.releaseFiles() // the after hook may use them too
	steps := func() error {
		err := t.readAgain()
		if err == nil && t.asksInTurn {
			err = t.AskVariables()
		}
		if err != nil {
			return err
		}
		if t.holdFiles(); !r.previews { // there the root waits instead
			if err := t.checkForeignFiles(); err != nil {
				return err
			}
		}
		return work()
	}
	if !member.Selected {
		return steps()
	}
	return t.WithHooks(steps)
}

func (t *task) hasBeforeHook() bool { return t.root.Selected && t.root.Hooks.Before != "" }

// mayAskInTurn reports whether the hook may give variables their values, since no init needs them first.
func (t *task) mayAskInTurn() bool {
	return t.hasBeforeHook() && !t.root.InitReadsVariables() && !t.root.IsEncrypted()
}

// readAgain takes in what the root's hook, or the roots before it, have written since the run began.
func (t *task) readAgain() error {
	if t.hasBeforeHook() { // it may select a workspace
		t.root.Pin()
	} else if err := t.root.CheckPinned(); err != nil {
		return fmt.Errorf("%w. Nothing was changed there", err)
	}
	changes := t.root.Changes()
	changed := len(changes.All()) > 0
	if len(changes.Edited) > 0 && t.root.Hooks.Before == "" { // such as by a switch of branches
		return fmt.Errorf("the code of root %s has changed since the run began (%s), so nothing was changed there. "+
			"To go on with the new code, run again", t.root.Name, lists.Some(changes.Edited))
	} else if !changed && !t.hasBeforeHook() && !t.followsOthers() {
		return nil
	}
	t.reading.Lock()
	defer t.reading.Unlock()
	if err := t.takeIn(changes); err != nil || !changed {
		return err
	}
	defer t.noteSecretOutputs()
	return t.run.repo.Relink(t.root, t.run.involved)
}

func (t *task) takeIn(changes root.Changes) error {
	t.preparing.Lock()
	before, wasPrepared := *t.root.Root, t.prepared
	err := t.root.TakeIn(changes)
	if t.root.Graph != before.Graph { // the new code may need an init
		t.asBegun, t.prepared = &before, false
	}
	t.preparing.Unlock()
	if err = cmp.Or(err, t.root.BadVariables); err != nil || !wasPrepared {
		return err
	} else if err = t.prepare(); terraform.LacksBackend(err) {
		return nil
	}
	return err
}
