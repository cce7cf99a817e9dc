//go:build real

package real

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// life describes an example's server, so that all go through the same steps.
type life struct {
	sandbox
	// stages is how many a first apply takes.
	stages int
	// probe is a command that asks the server itself for the objects, and prints want.
	probe func(secret string) []string
	want  string
	// identity prints something that changes if the objects are made again.
	identity func(secret string) []string
	// fallbacks counts the connections to the servers that the environment names.
	fallbacks []*atomic.Int32
}

func (l life) run() {
	apply := func(secret string, flags ...string) []string {
		return append([]string{"TF_VAR_secret=" + secret, "tfstage", "apply", "-auto-approve"}, flags...)
	}
	step := func(name, secret, says string, flags ...string) string {
		l.t.Log(name)
		l.says(says, apply(secret, flags...)...)
		l.says(l.want, l.probe(secret)...)
		l.ok(append([]string{"TF_VAR_secret=" + secret, "tf", "plan", "-detailed-exitcode"}, flags...)...)
		return l.ok(l.identity(secret)...)
	}
	created := step("create", "first-secret", fmt.Sprintf("Finished in %d stages", l.stages))
	rotated := step("rotate", "second-secret", "Finished in 2 stages")
	l.fails(l.probe("first-secret")...)
	updated := step("update in place", "second-secret", "Finished in 2 stages: 0 added, 1 changed, 0 destroyed",
		"-var=label=new")
	replaced := step("replace", "second-secret", "objects live on it", "-var=generation=2")
	if created != rotated || created != updated || created == replaced {
		l.t.Errorf("only a replacement may make the objects anew, and their identities were %q",
			[]string{created, rotated, updated, replaced})
	}
	// With the first generation asked for again, the destroy meets a closed gate.
	l.ok("TF_VAR_secret=second-secret", "tfstage", "destroy", "-auto-approve")
	l.fails(l.probe("second-secret")...)
	if left := l.ok("tf", "state", "list"); left != "" {
		l.t.Errorf("the state still has %s", left)
	}
	for _, connections := range l.fallbacks {
		if n := connections.Load(); n > 0 {
			l.t.Errorf("a fallback server got %d connections", n)
		}
	}
}

// fallBackToPostgres starts the server that the postgresql provider falls back to.
// It keeps the port that it was given, so the server stands at another loopback address.
func (s sandbox) fallBackToPostgres(frontPort string) *atomic.Int32 {
	port := freePort()
	s.script("postgres", []string{"DIR=" + filepath.Join(s.Top, "other-pg"), "PORT=" + port, "PASSWORD=other"}, "start",
		"password")
	s.set("PGHOST=127.0.0.2", "PGPORT="+frontPort, "PGPASSWORD=other", "PGSSLMODE=disable")
	return watch(s.t, "127.0.0.2:"+frontPort, port)
}

func psql(port, password, query string) []string {
	return []string{
		"PGPASSWORD=" + password, "psql", "--host=127.0.0.1", "--port=" + port, "--username=admin", "--dbname=postgres",
		"-Atc", query,
	}
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	needs(t, "initdb", "pg_ctl", "psql", "provider:postgresql")
	s, port := newSandbox(t, "postgres"), freePort()
	s.set("TF_VAR_port=" + port)
	s.script("postgres", []string{"DIR=.servers/postgres"})
	fallback := s.fallBackToPostgres(port)
	life{
		sandbox: s, stages: 2, want: "app owns app", fallbacks: []*atomic.Int32{fallback},
		probe: func(secret string) []string {
			return psql(port, secret, "SELECT datdba::regrole || ' owns ' || datname FROM pg_database")
		},
		identity: func(secret string) []string {
			return psql(port, secret, "SELECT system_identifier, 'app'::regrole::oid FROM pg_control_system()")
		},
	}.run()

	// The trap is real: plain Terraform, given the same start, reaches the other server.
	s.ok("TF_VAR_secret=x", "tfstage", "apply", "-auto-approve")
	if plain := s.Run("TF_VAR_secret=x", "tf", "plan", "-var=generation=2"); fallback.Load() == 0 {
		t.Errorf("plain Terraform did not reach the fallback, so this test shows nothing:\n%s", plain.Stderr)
	}
}

