//go:build unix

package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

func TestVeryLongLine(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 3<<20)
	s := newSandbox(t, map[string]string{"long.txt": long, "main.tf": `
resource "terraform_data" "long" { input = file("long.txt") }
resource "terraform_data" "after" { count = min(length(terraform_data.long.id), 1) }
`})
	if !strings.Contains(s.ok("tfstage", "apply", "-auto-approve").Stdout, `"`+long+"\"\n") {
		t.Error("the long line did not come through whole")
	}
	s.ok("tf", "plan", "-detailed-exitcode")
}

// TestProviderIsFetchedOnce initialises roots side by side from a mirror that counts downloads.
func TestProviderIsFetchedOnce(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(filepath.Join(filepath.Dir(tools.Mirror), "standin"))
	must(t, err)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	header := &zip.FileHeader{Name: "terraform-provider-vmc_v1.0.0"}
	header.SetMode(0o755)
	entry, err := writer.CreateHeader(header)
	must(t, err)
	_, err = entry.Write(program)
	must(t, errors.Join(err, writer.Close()))

	var downloads atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch filepath.Base(r.URL.Path) {
		case "index.json":
			_, _ = fmt.Fprint(w, `{"versions": {"1.0.0": {}}}`)
		case "1.0.0.json":
			_, _ = fmt.Fprintf(w, `{"archives": {%q: {"url": "provider.zip"}}}`, testbed.Platform)
		default:
			if r.Method == http.MethodGet {
				downloads.Add(1)
			}
			_, _ = w.Write(archive.Bytes())
		}
	}))
	defer server.Close()

	files := map[string]string{
		"cli.tfrc": fmt.Sprintf("provider_installation {\n network_mirror { url = %q }\n}", server.URL+"/"),
		"ca.pem":   string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}
	for i := range 5 {
		files[fmt.Sprintf("r%d/main.tf", i)] = fmt.Sprintf("terraform {\n required_providers {\n"+
			" vmc = { source = \"vmware/vmc\" }\n }\n}\nresource \"vmc_sddc\" \"x\" { sddc_name = \"r%d\" }", i)
	}
	s := newSandbox(t, files)
	s.Env = s.Env.With("TF_CLI_CONFIG_FILE", filepath.Join(s.Work, "cli.tfrc")).With("SSL_CERT_FILE",
		filepath.Join(s.Work, "ca.pem"))
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	s.holds("sddc-r0 sddc-r1 sddc-r2 sddc-r3 sddc-r4")
	s.ClearLogs()
	s.ok("tfstage", "plan", "-all", "-detailed-exitcode")
	if inits := s.Commands("^init"); downloads.Load() != 1 || len(inits) > 0 {
		t.Errorf("%d downloads and then the commands %q, want 1 and no init", downloads.Load(), inits)
	}
}
