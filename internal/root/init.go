package root

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfconfig"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

// Prepare chooses the program, and runs init if the files show that it is needed.
func (r *Root) Prepare(observer Observer) error {
	if err := r.Start(); err != nil {
		return err
	}
	if err := binary.Supported(r.TF.Program); err != nil {
		return err
	}
	needed, err := r.needsInit()
	if err != nil || !needed {
		return err
	}
	// An init fails on a provider that is still unpublished, so it is run only if it must be.
	if len(r.Host.CLIConfig(r.TF.Tofu).Overridden) > 0 && len(r.Graph.Uninstalled) > 0 {
		if err := r.prepareWith(observer, r.TF.Env, "get"); err != nil {
			return err
		}
		if needed, err := r.needsMoreThanModules(); err != nil || !needed {
			return err
		}
	}
	return r.init(observer)
}

// FetchesProviders reports whether Prepare is going to write to the shared plugin
// cache, which it may not do while other roots run providers from there.
func (r *Root) FetchesProviders() bool {
	if r.Host.Plugins == nil || r.Start() != nil {
		return true
	}
	needed, err := r.needsInit()
	return err != nil || (needed && !r.Host.Plugins.hasAllOf(r))
}

// WithInit runs do. If Terraform answers that it needs init for a reason that the
// files do not show, init is run and do is tried once more.
func (r *Root) WithInit(observer Observer, do func() error) error {
	err := do()
	// The pool provider may be left only in the state.
	if runner.Mentions(err, pool.Source) && !r.servesPool() {
		if err = r.servePool(); err == nil {
			err = do()
		}
	}
	if !r.initialised && runner.Mentions(err, "terraform init", "tofu init", "Required plugins are not installed", "Failed to load plugin schemas") {
		if err = r.init(observer); err == nil && r.Graph.HasRemoteModules() {
			err = r.load(r.TF.Tofu)
		}
		if err == nil {
			err = do()
		}
	}
	return err
}

func (r *Root) needsInit() (bool, error) {
	needed, err := r.needsMoreThanModules()
	return needed || len(r.Graph.Uninstalled) > 0, err
}

func (r *Root) needsMoreThanModules() (bool, error) {
	if r.Graph.Root.Module.Backend != nil {
		recorded, err := backend.Initialised(r.DataPath())
		if err != nil || recorded == nil {
			return true, err
		}
		if err := r.refuseSwitch(recorded); err != nil {
			return true, err
		}
	}
	locked := readLock(r.Dir)
	for source := range r.providersToInstall() {
		entry, isLocked := locked[source]
		if !isLocked || !r.hasInstalled(source, entry.version) {
			return true, nil
		}
	}
	return false, nil
}

func (r *Root) hasInstalled(source, version string) bool {
	_, err := os.Stat(filepath.Join(r.DataPath(), "providers", source, version, platform))
	return err == nil
}

// providersToInstall maps full source addresses to their version constraints.
func (r *Root) providersToInstall() map[string][]string {
	wanted := map[string][]string{}
	overridden := r.Host.CLIConfig(r.TF.Tofu).Overridden
	for source, constraints := range r.Graph.Requirements() {
		full := source.Full(r.TF.Tofu)
		if !slices.Contains(overridden, full) && !strings.Contains(r.TF.Env.Get(reattachVariable), `"`+full+`"`) {
			wanted[full] = slices.Concat(wanted[full], constraints)
		}
	}
	return wanted
}

// HasIdleProvider reports whether a provider is installed that the configuration
// neither uses nor gives an address. Only the state can then have objects of it.
func (r *Root) HasIdleProvider() bool {
	idle := readLock(r.Dir)
	for _, provider := range r.Graph.Providers() {
		if len(provider.Users) > 0 || provider.HasAddress() {
			delete(idle, provider.Source.Full(r.TF.Tofu))
		}
	}
	return len(idle) > 0
}

// initFlags returns the -backend-config values and the other flags for init.
func (r *Root) initFlags() (backendConfig, others []string, err error) {
	words, err := tfargs.FromEnvironment("init", r.env.Without("TF_CLI_ARGS=").Get)
	if err != nil {
		return nil, nil, err
	}
	backendConfig, others, err = tfargs.InitFlags(words)
	return slices.Concat(backendConfig, r.BackendConfig), others, err
}

func (r *Root) init(observer Observer) error {
	if err := r.refuseToGuessState(); err != nil {
		return err
	}
	r.initialised = true
	observer.Working("Initialising")
	// Only a module's code tells which providers it needs.
	if r.Graph.AwaitsDownload() {
		if err := r.prepareWith(observer, r.TF.Env, "get"); err != nil {
			return err
		}
	}
	err := r.Host.Plugins.guard(r, func(env runner.Env) error { return r.runInit(observer, env) })
	if runner.Mentions(err, `remove the "-input=false" option`) {
		return r.backendChanged("a state is left in the old place, and moving it needs your approval")
	}
	if runner.Mentions(err, pool.Source, "tfstage/pool") && !r.servesPool() {
		if err = r.servePool(); err == nil {
			return r.init(observer)
		}
	}
	return err
}

func (r *Root) runInit(observer Observer, env runner.Env) error {
	backendConfig, flags, err := r.initFlags()
	if err != nil {
		return err
	}
	// These may hold credentials, so they stay off the command line.
	for _, item := range backendConfig {
		flags = append(flags, "-backend-config="+item)
	}
	if len(flags) > 0 {
		env = env.With("TF_CLI_ARGS_init", ShellLine(flags))
	}
	if r.Workspace != "" && r.BackendType() != "cloud" {
		env = env.Without("TF_WORKSPACE=") // it may not exist yet
	}
	return r.prepareWith(observer, env, "init", "-input=false")
}

// prepareWith runs init or get, showing only its warnings, and reads what it fetched.
func (r *Root) prepareWith(observer Observer, env runner.Env, args ...string) error {
	if r.TF.AtLeast("1.15.0", "1.8.0") { // module sources may use variables
		flags, err := r.initVarFlags()
		if err != nil {
			return err
		}
		args = append(args, flags...)
	}
	tf := *r.TF
	tf.Env = env
	result, err := tf.Stream(args, func(message runner.Message) {
		if message.Diagnostic != nil && !strings.HasPrefix(message.Diagnostic.Summary, "Incomplete lock file") {
			observer.Output(message)
		}
	})
	if err = tf.Check(args[0], result, err); err != nil {
		return err
	}
	if r.Graph.AwaitsDownload() {
		if err := r.load(r.TF.Tofu); err != nil {
			return err
		}
	}
	if unread := r.Graph.Unread(); len(unread) > 0 {
		return fmt.Errorf("%s: the code of %s is not on disk even after %s", tfconfig.Place(unread[0].Range()), unread[0], args[0])
	}
	return r.servePoolIfUsed()
}
