//go:build unix

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"tfstage.internal/tfstage/test/testbed"
)

// slow has a first stage that makes one server and then waits on another.
var slow = map[string]string{"versions.tf": testbed.Versions, "main.tf": gated + `
variable "seconds" { default = 100 }
resource "vmc_sddc" "slow" {
  sddc_name      = "slow"
  create_seconds = var.seconds
  depends_on     = [vmc_sddc.main]
}
`}

func (s sandbox) awaitCall(pattern string) {
	s.t.Helper()
	s.await(pattern, func() bool { return len(s.Calls(pattern)) > 0 })
}

func (s sandbox) isLocked() bool {
	_, err := os.Stat(filepath.Join(s.Work, ".terraform.tfstate.lock.info"))
	return err == nil
}

// stoppedCleanly checks what any single stop of slow must leave, and that a new run finishes.
func (s sandbox) stoppedCleanly(cmd *exec.Cmd) {
	s.t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		s.t.Fatalf("tfstage ended with %v, want exit status 1", err)
	}
	if s.isLocked() {
		s.t.Fatal("the state is still locked")
	}
	mentions(s.t, s.read("report.json"), `"status": "interrupted"`)
	mentions(s.t, s.read("terraform.tfstate"), `"sddc-a-`)
	if applies := s.Commands("^apply"); len(applies) != 1 {
		s.t.Fatalf("a further stage started: %q", applies)
	}
	s.ok("tfstage", "apply", "-auto-approve", "-var", "seconds=0")
	s.holds("sddc-a sddc-a/segment.web sddc-slow")
	if made := s.Calls("^create sddc sddc-a"); len(made) != 1 {
		s.t.Fatalf("the first server was lost and made again: %q", made)
	}
}

// detached keeps a process from the terminal that the tests may be run on.
func detached(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func TestSignals(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(pid int) error{
		"interrupt":       func(pid int) error { return syscall.Kill(pid, syscall.SIGINT) },
		"terminate group": func(pid int) error { return syscall.Kill(-pid, syscall.SIGTERM) },
		"hang up twice": func(pid int) error {
			defer func() { _ = syscall.Kill(pid, syscall.SIGHUP) }()
			return syscall.Kill(pid, syscall.SIGHUP)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, slow)
			cmd := detached(s.Command("tfstage", "apply", "-auto-approve", "-report=report.json"))
			must(t, cmd.Start())
			s.awaitCall("begin sddc slow")
			must(t, stop(cmd.Process.Pid))
			s.stoppedCleanly(cmd)
		})
	}
}

func TestClosedPipe(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, slow)
	cmd := detached(s.Command("tfstage", "apply", "-auto-approve", "-report=report.json"))
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	s.awaitCall("begin sddc slow")
	must(t, output.Close()) // noticed at Terraform's next "Still creating"
	s.stoppedCleanly(cmd)
}

func TestSecondRunMeetsTheLock(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, slow)
	first := detached(s.Command("tfstage", "apply", "-auto-approve", "-report=report.json"))
	must(t, first.Start())
	s.awaitCall("begin sddc slow")
	mentions(t, s.exits(1, "tfstage", "apply", "-auto-approve").Stderr, "Error acquiring the state lock")
	must(t, first.Process.Signal(syscall.SIGTERM))
	s.stoppedCleanly(first)
}

func TestInterruptReachesEveryRoot(t *testing.T) {
	t.Parallel()
	files := map[string]string{"after/main.tf": "data \"terraform_remote_state\" \"x\" {\n backend = \"local\"\n" +
		" config = { path = \"../left/terraform.tfstate\" }\n}"}
	for _, name := range []string{"left", "right"} {
		files[name+"/versions.tf"] = testbed.Versions
		files[name+"/main.tf"] = fmt.Sprintf("resource \"vmc_sddc\" \"x\" {\n sddc_name = %q\n create_seconds = 100\n}", name)
	}
	s := newSandbox(t, files)
	cmd := detached(s.Command("tfstage", "apply", "-all", "-auto-approve", "-report=report.json"))
	must(t, cmd.Start())
	s.awaitCall("begin sddc left")
	s.awaitCall("begin sddc right")
	must(t, cmd.Process.Signal(syscall.SIGINT))
	if cmd.Wait() == nil {
		t.Fatal("exit status 0 after an interrupt")
	}
	if report := s.read("report.json"); strings.Count(report, `"status": "interrupted"`) != 2 ||
		strings.Count(report, `"status": "skipped"`) != 1 {
		t.Fatalf("want two roots interrupted and one skipped:\n%s", report)
	}
	s.holds("")
}

