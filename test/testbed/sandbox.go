package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"tfstage.internal/tfstage/internal/environ"
)

// Versions declares the stand-in providers.
const Versions = `terraform {
  required_providers {
    vmc  = { source = "vmware/vmc" }
    nsxt = { source = "vmware/nsxt" }
  }
}
`

// Sandbox is a work folder with a home, a temporary folder and a stand-in cloud of
// its own. On its PATH, `terraform` logs each command line, and `tf` does not.
type Sandbox struct {
	Top, Work, Cloud string
	Env              environ.Env
}

// NewSandbox makes one in the folder top. Its work folder is work.
func (t *Tools) NewSandbox(top, work string) (*Sandbox, error) {
	s := &Sandbox{Top: top, Work: work, Cloud: filepath.Join(top, "cloud")}
	bin := filepath.Join(top, "bin")
	var problems []error
	for _, dir := range []string{work, s.Cloud, bin, filepath.Join(top, "home"), filepath.Join(top, "tmp")} {
		problems = append(problems, os.MkdirAll(dir, 0o750))
	}
	s.Env = environ.Env{
		"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + filepath.Join(top, "home"),
		"TMPDIR=" + filepath.Join(top, "tmp"),
		"TF_CLI_CONFIG_FILE=" + filepath.Join(top, "cli.tfrc"), "CHECKPOINT_DISABLE=1", "TFSTAGE_NO_DOWNLOAD=1",
		"LANG=C.UTF-8",
		"FAKE_CLOUD=" + s.Cloud, "TOP=" + top, "REPO=" + t.Repo,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test",
		"GIT_COMMITTER_EMAIL=test@example.com",
	}
	s.Env = append(s.Env, t.Env...)
	return s, errors.Join(append(problems,
		os.Symlink(t.Tfstage, filepath.Join(bin, "tfstage")),
		os.Symlink(t.Terraform.Path, filepath.Join(bin, "tf")),
		WriteProgram(filepath.Join(bin, "terraform"),
			fmt.Sprintf("#!/bin/sh\necho \"$*\" >>\"$TOP/commands.log\"\nexec %s \"$@\"\n",
				environ.ShellLine([]string{t.Terraform.Path}))),
		os.WriteFile(filepath.Join(top, "cli.tfrc"),
			fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror { path = %q }\n}\n", t.Mirror), 0o600),
	)...)
}

// Wrap puts `terraform` behind a wrapper like that of setup-terraform, which passes on
// no input and turns status 2 into 0. Nothing tells tfstage that it is one.
func (s *Sandbox) Wrap() error {
	const wrapper = `#!/bin/sh
"$0.real" "$@" </dev/null
case $? in 0 | 2) exit 0 ;; esac
echo "::error::Terraform failed."
exit 1
`
	path := filepath.Join(s.Top, "bin", "terraform")
	return errors.Join(os.Rename(path, path+".real"), WriteProgram(path, wrapper))
}

// WriteProgram writes a script. No process may be started meanwhile: it would hold
// the file open for a moment, and running it would fail as "text file busy".
func WriteProgram(path, script string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(script), 0o700)
}

// Write puts files in the work folder.
func (s *Sandbox) Write(files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(s.Work, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750),
			os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// Copy puts a folder's code in the work folder, without what running it has left there.
func (s *Sandbox) Copy(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "terraform.tfstate"):
			return nil
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return s.Write(map[string]string{filepath.Join(to, strings.TrimPrefix(path, from)): string(content)})
	})
}

var assignment = regexp.MustCompile(`^[A-Z][A-Za-z0-9_]*=`)

// Command prepares a command in the work folder. Words of the form NAME=value
// before it set its environment.
func (s *Sandbox) Command(words ...string) *exec.Cmd {
	env := slices.Clone(s.Env)
	for ; assignment.MatchString(words[0]); words = words[1:] {
		env = append(env, words[0])
	}
	program := words[0]
	if own := filepath.Join(s.Top, "bin", program); filepath.Base(program) == program && exists(own) {
		program = own
	}
	cmd := exec.Command(program, words[1:]...) //nolint:noctx // go test's timeout ends a run that hangs
	cmd.Dir, cmd.Env = s.Work, env
	return cmd
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Result is how a command ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Said is all that the command printed.
func (r Result) Said() string { return r.Stdout + r.Stderr }

// Finish runs a command to its end.
func Finish(cmd *exec.Cmd) Result {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{Status: -1, Stderr: err.Error()}
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Run is Command and Finish.
func (s *Sandbox) Run(words ...string) Result { return Finish(s.Command(words...)) }

// ClearLogs forgets the calls and commands so far.
func (s *Sandbox) ClearLogs() {
	_ = os.Remove(filepath.Join(s.Cloud, "calls.log"))
	_ = os.Remove(filepath.Join(s.Top, "commands.log"))
}

func lines(path, pattern string) []string {
	text, _ := os.ReadFile(path) // none until something is logged
	matches := regexp.MustCompile(pattern).MatchString
	return slices.DeleteFunc(strings.Split(string(text), "\n"),
		func(line string) bool { return line == "" || !matches(line) })
}

// Calls returns the calls to the stand-in cloud that match a pattern.
func (s *Sandbox) Calls(pattern string) []string {
	return lines(filepath.Join(s.Cloud, "calls.log"), pattern)
}

// Commands returns the Terraform command lines that match a pattern.
func (s *Sandbox) Commands(pattern string) []string {
	return lines(filepath.Join(s.Top, "commands.log"), pattern)
}

// Await polls until a condition holds, and reports whether it did within two minutes.
func Await(holds func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

var randomPart = regexp.MustCompile(`^((?:sddc|edge)-[^/]*)-[a-z0-9]+`)

// CloudHolds lists every server and object, with the random part of server names cut.
func (s *Sandbox) CloudHolds() string {
	var names []string
	_ = fs.WalkDir(os.DirFS(s.Cloud), ".", func(path string, _ fs.DirEntry, _ error) error {
		if name := filepath.Base(path); !strings.HasPrefix(name, ".") && !strings.HasPrefix(path, ".") &&
			name != "calls.log" &&
			!strings.HasPrefix(name, "fail.") {
			names = append(names, randomPart.ReplaceAllString(path, "$1"))
		}
		return nil
	})
	slices.Sort(names)
	return strings.Join(names, " ")
}

// KillAt has tfstage killed outright once its nth Terraform command from now has ended. With 0 it is spared.
func (s *Sandbox) KillAt(n int) error {
	const wrapper = `#!/bin/sh
echo "$*" >>"$TOP/commands.log"
tf "$@"
status=$?
[ "$(wc -l <"$TOP/commands.log")" = %d ] && kill -9 $PPID
exit $status
`
	s.ClearLogs()
	return WriteProgram(filepath.Join(s.Top, "bin", "terraform"), fmt.Sprintf(wrapper, n))
}
