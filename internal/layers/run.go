package layers

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/job"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Consoles gives each root its console. A root that is not selected is only
// consulted, and shows nothing but its errors.
type Consoles func(layer *Layer) job.Console

// Run is one plan, apply or destroy of the selected roots.
type Run struct {
	repo  *Repo
	args  *tfargs.Args
	tasks map[*Layer]*task
}

// task is one root's part in a run.
type task struct {
	*job.Job
	layer *Layer
	// prepare is safe to call from the roots around it, which may need its state.
	prepare func() error
	// peek plans the root out of sight, once.
	peek    func() (*stage.Stage, error)
	reading sync.Mutex
	state   *tfstate.State
	failed  bool
	planned
}

// NewRun makes the jobs.
func (r *Repo) NewRun(consoles Consoles) *Run {
	run := &Run{repo: r, args: r.args, tasks: map[*Layer]*task{}}
	if r.Layered {
		r.host.Plugins = root.NewPluginCache(r.host.Env)
	}
	for _, layer := range r.Layers {
		args := r.args
		if !layer.Selected {
			// Other runs may be consulting it too, and it is changed by none.
			args = &tfargs.Args{Command: "plan", Mode: args.Mode, Refresh: args.Refresh, Input: args.Input, JSON: args.JSON, Shared: args.Shared}
		}
		t := &task{Job: job.New(layer.Root, args, consoles(layer)), layer: layer}
		t.Options.Brief = r.Layered && len(r.Selection()) > 1
		t.prepare = sync.OnceValue(func() error { return layer.Prepare(t.Console) })
		t.peek = sync.OnceValues(func() (*stage.Stage, error) {
			if err := run.handInputs(t); err != nil {
				return nil, err
			}
			return stage.New(layer.Root, stage.Options{Mode: runner.Normal, NoRefresh: true, NoLock: true}, stage.Unobserved{}).Plan()
		})
		run.tasks[layer] = t
	}
	return run
}

// Outcomes returns how each selected root ended, in the order of the run.
func (r *Run) Outcomes() []*job.Outcome {
	var outcomes []*job.Outcome
	for _, layer := range r.ordered() {
		if t := r.tasks[layer]; layer.Selected {
			if t.Outcome.Status == "" {
				t.Outcome.Status, t.Outcome.Reason = job.Skipped, "the run ended before it began"
			}
			outcomes = append(outcomes, &t.Outcome)
		}
	}
	return outcomes
}

func (r *Run) ordered() []*Layer {
	layers := slices.Clone(r.repo.Layers)
	if r.args.Mode == runner.Destroy {
		slices.Reverse(layers)
	}
	return layers
}

// currentState reads a root's state once, until forget.
func (t *task) currentState() (*tfstate.State, error) {
	t.reading.Lock()
	defer t.reading.Unlock()
	if t.state != nil {
		return t.state, nil
	}
	if err := t.prepare(); err != nil {
		return nil, err
	}
	exists, err := t.layer.HasWorkspace()
	if err != nil || !exists {
		return &tfstate.State{}, err
	}
	err = t.layer.WithInit(t.Console, func() (err error) {
		t.state, err = t.layer.State()
		return err
	})
	return t.state, err
}

func (t *task) forgetState() {
	t.reading.Lock()
	defer t.reading.Unlock()
	t.state = nil
}

// begin asks for variables and initialises every root that takes part. All of that
// comes first, since init may write providers that others are about to run, and may
// fetch modules that read more states.
func (r *Run) begin(involved map[*Layer]bool, ask bool) error {
	graphs := map[*Layer]*graph.Graph{}
	var layers []*Layer
	for _, layer := range r.repo.Layers {
		if graphs[layer] = layer.Graph; !involved[layer] {
			continue
		}
		if t := r.tasks[layer]; ask {
			if err := t.AskVariables(); err != nil {
				t.End(err)
				return errShown
			}
		}
		layers = append(layers, layer)
	}
	schedule(layers, r.args.Jobs, func(*Layer) []*Layer { return nil }, func(layer *Layer) bool {
		t := r.tasks[layer]
		err := t.prepare()
		if t.failed = err != nil; t.failed {
			t.End(err)
		} else {
			t.Console.Working("")
		}
		return true
	}, nil)
	if len(r.repo.Layers) == 1 || !slices.ContainsFunc(layers, func(l *Layer) bool { return l.Graph != graphs[l] }) {
		return nil
	}
	if err := r.repo.Link(); err != nil {
		return err
	}
	return r.repo.Check()
}

// errShown stands for an error that a root's console has already shown.
var errShown = errors.New("a root failed")

// IsShown reports whether an error needs no message of its own.
func IsShown(err error) bool { return errors.Is(err, errShown) }