func TestInterruptStartsNoFurtherRoot(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{
		"first/versions.tf": testbed.Versions, "second/versions.tf": testbed.Versions,
		"first/main.tf":  "resource \"vmc_sddc\" \"x\" {\n sddc_name = \"first\"\n create_seconds = 100\n}",
		"second/main.tf": `resource "vmc_sddc" "x" { sddc_name = "second" }`,
	})
	cmd := detached(s.Command("tfstage", "apply", "-all", "-jobs=1", "-auto-approve", "-report=report.json"))
	must(t, cmd.Start())
	s.awaitCall("begin sddc first")
	must(t, cmd.Process.Signal(syscall.SIGINT))
	if cmd.Wait() == nil {
		t.Fatal("exit status 0 after an interrupt")
	}
	mentions(t, s.read("report.json"), `"status": "skipped"`, "the run was interrupted")
	s.holds("")
}

// terminal is a command on a pseudo-terminal.
type terminal struct {
	sandbox
	cmd  *exec.Cmd
	tty  *os.File
	mu   sync.Mutex
	seen bytes.Buffer
	read int
}

func (s sandbox) onTerminal(words ...string) *terminal {
	term := &terminal{sandbox: s, cmd: s.Command(append([]string{"TERM=xterm"}, words...)...)}
	tty, err := pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 40, Cols: 120})
	must(s.t, err)
	// Only a file that does not block can be closed while it is being read.
	fd, err := syscall.Dup(int(tty.Fd()))
	must(s.t, errors.Join(err, syscall.SetNonblock(fd, true), tty.Close()))
	syscall.CloseOnExec(fd)
	term.tty = os.NewFile(uintptr(fd), "pty")
	s.t.Cleanup(func() { _ = term.tty.Close() })
	go func() { _, _ = io.Copy(term, term.tty) }()
	return term
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen.Write(p)
}

func (t *terminal) screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen.String()
}

// expect waits for text to appear after all that was expected before.
func (t *terminal) expect(text string) {
	t.t.Helper()
	if !testbed.Await(func() bool { return strings.Contains(t.screen()[t.read:], text) }) {
		t.t.Fatalf("never saw %q in:\n%s", text, t.screen())
	}
	t.read += strings.Index(t.screen()[t.read:], text) + len(text)
}

func (t *terminal) press(keys string) {
	_, err := t.tty.WriteString(keys)
	must(t.t, err)
}

func TestStopsOnATerminal(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*terminal){
		"Ctrl-C":        func(term *terminal) { term.press("\x03") },
		"kill":          func(term *terminal) { must(term.t, term.cmd.Process.Signal(syscall.SIGINT)) },
		"closed window": func(term *terminal) { must(term.t, term.tty.Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, slow)
			term := s.onTerminal("tfstage", "apply", "-auto-approve", "-report=report.json")
			s.awaitCall("begin sddc slow")
			stop(term)
			s.stoppedCleanly(term.cmd)
			if strings.Contains(term.screen(), "Two interrupts") {
				t.Fatalf("one signal arrived twice:\n%s", term.screen())
			}
		})
	}
}

// TestSecondCtrlC has a provider that will not stop, so only the second press ends the wait.
func TestSecondCtrlC(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{"versions.tf": testbed.Versions, "main.tf": gated})
	term := s.onTerminal("FAKE_LATENCY=100s", "tfstage", "apply", "-auto-approve")
	s.awaitCall("begin sddc a")
	term.press("\x03")
	term.expect("Interrupt received")
	term.press("\x03")
	term.expect("Interrupted. No further stage")
	if term.cmd.Wait() == nil || len(s.Commands("^apply")) != 1 || s.isLocked() {
		t.Fatalf("want a failure after one stage, and no lock:\n%s", term.screen())
	}
}

func TestPromptsOnATerminal(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, map[string]string{"versions.tf": testbed.Versions, "main.tf": gated + `
variable "password" { sensitive = true }
resource "terraform_data" "login" {
  input = var.password == "hunter2" ? "right" : "wrong"
  provisioner "local-exec" { command = "printf 'code: ' >/dev/tty; read code </dev/tty; echo $code >code.txt" }
}
`})
	term := s.onTerminal("tfstage", "apply")
	term.expect("Enter a value:")
	s.await("echo to be off", func() bool {
		//nolint:noctx // it returns at once
		state, err := exec.Command("stty", "-a", "-F", fmt.Sprintf("/proc/%d/fd/0", term.cmd.Process.Pid)).Output()
		return err != nil || strings.Contains(string(state), " -echo ")
	})
	term.press("hunter2\n")
	term.expect("Stage 1")
	term.expect("Enter a value:")
	term.press("yes\n")
	term.expect("code: ")
	term.press("123456\n")
	term.expect("Stage 2")
	term.expect("Enter a value:")
	term.press("\x03")
	term.expect("Interrupted")
	if term.cmd.Wait() == nil || strings.Contains(term.screen(), "hunter2") {
		t.Fatalf("want a failure, and the secret not echoed:\n%s", term.screen())
	}
	mentions(t, term.screen(), "\x1b[32m", "Planning")
	mentions(t, s.read("code.txt")+s.read("terraform.tfstate"), "123456", `"right"`)
	s.holds("sddc-a")

	for _, plain := range [][]string{{"NO_COLOR=1", "tfstage", "plan"}, {"tfstage", "plan", "-no-color"}} {
		term = s.onTerminal(append(plain, "-var=password=x")...)
		term.expect("Plan: 1 to add")
		must(t, term.cmd.Wait())
		if strings.Contains(term.screen(), "\x1b[1m") || strings.Contains(term.screen(), "\x1b[32m") {
			t.Fatalf("%q has colour: %q", plain, term.screen())
		}
	}
}

