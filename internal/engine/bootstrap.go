package engine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// While -bootstrap has a state outside its backend, a private file holds it. That file
// is made before the backend is emptied, and removed only once the backend holds the same.

func (r *run) mayHoldHome() bool {
	for _, provider := range r.Root.Graph.Providers() {
		for home := range r.Homes {
			if home.IsMadeBy(provider.Source.Type) {
				return true
			}
		}
	}
	return len(r.Homes) > 0 && r.tf.HasIdleProvider()
}

func (j *Job) backendName() string {
	location, _ := j.Root.Location() // init has taken the settings
	return location.String()
}

// PrivateState reads the state that is outside the backend. It is empty if there is none.
func (j *Job) PrivateState() (*tfstate.State, error) { return root.ReadState(j.Root.PrivateState()) }

// outside calls do with a run on the private state at path, for just what the backend needs.
func (j *Job) outside(path string, do func(*run) error) error {
	twin, remove, err := j.TF.OnPrivateState(path)
	if err != nil {
		return fmt.Errorf("-bootstrap cannot be used here: %w", err)
	}
	defer remove()
	defer func(options Options) { j.Options = options }(j.Options)
	j.Selection, j.Backup, j.StateOut = stage.Selection{Mode: j.Mode}, "-", ""
	if j.Mode == stage.Normal {
		j.Targets = planner.BackendTargets(j.Root.Graph, j.Root.Values, j.Root.OwnHomes())
	}
	r := newRun(j, twin, j.approve)
	r.outside, r.owed.read = j.backendName(), true
	return do(r)
}

// PlanOutside previews the first stage on a copy of a state.
func (j *Job) PlanOutside(state *tfstate.State) (first *stage.Stage, err error) {
	path, err := j.TF.Host.Scratch.Write("state-*", state.Raw)
	if err != nil {
		return nil, err
	}
	j.Outcome.Reason = "its state is to move, and the rest can only be planned afterwards"
	err = j.outside(path, func(r *run) (err error) {
		first, err = j.plan(r, stage.Preview)
		return err
	})
	return first, err
}

// MakeBackend applies what the backend needs, and moves the state in.
func (j *Job) MakeBackend() error {
	r := j.Root
	if local, err := disk.ReadIfAny(filepath.Join(r.Dir, "terraform.tfstate")); err != nil || len(local) > 0 {
		return fmt.Errorf("%s holds a local state, which -bootstrap would leave behind. Nothing was changed.\n"+
			"Make the backend on that state, and then run `%s`", filepath.Join(r.Path, "terraform.tfstate"),
			r.Command("init", "-migrate-state"))
	}
	// Terraform would make the file readable by all.
	err := disk.Write(r.PrivateState(), os.O_APPEND, disk.Private, strings.NewReader(""))
	if err == nil {
		err = j.outside(r.PrivateState(), func(r *run) error { return r.loop(nil) })
	}
	if err == nil {
		err = j.moveIn()
	}
	return j.LeavePrivate(err)
}

// moveIn stores the private state in an empty backend, and reads it back.
func (j *Job) moveIn() error {
	j.Console.Working("Moving the state")
	private, err := j.PrivateState()
	if err == nil {
		err = j.TF.Prepare()
	}
	if err == nil {
		err = j.TF.WithInit(j.TF.EnsureWorkspace)
	}
	if err != nil {
		return err
	}
	if settled, err := j.Settle(); settled || err != nil {
		return err
	}
	if err := j.TF.Push(private.Raw, j.Flags); err != nil {
		return err
	}
	if settled, err := j.Settle(); !settled {
		return cmp.Or(err, fmt.Errorf("%s is still empty after the state was stored there", j.backendName()))
	}
	j.Console.Notice("The state is now in " + j.backendName() + ", and was checked there.")
	return nil
}

// Settle removes the private state if the backend holds the same, and reports whether it did.
// It refuses a backend that holds another.
func (j *Job) Settle() (bool, error) {
	private, err := j.PrivateState()
	if err != nil {
		return false, err
	}
	stored, err := j.TF.StateWithInit()
	if err != nil {
		return false, err
	}
	switch {
	case stored.IsEmpty() && !private.IsEmpty():
		return false, nil
	case !private.IsEmpty() && !stored.SameObjects(private):
		return false, fmt.Errorf("%s holds another state than %s does, so neither was moved over the other.\n"+
			"Import what the backend's state lacks, and then delete that file", j.backendName(), j.Root.PrivateState())
	}
	return true, os.Remove(j.Root.PrivateState())
}

// LeavePrivate removes a private state that holds nothing, and tells of any other.
func (j *Job) LeavePrivate(err error) error {
	path := j.Root.PrivateState()
	if private, readErr := j.PrivateState(); readErr == nil && private.IsEmpty() {
		_ = os.Remove(path) // it has gone already, or is found empty again
		return err
	} else if errors.Is(err, terraform.ErrUnsaved) { // which says where the state is
		return err
	}
	text := fmt.Sprintf("The only copy of the state is %s. The same command goes on from there.", path)
	if j.Root.Env.Get("CI") != "" {
		text += " This job's disk does not last: keep that file privately, and put it back before the next run."
	}
	if j.Console.Notice(text); len(j.Outcome.Stages) > 0 {
		last := j.Outcome.Stages[len(j.Outcome.Stages)-1]
		last.Warnings = append(last.Warnings, text)
	}
	return err
}

// RemoveBackend destroys a root that holds its own backend. The state stays there for as long
// as it can: until only what the backend needs is left.
func (j *Job) RemoveBackend(state *tfstate.State, isOutside bool) error {
	r := j.Root
	if !isOutside {
		var err error
		if state, err = j.destroyAllButBackend(state); err == nil {
			err = disk.Publish(r.PrivateState(), state.Raw, disk.Private)
		}
		if err != nil {
			return err
		}
	}
	err := j.outside(r.PrivateState(), func(r *run) error {
		takeOut := sync.OnceValue(func() error {
			if isOutside {
				return nil
			}
			return j.TF.Push(state.Emptied(), j.Flags)
		})
		r.review = func(s *stage.Stage, unapproved []tfplan.Change) error {
			if err := j.approve(s, unapproved); err != nil {
				return err
			}
			return takeOut()
		}
		return r.loop(nil)
	})
	if err != nil { // if the backend is still there, it is the safer place
		_ = j.moveIn()
	}
	return j.LeavePrivate(err)
}

func (j *Job) destroyAllButBackend(state *tfstate.State) (*tfstate.State, error) {
	g := j.Root.Graph
	held := homes.In(state)
	needed := homes.Needed(g, j.Root.OwnHomes())
	kept, last := graph.Upstream(needed...), lists.Map(j.Root.Homes(), func(h homes.Home) string {
		return held[h].String()
	})
	defer func() { j.Targets = nil }()
	for _, object := range state.Managed() {
		if !kept[g.Resource(object.Address)] && !slices.Contains(last, object.Address.String()) {
			j.Targets = append(j.Targets, object.Address.Resource(), object.Stored.Resource())
		}
	}
	if j.Targets = addr.Distinct(j.Targets); len(j.Targets) == 0 {
		return state, nil
	}
	r := newRun(j, j.TF, j.approve)
	r.keepsBackend = true
	if err := r.loop(nil); err != nil {
		return nil, err
	}
	return j.TF.State()
}
