//go:build real

package real

import (
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

// serveAWS starts moto, and points every AWS client at it.
func (s sandbox) serveAWS() {
	needs(s.t, "moto_server", "curl", "provider:aws")
	port := freePort()
	s.daemon("moto_server", "--host=127.0.0.1", "--port="+port)
	s.set(testbed.AWSEnv("http://127.0.0.1:" + port)...)
	s.set("HTTP_PROXY=http://127.0.0.1:" + port) // S3 Control puts the account before any host
	s.await("curl", "--silent", "--fail", "--noproxy", "*", "http://127.0.0.1:"+port+"/moto-api/")
}

func TestNewAccount(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "new-account")
	s.serveAWS()
	if said := s.fails("tfstage", "apply", "-all", "-auto-approve"); !strings.Contains(said, "aws_s3_bucket.states") {
		t.Fatal(said)
	}
	s.says("aws_ssm_parameter.log_group will be created", "tfstage", "plan", "-all", "-bootstrap")
	s.says("was checked there", "tfstage", "apply", "-all", "-bootstrap", "-auto-approve")
	s.ok("tf", "-chdir=state", "plan", "-detailed-exitcode")
	s.says("4 destroyed", "tfstage", "destroy", "-all", "-bootstrap", "-auto-approve")
	s.says("Nothing to destroy", "tfstage", "destroy", "-all", "-bootstrap", "-auto-approve")
}

// lifeOfOwnBackend takes a root that holds its own state from nothing, and back.
func (s sandbox) lifeOfOwnBackend(maker, code string) {
	must(s.t, s.Write(map[string]string{"main.tf": code + `resource "terraform_data" "rest" {}`}))
	for range 2 { // the second time, the folder is still initialised
		if said := s.fails("tfstage", "apply", "-auto-approve"); !strings.Contains(said, maker+" (main.tf") {
			s.t.Fatal(said)
		}
		s.says("Finished in 2 stages", "tfstage", "apply", "-auto-approve", "-bootstrap")
		s.ok("tf", "plan", "-detailed-exitcode")
		s.says("2 destroyed", "tfstage", "destroy", "-auto-approve", "-bootstrap")
	}
}

func TestOwnDatabase(t *testing.T) {
	t.Parallel()
	needs(t, "provider:postgresql")
	s := newSandbox(t, "")
	postgresStates(s)
	s.set("PGUSER=admin", "PGSSLMODE=disable")
	s.lifeOfOwnBackend("postgresql_database.states", `terraform {
  required_providers { postgresql = { source = "cyrilgdn/postgresql" } }
  backend "pg" { conn_str = "dbname=states" }
}
resource "postgresql_database" "states" { name = "states" }
`)
}

func TestOwnNamespace(t *testing.T) {
	t.Parallel()
	needs(t, "etcd", "kube-apiserver", "openssl", "curl", "provider:kubernetes")
	s, port := newSandbox(t, ""), freePort()
	s.script("kubernetes", []string{"DIR=" + filepath.Join(s.Top, "own"), "PORT=" + port, "ETCD_PORT=" + freePort(),
		"PEER_PORT=" + freePort(), "TOKEN=own"}, "start", "token")
	must(t, s.Write(map[string]string{"own.json": kubeconfig("https://127.0.0.1:"+port, "own"), "main.tf": `
terraform {
  backend "kubernetes" {
    secret_suffix = "main"
    namespace     = "states"
    insecure      = true
  }
}
resource "kubernetes_namespace_v1" "states" {
  metadata { name = "states" }
}
resource "terraform_data" "rest" {}
`}))
	s.set("KUBE_CONFIG_PATH=" + filepath.Join(s.Work, "own.json"))
	// With no controller here a namespace is never removed, so there is no way back to test.
	s.says("Finished in 2 stages", "tfstage", "apply", "-auto-approve", "-bootstrap")
	s.ok("tf", "plan", "-detailed-exitcode")
}
