package root

import (
	"fmt"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Backend returns the settings that Terraform is going to use: the block's, under those
// of the last init, under those that an init would be given now.
func (r *Root) Backend() (backend.Config, error) {
	config := backend.Declared(r.Values)
	if r.Graph.Root.Module.Backend == nil {
		return config, nil
	}
	recorded, err := backend.Initialised(r.DataPath())
	if err != nil {
		return config, err
	}
	if recorded != nil && recorded.Type == config.Type && config.Type != "cloud" {
		config = config.With(recorded.Settings)
	}
	items, _, err := r.initFlags()
	if err != nil {
		return config, err
	}
	overrides, err := backend.Overrides(r.Dir, items)
	return config.With(overrides), err
}

// refuseSwitch catches -backend-config values that name another state than at the last
// init. Terraform cannot notice that, and would go on using the old state.
func (r *Root) refuseSwitch(recorded *backend.Config) error {
	have, haveErr := recorded.Locate(r.CurrentWorkspace(), r.Dir, r.env.Get)
	config, err := r.Backend()
	want, wantErr := config.Locate(r.CurrentWorkspace(), r.Dir, r.env.Get)
	if err != nil || haveErr != nil || wantErr != nil || want == have {
		return err
	}
	return r.backendChanged(fmt.Sprintf("this folder was initialised for %s, and its settings now name %s", have, want))
}

func (r *Root) backendChanged(how string) error {
	return fmt.Errorf("backend configuration changed: %s. Nothing was changed.\n\n"+
		"To use the new state as it is:\n\n  %s\n\nTo move the old state there:\n\n  %s",
		how, r.Command("init", "-reconfigure"), r.Command("init", "-migrate-state"))
}

// Location identifies the state that the root writes.
func (r *Root) Location() (backend.Location, error) {
	config, err := r.Backend()
	if err != nil {
		return backend.Location{}, err
	}
	return config.Locate(r.CurrentWorkspace(), r.Dir, r.env.Get)
}

// BackendType is the type of the root's backend.
func (r *Root) BackendType() string {
	if block := r.Graph.Root.Module.Backend; block != nil && r.copyState == "" {
		return block.Name
	}
	return backend.Local
}

func (r *Root) refuseToGuessState() error {
	block := r.Graph.Root.Module.Backend
	if block == nil {
		return nil
	}
	config, err := r.Backend()
	if err != nil {
		return err
	}
	recorded, err := backend.Initialised(r.DataPath())
	if omitted := config.Omits(r.env.Get); err == nil && omitted != "" && recorded == nil {
		return fmt.Errorf("%s: backend %q leaves %s to -backend-config, so a bare init could select the wrong state.\n"+
			"Run this yourself, or set backend_config in stages.yaml:\n\n  %s",
			tfconfig.Place(block.Header), block.Name, omitted, r.Command("init", "-backend-config=FILE"))
	}
	return err
}
