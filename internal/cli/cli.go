// Package cli is tfstage's commands. Any other goes to Terraform unchanged.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/layers"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/scratch"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/ui"
)

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	exitFailed  exitStatus = 1
	exitChanges exitStatus = 2
)

// app is one invocation.
type app struct {
	streams ui.Streams
	env     runner.Env
	chdir   string
	// words is the command line after -chdir.
	words   []string
	host    *root.Host
	display *ui.Display
	closers []func()
}

// Main runs the process's command line and returns its exit status.
func Main() int {
	a := &app{streams: ui.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, env: runner.Environ()}
	defer a.close()
	served, err := pool.ServeIfAsked()
	if !served {
		err = a.dispatch(os.Args[1:])
	}
	var status exitStatus
	switch {
	case err == nil:
	case errors.As(err, &status):
	case layers.IsShown(err) || errors.Is(err, runner.ErrInterrupted):
		status = exitFailed
	default:
		if a.display == nil {
			a.show(ui.Options{NoColor: slices.Contains(os.Args, "-no-color")})
		}
		a.display.Run().Fail(err)
		status = exitFailed
	}
	if a.display != nil && a.display.Failure() != nil {
		if failure := a.display.Failure(); !errors.Is(failure, syscall.EPIPE) {
			a.display.Run().Warn("The output is incomplete: " + failure.Error())
		}
		status = exitFailed
	}
	return int(status)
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
	a.closers = append(a.closers, a.display.Close)
}

// start sets up what a command that may run Terraform needs.
func (a *app) start(options ui.Options) error {
	supervisor := runner.Supervise()
	a.closers = append(a.closers, supervisor.Close)
	dir, err := scratch.New()
	if err != nil {
		return fmt.Errorf("no temporary folder could be made: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		select {
		case <-supervisor.Stopping():
			cancel()
		case <-ctx.Done():
		}
	}()
	options.Stop, options.Stopping = supervisor.Stop, supervisor.Stopping()
	a.show(options)
	announce := func(text string) { _, _ = fmt.Fprintln(a.display, text) }
	a.host = &root.Host{
		Context: ctx, Env: a.env, Supervisor: supervisor, Scratch: dir, Log: a.display,
		Finder: &binary.Finder{Env: a.env, Installer: binary.NewInstaller(a.env, announce)},
	}
	a.closers = append(a.closers, cancel, func() {
		if err := dir.Close(); err != nil {
			a.display.Run().Warn("Temporary files, which may hold secrets, are left: " + err.Error())
		}
	}, a.host.Pool.Close)
	return nil
}

// open reads the roots that a command is for, and shows what is odd about them.
func (a *app) open(args *tfargs.Args) (*layers.Repo, error) {
	repo, err := layers.Open(a.host, a.chdir, args)
	if repo != nil {
		a.warn(repo)
	}
	return repo, err
}

func (a *app) warn(repo *layers.Repo) {
	for _, warning := range repo.TakeWarnings() {
		a.display.Run().Warn(warning)
	}
}
