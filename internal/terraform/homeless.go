package terraform

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// ErrNoBackendYet says that other roots have yet to give the backend its settings.
var ErrNoBackendYet = errors.New("the backend's settings are not known yet")

// LacksBackend reports whether a command failed only because the state has no place yet.
func LacksBackend(err error) bool {
	return errors.Is(err, ErrNoBackendYet) || tfdiag.Says(err, tfdiag.NoHome)
}

// install fetches modules and providers for a root that has no backend yet. Even with
// -backend=false, init opens the backend that a data folder remembers, so it gets another.
func (c *Client) install() error {
	if len(c.Root.Graph.Uninstalled) > 0 {
		if err := c.FetchModules(); err != nil {
			return err
		}
	}
	if !c.lacksProviders() {
		return nil
	}
	data, err := c.Host.Scratch.Mkdir("data-*")
	for _, name := range []string{"providers", "modules"} {
		own := filepath.Join(c.Root.DataPath(), name)
		err = cmp.Or(err, os.MkdirAll(own, 0o750), os.Symlink(own, filepath.Join(data, name)))
	}
	if err != nil {
		return err
	}
	return c.runInit(c.Host.InitFlags, []string{"TF_DATA_DIR=" + data, "TF_WORKSPACE="}, "-backend=false", "-get=false")
}

// OnPrivateState returns a client for a copy of the root that has no backend, and keeps its state in a file.
func (c *Client) OnPrivateState(path string) (*Client, func(), error) {
	if err := c.install(); err != nil {
		return nil, nil, err
	}
	twin, remove, err := c.InCopy(shadow.Changes{})
	if err == nil {
		twin.StatePath, twin.lasts = path, true
	}
	return twin, remove, err
}
