// Package terraform runs Terraform or OpenTofu in one root: it chooses the program, prepares
// the root, and builds each command line.
//
// Commands are started with os/exec. terraform-exec would drop TF_WORKSPACE, reorder
// -var and -var-file, and kill Terraform on a timer.
package terraform

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/plugins"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/scratch"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// Host is what all the roots of a run share.
type Host struct {
	*runner.Supervisor
	Env     environ.Env
	Scratch *scratch.Dir
	Finder  *binary.Finder
	Pool    pool.Server
	// Log receives TF_LOG output as it is written.
	Log io.Writer
	// InitFlags are added to an init that tfstage runs by itself.
	InitFlags []string
	// Plugins is set when several roots are initialised side by side.
	Plugins *plugins.Cache

	contention contention
	// unsaved has the states that keepUnsaved has copied, as keys.
	unsaved sync.Map
}

// Observer is told what happens in one root.
type Observer interface {
	// Working says what is going on out of sight, until the next call of any method.
	Working(activity string)
	Output(message tfdiag.Message)
	Notice(text string)
}

// Client is Terraform in one root.
type Client struct {
	Root     *root.Root
	Host     *Host
	Observer Observer
	// Program is set by Start.
	Program binary.Program
	// StatePath is the local state to name with -state, if any.
	StatePath string

	chdir string
	stdin io.Reader
	// added goes on top of the root's environment.
	added                             environ.Env
	isCopy, initialised, hasWorkspace bool
	// changes is how a copy's code differs from the root's.
	changes *shadow.Changes
	// lasts is set for a copy whose state outlives the run, and so must be locked.
	lasts bool
	// valueFiles has the private files written so far, by their content.
	valueFiles *sync.Map
	login      *login
}

// New makes a client. It starts nothing.
func New(host *Host, r *root.Root, observer Observer) *Client {
	return &Client{
		Root: r, Host: host, Observer: observer, StatePath: r.StatePath, chdir: r.Chdir, valueFiles: &sync.Map{},
		login: &login{},
	}
}

// Start chooses the program.
func (c *Client) Start() (err error) {
	if c.Program.Path != "" {
		return nil
	}
	program, err := c.Host.Finder.Find(c.Host.Context, c.Root.WorkingDir, needOf(c.Root))
	if err != nil {
		return err
	}
	if c.Program = program; c.Root.Graph == nil {
		return nil
	}
	return cmp.Or(c.Root.ReadAs(program.Tofu), c.servePoolIfUsed())
}

func needOf(r *root.Root) binary.Need {
	need := binary.Need{
		Signs: r.Signs, Chdir: r.Chdir, Env: r.Env, Named: r.Env.Get("TFSTAGE_TERRAFORM"), NamedBy: "TFSTAGE_TERRAFORM",
	}
	if named := r.Settings.Binary; need.Named == "" && named.Value != "" {
		need.Named, need.NamedBy = named.Value, named.Place
		if filepath.Base(named.Value) != named.Value {
			need.Named = source.Resolve(r.Settings.Dir, named.Value)
		}
	}
	if constraint := r.Settings.Version; constraint.Value != "" {
		need.Versions = append(need.Versions, binary.Constraint{Text: constraint.Value, Place: constraint.Place})
	}
	if r.Graph != nil {
		for _, module := range r.Graph.Modules() {
			for _, text := range module.RequiredVersions {
				need.Required = append(need.Required, binary.Constraint{
					Text: text, Place: "required_version in " + filepath.Join(r.Path, module.Dir),
				})
			}
		}
	}
	return need
}

func (c *Client) env() environ.Env { return append(c.Env().Without("TF_CLI_ARGS"), c.added...) }

// with returns the client with more in its environment. An empty value is like none.
func (c *Client) with(entries ...string) *Client {
	other := *c
	other.added = slices.Concat(c.added, entries)
	return &other
}

// command prepares a process. The variables' flags come between the command's words and the rest.
func (c *Client) command(words string, variables []source.Assignment, rest []string) (*exec.Cmd, error) {
	flags, err := c.varFlags(variables)
	args := slices.Concat(valued("-chdir", c.chdir), strings.Fields(words), flags, rest)
	cmd := runner.Command(c.Root.WorkingDir, c.env(), c.Program.Path, args...)
	cmd.Stdin = c.stdin
	return cmd, err
}

// stream runs a command, and hands over all but its errors as they are written.
func (c *Client) stream(
	command string, variables []source.Assignment, args []string, each func(tfdiag.Message),
) (result tfdiag.Result, err error) {
	err = c.amongOthers(command, args, func() error {
		result, err = c.streamOnce(command, variables, args, each)
		return err
	})
	return result, err
}

