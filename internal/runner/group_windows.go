package runner

import (
	"os"
	"os/exec"
)

// group has nothing to arrange on Windows, where the console gives Ctrl-C to
// every process and no process can send it to another.
type group struct{}

func joinGroup(chan<- os.Signal) *group  { return &group{} }
func (*group) start(cmd *exec.Cmd) error { return cmd.Start() }
func (*group) gotLastSignal() bool       { return true }
func (*group) leave()                    {}

// keepOpen has nothing to do on Windows, where a write to a closed pipe only fails.
func keepOpen(_, _ *os.File) (release func(), err error) { return func() {}, nil }

func (*group) kill(process *os.Process) { _ = process.Kill() }
