//go:build real

package real

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// A placeholder for a state is the state, once its root has run.
func TestStateAsAnObject(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "")
	s.serveAWS()
	seed := func(more string) string {
		return "resource \"aws_s3_object\" \"seed\" {\n" +
			"bucket = aws_s3_bucket.states.bucket\nkey = \"live/app.tfstate\"\n" + more + "\n}"
	}
	must(t, s.Write(map[string]string{
		"base/seed.tf": seed(""),
		"base/main.tf": `provider "aws" { s3_use_path_style = true }
resource "aws_s3_bucket" "states" {
  bucket        = "states"
  force_destroy = true
}`,
		"app/main.tf": `terraform {
  backend "s3" {
    bucket         = "states"
    key            = "live/app.tfstate"
    use_path_style = true
  }
}
resource "terraform_data" "kept" {}`,
	}))
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	// The provider takes two slashes for one, as where a prefix ends in a slash.
	doubled := seed("") + `
resource "aws_s3_object" "doubled" {
  bucket = "states"
  key    = "live//app.tfstate"
}`
	s.refusesEach(doubled, seed(`content = "{}"`), "")
	must(t, s.Write(map[string]string{"base/seed.tf": seed("tags = { harmless = true }")}))
	s.says("1 changed", "tfstage", "apply", "-root=base", "-auto-approve")
	s.says("terraform_data.kept", "tf", "-chdir=app", "state", "list")
	s.ok("tfstage", "destroy", "-all", "-auto-approve")
}

// The bucket gives no order here. Side by side, a placeholder could land on the other root's new state.
func TestStateAsAnObjectInAnOldBucket(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "")
	s.serveAWS()
	const aws = "provider \"aws\" { s3_use_path_style = true }\n"
	must(t, s.Write(map[string]string{"old/main.tf": aws + `resource "aws_s3_bucket" "b" { bucket = "states" }`}))
	s.ok("tfstage", "apply", "-root=old", "-auto-approve")
	s.ok("rm", "-r", "old")
	write := func(key, bucket string, count int) {
		must(t, s.Write(map[string]string{
			key + "/main.tf": fmt.Sprintf(`terraform {
  backend "s3" {
    bucket         = "states"
    key            = %q
    use_path_style = true
  }
}
resource "terraform_data" "kept" { count = %d }`, key, count),
			"seed/main.tf": aws + fmt.Sprintf(`data "aws_s3_bucket" "b" { bucket = "states" }
resource "aws_s3_object" "seed" {
  bucket = %s
  key    = %q
}`, bucket, key),
		}))
	}
	write("named", `"states"`, 1)
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	s.says("terraform_data.kept", "tf", "-chdir=named", "state", "list")
	s.ok("tfstage", "destroy", "-all", "-auto-approve")

	// Only the plan knows this name. The state stays empty, so the result does not depend on timing.
	write("found", "data.aws_s3_bucket.b.id", 0)
	if said := s.fails("tfstage", "apply", "-all", "-auto-approve"); !strings.Contains(said, "at the same time") {
		t.Fatal(said)
	}
	s.ok("tfstage", "apply", "-all", "-auto-approve", "-jobs=1")
}

// refusesEach applies each code as the root base, beside an app whose state must survive.
func (s sandbox) refusesEach(codes ...string) {
	s.t.Helper()
	for _, code := range codes {
		must(s.t, s.Write(map[string]string{"base/seed.tf": code}))
		if said := s.fails("tfstage", "apply", "-root=base", "-auto-approve"); !strings.Contains(said, "state of root app") {
			s.t.Fatal(said)
		}
	}
	s.says("terraform_data.kept", "tf", "-chdir=app", "state", "list")
}

func TestStateAsAConsulKey(t *testing.T) {
	t.Parallel()
	needs(t, "provider:consul")
	s := newSandbox(t, "")
	const seed = `resource "consul_keys" "seed" {
  key {
    path   = "states/app"
    value  = jsonencode({ version = 4, serial = 0, lineage = "seed" })
    delete = true
  }
}
`
	must(t, s.Write(map[string]string{
		"base/main.tf": `resource "terraform_data" "rest" {}`, "base/seed.tf": seed,
		"app/main.tf": "terraform {\nbackend \"consul\" {\n" + consulStates(s)("app") + "}\n}\n" +
			`resource "terraform_data" "kept" {}`,
	}))
	s.says("in order: base, app", "tfstage", "apply", "-all", "-auto-approve")
	s.refusesEach(seed, "") // the provider takes the state for drift

	must(t, s.Write(map[string]string{"app/seed.tf": seed}))
	if said := s.fails("tfstage", "apply", "-root=app", "-auto-approve"); !strings.Contains(said, "own state") {
		t.Fatal(said)
	}
	must(t, s.Write(map[string]string{"app/seed.tf": "", "base/seed.tf": seed}))
	s.ok("tfstage", "destroy", "-all", "-auto-approve")
}

// A secret is made in advance so that a role can be limited to its name.
const (
	stateSecret = `resource "kubernetes_secret_v1" "seed" {
  # data
  metadata {
    name = "tfstate-default-app"
    labels = {
      tfstate                        = true
      tfstateWorkspace               = "default"
      tfstateSecretSuffix            = "app"
      "app.kubernetes.io/managed-by" = "terraform"
    }
  }
}
`
	rootInSecret = `terraform {
  backend "kubernetes" {
    secret_suffix = "app"
    insecure      = true
  }
}
resource "terraform_data" "kept" {}
`
)

func TestStateAsASecret(t *testing.T) {
	t.Parallel()
	s := asKubernetesAdmin(t)
	edited := func(old, with string) string { return strings.Replace(stateSecret, old, with, 1) }
	must(t, s.Write(map[string]string{
		"base/main.tf": `resource "terraform_data" "rest" {}`, "base/seed.tf": stateSecret, "app/main.tf": rootInSecret,
	}))
	s.says("in order: base, app", "tfstage", "apply", "-all", "-auto-approve")
	s.says("No changes", "tfstage", "apply", "-root=base", "-auto-approve")
	s.refusesEach(edited("# data", "data = { a = 1 }"), edited("= true", "= false"), "")
	must(t, s.Write(map[string]string{"base/seed.tf": stateSecret}))
	s.ok("tfstage", "destroy", "-all", "-auto-approve")
}

// Modules and providers are fetched before any root runs, and the backend makes its secret when it is opened.
func TestStateAsASecretOfARootThatFetches(t *testing.T) {
	t.Parallel()
	const call = `module "m" { source = "ARCHIVE" }`
	for name, code := range map[string]struct{ base, app, module string }{
		"provider":     {base: stateSecret, app: `data "local_file" "own" { filename = "main.tf" }`},
		"module":       {base: stateSecret, app: call, module: `resource "terraform_data" "m" {}`},
		"fetched seed": {base: call, app: `data "local_file" "own" { filename = "main.tf" }`, module: stateSecret},
	} {
		t.Run(name, func(t *testing.T) {
			needs(t, "provider:local")
			s := asKubernetesAdmin(t)
			archive := filepath.Join(s.Top, "module.tar.gz")
			must(t, s.Write(map[string]string{
				".module/main.tf": code.module,
				"base/main.tf":    strings.ReplaceAll(code.base, "ARCHIVE", archive),
				"app/main.tf":     rootInSecret + strings.ReplaceAll(code.app, "ARCHIVE", archive),
			}))
			s.ok("tar", "-czf", archive, "-C", ".module", "main.tf")
			s.ok("tfstage", "apply", "-all", "-auto-approve")
			s.says("terraform_data.kept", "tf", "-chdir=app", "state", "list")
		})
	}
}
