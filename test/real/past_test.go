//go:build real

package real

import (
	"strings"
	"testing"
)

// deleteBase applies and commits a root named base, and then deletes its code.
func (s sandbox) deleteBase(code string) {
	needs(s.t, "git")
	must(s.t, s.Write(map[string]string{"base/main.tf": code, ".gitignore": ".terraform*\n*.tfstate*\n"}))
	s.ok("tfstage", "apply", "-root=base", "-auto-approve")
	s.ok("sh", "-ec", "git init -q . && git add -A && git commit -qm one && rm base/main.tf")
}

var destroyBase = []string{"tfstage", "destroy", "-root=base", "-at=HEAD", "-auto-approve"}

// keepsBaseFor holds that base cannot be destroyed from its earlier code while a root that is newer than that code
// needs it, and can be once that root has gone.
func (s sandbox) keepsBaseFor(app, reason string) {
	must(s.t, s.Write(map[string]string{"app/main.tf": app + "\n" + `resource "terraform_data" "kept" {}`}))
	s.ok("tfstage", "apply", "-root=app", "-auto-approve")
	if said := s.fails(destroyBase...); !strings.Contains(said, reason) {
		s.t.Fatal(said)
	}
	s.says("terraform_data.kept", "tf", "-chdir=app", "state", "list")
	s.ok("tfstage", "destroy", "-root=app", "-auto-approve")
}

const statesDatabase = `terraform {
  required_providers { postgresql = { source = "cyrilgdn/postgresql" } }
}
resource "postgresql_database" "states" { name = "states" }
`

func TestDeletedRootHousesANewOne(t *testing.T) {
	t.Parallel()
	s := asPostgresAdmin(t)
	s.deleteBase(statesDatabase)
	const app = "terraform {\nbackend \"pg\" { conn_str = \"dbname=states\" }\n}"
	s.keepsBaseFor(app, "serves the state of root app")

	// Another root is about to take the database over.
	must(t, s.Write(map[string]string{"heir/main.tf": statesDatabase + `import {
  to = postgresql_database.states
  id = "states"
}`}))
	s.keepsBaseFor(app, "serves the state of root app")
	s.says("1 destroyed", destroyBase...)
}

func TestDeletedRootManagesANewState(t *testing.T) {
	t.Parallel()
	needs(t, "provider:consul")
	s := newSandbox(t, "")
	settings := consulStates(s)
	s.deleteBase(`resource "consul_keys" "seed" {
  key {
    path   = "states/app"
    value  = jsonencode({ version = 4, serial = 0, lineage = "seed" })
    delete = true
  }
}`)
	s.keepsBaseFor("terraform {\nbackend \"consul\" {\n"+settings("app")+"}\n}", "holds the state of root app")
	s.says("1 destroyed", destroyBase...)
}

func TestDeletedRootWroteWhatIsRead(t *testing.T) {
	t.Parallel()
	needs(t, "provider:consul")
	s := newSandbox(t, "")
	consulStates(s)
	s.deleteBase(`resource "consul_keys" "host" {
  key {
    path   = "db/host"
    value  = "one"
    delete = true
  }
}`)
	s.keepsBaseFor(`data "consul_keys" "db" {
  key {
    name = "host"
    path = "db/host"
  }
}`, `reads the Consul key "db/host"`)
	s.ok("rm", "app/main.tf")
	s.says("1 destroyed", destroyBase...)
}

// The key outlives the database, so a failure there leaves a state that no backend holds.
func TestDeletedRootHoldsItsOwnState(t *testing.T) {
	t.Parallel()
	needs(t, "git")
	s := asPostgresAdmin(t)
	must(t, s.Write(map[string]string{".gitignore": ".terraform*\n", "base/main.tf": `terraform {
  required_providers { postgresql = { source = "cyrilgdn/postgresql" } }
  backend "pg" { conn_str = "dbname=states" }
}
resource "postgresql_database" "states" {
  name       = "states"
  depends_on = [terraform_data.key]
}
resource "terraform_data" "key" {
  provisioner "local-exec" {
    when    = destroy
    command = "printenv MAY_GO"
  }
}`}))
	s.ok("tfstage", "apply", "-root=base", "-bootstrap", "-auto-approve")
	s.ok("sh", "-ec", "git init -q . && git add -A && git commit -qm one && rm -r base")
	const advised = "tfstage destroy -root=base -at=HEAD -bootstrap"
	if said := s.fails(destroyBase...); !strings.Contains(said, advised) {
		t.Fatal(said)
	}
	s.fails(strings.Fields(advised + " -auto-approve")...)
	s.set("MAY_GO=yes")
	s.says("terraform_data.key: Destruction complete", strings.Fields(advised+" -auto-approve")...)
}
