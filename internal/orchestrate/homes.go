package orchestrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfstate"
)

// noteHomes tells each root which states each home holds, whether or not their roots are in the run.
func (r *Run) noteHomes() {
	all := map[homes.Home][]stage.Housed{}
	var states []backend.Location
	tasks := r.tasksOf(r.repo.Roots)
	if r.today != nil {
		tasks = append(tasks, r.today.tasksOf(r.repo.Newer())...)
	}
	for _, t := range tasks {
		member := t.root
		t.Homes = all
		config := t.backend()
		its := config.Homes(member.Env.Get)
		locate := func(workspace string) backend.Location { return config.Sketch(workspace, member.Dir, member.Env.Get) }
		location := locate(member.CurrentWorkspace())
		if object, known := homes.ObjectAt(location.Type, location.Key); known {
			its = append(its, object)
		}
		if len(its) == 0 {
			continue
		}
		states = append(states, location)
		housed := stage.Housed{Root: member.Name}
		if t.run != r { // the earlier commit may have a root of that name, with another state
			housed.Root += " (as it is today)"
		}
		housed.IsEmpty = func() (bool, error) {
			state, err := t.consult()
			return err == nil && state.IsEmpty(), err
		}
		housed.StrayWorkspace = func() (string, error) {
			return t.usedWorkspace(func(name string) bool { return !slices.ContainsFunc(states, locate(name).MayBe) })
		}
		if member.Selected && r.options.Jobs > 1 && r.options.Mode != stage.Destroy {
			housed.RunsBeside = func(name string) bool {
				other, err := r.repo.Named(name)
				return err != nil || !member.IsOrderedWith(other)
			}
		}
		for _, home := range its {
			housed.Maker = ""
			for _, maker := range lists.Where(member.Makers, func(m repo.Maker) bool { return m.Home == home }) {
				housed.Maker = maker.Root.Name
			}
			all[home] = append(all[home], housed)
		}
	}
}

// backend returns the root's settings. backend_inputs count as they are now, where the run may
// change the root that they come from.
func (t *task) backend() backend.Config {
	if t.root.Graph == nil {
		return backend.Config{}
	}
	config, _ := t.root.Backend() // a file that cannot be read is a fault of its own
	if slices.ContainsFunc(t.root.BackendInputs, func(i settings.Input) bool { return t.run.sourceOf(i).root.Selected }) {
		return config.With(t.run.backendValues(t.root.BackendInputs))
	}
	return config
}

func (r *Run) backendValues(inputs []settings.Input) map[string]cty.Value {
	items, _ := r.backendItems(inputs)        // the root that has the outputs reports its own trouble
	values, _ := backend.Overrides("", items) // none names a file
	return values
}

// handBackendInputs gives the backend its settings, unless they are still to come.
func (t *task) handBackendInputs() error {
	items, err := t.run.backendItems(t.root.BackendInputs)
	if len(items) > 0 {
		t.root.BackendConfig, t.root.BackendInputs = slices.Concat(t.root.BackendConfig, items), nil
	}
	return err
}

// backendItems returns values for -backend-config: all of them, or none.
func (r *Run) backendItems(inputs []settings.Input) (items []string, err error) {
	for _, input := range inputs {
		state, err := r.sourceOf(input).consult()
		if err != nil || state.Outputs[input.Output].Value == nil {
			return nil, err
		}
		value := state.Outputs[input.Output].Value
		text := string(value) // JSON is an expression that init can read
		if value[0] == '"' {
			_ = json.Unmarshal(value, &text) // the state has been read as JSON
		}
		items = append(items, input.Variable.Value+"="+text)
	}
	return items, nil
}

// otherMaker returns the task that makes this root's backend, or nil.
func (t *task) otherMaker() *task {
	if edges := t.root.Housing(); len(edges) > 0 && len(t.root.OwnHomes()) == 0 {
		return t.run.tasks[edges[0].From]
	}
	return nil
}

// stateWithoutBackend takes a state for empty only where its place was never made, or has been destroyed.
func (t *task) stateWithoutBackend() (*tfstate.State, error) {
	if maker := t.otherMaker(); maker == nil && t.Bootstrap && len(t.root.OwnHomes()) > 0 {
		return t.PrivateState()
	} else if maker == nil {
		return nil, t.missing()
	}
	if err := t.checkNotLost(); err != nil {
		return nil, err
	}
	return &tfstate.State{}, nil
}

