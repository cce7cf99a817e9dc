//go:build real

package real

import (
	"fmt"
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

// asPostgresAdmin points the pg backend and the postgresql provider at one server.
func asPostgresAdmin(t *testing.T) sandbox {
	needs(t, "provider:postgresql")
	s := newSandbox(t, "")
	postgresStates(s)
	s.set("PGUSER=admin", "PGSSLMODE=disable")
	return s
}

func TestOwnDatabase(t *testing.T) {
	t.Parallel()
	s := asPostgresAdmin(t)
	s.lifeOfOwnBackend("postgresql_database.states", `terraform {
  required_providers { postgresql = { source = "cyrilgdn/postgresql" } }
  backend "pg" { conn_str = "dbname=states" }
}
resource "postgresql_database" "states" { name = "states" }
`)
}

// asKubernetesAdmin points the kubernetes backend and provider at one server.
func asKubernetesAdmin(t *testing.T) sandbox {
	needs(t, "etcd", "kube-apiserver", "openssl", "curl", "provider:kubernetes")
	s, port := newSandbox(t, ""), freePort()
	s.script("kubernetes", []string{"DIR=" + filepath.Join(s.Top, "own"), "PORT=" + port, "ETCD_PORT=" + freePort(),
		"PEER_PORT=" + freePort(), "TOKEN=own"}, "start", "token")
	must(t, s.Write(map[string]string{"own.json": kubeconfig("https://127.0.0.1:"+port, "own")}))
	s.set("KUBE_CONFIG_PATH=" + filepath.Join(s.Work, "own.json"))
	return s
}

func TestOwnNamespace(t *testing.T) {
	t.Parallel()
	s := asKubernetesAdmin(t)
	must(t, s.Write(map[string]string{"main.tf": `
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
	// With no controller here a namespace is never removed, so there is no way back to test.
	s.says("Finished in 2 stages", "tfstage", "apply", "-auto-approve", "-bootstrap")
	s.ok("tf", "plan", "-detailed-exitcode")
}

// A root is added in a new schema of a database that is there already, as one is in a new container on Azure.
func TestNewHomeInAnOldOne(t *testing.T) {
	t.Parallel()
	s := asPostgresAdmin(t)
	must(t, s.Write(map[string]string{"base/main.tf": `terraform {
  required_providers { postgresql = { source = "cyrilgdn/postgresql" } }
}
resource "postgresql_database" "states" { name = "states" }
`}))
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	must(t, s.Write(map[string]string{"base/app.tf": `resource "postgresql_schema" "app" {
  name     = "app"
  database = postgresql_database.states.name
}`, "app/main.tf": `terraform {
  backend "pg" {
    conn_str             = "dbname=states"
    schema_name          = "app"
    skip_schema_creation = true
  }
}
resource "terraform_data" "rest" {}
`}))
	s.says("terraform_data.rest will be created", "tfstage", "plan", "-all")
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	s.ok("psql", "--dbname=states", "-c", "DROP SCHEMA app CASCADE")
	if said := s.fails("tfstage", "plan", "-all"); !strings.Contains(said, "may be lost") {
		t.Fatal(said)
	}
}

// People select workspaces by hand, so stages.yaml need not name all that a database holds.
func TestOtherWorkspacesInAHome(t *testing.T) {
	t.Parallel()
	s := asPostgresAdmin(t)
	must(t, s.Write(map[string]string{"base/main.tf": `terraform {
  required_providers { postgresql = { source = "cyrilgdn/postgresql" } }
  backend "pg" { conn_str = "dbname=states" }
}
resource "postgresql_database" "states" { name = "states" }
`, "app/main.tf": `terraform {
  backend "pg" {
    conn_str    = "dbname=states"
    schema_name = "app"
  }
}
resource "terraform_data" "rest" {}
`, "stages.yaml": "roots:\n  base: { path: base }\n  app: { path: app }\n  test: { path: app, workspace: test }\n"}))
	s.ok("tfstage", "apply", "-all", "-bootstrap", "-auto-approve")
	s.ok("tfstage", "plan", "-all", "-bootstrap", "-destroy") // test is a root, which that destroy would empty
	for _, root := range []string{"app", "base"} {
		byHand := func(words ...string) { s.ok(append([]string{"tf", "-chdir=" + root}, words...)...) }
		must(t, s.Write(map[string]string{root + "/mark.tf": `output "mark" { value = "kept" }`}))
		byHand("init")
		byHand("workspace", "new", "prod")
		byHand("apply", "-refresh-only", "-auto-approve")
		byHand("workspace", "select", "default")
		said := s.fails("tfstage", "destroy", "-all", "-bootstrap", "-auto-approve")
		if !strings.Contains(said, `workspace "prod" of root `+root) {
			t.Fatal(said)
		}
		byHand("workspace", "select", "prod")
		s.says("kept", "tf", "-chdir="+root, "output", "mark")
		byHand("destroy", "-auto-approve")
		byHand("workspace", "select", "default")
	}
	s.says("1 destroyed", "tfstage", "destroy", "-all", "-bootstrap", "-auto-approve")
}

// A consul_key_prefix removes, in place, every key that it does not list.
func TestStateUnderConsulPrefix(t *testing.T) {
	t.Parallel()
	needs(t, "provider:consul")
	s := newSandbox(t, "")
	settings := consulStates(s)
	const prefix = "resource \"consul_key_prefix\" \"states\" {\npath_prefix = \"states/\"\nsubkeys = { a = 1 }\n%s\n}"
	must(t, s.Write(map[string]string{
		"base/main.tf": fmt.Sprintf(prefix, ""),
		"app/main.tf":  "terraform {\nbackend \"consul\" {\n" + settings("app") + "}\n}\n" + `output "n" { value = 1 }`,
	}))
	s.says("in order: base, app", "tfstage", "apply", "-all", "-auto-approve")
	if said := s.fails("tfstage", "apply", "-root=base", "-auto-approve"); !strings.Contains(said, "state of root app") {
		t.Fatal(said)
	}
	must(t, s.Write(map[string]string{"base/main.tf": fmt.Sprintf(prefix, "lifecycle { ignore_changes = [subkeys] }")}))
	s.ok("tfstage", "plan", "-all", "-detailed-exitcode")
	s.ok("tfstage", "destroy", "-all", "-auto-approve")
}

// Consul deletes by the text of a prefix, which need not end at a slash. Its client drops a slash that leads.
func TestStateUnderPartOfAName(t *testing.T) {
	t.Parallel()
	needs(t, "provider:consul")
	for _, prefix := range []string{"states/ap", "/states/", "/", ""} {
		t.Run(fmt.Sprintf("%q", prefix), func(t *testing.T) {
			s := newSandbox(t, "")
			settings := consulStates(s)
			must(t, s.Write(map[string]string{
				"base/main.tf": fmt.Sprintf(`resource "consul_key_prefix" "states" { path_prefix = %q }`, prefix),
				"app/main.tf":  "terraform {\nbackend \"consul\" {\n" + settings("app") + "}\n}\n" + `output "n" { value = 1 }`,
			}))
			s.ok("tfstage", "apply", "-root=base", "-auto-approve")
			s.ok("tfstage", "apply", "-root=app", "-auto-approve")
			said := s.fails("tfstage", "destroy", "-root=base", "-auto-approve")
			if !strings.Contains(said, "root app still has its backend from root base") {
				t.Fatal(said)
			}
			s.says("n = 1", "tf", "-chdir=app", "output")
			s.ok("tfstage", "destroy", "-all", "-auto-approve")
		})
	}
}
