//go:build real

package real

import (
	"fmt"
	"strings"
	"testing"
)

// TestSplit cuts a root of the real postgresql provider in two, on real backends.
func TestSplit(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"pg", "s3"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			needs(t, "provider:postgresql")
			s := newSandbox(t, "")
			settings := postgresStates(s)
			if kind == "s3" {
				settings = s3States(s)
			}
			s.set("PGUSER=admin", "PGSSLMODE=disable")
			must(t, s.Write(map[string]string{"site/main.tf": fmt.Sprintf(`terraform {
  required_providers { postgresql = { source = "cyrilgdn/postgresql" } }
  backend %q {
%s}
}
resource "postgresql_role" "owner" {
  name      = "owner"
  login     = true
  superuser = true
  password  = "owner-password"
}
provider "postgresql" {
  alias    = "owner"
  username = postgresql_role.owner.name
  password = postgresql_role.owner.password
}
resource "postgresql_database" "app" {
  provider = postgresql.owner
  name     = "app"
}
`, kind, settings("site"))}))
			s.ok("tfstage", "-chdir=site", "apply", "-auto-approve")
			s.ok("tfstage", "-chdir=site", "split", "../data")
			s.says("sensitive(data.terraform_remote_state.site", "cat", "data/main.tf")
			s.fails("tf", "-chdir=site", "apply", "-auto-approve")
			s.says("postgresql_database.app moves here", "tfstage", "plan")
			if said := s.ok("tfstage", "apply", "-auto-approve"); strings.Count(said, "0 added, 0 changed, 0 destroyed") != 2 {
				t.Fatal(said)
			}
			s.ok("tf", "-chdir=site", "plan", "-detailed-exitcode")
			s.ok("tf", "-chdir=data", "plan", "-detailed-exitcode")
		})
	}
}

// An id need not tell objects apart: every consul_keys has the same, and a local_file has that of its content.
func TestMoveOntoANamesake(t *testing.T) {
	t.Parallel()
	for provider, c := range map[string]struct{ address, code string }{
		"consul": {"consul_keys.k", "resource \"consul_keys\" \"k\" {\nkey {\npath = %q\nvalue = \"v\"\n}\n}"},
		"local":  {"local_file.k", "resource \"local_file\" \"k\" {\nfilename = %q\ncontent = \"v\"\n}"},
	} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			needs(t, "provider:"+provider)
			s := newSandbox(t, "")
			if provider == "consul" {
				consulStates(s)
			}
			const stays = `resource "terraform_data" "stays" {}` + "\n"
			code := func(name string) string { return stays + fmt.Sprintf(c.code, name) }
			must(t, s.Write(map[string]string{"old/main.tf": code("first"), "new/main.tf": code("second")}))
			s.ok("tfstage", "apply", "-all", "-auto-approve")
			s.ok("cp", "old/terraform.tfstate", "unmoved")
			must(t, s.Write(map[string]string{
				"old/main.tf": stays,
				"stages.yaml": fmt.Sprintf("moves:\n  - { from: \"old:%s\", to: \"new:%[1]s\" }\n", c.address),
			}))
			if said := s.fails("tfstage", "apply", "-all", "-auto-approve"); !strings.Contains(said, "another object at") {
				t.Fatal(said)
			}
			s.says(c.address, "tf", "-chdir=old", "state", "list")

			// A run that stopped between its two writes goes on, also after the copy has been refreshed.
			s.ok("tf", "-chdir=new", "state", "rm", c.address)
			must(t, s.Write(map[string]string{"new/main.tf": code("first")}))
			s.ok("tfstage", "apply", "-all", "-auto-approve")
			s.ok("cp", "unmoved", "old/terraform.tfstate")
			s.ok("tf", "-chdir=new", "apply", "-refresh-only", "-auto-approve")
			s.ok("tfstage", "apply", "-all", "-auto-approve")
			s.fails("tf", "-chdir=old", "state", "show", c.address)
			s.says(`"first"`, "tf", "-chdir=new", "state", "show", c.address)
		})
	}
}