// TestRandomStops stops runs at random points. Nothing that was created may be
// missing from the state, and the next run must finish the job.
func TestRandomStops(t *testing.T) {
	t.Parallel()
	for seed, signal := range []syscall.Signal{
		syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT, syscall.SIGHUP,
	} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			s := newSandbox(t, map[string]string{"versions.tf": testbed.Versions, "main.tf": gated + `
resource "nsxt_edge" "gw" { display_name = "gw" }
provider "nsxt" {
  alias = "edge"
  host  = nsxt_edge.gw.url
}
resource "nsxt_policy_segment" "inner" {
  provider     = nsxt.edge
  display_name = "inner"
}
`})
			s.ok("tf", "init")
			for range 2 {
				s.stopAt(random, signal)
				state := ""
				if s.CloudHolds() != "" {
					state = s.read("terraform.tfstate")
				}
				for _, call := range s.Calls("^create ") {
					if id := call[strings.LastIndexAny(call, " .")+1:]; !strings.Contains(state, `"`+id+`"`) {
						t.Fatalf("%q happened, and the state lacks it:\n%s", call, state)
					}
				}
			}
			s.ok("tfstage", "apply", "-auto-approve")
			s.holds("edge-gw edge-gw/segment.inner sddc-a sddc-a/edge.gw sddc-a/segment.web")
			if made := s.Calls("^create "); len(made) != 4 {
				t.Fatalf("want each of 4 objects made once: %q", made)
			}
		})
	}
}

// stopAt signals a run soon after a random one of its Terraform commands has begun,
// and waits for every process of the run to end.
func (s sandbox) stopAt(random *rand.Rand, signal syscall.Signal) {
	begun := len(s.Commands("")) + 2 + random.IntN(7)
	cmd := detached(s.Command("FAKE_LATENCY=100ms", "tfstage", "apply", "-auto-approve"))
	// Every process inherits this pipe, so its end shows that the last has gone.
	alive, inherited, err := os.Pipe()
	must(s.t, err)
	cmd.ExtraFiles = []*os.File{inherited}
	must(s.t, errors.Join(cmd.Start(), inherited.Close()))
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, alive)
		close(ended)
	}()
	s.await("a Terraform command", func() bool {
		select {
		case <-ended:
			return true
		default:
			return len(s.Commands("")) >= begun
		}
	})
	time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
	_ = cmd.Process.Signal(signal) // the run may have finished
	<-ended
	_ = cmd.Wait()
	must(s.t, alive.Close())
	if s.isLocked() {
		s.t.Fatal("the state is still locked")
	}
}

// The hook holds the second question back until the other root is being applied.
func TestCtrlCAtAPromptSparesOtherRoots(t *testing.T) {
	t.Parallel()
	const held = `resource "terraform_data" "x" {
  provisioner "local-exec" { command = "touch ../started; until [ -e ../go-on ]; do sleep 0.1; done" }
}`
	s := newSandbox(t, map[string]string{
		"busy/main.tf": held, "asks/main.tf": `resource "terraform_data" "x" {}`,
		"stages.yaml": `rules: [{ match: asks, hooks: { before: "until [ -e ../started ]; do sleep 0.1; done" } }]`,
	})
	term := s.onTerminal("tfstage", "apply", "-report=report.json")
	term.expect("Enter a value")
	term.press("yes\n")
	term.expect("one Ctrl-C: busy (Applying)")
	term.expect("Enter a value")
	term.press("\x03")
	term.expect("Nothing was changed")
	must(t, s.Write(map[string]string{"go-on": ""}))
	if term.cmd.Wait() == nil {
		t.Error("a run with a declined root succeeded")
	}
	mentions(t, s.read("report.json"), `"status": "declined"`)
	mentions(t, s.read("report.json"), `"status": "applied"`)
}
