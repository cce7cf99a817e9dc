package orchestrate

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

// holdFiles keeps other roots from writing the root's files. Its provider could otherwise read another's server
// from one, or its function get another's archive. All take them in one order, so no two wait for each other.
func (t *task) holdFiles() {
	paths := lists.Keys(t.root.FilesWritten(func(n *graph.Node) bool { return n.IsArchive() || !t.OnlyPlans }))
	for _, file := range t.run.foreign[t.root] {
		if file.IsShared && !t.OnlyPlans {
			paths = append(paths, file.Path)
		}
	}
	for _, path := range lists.Sorted(paths) {
		entry, _ := t.run.files.LoadOrStore(path, &sync.Mutex{})
		lock, _ := entry.(*sync.Mutex)
		if !lock.TryLock() {
			t.Console.Notice(fmt.Sprintf("Waiting for another root that uses %s too. With a path each, they run side by side.",
				t.run.shown(path)))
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

func (r *Run) shown(path string) string { return disk.Relative(source.RealPath(r.repo.Dir, "."), path) }

// checkForeignFiles refuses a provider whose file is missing, or holds what another environment has written.
// Any other content passes, since a job may make that file in a way of its own.
func (t *task) checkForeignFiles() error {
	for _, file := range lists.Where(t.run.foreign[t.root], t.mayRead) {
		content, err := os.ReadFile(file.Path)
		fault := "which is missing"
		if err == nil {
			if isRight, err := t.run.isAsWritten(file, content); err != nil {
				return err
			} else if isRight {
				continue
			}
			fault = "which several roots write, and which is not as that one left it"
		}
		if t.Mode == stage.Destroy { // it may be repeated, after the file has gone with its root
			if state, err := t.currentState(); err != nil || state.IsEmpty() {
				return err
			}
		}
		writer := file.Writers[0]
		refusal := stage.Refuse(stage.MissingFile, "%s reads %s of root %s, %s.", file.Provider.Gates()[0],
			t.run.shown(file.Path), writer.Root.Name, fault)
		refusal.Spell = writer.Root.Command
		return refusal.Advise("It could reach another server. To write the file:",
			stage.Targeting("apply", []addr.Address{writer.Node.Address}))
	}
	return nil
}

// mayRead is false for a provider that targets leave out, or that a preview holds back anyway.
func (t *task) mayRead(file repo.ForeignFile) bool {
	if file.Via != nil {
		forecast := t.run.tasks[file.Via.From].forecast
		if forecast != nil && forecast.Outputs[file.Via.Output].IsChanging() {
			return false
		}
	}
	return len(t.Targets) == 0 || t.Mode == stage.Destroy ||
		graph.Upstream(lists.FlatMap(t.Targets, t.declared.Select)...)[file.Provider]
}

func (r *Run) isAsWritten(file repo.ForeignFile, content []byte) (bool, error) {
	if !file.IsShared {
		return true, nil
	}
	for _, writer := range file.Writers {
		state, err := r.tasks[writer.Root].consult()
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(state.Objects, func(object *tfstate.Object) bool {
			return object.Address.Block().Equal(writer.Node.Address) && engine.HasContent(object.Values(), content)
		}) {
			return true, nil
		}
	}
	return false, nil
}
