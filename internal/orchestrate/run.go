// Package orchestrate runs many roots: it schedules them, hands outputs over, and plans
// each against what the others are going to output.
package orchestrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/plugins"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Consoles gives each root its console. A root that is not selected is only
// consulted, and shows nothing but its errors.
type Consoles func(member *repo.Root) engine.Console

// Options are what the user asked of the whole run.
type Options struct {
	engine.Options
	Jobs int
	// Saves is set when the plan is going to be saved.
	Saves bool
}

// Run is one plan, apply or destroy of the selected roots.
type Run struct {
	host    *terraform.Host
	repo    *repo.Repo
	options Options
	tasks   map[*repo.Root]*task
	// involved has the selected roots, and those that are planned for their sake.
	involved map[*repo.Root]bool
	writers  []writer
	// files has a mutex for the path of each file that a root writes.
	files   sync.Map
	foreign map[*repo.Root][]repo.ForeignFile
	// previews is set for a plan against what other roots are going to output.
	previews bool
	// today is set where the roots are an earlier commit's. Its own are only consulted.
	today *Run
}

// task is one root's part in a run.
type task struct {
	*engine.Job
	root *repo.Root
	run  *Run
	// The roots around it may need its state, and so prepare it, at any time.
	preparing sync.Mutex
	prepared  bool
	unready   error
	ended     atomic.Bool
	// namedByLogin is set where only the root's export_command says which state it writes.
	namedByLogin bool
	// opensInTurn is set where opening the backend makes an object that another root may be about to create.
	// The order cannot tell, since that resource may be in a module that is still to be fetched.
	opensInTurn bool
	// declared is the graph as the run began. Other roots may read it while an init replaces the root's own.
	declared *graph.Graph
	// asBegun is the whole root as it was before its turn, where that has read its code again.
	asBegun *root.Root
	// folder is held during a turn, and shared by the roots of one folder. So are files, by the roots that write them.
	folder     *sync.RWMutex
	files      []*sync.Mutex
	asksInTurn bool
	// peek plans the root out of sight, once.
	peek    func() (*stage.Stage, error)
	reading sync.Mutex
	state   *tfstate.State
	// homeless is set while state is not one that the backend holds.
	homeless bool
	// unmoved is the stored state, where state is the one after the moves.
	unmoved *tfstate.State
	planned
}

// New makes a job for each root.
func New(host *terraform.Host, roots *repo.Repo, options Options, consoles Consoles) *Run {
	run := &Run{host: host, repo: roots, options: options, tasks: map[*repo.Root]*task{}}
	run.involved = lists.Set(roots.Selection())
	if len(roots.Roots) > 1 {
		host.Plugins = plugins.NewCache(host.Env)
	}
	options.Brief = len(roots.Selection()) > 1
	// Other runs may be consulting such a root too, and it is changed by none.
	consulted := engine.Options{
		Selection: stage.Selection{Mode: options.Mode, NoRefresh: options.NoRefresh}, NoInput: options.NoInput,
		OnlyPlans: true, RefreshChanged: options.RefreshChanged,
		Flags: terraform.Flags{NoLock: true, JSON: options.JSON, Shared: options.Shared},
	}
	folders := map[string]*sync.RWMutex{}
	for _, member := range roots.Roots {
		t := &task{Job: engine.New(host, member.Root, consulted, consoles(member)), root: member, run: run}
		folders[member.Dir] = cmp.Or(folders[member.Dir], &sync.RWMutex{})
		if t.folder = folders[member.Dir]; member.Selected {
			t.Options = options.Options
		}
		t.peek = sync.OnceValues(func() (*stage.Stage, error) {
			t.reading.Lock()
			defer t.reading.Unlock()
			if err := run.handInputs(t); err != nil {
				return nil, err
			}
			return t.Peek()
		})
		run.tasks[member] = t
	}
	if roots.Today != nil {
		run.today = New(host, roots.Today, options, consoles)
	}
	return run
}

// Outcomes returns how each selected root ended, in the order of the run.
func (r *Run) Outcomes() []*engine.Outcome {
	var outcomes []*engine.Outcome
	for _, member := range r.ordered() {
		if t := r.tasks[member]; member.Selected {
			if t.Outcome.Status == "" {
				t.Outcome.Status, t.Outcome.Reason = engine.Skipped, "the run ended before it began"
			}
			outcomes = append(outcomes, &t.Outcome)
		}
	}
	return outcomes
}

func (r *Run) selected() []*task { return r.tasksOf(r.repo.Selection()) }

func (r *Run) tasksOf(roots []*repo.Root) []*task {
	return lists.Map(roots, func(member *repo.Root) *task { return r.tasks[member] })
}

func (r *Run) ordered() []*repo.Root {
	roots := slices.Clone(r.repo.Roots)
	if r.options.Mode == stage.Destroy {
		slices.Reverse(roots)
	}
	return roots
}

