//go:build unix

package runner

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// group decides which process group children run in.
//
// Without a terminal each child has a group of its own, so signals reach it only
// through tfstage. With one it must share tfstage's, or a provisioner that reads
// the terminal would be stopped. Ctrl-C then reaches it directly, while `kill`
// aimed at tfstage does not, and the two look alike. A witness in the same group
// tells them apart: it dies of the first and survives the second.
type group struct {
	signals  chan<- os.Signal
	shared   bool
	underHup bool // nohup was used, so a hang-up is no request to stop
	witness  *exec.Cmd
	ask      io.WriteCloser
	answer   io.Reader
}

// deliveryTime lets a signal to the group reach all its members.
const deliveryTime = 50 * time.Millisecond

func joinGroup(signals chan<- os.Signal) *group {
	g := &group{signals: signals, underHup: signal.Ignored(syscall.SIGHUP)}
	signal.Notify(signals, syscall.SIGPIPE)
	g.watchHangUp()
	if terminal, err := os.Open("/dev/tty"); err == nil {
		g.shared = true
		_ = terminal.Close()
	}
	return g
}

func (g *group) watchHangUp() {
	if !g.underHup {
		signal.Notify(g.signals, syscall.SIGHUP)
	}
}

func (g *group) start(cmd *exec.Cmd) error {
	if !g.shared {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		return cmd.Start()
	}
	// A hang-up would kill Terraform with the state locked. It inherits this
	// indifference, and gets an interrupt from the supervisor instead.
	signal.Ignore(syscall.SIGHUP)
	defer g.watchHangUp()
	if g.witness == nil {
		g.startWitness()
	}
	return cmd.Start()
}

func (g *group) startWitness() {
	witness := exec.Command("/bin/sh", "-c", "while read -r _; do echo; done") //nolint:noctx // it ends with its input
	ask, askErr := witness.StdinPipe()
	answer, answerErr := witness.StdoutPipe()
	if askErr == nil && answerErr == nil && witness.Start() == nil {
		g.witness, g.ask, g.answer = witness, ask, answer
	}
}

// gotLastSignal reports whether the children have had the signal that tfstage
// just got. With no witness left it assumes so: a signal too few only takes longer.
func (g *group) gotLastSignal() bool {
	if !g.shared || g.witness == nil {
		return g.shared
	}
	time.Sleep(deliveryTime)
	_, err := g.ask.Write([]byte{'\n'})
	if err == nil {
		_, err = g.answer.Read(make([]byte, 1))
	}
	return err != nil
}

func (g *group) leave() {
	if g.witness != nil {
		_ = g.ask.Close()
		_ = g.witness.Wait()
	}
}

// keepOpen starts a process that takes over two pipes should tfstage be killed. A
// Terraform whose pipe has no reader dies, and leaves the state locked.
func keepOpen(stdout, stderr *os.File) (release func(), err error) {
	const script = "read -r _ || { cat <&3 & cat <&4; wait; } >/dev/null"
	keeper := exec.Command("/bin/sh", "-c", script) //nolint:noctx // it ends with its input
	keeper.ExtraFiles, keeper.SysProcAttr = []*os.File{stdout, stderr}, &syscall.SysProcAttr{Setpgid: true}
	keeper.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	input, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() {
		_, _ = input.Write([]byte{'\n'}) // one that has gone needs no telling
		_ = keeper.Wait()
	}, keeper.Start()
}

// kill takes a process's children along where it has a group of its own.
func (g *group) kill(process *os.Process) {
	if g.shared || syscall.Kill(-process.Pid, syscall.SIGKILL) != nil {
		_ = process.Kill() // it may have just ended
	}
}
