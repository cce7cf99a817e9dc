package orchestrate

import (
	"errors"

	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfstate"
)

// prepare readies the root once. If its backend is missing, it is still ready for a preview.
func (t *task) prepare() error { return t.prepareUpTo(t.TF.Prepare, true) }

// prepareAhead does as much of prepare as may come before the root's turn.
func (t *task) prepareAhead() error {
	if t.opensInTurn {
		return t.prepareUpTo(t.TF.Install, false)
	}
	return t.prepare()
}

func (t *task) prepareUpTo(last func() error, completes bool) error {
	t.preparing.Lock()
	defer t.preparing.Unlock()
	if t.prepared {
		return t.unready
	}
	defer t.Console.Working("")
	if !t.Bootstrap {
		t.unready = t.root.CheckSettled()
	}
	if t.unready == nil {
		t.unready = t.handBackendInputs()
	}
	if t.unready == nil {
		t.unready = last()
	}
	if t.awaitsLogin(t.unready) && t.root.Graph.AwaitsDownload() {
		_ = t.TF.FetchModules() // they may need the login too, whose error then stands
	}
	t.prepared = completes || t.unready != nil
	return t.unready
}

// awaitsLogin reports whether an error is of an export_command that may yet succeed in the root's turn.
func (t *task) awaitsLogin(err error) bool {
	_, ofLogin := errors.AsType[*terraform.LoginError](err)
	return ofLogin && t.followsOthers()
}

// followsOthers reports whether roots of this run may make what the root's login or init needs.
func (t *task) followsOthers() bool {
	return t.run.options.Mode != stage.Destroy && len(t.run.involved) > 1 && len(t.root.Upstream()) > 0
}

// prepareInTurn is prepare, with no trust in a login or a failure from before the roots ahead of it had run.
func (t *task) prepareInTurn() error {
	if t.lookAgain(); t.followsOthers() {
		t.forgetPreparation()
	}
	if err := t.prepare(); err != nil {
		return err
	}
	return t.checkStateAsLinked()
}

// forgetPreparation is only for the start of a turn. Unlike lookAgain, it does not follow a bootstrap.
func (t *task) forgetPreparation() {
	t.reading.Lock()
	defer t.reading.Unlock()
	t.preparing.Lock()
	defer t.preparing.Unlock()
	if t.root.Graph.AwaitsDownload() { // what its modules read is not in the order
		return
	}
	failed := t.unready != nil && !terraform.LacksBackend(t.unready)
	if failed {
		t.Console.Notice("It could not be prepared ahead of its turn. Trying again.")
	}
	if failed || t.root.ExportCommand != "" {
		t.prepared, t.unready = false, nil
		t.TF.ForgetLogin()
	}
}

// lookAgain forgets what is known of a backend that a root before this one may have made.
func (t *task) lookAgain() {
	t.reading.Lock()
	defer t.reading.Unlock()
	t.preparing.Lock()
	defer t.preparing.Unlock()
	if r := t.run.options; r.OnlyPlans || r.Mode != stage.Normal {
		return
	}
	if t.root.Entry != nil {
		t.root.BackendInputs = t.root.Entry.BackendInputs
	}
	if t.homeless || terraform.LacksBackend(t.unready) || len(t.root.BackendInputs) > 0 {
		t.prepared, t.unready, t.state, t.homeless = false, nil, nil, false
	}
}

// currentState reads a root's state once, until forgetState.
func (t *task) currentState() (state *tfstate.State, err error) {
	t.reading.Lock()
	defer t.reading.Unlock()
	if t.state != nil {
		return t.state, nil
	}
	state, err = t.storedState()
	if t.homeless = terraform.LacksBackend(err); t.homeless {
		state, err = t.stateWithoutBackend()
	} else if err == nil && t.root.CheckSettled() != nil && state.IsEmpty() {
		t.homeless = true
		state, err = t.PrivateState()
	}
	if err == nil {
		t.state = state
	}
	return state, err
}

// consult is currentState, for the sake of another root.
func (t *task) consult() (*tfstate.State, error) {
	defer t.Console.Working("")
	return t.currentState()
}

// usedWorkspace is the client's, for the sake of any root. A backend that is missing has none.
func (t *task) usedWorkspace(wanted func(name string) bool) (name string, err error) {
	defer t.Console.Working("")
	t.reading.Lock()
	defer t.reading.Unlock()
	if err = t.prepare(); err == nil {
		name, err = t.TF.UsedWorkspace(wanted)
	}
	if terraform.LacksBackend(err) {
		return "", nil
	}
	return name, err
}

func (t *task) storedState() (*tfstate.State, error) {
	if err := t.prepare(); err != nil {
		return nil, err
	}
	if exists, err := t.TF.HasWorkspace(); err != nil || !exists {
		return &tfstate.State{}, err
	}
	return t.TF.StateWithInit()
}

func (t *task) forgetState() {
	t.reading.Lock()
	defer t.reading.Unlock()
	t.state = nil
}
