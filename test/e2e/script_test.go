//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tfstage.internal/tfstage/test/testbed"
)

// TestScripts runs the scenarios in testdata. The commands that they are written in
// are the methods of scenario, listed in commands.
func TestScripts(t *testing.T) {
	t.Parallel()
	groups, err := os.ReadDir("testdata")
	must(t, err)
	for _, group := range groups {
		t.Run(group.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir: filepath.Join("testdata", group.Name()), Setup: setUp, Cmds: commands(), Condition: condition,
			})
		})
	}
}

func setUp(env *testscript.Env) error {
	top, err := os.MkdirTemp("", "e2e")
	if err != nil {
		return err
	}
	env.Defer(func() { _ = os.RemoveAll(top) })
	s, err := tools.NewSandbox(top, env.WorkDir)
	if err != nil {
		return err
	}
	env.Vars, env.Values[scenarioKey{}] = append(env.Vars, s.Env...), &scenario{Sandbox: s}
	return nil
}

// condition has [tofu], [mounts] for a private tmpfs, and [since:TERRAFORM:TOFU] for a feature's first releases.
func condition(name string) (bool, error) {
	switch parts := strings.Split(name, ":"); {
	case name == "tofu":
		return tools.Terraform.Tofu, nil
	case name == "mounts":
		//nolint:noctx // it ends at once
		return exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", os.TempDir()).Run() == nil, nil
	case len(parts) == 3 && parts[0] == "since":
		return tools.Terraform.AtLeast(parts[1], parts[2]), nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

type scenarioKey struct{}

type scenario struct {
	*testbed.Sandbox
	ts    *testscript.TestScript
	input string
	last  testbed.Result
}

func commands() map[string]func(*testscript.TestScript, bool, []string) {
	table := map[string]func(*testscript.TestScript, bool, []string){}
	for name, method := range map[string]func(*scenario, []string){
		"providers": (*scenario).providers, "example": (*scenario).example, "server": (*scenario).server,
		"replace": (*scenario).replace, "s3": (*scenario).s3,
		"by_hand": (*scenario).byHand, "answer": (*scenario).answer, "ok": (*scenario).ok, "exits": (*scenario).exits,
		"says": (*scenario).says, "never_says": (*scenario).neverSays, "shows": (*scenario).shows,
		"prints":  (*scenario).prints,
		"applies": (*scenario).applies, "commands": (*scenario).commands, "calls": (*scenario).calls,
		"no_writes": (*scenario).noWrites,
		"before":    (*scenario).before, "cloud_holds": (*scenario).cloudHolds, "settled": (*scenario).settled,
		"wrap": (*scenario).wrap, "output": (*scenario).output, "json": (*scenario).json,
	} {
		table[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			s, _ := ts.Value(scenarioKey{}).(*scenario)
			if s.ts, s.Work = ts, ts.MkAbs("."); negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			method(s, args)
		}
	}
	return table
}

func (s *scenario) equal(what string, got, want any) {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.ts.Fatalf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// providers [DIR...] declares the stand-in providers in each folder.
func (s *scenario) providers(dirs []string) {
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	for _, dir := range dirs {
		s.ts.Check(s.Write(map[string]string{filepath.Join(dir, "versions.tf"): testbed.Versions}))
	}
}

// s3 [BUCKET...] serves the stand-in buckets and makes these. In any file, #s3 becomes the settings for that.
func (s *scenario) s3(buckets []string) {
	stop, err := s.ServeS3()
	s.ts.Defer(stop)
	for _, bucket := range buckets {
		err = errors.Join(err, os.Mkdir(filepath.Join(s.Cloud, ".buckets", bucket), 0o750))
	}
	s.ts.Check(errors.Join(err, filepath.WalkDir(s.Work, func(path string, _ fs.DirEntry, _ error) error {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("#s3\n")) {
			return os.WriteFile(path, bytes.ReplaceAll(text, []byte("#s3\n"), []byte(testbed.S3Settings)), 0o600)
		}
		return nil
	})))
}

// wrap puts Terraform behind a wrapper that hides its exit status.
func (s *scenario) wrap([]string) { s.ts.Check(s.Wrap()) }

// example PATH [TO] copies a folder or file of this repository.
func (s *scenario) example(args []string) {
	s.ts.Check(s.Copy(filepath.Join(tools.Repo, args[0]), strings.Join(args[1:], "")))
}

// server NAME [OBJECT...] makes a server that no state knows of.
func (s *scenario) server(args []string) {
	s.ts.Check(os.Mkdir(filepath.Join(s.Cloud, args[0]), 0o750))
	for _, name := range append(args[1:], ".password") {
		s.ts.Check(os.WriteFile(filepath.Join(s.Cloud, args[0], name), nil, 0o600))
	}
}

// replace FILE OLD NEW edits a file.
func (s *scenario) replace(args []string) {
	text := s.ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		s.ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	s.ts.Check(s.Write(map[string]string{args[0]: strings.ReplaceAll(text, args[1], args[2])}))
}

func (s *scenario) quietly(words ...string) testbed.Result {
	result := s.Run(words...)
	if result.Status != 0 {
		s.ts.Fatalf("%s: exit status %d\n%s", strings.Join(words, " "), result.Status, result.Said())
	}
	return result
}

// by_hand [TARGET...] reaches a deployed state without tfstage, one -target a step.
func (s *scenario) byHand(targets []string) {
	s.quietly("tf", "init")
	for _, target := range targets {
		s.quietly("tf", "apply", "-auto-approve", "-target="+target)
	}
	s.quietly("tf", "apply", "-auto-approve")
}

// answer LINE... is the next command's input.
func (s *scenario) answer(lines []string) { s.input = strings.Join(lines, "\n") + "\n" }

// ok [NAME=value...] COMMAND... runs it with fresh logs.
func (s *scenario) ok(words []string) { s.exits(append([]string{"0"}, words...)) }

// exits STATUS [NAME=value...] COMMAND...
func (s *scenario) exits(args []string) {
	s.ClearLogs()
	cmd := s.Command(args[1:]...)
	cmd.Stdin, s.input = strings.NewReader(s.input), ""
	s.last = testbed.Finish(cmd)
	s.ts.Logf("%s", s.last.Said())
	s.equal("exit status", s.last.Status, args[0])
	left, _ := filepath.Glob(filepath.Join(s.Top, "tmp", "tfstage*"))
	s.equal("temporary files left", left, []string{})
}

// says TEXT... looks in the last command's output, whatever the letter case and line breaks.
func (s *scenario) says(phrases []string) {
	said := strings.ToLower(strings.Join(strings.Fields(s.last.Said()), " "))
	for _, phrase := range phrases {
		if !strings.Contains(said, strings.ToLower(phrase)) {
			s.ts.Fatalf("the output does not mention: %s", phrase)
		}
	}
}

// never_says TEXT... is its opposite.
func (s *scenario) neverSays(phrases []string) {
	for _, phrase := range phrases {
		if strings.Contains(s.last.Said(), phrase) {
			s.ts.Fatalf("the output mentions: %s", phrase)
		}
	}
}

// shows PATTERN matches a line of the output.
func (s *scenario) shows(args []string) {
	if !regexp.MustCompile("(?m)" + args[0]).MatchString(s.last.Said()) {
		s.ts.Fatalf("no line of the output matches: %s", args[0])
	}
}

// prints WORD... is all of standard output.
func (s *scenario) prints(words []string) {
	s.equal("standard output", strings.Fields(s.last.Stdout), words)
}

// applies N counts the last command's runs of `terraform apply`.
func (s *scenario) applies(args []string) { s.commands([]string{`(^| )apply `, args[0]}) }

// commands PATTERN N counts Terraform's command lines.
func (s *scenario) commands(args []string) {
	s.equal(fmt.Sprintf("commands matching %q among %q", args[0], s.Commands("")), len(s.Commands(args[0])), args[1])
}

// calls PATTERN N counts the last command's calls to the stand-in cloud.
func (s *scenario) calls(args []string) {
	s.equal(fmt.Sprintf("calls matching %q among %q", args[0], s.Calls("")), len(s.Calls(args[0])), args[1])
}

func (s *scenario) noWrites([]string) { s.calls([]string{"^(begin|create|update|delete) ", "0"}) }

// before A B compares the first calls that match each pattern.
func (s *scenario) before(patterns []string) {
	calls := s.Calls("")
	first := slices.IndexFunc(calls, regexp.MustCompile(patterns[0]).MatchString)
	if second := slices.IndexFunc(calls, regexp.MustCompile(patterns[1]).MatchString); first < 0 || second <= first {
		s.ts.Fatalf("%q did not happen before %q in %q", patterns[0], patterns[1], calls)
	}
}

// cloud_holds [NAME...] lists every server and object.
func (s *scenario) cloudHolds(names []string) {
	s.equal("the cloud holds", s.CloudHolds(), strings.Join(names, " "))
}

// settled [FLAG...] has plain Terraform find nothing left to do.
func (s *scenario) settled(flags []string) {
	s.quietly(append([]string{"tf", "plan", "-detailed-exitcode"}, flags...)...)
}

// output NAME JSON [DIR] checks a root output.
func (s *scenario) output(args []string) {
	dir := append(args[2:], ".")[0]
	s.equal("output "+args[0], s.pick(s.quietly("tf", "-chdir="+dir, "output", "-json", args[0]).Stdout, nil),
		s.pick(args[1], nil))
}

// json FILE PATH JSON checks part of a document. FILE may be stdout, and a step of * takes every element.
func (s *scenario) json(args []string) {
	document := s.last.Stdout
	if args[0] != "stdout" {
		document = s.ts.ReadFile(args[0])
	}
	s.equal(args[1], s.pick(document, strings.Split(args[1], ".")), s.pick(args[2], nil))
}

func (s *scenario) pick(document string, path []string) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader([]byte(document)))
	decoder.UseNumber()
	s.ts.Check(decoder.Decode(&value))
	text, err := json.Marshal(descend(value, path))
	s.ts.Check(err)
	return string(text)
}

func descend(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	list, isList := value.([]any)
	if !isList {
		object, _ := value.(map[string]any)
		return descend(object[path[0]], path[1:])
	}
	if index, err := strconv.Atoi(path[0]); err == nil && index < len(list) {
		return descend(list[index], path[1:])
	}
	each := make([]any, len(list))
	for i := range list {
		each[i] = descend(list[i], path[1:])
	}
	return each
}
