//go:build real

package real

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The provider's block names only a path. The file is written by a resource, and lost with the checkout.
func TestGeneratedKubeconfig(t *testing.T) {
	t.Parallel()
	needs(t, "etcd", "kube-apiserver", "openssl", "curl", "provider:kubernetes", "provider:local")
	s, port := newSandbox(t, "kubernetes"), freePort()
	env := []string{"DIR=" + filepath.Join(s.Top, "own"), "PORT=" + port, "ETCD_PORT=" + freePort(),
		"PEER_PORT=" + freePort(), "TOKEN=own"}
	s.script("kubernetes", env)
	connections := s.fallBackToKubernetes()
	// What an earlier cluster left behind names the other server.
	stale, err := os.ReadFile(filepath.Join(s.Work, "other.json"))
	must(t, err)
	must(t, s.Write(map[string]string{"own.json": string(stale), "main.tf": `
resource "terraform_data" "cluster" {
  input = "https://127.0.0.1:` + port + `"
  provisioner "local-exec" { command = "export ` + strings.Join(env, " ") + `; sh server.sh start; sh server.sh token" }
}
resource "local_sensitive_file" "kubeconfig" {
  filename = "${path.module}/own.json"
  content  = <<END
` + kubeconfig("${terraform_data.cluster.output}", "own") + `
END
}
provider "kubernetes" { config_path = "own.json" }
resource "kubernetes_config_map_v1" "app" {
  metadata { name = "app" }
}
`}))
	s.set("TF_VAR_secret=unused")
	probe := []string{
		"curl", "--silent", "--insecure", "--noproxy", "*", "--header", "Authorization: Bearer own",
		"https://127.0.0.1:" + port + "/api/v1/namespaces/default/configmaps/app",
	}
	s.says("Finished in 2 stages", "tfstage", "apply", "-auto-approve")
	s.says(`"kind": "ConfigMap"`, probe...)
	s.ok("tf", "plan", "-detailed-exitcode")

	must(t, os.Remove(filepath.Join(s.Work, "own.json")))
	s.says("writes it first", "tfstage", "destroy", "-auto-approve")
	s.says("NotFound", probe...)
	if n := connections.Load(); n > 0 {
		t.Errorf("the other server got %d connections", n)
	}

	must(t, s.Write(map[string]string{"own.json": string(stale)}))
	s.Run("tf", "apply", "-auto-approve", "-target=kubernetes_config_map_v1.app")
	if connections.Load() == 0 {
		t.Error("plain Terraform did not reach the other server, so this test shows nothing")
	}
}

func TestPostgresStartsLate(t *testing.T) {
	t.Parallel()
	needs(t, "initdb", "pg_ctl", "psql", "provider:postgresql")
	s, port := newSandbox(t, "postgres"), freePort()
	dir := "DIR=" + filepath.Join(s.Top, "late")
	s.script("postgres", []string{dir})
	must(t, s.Write(map[string]string{"main.tf": `terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
resource "terraform_data" "server" {
  input = "127.0.0.1"
  provisioner "local-exec" { command = "(sleep 4; ` + dir + ` PORT=` + port + ` sh server.sh start) >log 2>&1 &" }
}
provider "postgresql" {
  host     = terraform_data.server.output
  port     = ` + port + `
  username = "admin"
  sslmode  = "disable"
}
resource "postgresql_role" "app" { name = "app" }
`}))
	// It asks for no password, since it would reject the provider until one was set.
	s.ok("sed", "-i", "s/scram-sha-256/trust/", "server.sh")
	s.set("TF_VAR_secret=unused")
	s.says("Waiting for terraform_data.server to answer (connection refused)", "tfstage", "apply", "-auto-approve")
	s.says("app", psql(port, "", "SELECT rolname FROM pg_roles")...)
	s.ok("tf", "plan", "-detailed-exitcode")
}
