//go:build real

package real

import (
	"strings"
	"testing"
)

const widgetsChart = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// helmRoot goes beside the server and the provider of examples/kubernetes.
const helmRoot = `
provider "helm" {
  kubernetes = { host = terraform_data.server.output.host, token = terraform_data.token.output, insecure = true }
}
resource "helm_release" "widgets" {
  name       = "widgets"
  chart      = "./chart"
  depends_on = [terraform_data.nodes]
}
resource "terraform_data" "nodes" {
  triggers_replace = terraform_data.server.id
  input            = terraform_data.server.output.dir
  provisioner "local-exec" { # it fails once the first cluster has gone
    when    = destroy
    command = "test -f ${self.output}/first-generation"
  }
}
resource "kubernetes_manifest" "widget" {
  manifest = { apiVersion = "example.com/v1", kind = "Widget", metadata = { name = "first", namespace = "default" } }
  #depends_on = [helm_release.widgets]
}

# A plan lacks this just as it lacks a resource that failed.
resource "kubernetes_config_map_v1" "none" {
  count = terraform_data.fixed.output
  metadata { name = "none" }
}
resource "terraform_data" "fixed" { input = 0 }
`

// A chart installs the kind of a custom resource, and loses it with the cluster.
func TestKindFromAChart(t *testing.T) {
	t.Parallel()
	needs(t, "etcd", "kube-apiserver", "openssl", "curl", "provider:kubernetes", "provider:helm")
	s, port := newSandbox(t, "kubernetes"), freePort()
	s.script("kubernetes", []string{"DIR=.servers/kubernetes"})
	connections := s.fallBackToKubernetes()
	s.set("TF_VAR_secret=own", "TF_VAR_port="+port, "TF_VAR_etcd_ports=["+freePort()+","+freePort()+"]")
	s.ok("sed", "-i", `/^resource "kubernetes_/,$d`, "main.tf")
	must(t, s.Write(map[string]string{
		"helm.tf": helmRoot, "chart/templates/crd.yaml": widgetsChart,
		"chart/Chart.yaml": "{apiVersion: v2, name: widgets, version: 1.0.0}",
	}))
	if said := s.fails("tfstage", "apply", "-auto-approve"); !strings.Contains(said, "name that in depends_on") {
		t.Errorf("no cure is given:\n%s", said)
	}
	must(t, s.Write(map[string]string{"helm.tf": strings.Replace(helmRoot, "#depends_on", "depends_on", 1)}))
	s.says("Finished in 2 stages", "tfstage", "apply", "-auto-approve")

	// A resource that was added after its chart has never needed depends_on.
	must(t, s.Write(map[string]string{"helm.tf": helmRoot}))
	must(t, s.Write(map[string]string{".servers/kubernetes/first-generation": ""}))
	s.set("TF_VAR_generation=2")
	s.says("Finished in 3 stages", "tfstage", "apply", "-auto-approve")
	s.says(`"kind": "Widget"`, "curl", "--silent", "--insecure", "--noproxy", "*", "--header", "Authorization: Bearer own",
		"https://127.0.0.1:"+port+"/apis/example.com/v1/namespaces/default/widgets/first")
	s.ok("tf", "plan", "-detailed-exitcode")
	if n := connections.Load(); n > 0 {
		t.Errorf("the other server got %d connections", n)
	}
}
