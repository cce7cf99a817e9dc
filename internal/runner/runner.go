// Package runner runs one process: its signals and its output. It knows nothing of Terraform.
package runner

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os/exec"
	"runtime"
	"sync"

	"tfstage.internal/tfstage/internal/environ"
)

// Lines takes in a process's output line by line, and must read it to its end.
type Lines func(iter.Seq[string])

// Stream runs a process, hands over its output as it is written, and returns its exit status.
func (s *Supervisor) Stream(cmd *exec.Cmd, onStdout, onStderr Lines) (int, error) {
	stdout, outErr := newOutput()
	defer stdout.close()
	stderr, errErr := newOutput()
	defer stderr.close()
	if err := errors.Join(outErr, errErr); err != nil {
		return 0, err
	}
	release, err := keepOpen(stdout.reader, stderr.reader)
	if err != nil {
		return 0, err
	}
	defer release()

	cmd.Stdout, cmd.Stderr = stdout.writer, stderr.writer
	var readers sync.WaitGroup
	readers.Go(func() { onStdout(stdout.lines(&outErr)) })
	readers.Go(func() { onStderr(stderr.lines(&errErr)) })
	status, err := s.Run(cmd)
	err = errors.Join(err, stdout.finish(), stderr.finish())
	readers.Wait()
	return status, errors.Join(err, outErr, errErr)
}

// Streams are a process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Status is an exit status as an error, which needs no message.
type Status int

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Attach runs a process that speaks for itself, and turns any status but 0 into an error.
func (s *Supervisor) Attach(cmd *exec.Cmd, streams Streams) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	status, err := s.Run(cmd)
	if err == nil && status != 0 {
		return Status(status)
	}
	return err
}

// Command prepares a process that starts in dir, or where tfstage did if that is empty.
func Command(dir string, env environ.Env, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...) //nolint:noctx // a context would kill it; the supervisor lets it save
	if cmd.Dir, cmd.Env = dir, env; dir != "" {
		cmd.Env = env.With("PWD", dir)
	}
	return cmd
}

// Shell prepares a user's command, as it is written.
func Shell(dir string, env environ.Env, line string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		return Command(dir, env, "cmd", "/C", line)
	}
	return Command(dir, env, "/bin/sh", "-c", line)
}