// begin asks for variables, and runs the inits that must come before any root does:
// those that fetch modules, which may read more states, those after which a state has
// its name, and those that write providers to the shared cache. The others overlap with the run.
func (r *Run) begin(ask bool) error {
	roots := lists.Where(r.repo.Roots, func(l *repo.Root) bool { return r.involved[l] })
	for _, member := range roots {
		t := r.tasks[member]
		t.declared = member.Graph
		t.namedByLogin = member.Location == nil && member.ExportCommand != "" && len(backendInputs(member)) == 0
		t.opensInTurn = len(roots) > 1 && homes.IsTakenByInit(member.BackendType())
		err := t.TF.Start()
		if t.asksInTurn = ask && t.mayAskInTurn(); err == nil && ask && !t.asksInTurn {
			err = t.AskVariables()
		}
		if err != nil && !t.awaitsLogin(err) {
			t.End(err)
			return ErrShown
		}
	}
	r.noteWriters()
	first := lists.Where(roots, func(l *repo.Root) bool { return l.Graph.AwaitsDownload() || r.tasks[l].namedByLogin })
	r.prepare(first, (*task).prepareAhead)
	for _, member := range roots {
		if r.tasks[member].TF.FetchesProviders() {
			r.prepare([]*repo.Root{member}, (*task).prepareAhead)
		}
	}
	mayLinkAnew := func(l *repo.Root) bool { return l.Graph != r.tasks[l].declared || r.tasks[l].namedByLogin }
	if len(r.repo.Roots) > 1 && slices.ContainsFunc(roots, mayLinkAnew) {
		if err := cmp.Or(r.repo.Link(), r.repo.Check()); err != nil {
			return err
		}
	}
	for _, t := range r.selected() {
		t.declared, t.Creator = t.root.Graph, t.creatorOf
	}
	r.foreign = r.repo.ForeignFiles()
	r.noteServed()
	r.noteHomes()
	for _, t := range r.tasks {
		t.noteSecretOutputs()
	}
	return r.refuseInherited()
}

// prepare initialises roots side by side. A root keeps its error for its turn.
func (r *Run) prepare(roots []*repo.Root, ready func(*task) error) {
	schedule(roots, r.options.Jobs, func(*repo.Root) []*repo.Root { return nil },
		func(member *repo.Root) bool { return ready(r.tasks[member]) == nil }, nil)
}

// ErrShown stands for an error that a root's console has already shown.
var ErrShown = errors.New("a root failed")

// each runs do in the involved roots, in order. The others keep their place in the
// order, so that it holds through them.
func (r *Run) each(do func(*task) error) {
	before := (*repo.Root).Upstream
	if r.options.Mode == stage.Destroy {
		before = (*repo.Root).Downstream
	}
	var ahead sync.WaitGroup
	var over atomic.Bool
	// Later roots are initialised while earlier ones wait on their providers.
	ahead.Go(func() {
		for _, member := range r.ordered() {
			if t := r.tasks[member]; r.involved[member] && !t.opensInTurn && !over.Load() {
				_ = t.prepare() // reported in the root's turn
			}
		}
	})
	defer ahead.Wait()
	defer over.Store(true)
	schedule(r.ordered(), r.options.Jobs, before, func(member *repo.Root) bool {
		t := r.tasks[member]
		switch {
		case !r.involved[member]:
			return true
		case r.host.Stopped() && r.repo.Layered:
			t.Skip("the run was interrupted")
			return true // what follows is skipped for the same reason
		}
		t.Begin()
		defer t.ended.Store(true)
		if err := t.prepareInTurn(); err != nil && !terraform.LacksBackend(err) {
			return t.End(err)
		}
		if err := r.checkOwnState(t); err != nil {
			return t.End(err)
		}
		return t.End(r.Turn(member, func() error {
			r.noteUpstreamServers(t)
			return t.explainMissing(do(t))
		}))
	}, func(member, cause *repo.Root) {
		if r.involved[member] {
			r.tasks[member].Skip(fmt.Sprintf("%s was not finished (%s)", cause.Name, r.tasks[cause].Outcome.Status))
		}
	})
}

// Job returns a root's job.
func (r *Run) Job(member *repo.Root) *engine.Job { return r.tasks[member].Job }

// Consulted returns how the roots ended that were planned only for the sake of others.
func (r *Run) Consulted() []*engine.Outcome {
	planned := lists.Where(r.repo.Roots, func(l *repo.Root) bool { return !l.Selected && r.tasks[l].Outcome.Status != "" })
	return lists.Map(planned, func(l *repo.Root) *engine.Outcome { return &r.tasks[l].Outcome })
}

// InOrder calls do for each selected root, once those before it have ended. If it returns false,
// skip is called for the roots after that one.
func InOrder(roots *repo.Repo, jobs int, do func(*repo.Root) bool, skip func(member, cause *repo.Root)) {
	schedule(roots.Roots, jobs, (*repo.Root).Upstream,
		func(member *repo.Root) bool { return !member.Selected || do(member) },
		func(member, cause *repo.Root) {
			if member.Selected {
				skip(member, cause)
			}
		})
}
