//go:build unix

// Package e2e runs the built tfstage against real Terraform and the stand-in providers.
package e2e

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

var tools *testbed.Tools

func TestMain(m *testing.M) {
	// Under nohup, children would inherit an ignored SIGHUP. A handled one they do not.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	os.Exit(testbed.Main(func(built *testbed.Tools) int {
		tools = built
		// Terraform starts thousands of times here. Making a certificate for each provider would take half of that time.
		tools.Env = []string{"TF_DISABLE_PLUGIN_TLS=1", "GOGC=400"}
		return m.Run()
	}))
}

// sandbox is a testbed.Sandbox that fails its test.
type sandbox struct {
	*testbed.Sandbox
	t *testing.T
}

func newSandbox(t *testing.T, files map[string]string) sandbox {
	t.Helper()
	// Providers put sockets under it, whose paths must be short.
	top, err := os.MkdirTemp("", "e2e")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(top) })
	s, err := tools.NewSandbox(top, filepath.Join(top, "work"))
	must(t, err)
	must(t, s.Write(files))
	return sandbox{s, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s sandbox) exits(want int, words ...string) testbed.Result {
	s.t.Helper()
	result := s.Run(words...)
	if result.Status != want {
		s.t.Fatalf("%s: exit status %d, want %d\n%s", strings.Join(words, " "), result.Status, want, result.Said())
	}
	return result
}

func (s sandbox) ok(words ...string) testbed.Result {
	s.t.Helper()
	return s.exits(0, words...)
}

func (s sandbox) read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.Work, name))
	must(s.t, err)
	return string(text)
}

func (s sandbox) holds(want string) {
	s.t.Helper()
	if got := s.CloudHolds(); got != want {
		s.t.Fatalf("the cloud holds %q, want %q", got, want)
	}
}

func (s sandbox) await(what string, holds func() bool) {
	s.t.Helper()
	if !testbed.Await(holds) {
		s.t.Fatalf("gave up waiting for %s", what)
	}
}

func mentions(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("the output does not mention %q:\n%s", phrase, text)
		}
	}
}

// gated is the founding case: a segment on a server that does not exist yet.
const gated = `
resource "vmc_sddc" "main" { sddc_name = "a" }
provider "nsxt" { host = vmc_sddc.main.nsxt_reverse_proxy_url }
resource "nsxt_policy_segment" "web" { display_name = "web" }
`
