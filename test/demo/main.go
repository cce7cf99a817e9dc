// Command demo runs an example against the stand-in providers in a temporary folder.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"tfstage.internal/tfstage/test/testbed"
)

// step is a command, and the exit status that shows what it is meant to.
type step struct {
	line   string
	status int
}

var demos = map[string][]step{
	"sddc": {
		{"terraform apply -auto-approve", 1}, {"tfstage apply -auto-approve", 0},
		{"terraform plan -detailed-exitcode", 0}, {"tfstage destroy -auto-approve", 0},
	},
	"layers": {
		{"tfstage explain", 0}, {"tfstage plan", 0}, {"tfstage apply -auto-approve", 0},
		{"tfstage destroy -all -auto-approve", 0},
	},
}

func main() {
	example := flag.String("example", "sddc", "sddc or layers")
	picture := flag.String("svg", "", "draw the first two commands into this file")
	wrapped := flag.Bool("wrapped", false, "run terraform through a wrapper that hides its exit status")
	flag.Parse()
	if err := testbed.With(func(tools *testbed.Tools) error {
		return run(tools, *example, *picture, *wrapped)
	}); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(tools *testbed.Tools, example, picture string, wrapped bool) error {
	top, err := os.MkdirTemp("", "demo")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(top) }()
	s, err := prepare(tools, top, example)
	if err == nil && wrapped {
		err = s.Wrap()
	}
	if err != nil {
		return err
	}
	steps := demos[example]
	var transcript bytes.Buffer
	var out io.Writer = os.Stdout
	if picture != "" {
		steps, out = steps[:2], &transcript
	}
	for _, step := range steps {
		if _, err := fmt.Fprintf(out, "\n$ %s\n", step.line); err != nil {
			return err
		}
		cmd := s.Command(strings.Fields(step.line)...)
		cmd.Stdout, cmd.Stderr = out, out
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != step.status {
			return errors.Join(fmt.Errorf("%s should end with status %d", step.line, step.status), err)
		}
	}
	if picture != "" {
		return os.WriteFile(picture, draw(transcript.String()), 0o644)
	}
	if left := s.CloudHolds(); left != "" {
		return fmt.Errorf("the stand-in cloud still holds %s", left)
	}
	return nil
}

func prepare(tools *testbed.Tools, top, example string) (*testbed.Sandbox, error) {
	s, err := tools.NewSandbox(top, filepath.Join(top, "work"))
	if err != nil {
		return nil, err
	}
	s.Env = s.Env.With("TERM", os.Getenv("TERM")).With("NO_COLOR", os.Getenv("NO_COLOR"))
	source := filepath.Join(tools.Repo, "examples", example)
	switch example {
	case "sddc":
		if err := s.Copy(source, ""); err != nil {
			return nil, err
		}
		if result := s.Run("terraform", "init"); result.Status != 0 {
			return nil, errors.New(result.Said())
		}
		return s, nil
	case "layers":
		settings, err := os.ReadFile(filepath.Join(tools.Repo, "stages.yaml"))
		return s, errors.Join(err, s.Copy(source, "examples/layers"),
			s.Write(map[string]string{"stages.yaml": string(settings)}))
	}
	return nil, fmt.Errorf("there is no demo of %q", example)
}
