// Package runner runs one Terraform process: its arguments, environment, signals
// and output. It knows nothing of stages.
//
// Commands that change anything are started with os/exec. terraform-exec would
// drop TF_WORKSPACE, reorder -var and -var-file, and kill Terraform on a timer.
package runner

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"
)

// Program is a Terraform or OpenTofu binary.
type Program struct {
	Path    string
	Tofu    bool
	Version *version.Version
	// Wrapper, if set, is what the user's own commands go through.
	Wrapper string
}

// Name is the product's name.
func (p Program) Name() string {
	if p.Tofu {
		return "OpenTofu"
	}
	return "Terraform"
}

// AtLeast compares the version with the first release of each product that has a feature.
func (p Program) AtLeast(terraform, tofu string) bool {
	if p.Tofu {
		terraform = tofu
	}
	return p.Version.Core().GreaterThanOrEqual(version.Must(version.NewVersion(terraform)))
}

// Terraform starts a program in one root's setting.
type Terraform struct {
	Program
	// WorkingDir is where the process starts, and Chdir its -chdir. They differ
	// in what path.cwd gives. Either may be empty.
	WorkingDir, Chdir string
	Env               Env
	Supervisor        *Supervisor
	// Muted has the summaries of warnings that only tfstage's own arguments cause.
	Muted []string
	// Log receives TF_LOG output as it is written.
	Log io.Writer
}

// Result is how a process ended.
type Result struct {
	Status int
	// Trailer has the errors, and whatever else went to standard error.
	Trailer []Message
}

// Errors returns the error diagnostics.
func (r Result) Errors() []*Diagnostic {
	var diagnostics []*Diagnostic
	for _, message := range r.Trailer {
		if message.IsError() {
			diagnostics = append(diagnostics, message.Diagnostic)
		}
	}
	return diagnostics
}

// Failure is an error that Terraform has put in its own words.
type Failure struct {
	Command string
	Result
}

func (f *Failure) Error() string {
	if diagnostics := f.Errors(); len(diagnostics) > 0 {
		// Reports repeat this text, and a provider's own may hold a secret.
		return fmt.Sprintf("%s failed with %d error(s)", f.Command, len(diagnostics))
	}
	return fmt.Sprintf("%s ended with status %d", f.Command, f.Status)
}

func (t *Terraform) command(args []string) *exec.Cmd {
	if t.Chdir != "" {
		args = slices.Concat([]string{"-chdir=" + t.Chdir}, args)
	}
	cmd := exec.Command(t.Path, args...) //nolint:noctx // a context would kill Terraform; the supervisor lets it save
	cmd.Dir, cmd.Env = t.WorkingDir, t.Env
	if t.WorkingDir != "" {
		cmd.Env = t.Env.With("PWD", t.WorkingDir)
	}
	return cmd
}

// Stream runs a command and hands over its output as it is written.
func (t *Terraform) Stream(args []string, each func(Message)) (Result, error) {
	stdout, outErr := newOutput()
	defer stdout.close()
	stderr, errErr := newOutput()
	defer stderr.close()
	if err := errors.Join(outErr, errErr); err != nil {
		return Result{}, err
	}
	release, err := keepOpen(stdout.reader, stderr.reader)
	if err != nil {
		return Result{}, err
	}
	defer release()

	cmd := t.command(args)
	cmd.Stdout, cmd.Stderr = stdout.writer, stderr.writer
	var result Result
	var jsonErrors []Message
	var readers sync.WaitGroup
	readers.Go(func() {
		split(stdout.lines(&outErr), slices.Contains(args, "-json"), func(message Message) {
			if message.IsError() {
				jsonErrors = append(jsonErrors, message)
			} else if message, left := message.Without(t.Muted...); left {
				each(message)
			}
		})
	})
	readers.Go(func() { result.Trailer = t.trailer(stderr.lines(&errErr)) })
	status, err := t.Supervisor.Run(cmd)
	err = errors.Join(err, stdout.finish(), stderr.finish())
	readers.Wait()
	result.Status, result.Trailer = status, append(result.Trailer, jsonErrors...)
	return result, errors.Join(err, outErr, errErr)
}

func (t *Terraform) trailer(stderr iter.Seq[string]) []Message {
	logging := t.Env.Get("TF_LOG_PATH") == "" && t.Env.Get("TF_LOG")+t.Env.Get("TF_LOG_CORE")+t.Env.Get("TF_LOG_PROVIDER") != ""
	var trailer []Message
	split(stderr, false, func(message Message) {
		message.Stderr = true
		if logging && message.Diagnostic == nil {
			_, _ = fmt.Fprintln(t.Log, message.Text)
		} else {
			trailer = append(trailer, message)
		}
	})
	return trailer
}

// Capture runs a command that only reads, and returns its standard output.
func (t *Terraform) Capture(stdin string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := t.command(args)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	status, err := t.Supervisor.Run(cmd)
	return stdout.Bytes(), t.Check(args[0], Result{status, t.trailer(strings.Lines(stderr.String()))}, err)
}

// Check turns a status other than 0 into an error.
func (t *Terraform) Check(command string, result Result, err error) error {
	switch {
	case err != nil || result.Status == 0:
		return err
	case t.Supervisor.Stopped():
		return ErrInterrupted
	}
	return &Failure{command, result}
}

// Attach runs a command on the given streams and returns its exit status.
func (t *Terraform) Attach(args []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	users := *t
	users.Path = cmp.Or(t.Wrapper, t.Path)
	cmd := users.command(args)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	return t.Supervisor.Run(cmd)
}

// Mentions reports whether err is a failure whose text holds any of the phrases.
func Mentions(err error, phrases ...string) bool {
	var failure *Failure
	if !errors.As(err, &failure) {
		return false
	}
	return slices.ContainsFunc(failure.Trailer, func(message Message) bool {
		text := message.Plain()
		if d := message.Diagnostic; d != nil {
			text = d.Summary + " " + d.Detail
		}
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
	})
}

// Env is a process's environment, as NAME=value entries.
type Env []string

// Environ returns this process's environment.
func Environ() Env { return os.Environ() }

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// With returns a copy in which a variable is set.
func (e Env) With(name, value string) Env { return append(e.Without(name+"="), name+"="+value) }

// Without returns a copy with no entry that starts with prefix.
func (e Env) Without(prefix string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}