// each runs do in the involved roots, in order. The others keep their place in the
// order, so that it holds through them.
func (r *Run) each(involved map[*Layer]bool, do func(*task) error) {
	before := (*Layer).Upstream
	if r.args.Mode == runner.Destroy {
		before = (*Layer).Downstream
	}
	schedule(r.ordered(), r.args.Jobs, before, func(layer *Layer) bool {
		t := r.tasks[layer]
		switch {
		case !involved[layer] || t.failed:
			return !t.failed
		case r.repo.host.Supervisor.Stopped() && r.repo.Layered:
			t.Skip("the run was interrupted")
			return true // what follows is skipped for the same reason
		}
		t.Begin()
		return t.End(do(t))
	}, func(layer, cause *Layer) {
		if t := r.tasks[layer]; involved[layer] && !t.failed {
			t.Skip(fmt.Sprintf("%s was not finished (%s)", cause.Name, r.tasks[cause].Outcome.Status))
		}
	})
}

func (r *Run) selected() map[*Layer]bool {
	return closure(r.repo.Selection(), func(*Layer) []*Layer { return nil })
}

// Apply applies or destroys the selected roots.
func (r *Run) Apply() error {
	involved := r.selected()
	if err := r.begin(involved, true); err != nil {
		return err
	}
	if err := r.refuseToStrand(); err != nil {
		return err
	}
	r.each(involved, func(t *task) error {
		return r.change(t, func() error {
			if job.IsRemote(t.Root) {
				return t.RunRemote()
			}
			return t.Apply()
		})
	})
	return nil
}

// change readies a root for apply, which then changes its state.
func (r *Run) change(t *task, apply func() error) error {
	defer t.forgetState()
	if empty, err := r.hasNothingToDestroy(t); empty || err != nil {
		return err
	}
	if err := errors.Join(t.layer.EnsureWorkspace(t.Console), r.handInputs(t)); err != nil {
		return err
	}
	return apply()
}

// hasNothingToDestroy lets a destroy be repeated: an empty root is left alone,
// since the outputs that it reads may be gone.
func (r *Run) hasNothingToDestroy(t *task) (bool, error) {
	if r.args.Mode != runner.Destroy || (len(t.layer.Edges) == 0 && t.layer.Workspace == "") {
		return false, nil
	}
	state, err := t.currentState()
	if err != nil || !state.IsEmpty() {
		return false, err
	}
	t.Console.Notice("Nothing to destroy: the state is empty.")
	return true, nil
}

// refuseToStrand keeps a destroy from removing what an unselected root still reads.
func (r *Run) refuseToStrand() error {
	if r.args.Mode != runner.Destroy || len(r.args.Targets) > 0 {
		return nil
	}
	for _, layer := range r.repo.Selection() {
		for _, reader := range layer.Downstream() {
			if reader.Selected {
				continue
			}
			state, err := r.tasks[reader].currentState()
			r.tasks[reader].Console.Working("")
			if err != nil {
				r.tasks[reader].Console.Fail(err)
				return fmt.Errorf("root %s reads root %s, and whether it is empty cannot be told. Nothing was changed", reader.Name, layer.Name)
			}
			if !state.IsEmpty() {
				return fmt.Errorf("root %s still reads root %s, and is not empty. Nothing was changed.\nDestroy it first, or add -with-dependents", reader.Name, layer.Name)
			}
		}
	}
	return nil
}

// handInputs gives a root the outputs that its upstream states hold now.
func (r *Run) handInputs(t *task) error {
	values := map[string]json.RawMessage{}
	for _, input := range t.layer.inputs {
		from, _ := r.repo.Named(input.Root) // Link has found it
		source := r.tasks[from]
		state, err := source.currentState()
		if !from.Selected {
			source.Console.Working("")
		}
		if err != nil {
			return err
		}
		output, stored := state.Outputs[input.Output]
		if !stored {
			if state.Lineage == "" || !r.isNull(source, input.Output) {
				return input.Variable.Errorf("the state of root %s has no output %q. Apply that root first, or add -with-dependencies", from.Name, input.Output)
			}
			output.Value = json.RawMessage("null")
		}
		values[input.Variable.Value] = output.Value
	}
	return t.layer.Hand(values)
}

// isNull tells an output that is null, which no state holds, from one that has not
// been applied yet. Unless its root has just been applied, only a plan can.
func (r *Run) isNull(source *task, output string) bool {
	if source.layer.Selected && r.args.Command == "apply" && r.args.Mode != runner.Destroy {
		return true
	}
	first, err := source.peek()
	if err != nil || slices.Contains(first.Unevaluated, output) {
		return false
	}
	planned, has := first.Plan.Outputs[output]
	return !has || !tfplan.DiffersAt(planned.Change, nil)
}

// HandInputs gives the one selected root its inputs, for a command that is passed through.
func (r *Run) HandInputs() (*root.Root, error) {
	t := r.tasks[r.repo.Selection()[0]]
	return t.Root, r.handInputs(t)
}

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
	var problems []error
	for _, layer := range r.repo.Selection() {
		t := r.tasks[layer]
		if t.failed {
			return errShown
		}
		err := t.Verify(parts[layer])
		if err == nil && !file.IsNative() {
			err = t.verifyState(parts[layer])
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

// Job returns a root's job.
func (r *Run) Job(layer *Layer) *job.Job { return r.tasks[layer].Job }