func (c *Client) streamOnce(
	command string, variables []source.Assignment, args []string, each func(tfdiag.Message),
) (result tfdiag.Result, err error) {
	cmd, err := c.command(command, variables, args)
	if err != nil {
		return result, err
	}
	var jsonErrors []tfdiag.Message
	var unsaved, unsavedInJSON error
	invocations, interrupted := tfdiag.Invocations{}, false
	take := func(message tfdiag.Message) {
		invocations.Note(message)
		interrupted = interrupted || message.Event == tfdiag.Interrupted // the signal may have gone to Terraform alone
		left := true
		if c.Root.StatePath == "" { // any -state is then tfstage's own
			message, left = message.Without(tfdiag.StateFlag)
		}
		if message.IsError() {
			jsonErrors, unsavedInJSON = append(jsonErrors, message), cmp.Or(unsavedInJSON, c.unsavedIn(message))
		} else if left {
			each(message)
		}
	}
	result.Status, err = c.Host.Stream(cmd,
		func(lines iter.Seq[string]) { tfdiag.Split(lines, slices.Contains(args, "-json"), take) },
		func(lines iter.Seq[string]) {
			c.readStderr(lines, func(message tfdiag.Message) {
				result.Trailer, unsaved = append(result.Trailer, message), cmp.Or(unsaved, c.unsavedIn(message))
			})
		})
	result.Trailer = append(result.Trailer, jsonErrors...)
	// Terraform drops the error of an action that it has stopped, and may then report success.
	if unfinished := invocations.Unfinished(); len(unfinished) > 0 && (interrupted || c.Host.Stopped()) {
		c.Observer.Notice(fmt.Sprintf("The interrupt came before %s had finished. A new plan may lack that action, and "+
			"any that were to follow it. `%s` runs one.", lists.Some(unfinished), c.Root.Command("apply", "-invoke=ADDRESS")))
		err = runner.ErrInterrupted
	}
	return result, cmp.Or(unsaved, unsavedInJSON, c.check(command, result, err))
}

// readStderr hands over what is not the log.
func (c *Client) readStderr(lines iter.Seq[string], each func(tfdiag.Message)) {
	env := c.Root.Env
	logging := env.Get("TF_LOG_PATH") == "" && env.Get("TF_LOG")+env.Get("TF_LOG_CORE")+env.Get("TF_LOG_PROVIDER") != ""
	tfdiag.Split(lines, false, func(message tfdiag.Message) {
		if message.Stderr = true; logging && message.Diagnostic == nil {
			_, _ = fmt.Fprintln(c.Host.Log, message.Text) // the display notes a failed write
		} else {
			each(message)
		}
	})
}

// capture runs a command that only reads, and returns its standard output.
func (c *Client) capture(command string, variables []source.Assignment, args ...string) (stdout []byte, err error) {
	err = c.amongOthers(command, args, func() error {
		stdout, err = c.captureOnce(command, variables, args)
		return err
	})
	return stdout, err
}

func (c *Client) captureOnce(command string, variables []source.Assignment, args []string) ([]byte, error) {
	cmd, err := c.command(command, variables, args)
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	status, err := c.Host.Run(cmd)
	result := tfdiag.Result{Status: status}
	c.readStderr(strings.Lines(stderr.String()), func(m tfdiag.Message) { result.Trailer = append(result.Trailer, m) })
	return stdout.Bytes(), c.check(command, result, err)
}

// read is capture for a command that plans nothing, and may need the variables all the same.
func (c *Client) read(command string, args ...string) ([]byte, error) {
	return c.capture(command, c.earlyVariables(c.Program.Tofu || c.needsEarlyVariables(command)), args...)
}

// check turns a status other than 0 into an error.
func (c *Client) check(command string, result tfdiag.Result, err error) error {
	switch {
	case err != nil || result.Status == 0:
		return err
	case c.Host.Stopped():
		return runner.ErrInterrupted
	}
	return result.Err(strings.Fields(command)[0])
}

// InCopy returns a client for a scratch copy of the root, and the function that removes it.
func (c *Client) InCopy(changes shadow.Changes) (*Client, func(), error) {
	base, err := c.Host.Scratch.Mkdir("copy-*")
	if err != nil {
		return nil, nil, err
	}
	remove := func() { _ = os.RemoveAll(base) } // the scratch folder goes anyway
	made, err := shadow.Make(c.Root, changes, base)
	if err == nil {
		twin := c.with("TF_DATA_DIR="+made.DataDir, "TF_WORKSPACE="+c.Root.CurrentWorkspace())
		twin.chdir, twin.StatePath, twin.isCopy, twin.initialised = made.Dir, made.StatePath, !changes.Live, true
		twin.changes = &changes
		if changes.Live && c.StatePath != "" {
			twin.StatePath = source.Resolve(c.Root.Dir, c.StatePath)
		} else if !changes.Live {
			err = twin.serve(shadow.FuseSource)
		}
		if err == nil {
			return twin, remove, nil
		}
	}
	remove()
	return nil, nil, err
}