// checkNotLost goes by the innermost home that a root makes: a new container may be put in an old account.
func (t *task) checkNotLost() error {
	wanted := lists.Except(t.root.Homes(), func(h homes.Home) bool { return h.Kind == homes.LockTable })
	for _, home := range slices.Backward(wanted) {
		isToBeMade := false
		for _, edge := range t.root.Housing() {
			maker := edge.From
			state, err := t.run.tasks[maker].consult()
			if err != nil {
				return err
			}
			if address, holds := homes.In(state)[home]; holds && !t.Bootstrap {
				return fmt.Errorf("the %s of root %s does not exist, although root %s has it as %s. The state may be lost.\n"+
					"To make it again, empty:\n\n  %s", home, t.root.Name, maker.Name, address,
					maker.Command("apply", "-bootstrap"))
			}
			isToBeMade = isToBeMade || len(maker.Making(home)) > 0
		}
		if isToBeMade {
			break
		}
	}
	return nil
}

// explainMissing adds to Terraform's word that a backend is missing who would make it. A
// terraform_remote_state fails in the same words, so the root's own state is asked.
func (t *task) explainMissing(err error) error {
	if !terraform.LacksBackend(err) || (t.otherMaker() == nil && len(t.root.OwnHomes()) == 0) {
		return err
	}
	if _, own := t.storedState(); !terraform.LacksBackend(own) || t.root.CheckSettled() != nil {
		return err
	}
	return t.missing()
}

func (t *task) missing() error {
	if own := t.root.OwnHomes(); len(own) > 0 {
		home, _ := lists.Find(t.root.Homes(), func(h homes.Home) bool { return h.Kind == own[0].Kind })
		return fmt.Errorf("the %s of the backend does not exist, and %s (%s) would make it. Nothing was changed.\n"+
			"If it has been there before, the state may be lost. If it is new, this makes it and moves the state in:\n\n  %s",
			home, own[0].Address, path.Join(t.root.Path, own[0].Node.Place()),
			t.root.Command("apply", "-bootstrap"))
	}
	for _, edge := range t.root.Housing() {
		return fmt.Errorf("the backend does not exist yet, and comes from root %s: %s.\n"+
			"Apply that root first, or add -with-dependencies", edge.From.Name, edge.Reason)
	}
	_, err := t.storedState()
	return err
}

// isHomeless asks the backend only where the answer may be yes.
func (t *task) isHomeless() (bool, error) {
	maker := t.otherMaker()
	if t.prepare() == nil && (!t.Bootstrap || len(t.root.OwnHomes()) == 0) && t.root.CheckSettled() == nil &&
		(maker == nil || !maker.pending) {
		return false, nil
	}
	_, err := t.currentState()
	return t.homeless, err
}

// removesBackend reports whether the run is a whole destroy of a root that holds its own state's place.
func (t *task) removesBackend() (bool, error) {
	if !t.Bootstrap || t.Mode != stage.Destroy || t.IsLimited() {
		return false, nil
	}
	state, err := t.currentState()
	if err != nil {
		return false, err
	}
	held := homes.In(state)
	return t.homeless || slices.ContainsFunc(t.root.Homes(), func(h homes.Home) bool { return held[h].Type != "" }), nil
}

// settleBackend sees to it that the state is in its backend, or else destroys the root without one.
func (t *task) settleBackend() (done bool, err error) {
	homeless, err := t.isHomeless()
	if err == nil && !homeless && t.root.CheckSettled() != nil {
		_, err = t.Settle()
	}
	if err != nil {
		return false, err
	}
	if removes, err := t.removesBackend(); err != nil {
		return false, err
	} else if removes {
		return true, t.RemoveBackend(t.state, homeless)
	}
	if !homeless {
		return false, nil
	} else if !t.Bootstrap || t.Mode != stage.Normal || len(t.root.OwnHomes()) == 0 {
		return false, t.missing()
	}
	if err = t.MakeBackend(); err == nil {
		t.lookAgain()
	}
	return false, err
}

// planHomeless plans a root whose state is not in its backend, or is about to leave it.
func (r *Run) planHomeless(t *task) (first *stage.Stage, planned bool, err error) {
	homeless, err := t.isHomeless()
	removes, removesErr := t.removesBackend()
	switch maker := t.otherMaker(); {
	case err != nil || (!homeless && !removes):
		return nil, false, cmp.Or(err, removesErr)
	case maker == nil:
		if err = r.handInputs(t); err == nil {
			first, err = t.PlanOutside(t.state)
		}
	case !maker.root.Selected || !r.previews:
		err = t.missing()
	default:
		t.Outcome.Reason = "root " + maker.root.Name + " has yet to make its backend"
		first, err = r.previewOrWait(t, "")
	}
	return first, true, err
}
