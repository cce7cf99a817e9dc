package terraform

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/cliconfig"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/plugins"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// startLoggedIn chooses the program, and gets the root's login.
func (c *Client) startLoggedIn() error {
	if c.Root.Graph == nil {
		return fmt.Errorf("the code of root %s cannot be read", c.Root.Name)
	}
	if err := c.Start(); err != nil {
		return err
	}
	if err := binary.Supported(c.Program); err != nil {
		return err
	}
	return c.Login(FreshLogin)
}

// Install is Prepare, but does not open the backend.
func (c *Client) Install() error {
	if err := c.startLoggedIn(); err != nil {
		return err
	}
	return c.install()
}

// Prepare runs init if the files show that it is needed.
func (c *Client) Prepare() error {
	if err := c.startLoggedIn(); err != nil {
		return err
	}
	if len(c.Root.BackendInputs) > 0 {
		return cmp.Or(c.install(), ErrNoBackendYet)
	}
	// An init fails on a provider that is still unpublished, so then get must do if it can.
	uninstalled := len(c.Root.Graph.Uninstalled) > 0
	if uninstalled && len(c.overridden()) > 0 {
		if err := c.FetchModules(); err != nil {
			return err
		}
		uninstalled = false
	}
	if initialised, err := c.Root.CheckBackend(); err != nil || (initialised && !uninstalled && !c.lacksProviders()) {
		return err
	}
	return c.init()
}

// FetchesProviders reports whether Prepare is going to write to the shared plugin
// cache, which it may not do while other roots run providers from there.
func (c *Client) FetchesProviders() bool {
	if c.Host.Plugins == nil || c.Start() != nil {
		return true
	}
	initialised, err := c.Root.CheckBackend()
	needed := !initialised || c.lacksProviders() || len(c.Root.Graph.Uninstalled) > 0
	return err != nil || (needed && !c.Host.Plugins.HasAll(c.providers()))
}

// WithInit runs do. If Terraform answers that it needs init for a reason that the
// files do not show, init is run and do is tried once more.
func (c *Client) WithInit(do func() error) error {
	err := do()
	// The pool provider may be left only in the state.
	if tfdiag.Names(err, pool.Source) && !c.servesPool() {
		if err = c.serve(pool.Source); err == nil {
			err = do()
		}
	}
	if !c.initialised && tfdiag.Says(err, tfdiag.NeedsInit) {
		if err = c.init(); err == nil && c.Root.Graph.HasRemoteModules() {
			err = c.Root.Reload()
		}
		if err == nil {
			err = do()
		}
	}
	return err
}

func (c *Client) lacksProviders() bool {
	locked := plugins.ReadLock(c.Root.Dir)
	for source := range c.providers().Wanted {
		if !locked[source].IsIn(c.providersDir(), source) {
			return true
		}
	}
	return false
}

func (c *Client) providersDir() string { return filepath.Join(c.Root.DataPath(), "providers") }

func (c *Client) overridden() []string {
	return cliconfig.Read(c.Root.Env.Get, c.Program.Tofu).Overridden
}

// providers has those that init must install.
func (c *Client) providers() plugins.Root {
	wanted, overridden, attached := map[string][]string{}, c.overridden(), c.env().Get(reattachVariable)
	for source, constraints := range c.Root.Graph.Requirements() {
		if full := source.Full(c.Program.Tofu); !slices.Contains(overridden, full) &&
			!strings.Contains(attached, `"`+full+`"`) {
			wanted[full] = slices.Concat(wanted[full], constraints)
		}
	}
	return plugins.Root{Dir: c.Root.Dir, Tofu: c.Program.Tofu, Wanted: wanted}
}

// HasIdleProvider reports whether a provider is installed that the configuration
// neither uses nor gives an address. Only the state can then have objects of it.
func (c *Client) HasIdleProvider() bool {
	idle := plugins.ReadLock(c.Root.Dir)
	for _, provider := range c.Root.Graph.Providers() {
		if len(provider.Users) > 0 || provider.HasAddress() {
			delete(idle, provider.Source.Full(c.Program.Tofu))
		}
	}
	return len(idle) > 0
}

