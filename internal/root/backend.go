package root

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Backend returns the settings that Terraform is going to use: the block's, under those
// of the last init, under those that an init would be given now.
func (r *Root) Backend() (backend.Config, error) {
	config := backend.Declared(r.Values)
	if r.Graph.Root.Backend == nil {
		return config, nil
	} else if err := r.CheckStore(); err != nil {
		return config, err
	}
	recorded, err := backend.Initialised(r.DataPath())
	if err != nil {
		return config, err
	}
	if recorded != nil && recorded.Type == config.Type && config.Type != "cloud" {
		config = config.With(recorded.Settings)
	}
	overrides, err := backend.Overrides(r.Dir, slices.Concat(r.InitConfig, r.BackendConfig))
	config = config.With(overrides)
	for _, input := range r.BackendInputs {
		config.Settings[input.Variable.Value] = cty.DynamicVal
	}
	return config, err
}

// CheckStore refuses a state that a provider keeps: nothing tells where it is, or how a copy would use it.
func (r *Root) CheckStore() error {
	if r.BackendType() != "state_store" {
		return nil
	}
	return r.locate(fmt.Errorf("%s: tfstage cannot read the state in a state_store. "+
		"Use a backend, or plain Terraform here", tfconfig.Place(r.Graph.Root.Backend.Header)))
}

// CheckBackend reports whether the backend has been initialised. It refuses where init
// would have to guess the state, and where -backend-config values now name another one than
// at the last init: Terraform cannot notice that, and would go on using the old state.
func (r *Root) CheckBackend() (initialised bool, err error) {
	block := r.Graph.Root.Backend
	if block == nil {
		return true, nil
	}
	config, configErr := r.Backend()
	recorded, err := backend.Initialised(r.DataPath())
	if err = cmp.Or(err, configErr); err != nil {
		return false, err
	}
	if recorded == nil {
		if omitted := config.Omits(r.Env.Get); omitted != "" {
			err = fmt.Errorf("%s: backend %q leaves %s to -backend-config, so a bare init could select the wrong state.\n"+
				"Set backend_config in stages.yaml, as `tfstage adopt` suggests, or run this yourself:\n\n  %s",
				tfconfig.Place(block.Header), block.Name, omitted, r.Command("init", "-backend-config=FILE"))
		}
		return false, err
	}
	have, haveErr := recorded.Locate(r.CurrentWorkspace(), r.Dir, r.Env.Get)
	want, wantErr := r.Location()
	if haveErr == nil && wantErr == nil && want != have {
		err = r.BackendChanged(fmt.Sprintf("this folder was initialised for %s, and its settings now name %s", have, want))
	}
	return true, err
}

// CheckAsLastUsed refuses the checkout of a commit where the working tree's folder was last used for another state.
// Its data folder, which the checkout lacks, has the selected workspace and the flags of the last init.
func (r *Root) CheckAsLastUsed() error {
	if r.Graph == nil { // its own fault stops the run
		return nil
	}
	used, data := *r, r.dataPathIn(r.DirToday)
	used.Env = r.Env.With("TF_DATA_DIR", data)
	have, want := used.SketchedLocation(), r.SketchedLocation()
	if _, unknown := r.Location(); have != want && (unknown == nil || used.CurrentWorkspace() != r.CurrentWorkspace()) {
		return fmt.Errorf("the folder of root %s was last used for %s, and its code at %s names %s. Nothing was changed.\n"+
			"For the first, set TF_WORKSPACE, or bring the code back and leave out -at. For the second, delete %s",
			r.Name, sketch.Show(have.String()), r.Ref, sketch.Show(want.String()), data)
	}
	return nil
}

// BackendChanged is the error that leaves it to the user whether the state moves along.
func (r *Root) BackendChanged(how string) error {
	return fmt.Errorf("backend configuration changed: %s. Nothing was changed.\n\n"+
		"To use the new state as it is:\n\n  %s\n\nTo move the old state there:\n\n  %s",
		how, r.Command("init", "-reconfigure"), r.Command("init", "-migrate-state"))
}

// IsRemote reports whether the root's plans may run on another machine, and so leave no file.
func (r *Root) IsRemote() bool { return r.BackendType() == "remote" || r.BackendType() == "cloud" }

// Location identifies the state that the root writes.
func (r *Root) Location() (backend.Location, error) {
	config, err := r.Backend()
	if err != nil {
		return backend.Location{}, err
	}
	return config.Locate(r.CurrentWorkspace(), r.Dir, r.Env.Get)
}

// SketchedLocation is as much of the state's name as the files give.
func (r *Root) SketchedLocation() backend.Location {
	config, _ := r.Backend() // a file that cannot be read is a fault of its own
	return config.Sketch(r.CurrentWorkspace(), r.Dir, r.Env.Get)
}

// BackendType is the type of the root's backend.
func (r *Root) BackendType() string {
	if r.Graph != nil && r.Graph.Root.Backend != nil {
		return r.Graph.Root.Backend.Name
	}
	return backend.Local
}
