package pool

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"tfstage.internal/tfstage/internal/disk"
)

const (
	pluginName = "terraform-provider-pool"
	// serveVariable makes tfstage serve the provider for the tfstage that started it.
	serveVariable = "TFSTAGE_SERVE_POOL"
)

// ServeIfAsked runs the provider when this process was started as one, either by
// Terraform under the plugin's name or by a Server. It reports whether it was.
func ServeIfAsked() (bool, error) {
	factory := providerserver.NewProtocol6(poolProvider{})
	if strings.HasPrefix(filepath.Base(os.Args[0]), pluginName) {
		return true, tf6server.Serve(Source, factory)
	}
	if os.Getenv(serveVariable) == "" {
		return false, nil
	}
	// Terraform needs it while winding down, so only the end of its input ends it.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	configs := make(chan *plugin.ReattachConfig)
	go func() {
		defer cancel()
		config := <-configs
		_ = json.NewEncoder(os.Stdout).Encode(map[string]any{
			"Protocol": config.Protocol, "ProtocolVersion": config.ProtocolVersion, "Pid": config.Pid, "Test": true,
			"Addr": map[string]string{"Network": config.Addr.Network(), "String": config.Addr.String()},
		})
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return true, tf6server.Serve(Source, factory, tf6server.WithDebug(ctx, configs, make(chan struct{})))
}

// Server serves the provider to the Terraform commands of one run, so that it
// needs no install. It is a process of its own because the plugin libraries log
// to standard error. The zero value starts on first use.
type Server struct {
	once    sync.Once
	cmd     *exec.Cmd
	input   io.Closer
	address json.RawMessage
	err     error
}

// Attach returns TF_REATTACH_PROVIDERS with the server added under a source address.
func (s *Server) Attach(current, source string) (string, error) {
	s.once.Do(func() { s.err = s.start() })
	if s.err != nil {
		return "", fmt.Errorf("the built-in provider did not start: %w", s.err)
	}
	attached := map[string]json.RawMessage{}
	if current != "" {
		if err := json.Unmarshal([]byte(current), &attached); err != nil {
			return "", fmt.Errorf("TF_REATTACH_PROVIDERS cannot be read: %w", err)
		}
	}
	attached[source] = s.address
	text, err := json.Marshal(attached)
	return string(text), err
}

func (s *Server) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self) //nolint:noctx // it ends with its input
	cmd.Env = append(os.Environ(), serveVariable+"=1", "TF_LOG_SDK=off")
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cmd, s.input = cmd, input
	s.address, err = bufio.NewReader(output).ReadBytes('\n')
	return err
}

// Close stops the server, if it was started.
func (s *Server) Close() {
	if s.cmd != nil {
		_ = s.input.Close()
		_ = s.cmd.Wait()
	}
}

// Install copies this program, under the plugin's name, into a filesystem mirror.
// With no folder given it uses the one that Terraform and OpenTofu search unasked.
func Install(mirror string) (string, error) {
	if mirror == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		mirror = filepath.Join(home, ".terraform.d", "plugins")
		if runtime.GOOS == "windows" {
			mirror = filepath.Join(os.Getenv("APPDATA"), "terraform.d", "plugins")
		}
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(mirror, Source, Version, runtime.GOOS+"_"+runtime.GOARCH, pluginName+"_v"+Version)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	// Lock files hold the installed copy's checksum, and one version always
	// behaves the same, so a copy that is there stays.
	if disk.Exists(path) {
		return path, nil
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return "", err
	}
	return path, disk.Publish(path, program, 0o755)
}
