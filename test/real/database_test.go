//go:build real

package real

import (
	"fmt"
	"strings"
	"testing"
)

// rootInDatabase notes each creation in a file, and is slow enough for the others to meet its lock.
func rootInDatabase(schema string) string {
	return fmt.Sprintf(`terraform {
  backend "pg" {
    conn_str    = "dbname=postgres"
    schema_name = %q
  }
}
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "echo %[1]s-${terraform.workspace} >>../made; sleep 2" }
}
`, schema)
}

// holdInDatabase runs statements in a transaction that lasts until a query finds a row.
func (s sandbox) holdInDatabase(statements, until string) {
	wait := "DO $$ BEGIN WHILE NOT EXISTS (" + until + ") LOOP PERFORM pg_sleep(0.05); END LOOP; END $$"
	s.daemon("psql", "-d", "postgres", "-c", "BEGIN; "+statements+"; SELECT pg_advisory_lock(4711); "+wait+"; COMMIT")
	s.await("sh", "-c", "psql -d postgres -Atc 'SELECT objid FROM pg_locks' | grep -qx 4711")
}

func TestRootsInOneDatabase(t *testing.T) {
	t.Parallel()
	s := asPostgresAdmin(t)
	must(t, s.Write(map[string]string{
		"a/main.tf": rootInDatabase("a"), "b/main.tf": rootInDatabase("b"), "c/main.tf": rootInDatabase("c"),
		"stages.yaml": "roots:\n  a: { path: a }\n  b: { path: b }\n  c: { path: c }\n  test: { path: c, workspace: test }\n",
	}))
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	if made := s.ok("sort", "made"); made != "a-default\nb-default\nc-default\nc-test\n" {
		t.Fatal(made)
	}
	s.ok("tfstage", "plan", "-all", "-detailed-exitcode")
	s.ok("tfstage", "destroy", "-all", "-auto-approve")
}

func TestDatabaseSetUpByAnotherRun(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"sequence": "CREATE SEQUENCE public.global_states_id_seq AS bigint", "schema": "CREATE SCHEMA a",
	} {
		t.Run(name, func(t *testing.T) {
			s := asPostgresAdmin(t)
			must(t, s.Write(map[string]string{"a/main.tf": rootInDatabase("a")}))
			s.holdInDatabase(statement, "SELECT FROM pg_locks WHERE NOT granted")
			s.says("1 to add", "tfstage", "-chdir=a", "plan")
		})
	}
}

func TestDatabaseLockedByAnotherRun(t *testing.T) {
	t.Parallel()
	s := asPostgresAdmin(t)
	must(t, s.Write(map[string]string{"a/main.tf": rootInDatabase("a"), "b/main.tf": rootInDatabase("b")}))
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	s.holdInDatabase("SELECT pg_advisory_lock(id) FROM a.states", "SELECT WHERE false")
	said := s.fails("tfstage", "plan", "-all")
	if strings.Count(said, "Workspace is already locked") != 1 || !strings.Contains(said, "No changes") {
		t.Fatal(said)
	}
}
