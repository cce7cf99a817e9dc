package orchestrate

import (
	"cmp"
	"fmt"
	"sync"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/source"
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
		t.holdFiles()
		return work()
	}
	if !member.Selected {
		return steps()
	}
	return t.WithHooks(steps)
}

// holdFiles keeps other roots from writing the root's files. Its provider could otherwise read another's server
// from one, or its function get another's archive. All take them in one order, so no two wait for each other.
func (t *task) holdFiles() {
	for _, path := range t.root.FilesWritten(func(n *graph.Node) bool { return n.IsArchive() || !t.OnlyPlans }) {
		entry, _ := t.run.files.LoadOrStore(path, &sync.Mutex{})
		lock, _ := entry.(*sync.Mutex)
		if !lock.TryLock() {
			t.Console.Notice(fmt.Sprintf("Waiting for another root that writes %s too. With a path each, they run side by side.",
				disk.Relative(source.RealPath(t.run.repo.Dir, "."), path)))
			lock.Lock()
		}
		t.files = append(t.files, lock)
	}
}

func (t *task) releaseFiles() {
	for _, lock := range t.files {
		lock.Unlock()
	}
	t.files = nil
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
