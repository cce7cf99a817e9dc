package terraform

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/naming"
	"tfstage.internal/tfstage/internal/plugins"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// stateFile returns the state's file where there can be no doubt of it.
func (c *Client) stateFile() (string, bool) {
	switch {
	case c.isCopy:
		return c.StatePath, true
	case c.StatePath != "" && c.Root.BackendType() == backend.Local:
		return source.Resolve(c.Root.Dir, c.StatePath), true
	case c.Root.Graph.Root.Backend != nil || c.Root.IsEncrypted():
		return "", false
	}
	recorded, err := backend.Initialised(c.Root.DataPath())
	location, _ := c.Root.Location() // the default backend always has one
	return location.Key, err == nil && recorded == nil
}

// State reads the current state, with pending moves followed.
func (c *Client) State() (*tfstate.State, error) {
	if err := c.Root.CheckStore(); err != nil {
		return nil, err
	}
	var document []byte
	var err error
	if path, local := c.stateFile(); local {
		document, err = disk.ReadIfAny(path)
	} else {
		document, err = c.read("state pull")
	}
	if err != nil {
		return nil, err
	}
	state, err := tfstate.Parse(document)
	if err != nil {
		return nil, err
	}
	state.MovesModules = c.Program.Tofu && c.Program.AtLeast("", "1.11.0")
	state.FollowMoves(c.Root.Graph)
	return state, nil
}

// StateWithInit is State, after an init if Terraform asks for one.
func (c *Client) StateWithInit() (state *tfstate.State, err error) {
	err = c.WithInit(func() error {
		state, err = c.State()
		return err
	})
	return state, err
}

// Inspect reads a plan file through `show -json`.
func (c *Client) Inspect(planFile string) (*tfplan.Plan, error) {
	document, err := c.read("show", "-json", planFile)
	if err != nil {
		return nil, err
	}
	return tfplan.Parse(document)
}

// Render returns Terraform's own rendering of a plan file.
func (c *Client) Render(planFile string) ([]byte, error) { return c.read("show", planFile) }

// Outputs returns what `terraform output` prints.
func (c *Client) Outputs() ([]byte, error) { return c.read("output", c.stateFlag()...) }

// Help returns a command's help, or nothing.
func (c *Client) Help(command string) string {
	text, _ := c.capture(command, nil, "-help") // a program that has none lists no flag
	return string(text)
}

const minimalRefresh = "-minimal-refresh"

// HasMinimalRefresh reports whether the program can itself refresh only what changes. No older one is asked.
func (c *Client) HasMinimalRefresh() bool {
	return c.Program.AtLeast("1.16.0", "1.12.0") && strings.Contains(c.Help("plan"), minimalRefresh)
}

// Setting is the same for as long as all that a plan may depend on, outside its code and state, is:
// the program, the providers, the workspace, and the environment apart from its credentials.
func (c *Client) Setting() string {
	lock, _ := os.ReadFile(filepath.Join(c.Root.Dir, plugins.LockFile)) // a root with no provider has none
	c.login.Lock()
	defer c.login.Unlock()
	env := lists.Except(c.Root.Env.Except(c.login.first), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return naming.IsCredential(strings.ToLower(name)) || strings.HasPrefix(name, "TF_LOG") ||
			slices.Contains([]string{"_", "OLDPWD", "SHLVL", "TFSTAGE_COMMAND"}, name)
	})
	slices.Sort(env)
	return fmt.Sprintf("%q", []any{c.Program.Name(), c.Program.Version, lock, c.Root.CurrentWorkspace(), c.overridden(),
		env})
}
