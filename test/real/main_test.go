//go:build real

// Package real runs the examples against real servers and real providers, all on
// loopback. Every address that a provider could fall back to is a server started here.
package real

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

var tools *testbed.Tools

// providers has the real providers that were found.
var providers = map[string]bool{}

func TestMain(m *testing.M) {
	os.Exit(testbed.Main(func(built *testbed.Tools) int {
		tools = built
		for _, source := range []string{
			"cyrilgdn/postgresql", "hashicorp/vault", "hashicorp/kubernetes", "hashicorp/azurerm", "hashicorp/local",
			"hashicorp/aws", "hashicorp/consul", "hashicorp/helm", "alekc/kubectl",
		} {
			providers[filepath.Base(source)] = tools.AddRealProvider(source)
		}
		return m.Run()
	}))
}

// needs skips a test for want of a program or a provider:NAME. In CI it fails instead.
func needs(t *testing.T, names ...string) {
	t.Helper()
	var missing []string
	for _, name := range names {
		if provider, isProvider := strings.CutPrefix(name, "provider:"); isProvider && !providers[provider] {
			missing = append(missing, "the "+provider+" provider in the mirror that TFSTAGE_TEST_PROVIDERS names")
		} else if _, err := exec.LookPath(name); err != nil && !isProvider {
			missing = append(missing, name+" on PATH")
		}
	}
	if len(missing) > 0 && os.Getenv("CI") != "" {
		t.Fatalf("missing: %s", strings.Join(missing, ", "))
	} else if len(missing) > 0 {
		t.Skipf("missing: %s", strings.Join(missing, ", "))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type sandbox struct {
	*testbed.Sandbox
	t *testing.T
}

// newSandbox has a copy of the examples, and works in the one named.
func newSandbox(t *testing.T, example string) sandbox {
	t.Helper()
	top, err := os.MkdirTemp("", "real") // short, for the sake of sockets
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(top) })
	s, err := tools.NewSandbox(top, filepath.Join(top, "work"))
	must(t, err)
	if example != "" {
		must(t, s.Copy(filepath.Join(tools.Repo, "examples"), ""))
		s.Work = filepath.Join(s.Work, example)
	}
	return sandbox{s, t}
}

func (s sandbox) set(pairs ...string) { s.Env = append(s.Env, pairs...) }

func (s sandbox) ok(words ...string) string {
	s.t.Helper()
	result := s.Run(words...)
	if result.Status != 0 {
		s.t.Fatalf("%s: exit status %d\n%s", strings.Join(words, " "), result.Status, result.Said())
	}
	return result.Said()
}

func (s sandbox) says(phrase string, words ...string) {
	s.t.Helper()
	if said := s.ok(words...); !strings.Contains(said, phrase) {
		s.t.Fatalf("%s does not say %q:\n%s", strings.Join(words, " "), phrase, said)
	}
}

func (s sandbox) fails(words ...string) string {
	s.t.Helper()
	result := s.Run(words...)
	if result.Status == 0 {
		s.t.Fatalf("%s succeeded:\n%s", strings.Join(words, " "), result.Said())
	}
	return result.Said()
}

// script runs an example's server.sh for a server of the test's own, and stops that at the end.
func (s sandbox) script(example string, env []string, steps ...string) {
	s.t.Helper()
	run := func(step string) []string {
		return append(env[:len(env):len(env)], "sh", filepath.Join(tools.Repo, "examples", example, "server.sh"), step)
	}
	s.t.Cleanup(func() { s.Run(run("stop")...) })
	for _, step := range steps {
		s.ok(run(step)...)
	}
}

// daemon runs a server until the test ends.
func (s sandbox) daemon(words ...string) {
	cmd := s.Command(words...)
	must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// lastPort counts up from below the range that the system hands out by itself.
var lastPort atomic.Int32

func freePort() string {
	for {
		port := fmt.Sprint(21000 + lastPort.Add(2))                            // Vault also takes the one after its own
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil { //nolint:noctx // it returns at once
			_ = listener.Close()
			return port
		}
	}
}

// watch puts an address in front of a server's port, and counts the connections to it.
func watch(t *testing.T, front, port string) *atomic.Int32 {
	t.Helper()
	connections := &atomic.Int32{}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", front)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			connections.Add(1)
			if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+port); err == nil {
				go relay(server, client)
				go relay(client, server)
			}
		}
	}()
	return connections
}
