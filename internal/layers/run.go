package layers

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/job"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfargs"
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
	planned
}

// NewRun makes the jobs.
func (r *Repo) NewRun(consoles Consoles) *Run {
	run := &Run{repo: r, args: r.args, tasks: map[*Layer]*task{}}
	if len(r.Layers) > 1 {
		r.host.Plugins = root.NewPluginCache(r.host.Env)
	}
	several := len(r.Selection()) > 1
	for _, layer := range r.Layers {
		args := r.args
		if !layer.Selected {
			// Other runs may be consulting it too, and it is changed by none.
			args = &tfargs.Args{Command: "plan", Mode: args.Mode, Refresh: args.Refresh, Input: args.Input, JSON: args.JSON, Shared: args.Shared}
		}
		t := &task{Job: job.New(layer.Root, args, consoles(layer)), layer: layer}
		t.Options.Brief = several
		t.prepare = sync.OnceValue(func() error {
			defer t.Console.Working("")
			return layer.Prepare(t.Console)
		})
		t.peek = sync.OnceValues(func() (*stage.Stage, error) {
			t.reading.Lock()
			defer t.reading.Unlock()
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

// currentState reads a root's state once, until forgetState.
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

// begin asks for variables, and runs the inits that must come before any root does:
// those that fetch modules, which may read more states, and those that write
// providers to the shared cache. The others overlap with the run.
func (r *Run) begin(involved map[*Layer]bool, ask bool) error {
	layers := slices.DeleteFunc(slices.Clone(r.repo.Layers), func(l *Layer) bool { return !involved[l] })
	graphs := map[*Layer]*graph.Graph{}
	for _, layer := range layers {
		t := r.tasks[layer]
		graphs[layer] = layer.Graph
		err := layer.Start()
		if err == nil && ask {
			err = t.AskVariables()
		}
		if err != nil {
			t.End(err)
			return errShown
		}
	}
	r.prepare(slices.DeleteFunc(slices.Clone(layers), func(l *Layer) bool { return !l.Graph.AwaitsDownload() }))
	for _, layer := range layers {
		if layer.FetchesProviders() {
			r.prepare([]*Layer{layer})
		}
	}
	if len(r.repo.Layers) == 1 || !slices.ContainsFunc(layers, func(l *Layer) bool { return l.Graph != graphs[l] }) {
		return nil
	}
	if err := r.repo.Link(); err != nil {
		return err
	}
	return r.repo.Check()
}

// prepare initialises roots side by side. A root keeps its error for its turn.
func (r *Run) prepare(layers []*Layer) {
	schedule(layers, r.args.Jobs, func(*Layer) []*Layer { return nil }, func(layer *Layer) bool { return r.tasks[layer].prepare() == nil }, nil)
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
	var ahead sync.WaitGroup
	var over atomic.Bool
	ahead.Go(func() { // later roots are initialised while earlier ones wait on their providers
		for _, layer := range r.ordered() {
			if involved[layer] && !over.Load() {
				_ = r.tasks[layer].prepare() // reported in the root's turn
			}
		}
	})
	defer ahead.Wait()
	defer over.Store(true)
	schedule(r.ordered(), r.args.Jobs, before, func(layer *Layer) bool {
		t := r.tasks[layer]
		switch {
		case !involved[layer]:
			return true
		case r.repo.host.Supervisor.Stopped() && r.repo.Layered:
			t.Skip("the run was interrupted")
			return true // what follows is skipped for the same reason
		}
		t.Begin()
		if err := t.prepare(); err != nil {
			return t.End(err)
		}
		return t.End(do(t))
	}, func(layer, cause *Layer) {
		if involved[layer] {
			r.tasks[layer].Skip(fmt.Sprintf("%s was not finished (%s)", cause.Name, r.tasks[cause].Outcome.Status))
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
	if r.args.Mode == runner.Normal {
		var err error
		if t.Options.Withdrawn, err = r.withdrawn(t); err != nil {
			return err
		}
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

// Job returns a root's job.
func (r *Run) Job(layer *Layer) *job.Job { return r.tasks[layer].Job }