func TestVault(t *testing.T) {
	t.Parallel()
	needs(t, "vault", "initdb", "pg_ctl", "psql", "provider:vault", "provider:postgresql")
	s, port, databasePort, other := newSandbox(t, "vault"), freePort(), freePort(), freePort()
	s.script("vault", []string{"DIR=.servers/vault", "PORT=" + port})
	s.script("postgres", []string{"DIR=.servers/database"})
	s.script("vault", []string{"DIR=" + filepath.Join(s.Top, "other-vault"), "PORT=" + other, "TOKEN=other"}, "start",
		"token")
	front := freePort()
	connections := watch(t, "127.0.0.1:"+front, other)
	s.set("TF_VAR_port="+port, "TF_VAR_database_port="+databasePort, "VAULT_ADDR=http://127.0.0.1:"+front,
		"VAULT_TOKEN=other")
	vault := func(secret string) string {
		return "VAULT_ADDR=http://127.0.0.1:" + port + " VAULT_TOKEN=" + secret + " vault "
	}
	life{
		sandbox: s, stages: 3, want: "role app", fallbacks: []*atomic.Int32{connections, s.fallBackToPostgres(databasePort)},
		probe: func(secret string) []string { // with the password that Vault holds, ask the second server
			return []string{"sh", "-ec", "password=$(" + vault(secret) +
				"kv get -field=password apps/database); PGPASSWORD=$password " +
				strings.Join(psql(databasePort, "", `"SELECT 'role ' || rolname FROM pg_roles"`)[1:], " ")}
		},
		identity: func(secret string) []string {
			return []string{"sh", "-c", vault(secret) + "read -field=uuid sys/mounts/apps"}
		},
	}.run()
}

// A root that reads a secret by name waits in a plan for as long as another has yet to write it.
func TestSecretByName(t *testing.T) {
	t.Parallel()
	needs(t, "vault", "provider:vault")
	s, port := newSandbox(t, ""), freePort()
	s.script("vault", []string{"DIR=" + filepath.Join(s.Top, "vault"), "PORT=" + port, "TOKEN=own"}, "start", "token")
	s.set("VAULT_ADDR=http://127.0.0.1:"+port, "VAULT_TOKEN=own")
	s.ok("vault", "secrets", "enable", "-path=apps", "kv")
	must(t, s.Write(map[string]string{
		"writer/main.tf": `variable "secret" { default = "one" }
variable "other" { default = "one" }
resource "terraform_data" "other" { input = var.other }
resource "vault_kv_secret" "key" {
  path      = "apps/key"
  data_json = jsonencode({ value = var.secret })
}`,
		"reader/main.tf": `data "vault_kv_secret" "key" { path = "apps/key" }
output "value" { value = nonsensitive(data.vault_kv_secret.key.data.value) }`,
	}))
	const waits = "it reads what vault_kv_secret.key in root writer has yet to write"
	s.says(waits, "tfstage", "plan", "-all")
	s.says(`value = "one"`, "tfstage", "apply", "-all", "-auto-approve")
	s.says("unchanged (exact)", "tfstage", "plan", "-all", "-var=other=two")
	s.says(waits, "tfstage", "plan", "-all", "-var=secret=two")
}

// fallBackToKubernetes starts the server that the kubernetes provider falls back to.
func (s sandbox) fallBackToKubernetes() *atomic.Int32 {
	port, front := freePort(), freePort()
	s.script("kubernetes", []string{
		"DIR=" + filepath.Join(s.Top, "other"), "PORT=" + port, "ETCD_PORT=" + freePort(), "PEER_PORT=" + freePort(),
		"TOKEN=other",
	}, "start", "token")
	must(s.t, s.Write(map[string]string{"other.json": kubeconfig("https://127.0.0.1:"+front, "other")}))
	s.set("KUBE_CONFIG_PATH=" + filepath.Join(s.Work, "other.json"))
	return watch(s.t, "127.0.0.1:"+front, port)
}

func kubeconfig(server, token string) string {
	return `{"apiVersion": "v1", "kind": "Config", "current-context": "c",
"clusters": [{"name": "c", "cluster": {"server": "` + server + `", "insecure-skip-tls-verify": true}}],
"users": [{"name": "c", "user": {"token": "` + token + `"}}],
"contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}]}`
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	needs(t, "etcd", "kube-apiserver", "openssl", "curl", "provider:kubernetes")
	s, port := newSandbox(t, "kubernetes"), freePort()
	s.script("kubernetes", []string{"DIR=.servers/kubernetes"})
	connections := s.fallBackToKubernetes()
	s.set("TF_VAR_port="+port, "TF_VAR_etcd_ports=["+freePort()+","+freePort()+"]")
	widget := func(secret string) []string {
		return []string{
			"curl", "--silent", "--fail", "--insecure", "--noproxy", "*", "--header", "Authorization: Bearer " + secret,
			"https://127.0.0.1:" + port + "/apis/example.com/v1/namespaces/default/widgets/first",
		}
	}
	life{sandbox: s, stages: 3, want: `"size": 3`, probe: widget, identity: widget,
		fallbacks: []*atomic.Int32{connections}}.run()
}

// TestAzure only validates, which configures no provider and so contacts no cloud.
func TestAzure(t *testing.T) {
	t.Parallel()
	needs(t, "provider:azurerm")
	s := newSandbox(t, "azure-availability-sets")
	for _, dir := range []string{".", "broken"} { // the mistake is one that validate cannot see
		s.ok("tfstage", "-chdir="+dir, "init")
		s.says("The configuration is valid", "tfstage", "-chdir="+dir, "validate")
	}
	s.says("No findings", "tfstage", "check")
	if said := s.fails("tfstage", "-chdir=broken", "check"); !strings.Contains(said, `as = "master"`) {
		t.Errorf("check does not suggest a key:\n%s", said)
	}
}
