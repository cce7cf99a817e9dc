//go:build real

package real

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

// stateServer starts a server, and returns the settings that locate a state on it.
type stateServer func(s sandbox) (settings func(state string) string)

func postgresStates(s sandbox) func(string) string {
	needs(s.t, "initdb", "pg_ctl", "psql")
	port := freePort()
	s.script("postgres", []string{"DIR=" + filepath.Join(s.Top, "pg"), "PORT=" + port, "PASSWORD=test"}, "start",
		"password")
	s.set("PGHOST=127.0.0.1", "PGPORT="+port, "PGPASSWORD=test")
	return func(state string) string {
		return fmt.Sprintf("conn_str = \"postgres://admin@127.0.0.1:%s/postgres?sslmode=disable\"\nschema_name = %q\n", port,
			state)
	}
}

func consulStates(s sandbox) func(string) string {
	needs(s.t, "consul")
	port := freePort()
	s.daemon("consul", "agent", "-dev", "-bind=127.0.0.1", "-http-port="+port, "-server-port="+freePort(),
		"-serf-lan-port="+freePort(),
		"-serf-wan-port=-1", "-dns-port=-1", "-grpc-port=-1", "-hcl=disable_update_check=true")
	s.set("CONSUL_HTTP_ADDR=127.0.0.1:" + port)
	s.await("sh", "-c", "curl --silent --noproxy '*' http://127.0.0.1:"+port+
		"/v1/health/state/passing | grep -q serfHealth")
	return func(state string) string {
		return fmt.Sprintf("address = \"127.0.0.1:%s\"\npath = \"states/%s\"\n", port, state)
	}
}

func s3States(s sandbox) func(string) string {
	needs(s.t, "minio", "curl")
	address, data := "127.0.0.1:"+freePort(), filepath.Join(s.Top, "minio")
	must(s.t, os.MkdirAll(filepath.Join(data, "states"), 0o750))
	s.daemon("MINIO_ROOT_USER=testing", "MINIO_ROOT_PASSWORD=testing-only", "MINIO_UPDATE=off", "MINIO_BROWSER=off",
		"minio", "server", "--address="+address, data)
	s.set("AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing-only", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL=http://"+address)
	s.await("curl", "--silent", "--fail", "--noproxy", "*", "http://"+address+"/minio/health/cluster")
	return func(state string) string {
		return fmt.Sprintf("bucket = \"states\"\nkey = \"%s.tfstate\"\nregion = \"us-east-1\"\n"+
			"endpoints = { s3 = \"http://%s\" }\nuse_path_style = true\n", state, address) +
			"skip_credentials_validation = true\nskip_requesting_account_id = true\nskip_metadata_api_check = true\n" +
			"skip_s3_checksum = true\n"
	}
}

func (s sandbox) await(words ...string) {
	if !testbed.Await(func() bool { return s.Run(words...).Status == 0 }) {
		s.t.Fatalf("the server never answered %s", strings.Join(words, " "))
	}
}

// network is a root's name that would break a shell or a pipeline if it were not kept as text.
const network = "net work's ${{ $(x) }}"

// layered has a server in a workspace of a partial backend, and a root that reads it.
func layered(kind string, settings func(string) string) map[string]string {
	return map[string]string{
		"stages.yaml": fmt.Sprintf(
			"roots:\n  %q: { path: network }\n  sddc: { workspace: prod, backend_config: [state.hcl] }\n", network),
		".gitignore":       ".terraform*\n",
		"sddc/versions.tf": testbed.Versions, "network/versions.tf": testbed.Versions,
		"sddc/state.hcl": settings("sddc"),
		"sddc/main.tf": fmt.Sprintf("terraform {\nbackend %q {}\n}\n", kind) + `
variable "name" { default = "a" }
resource "vmc_sddc" "main" { sddc_name = var.name }
output "host" { value = vmc_sddc.main.nsxt_reverse_proxy_url }
`,
		"network/main.tf": fmt.Sprintf("terraform {\nbackend %q {\n%s}\n}\ndata \"terraform_remote_state\" \"sddc\" {\n"+
			"backend = %[1]q\nworkspace = \"prod\"\nconfig = {\n%[3]s}\n}\n",
			kind, settings("network"), settings("sddc")) + `
provider "nsxt" { host = data.terraform_remote_state.sddc.outputs.host }
resource "nsxt_edge" "gw" { display_name = "gw" }
provider "nsxt" {
  alias = "edge"
  host  = nsxt_edge.gw.url
}
`,
		"network/inner.tf": "resource \"nsxt_policy_segment\" \"inner\" {\n" +
			"provider = nsxt.edge\ndisplay_name = \"inner\"\n}\n",
	}
}

func (s sandbox) holds(want string) {
	s.t.Helper()
	if got := s.CloudHolds(); got != want {
		s.t.Fatalf("the cloud holds %q, want %q", got, want)
	}
}

const built = "edge-gw edge-gw/segment.inner sddc-a sddc-a/edge.gw"

func TestLayersOnRealBackends(t *testing.T) {
	t.Parallel()
	for kind, server := range map[string]stateServer{"pg": postgresStates, "consul": consulStates, "s3": s3States} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, "")
			must(t, s.Write(layered(kind, server(s))))
			s.says("sddc\n"+network, "tfstage", "roots")
			s.says(`reads the output "host" of root sddc`, "tfstage", "plan", "-out=all.plan")
			s.ok("tfstage", "apply", "all.plan")
			s.holds(built)
			s.ok("tfstage", "plan", "-detailed-exitcode")
			if said := s.fails("tfstage", "plan", "-var=name=b"); !strings.Contains(said, "has nsxt_edge.gw") {
				t.Errorf("the server of another root's objects is not kept:\n%s", said)
			}

			// A rename behind a gate is checked against a copy of the remote state.
			must(t, s.Write(
				map[string]string{"network/inner.tf": "resource \"nsxt_policy_segment\" \"renamed\" {\n" +
					"provider = nsxt.edge\ndisplay_name = \"inner\"\n}\n" +
					"moved {\nfrom = nsxt_policy_segment.inner\nto = nsxt_policy_segment.renamed\n}\n"}))
			s.ClearLogs()
			if s.says("has moved to", "tfstage", "apply", "-auto-approve", "-root="+network); len(s.Commands("^apply")) != 1 {
				t.Errorf("want one stage: %q", s.Commands(""))
			}
			for range 2 {
				s.ok("tfstage", "destroy", "-all", "-auto-approve")
				s.holds("")
			}
		})
	}
}

