//go:build real

package real

import (
	"strings"
	"testing"
)

// The database is the server here. It comes back under the same name, so nothing else shows a change.
func TestServerBehindAKeptAddress(t *testing.T) {
	t.Parallel()
	s := asPostgresAdmin(t)
	const code = `terraform {
  required_providers { postgresql = { source = "cyrilgdn/postgresql" } }
}
resource "postgresql_database" "app" {
  #key for_each = toset(["main"])
  name = "app"
}
resource "terraform_data" "name" { input = postgresql_database.app/*key*/.name }
provider "postgresql" {
  alias    = "app"
  database = terraform_data.name.output
}
resource "postgresql_schema" "kept" {
  provider = postgresql.app
  name     = "kept"
  lifecycle { prevent_destroy = true }
}
`
	must(t, s.Write(map[string]string{"main.tf": code}))
	s.ok("tfstage", "apply", "-auto-approve")
	said := s.fails("tfstage", "apply", "-auto-approve", "-replace=postgresql_database.app")
	if !strings.Contains(said, "prevent_destroy") {
		t.Fatal(said)
	}
	keyed := strings.NewReplacer("#key ", "", "/*key*/", `["main"]`).Replace(code)
	must(t, s.Write(map[string]string{"main.tf": keyed}))
	if said := s.fails("tfstage", "apply", "-auto-approve"); !strings.Contains(said, `postgresql_database.app["main"]`) {
		t.Fatal(said)
	}
	must(t, s.Write(map[string]string{"main.tf": strings.Replace(code, "true", "false", 1)}))
	s.says("1 object lives on it", "tfstage", "apply", "-auto-approve", "-replace=postgresql_database.app")
	s.ok("tf", "plan", "-detailed-exitcode")
}
