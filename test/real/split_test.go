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