const pgRoot = "terraform {\n  backend \"pg\" {}\n}\nresource \"terraform_data\" %q {}\n"

func withTwoDatabases(t *testing.T) sandbox {
	s := newSandbox(t, "")
	postgresStates(s)
	for _, name := range []string{"one", "two"} {
		s.ok("psql", "--username=admin", "--dbname=postgres", "-c", "CREATE DATABASE "+name)
	}
	return s
}

// TestDatabasesByLogin gives two roots one schema name, and each its database from export_command.
func TestDatabasesByLogin(t *testing.T) {
	t.Parallel()
	s := withTwoDatabases(t)
	const rules = "rules:\n  - export_command: echo PG_CONN_STR=dbname=$TFSTAGE_ROOT user=admin sslmode=disable\n"
	must(t, s.Write(map[string]string{
		"one/main.tf": fmt.Sprintf(pgRoot, "one"), "two/main.tf": fmt.Sprintf(pgRoot, "two"), "stages.yaml": rules,
	}))
	if said := s.fails("tfstage", "apply", "-all", "-auto-approve"); !strings.Contains(said, "name that in export too") {
		t.Fatalf("it does not say how to tell the states apart:\n%s", said)
	}
	must(t, s.Write(map[string]string{"stages.yaml": rules + "    export: { PGDATABASE: $folder }\n"}))
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	s.ok("tfstage", "plan", "-all", "-detailed-exitcode")
}

// TestDatabasesByInput gives two roots one schema name, and each its conn_str from a sensitive output.
func TestDatabasesByInput(t *testing.T) {
	t.Parallel()
	s := withTwoDatabases(t)
	const output = "output %q {\n  value = \"dbname=%s user=admin sslmode=disable\"\n  sensitive = true\n}\n"
	must(t, s.Write(map[string]string{
		"a/main.tf": fmt.Sprintf(pgRoot, "a"), "b/main.tf": fmt.Sprintf(pgRoot, "b"), "c/main.tf": fmt.Sprintf(pgRoot, "c"),
		"db/main.tf": fmt.Sprintf(output, "a", "one") + fmt.Sprintf(output, "b", "two") + fmt.Sprintf(output, "c", "one"),
		"stages.yaml": "rules: [{ match: [a, b, c], backend_inputs: { conn_str: db.a } },\n" +
			"  { match: b, backend_inputs: { conn_str: db.b } }, { match: c, backend_inputs: { conn_str: db.c } }]",
	}))
	s.ok("tfstage", "apply", "-root=db", "-auto-approve")
	said := s.fails("tfstage", "apply", "-all", "-auto-approve")
	if !strings.Contains(said, "the roots c (c/main.tf:2) and a") || strings.Contains(said, "/one") {
		t.Fatalf("it does not name the roots, or it names the database:\n%s", said)
	}
	s.says("terraform_data.b", "tfstage", "state", "list", "-root=b")
}
