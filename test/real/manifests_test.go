//go:build real

package real

import (
	"fmt"
	"strings"
	"testing"
)

// manifests has the two ways to declare any Kubernetes object, and each provider's source.
var manifests = map[string]struct{ source, argument string }{
	"kubernetes": {"hashicorp/kubernetes", "manifest = %s"},
	"kubectl":    {"alekc/kubectl", "yaml_body = yamlencode(%s)"},
}

func manifest(provider, object string) string {
	return fmt.Sprintf("resource \"%s_manifest\" \"m\" {\n"+manifests[provider].argument+"\n}\n", provider, object)
}

func requiring(provider string) string {
	return fmt.Sprintf("terraform {\nrequired_providers { %s = { source = %q } }\n}\n",
		provider, manifests[provider].source)
}

// withEachManifest runs a test for both providers, on a server of its own each.
func withEachManifest(t *testing.T, test func(s sandbox, provider string)) {
	for provider := range manifests {
		t.Run(provider, func(t *testing.T) {
			needs(t, "provider:"+provider)
			test(asKubernetesAdmin(t), provider)
		})
	}
}

func TestNamespaceAsAManifest(t *testing.T) {
	t.Parallel()
	withEachManifest(t, func(s sandbox, provider string) {
		namespace := func(name, more string) string {
			return manifest(provider, `{ apiVersion = "v1", kind = "Namespace", metadata = { name = "`+name+`"`+more+` } }`)
		}
		in := func(name string) string {
			return strings.Replace(rootInSecret, "insecure", "namespace = \""+name+"\"\ninsecure", 1)
		}
		must(s.t, s.Write(map[string]string{
			"base/main.tf": requiring(provider) + `resource "terraform_data" "rest" {}`,
			"base/seed.tf": namespace("states", ""), "app/main.tf": in("states"),
		}))
		s.says("in order: base, app", "tfstage", "apply", "-all", "-auto-approve")
		s.refusesEach("", namespace("renamed", ""))
		must(s.t, s.Write(map[string]string{"base/seed.tf": namespace("states", `, labels = { team = "a" }`)}))
		s.says("1 changed", "tfstage", "apply", "-root=base", "-auto-approve")

		must(s.t, s.Write(map[string]string{"own/main.tf": requiring(provider) + in("own") + namespace("own", "")}))
		s.says("The state is now in", "tfstage", "apply", "-root=own", "-auto-approve", "-bootstrap")
		if said := s.fails("tfstage", "destroy", "-root=own", "-auto-approve"); !strings.Contains(said, "own state") {
			s.t.Fatal(said)
		}
	})
}

func TestStateAsAManifest(t *testing.T) {
	t.Parallel()
	withEachManifest(t, func(s sandbox, provider string) {
		seed := manifest(provider, `{
  apiVersion = "v1", kind = "Secret"
  metadata = {
    namespace = "default", name = "tfstate-default-app"
    labels = {
      tfstate = "true", tfstateWorkspace = "default", tfstateSecretSuffix = "app"
      "app.kubernetes.io/managed-by" = "terraform"
    }
  }
}`)
		must(s.t, s.Write(map[string]string{
			"base/main.tf": requiring(provider) + `resource "terraform_data" "rest" {}`,
			"base/seed.tf": seed, "app/main.tf": rootInSecret,
		}))
		s.says("in order: base, app", "tfstage", "apply", "-all", "-auto-approve")
		s.says("No changes", "tfstage", "apply", "-root=base", "-auto-approve")
		s.refusesEach(strings.Replace(seed, `tfstate = "true", `, "", 1),
			strings.Replace(seed, `"Secret"`, `"Secret", stringData = { tfstate = "" }`, 1), "")
		must(s.t, s.Write(map[string]string{"base/seed.tf": seed}))
		s.ok("tfstage", "destroy", "-all", "-auto-approve")
	})
}