func (c *Client) init() error {
	c.initialised = true
	defer c.Root.Pin()
	c.Observer.Working("Initialising")
	// Only a module's code tells which providers it needs.
	if c.Root.Graph.AwaitsDownload() {
		if err := c.FetchModules(); err != nil {
			return err
		}
	}
	config := backendFlags(slices.Concat(c.Root.InitConfig, c.Root.BackendConfig))
	err := c.runInit(slices.Concat(c.Host.InitFlags, config), nil)
	switch {
	case LacksBackend(err):
		return cmp.Or(c.install(), err)
	case tfdiag.Says(err, tfdiag.NeedsMigration):
		return c.Root.BackendChanged("a state is left in the old place, and moving it needs your approval")
	case tfdiag.Names(err, "tfstage/pool") && !c.servesPool():
		if err = c.serve(pool.Source); err == nil {
			return c.init()
		}
	}
	return err
}

// runInit runs init with the shared plugin cache.
func (c *Client) runInit(secretFlags, env []string, flags ...string) error {
	return c.Host.Plugins.Guard(c.Host.Context, c.providers(), func(cacheDir string) error {
		through := c.forInit(environ.ShellLine(secretFlags)).with(append(env, valued("TF_PLUGIN_CACHE_DIR", cacheDir)...)...)
		return c.fetch(through, "init", append(flags, "-input=false")...)
	})
}

func backendFlags(items []string) []string {
	return lists.Map(items, func(item string) string { return "-backend-config=" + item })
}

// forInit passes flags in the environment, since they may hold credentials. It leaves
// out the root's workspace, which may not exist yet.
func (c *Client) forInit(flags string) *Client {
	hidesWorkspace := c.Root.Workspace != "" && c.Root.BackendType() != "cloud"
	return c.with("TF_CLI_ARGS_init=" + flags).with(when(hidesWorkspace, "TF_WORKSPACE=")...)
}

// FetchModules runs get, and reads what it fetched.
func (c *Client) FetchModules() error {
	if err := c.fetchBorrowed(); err != nil {
		return err
	}
	return c.fetch(c, "get")
}

// fetchBorrowed brings the default data folder up to date for a root that has another, if its sources lead there.
func (c *Client) fetchBorrowed(flags ...string) error {
	g := c.Root.Graph
	if g == nil || c.Root.DataPath() == filepath.Join(c.Root.Dir, graph.DefaultDataDir) {
		return nil
	}
	call, borrows := lists.Find(g.Nodes, func(n *graph.Node) bool { return graph.IsBorrowedSource(n.Origin.Source) })
	if !borrows {
		return nil
	} else if computed := g.ComputedCalls(); len(computed) > 0 {
		return fmt.Errorf("%s: %s is read from %s, which the roots of this folder share. So %s cannot take its source "+
			"or version from variables", call.Place(), call, graph.DefaultDataDir, computed[0])
	}
	return c.Host.Plugins.Guard(c.Host.Context, plugins.Root{Dir: c.Root.Dir}, func(string) error {
		_, err := c.with("TF_DATA_DIR=", "TF_WORKSPACE=").read("get", flags...)
		return err
	})
}

// fetch runs init or get through a client, showing only its warnings, and reads what it fetched.
func (c *Client) fetch(through *Client, command string, flags ...string) error {
	_, err := through.stream(command, c.earlyVariables(c.sourcesTakeVariables()), flags, func(message tfdiag.Message) {
		if message.Diagnostic != nil && !message.Diagnostic.Is(tfdiag.IncompleteLock) {
			c.Observer.Output(message)
		}
	})
	if err == nil && c.Root.Graph.AwaitsDownload() {
		err = c.Root.Reload()
	}
	if err != nil {
		return err
	}
	if unread := c.Root.Graph.Unread(); len(unread) > 0 {
		return fmt.Errorf("%s: the code of %s is not on disk even after %s", unread[0].Place(), unread[0], command)
	}
	return c.servePoolIfUsed()
}
