// Package cli is tfstage's commands. Any other goes to Terraform unchanged.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/orchestrate"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/scratch"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/ui"
)

// These end a command that has said all there is to say.
const (
	exitFailed  runner.Status = 1
	exitChanges runner.Status = 2
)

// app is one invocation.
type app struct {
	streams runner.Streams
	env     environ.Env
	chdir   string
	// words is the command line after -chdir.
	words []string
	host  *terraform.Host
	// initConfig has the -backend-config values of TF_CLI_ARGS_init.
	initConfig []string
	display    *ui.Display
	// console is for what concerns the run as a whole.
	console *ui.Console
	closers []func()
}

// Main runs the process's command line and returns its exit status.
func Main() int {
	return execute(os.Args[1:], os.Environ(), runner.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

func execute(words []string, env environ.Env, streams runner.Streams) int {
	a := &app{streams: streams, env: env}
	defer a.close()
	served, err := pool.ServeIfAsked()
	if !served {
		err = a.dispatch(words)
	}
	if needsMessage(err) {
		if a.display == nil {
			a.show(ui.Options{NoColor: slices.Contains(words, "-no-color")})
		}
		a.console.Fail(err)
	}
	status, isStatus := errors.AsType[runner.Status](err)
	if err != nil && !isStatus {
		status = exitFailed
	}
	if a.display != nil && a.display.Failure() != nil {
		if failure := a.display.Failure(); !errors.Is(failure, syscall.EPIPE) {
			a.console.Warn("The output is incomplete: " + failure.Error())
		}
		status = exitFailed
	}
	return int(status)
}

func needsMessage(err error) bool {
	return err != nil && !errors.As(err, new(runner.Status)) && !errors.Is(err, orchestrate.ErrShown) &&
		!errors.Is(err, runner.ErrInterrupted)
}

func (a *app) dispatch(words []string) (err error) {
	if binary.IsProbed(a.env) {
		return errors.New("this is tfstage, not Terraform")
	}
	if a.chdir, a.words, err = tfargs.TakeChdir(words); err != nil {
		return err
	}
	if len(a.words) > 0 && slices.Contains([]string{"-v", "-version", "--version"}, a.words[0]) {
		a.words[0] = "version"
	}
	// Terraform takes -help before the command too.
	if len(a.words) > 1 && isHelp(a.words[0]) {
		a.words = append(a.words[1:], a.words[0])
	}
	commands := a.commands()
	commands.InitDefaultHelpCmd()
	commands.InitDefaultCompletionCmd()
	own := len(a.words) == 0 || isHelp(a.words[0]) || strings.HasPrefix(a.words[0], cobra.ShellCompRequestCmd) ||
		slices.ContainsFunc(commands.Commands(), func(c *cobra.Command) bool { return c.Name() == a.words[0] })
	if !own {
		return a.passThrough(a.words)
	}
	commands.SetArgs(append([]string{}, a.words...))
	return commands.Execute()
}

func isHelp(word string) bool { return word == "-h" || word == "-help" || word == "--help" }

func (a *app) close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}

func (a *app) show(options ui.Options) {
	options.Env = a.env
	a.display = ui.New(a.streams, options)
	a.console, a.closers = a.display.Run(), append(a.closers, a.display.Close)
}

// start sets up what a command that may run Terraform needs.
func (a *app) start(options ui.Options) error {
	supervisor := runner.Supervise()
	a.closers = append(a.closers, supervisor.Close)
	dir, err := scratch.New()
	if err != nil {
		return fmt.Errorf("no temporary folder could be made: %w", err)
	}
	options.Stop, options.Stopping = supervisor.Stop, supervisor.Context.Done()
	a.show(options)
	announce := func(text string) { _, _ = fmt.Fprintln(a.display, text) }
	a.host = &terraform.Host{
		Supervisor: supervisor, Env: a.env, Scratch: dir, Log: a.display,
		Finder: &binary.Finder{Installer: binary.NewInstaller(a.env, announce)},
	}
	a.closers = append(a.closers, func() {
		if err := dir.Close(); err != nil {
			a.console.Warn("Temporary files, which may hold secrets, are left: " + err.Error())
		}
	}, a.host.Pool.Close)
	// Its flags that upgrade, or move or drop a state, are for an init that the user types.
	words, err := tfargs.FromEnvironment("init", a.env.Without("TF_CLI_ARGS=").Get)
	if err == nil {
		a.initConfig, a.host.InitFlags, err = tfargs.InitFlags(words)
	}
	return err
}

// located adds where and in what environment the command runs.
func (a *app) located(options repo.Options) repo.Options {
	options.Context, options.Chdir, options.Env, options.InitConfig = a.host.Context, a.chdir, a.env, a.initConfig
	return options
}

// open reads the roots that a command is for, and shows what is odd about them.
func (a *app) open(options repo.Options) (*repo.Repo, error) {
	roots, err := repo.Open(a.located(options))
	if a.host.Stopped() { // what git had yet to say is missing
		return nil, runner.ErrInterrupted
	} else if roots != nil {
		a.warn(roots)
	}
	return roots, err
}

func (a *app) warn(roots *repo.Repo) {
	for _, warning := range roots.TakeWarnings() {
		a.console.Warn(warning)
	}
}
