package homes

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

var everySort = SortsOf(slices.Values([]Home{{Namespace, "n"}, {Object, "kubernetes:n/s"}, {Object, "consul:k"}}))

func TestDeclaredManifests(t *testing.T) {
	resource := func(provider, body string) string {
		return "resource \"s_x\" \"a\" {}\nresource \"" + provider + "_manifest\" \"m\" {\n" + body + "\n}"
	}
	object := func(kind, metadata string) string {
		return fmt.Sprintf(`{ apiVersion = "v1", kind = %s, metadata = { %s } }`, kind, metadata)
	}
	manifest := func(value string) string { return resource("kubernetes", "manifest = "+value) }
	yaml := func(text string) string { return resource("kubectl", "yaml_body = <<EOT\n"+text+"\nEOT") }
	const namespace, secret = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ", `{apiVersion: v1, kind: Secret, `
	for _, c := range []struct{ code, want string }{
		{manifest(object(`"Namespace"`, `name = "states", labels = s_x.a.labels`)), `[namespace "states"]`},
		{manifest(object(`"Namespace"`, `name = "states-${s_x.a.id}"`)), `[namespace "states-*"]`},
		{manifest(object(`"Secret"`, `name = "s", namespace = "n"`)), `[object "kubernetes:n/s"]`},
		{manifest(object(`"ConfigMap"`, `name = "s"`)), `[]`},
		{manifest(`{ apiVersion = "bus.example/v1", kind = "Namespace", metadata = { name = "states" } }`), `[]`},
		{manifest(`s_x.a.manifest`), `[object "kubernetes:*/*"]`},
		{yaml(namespace + "states"), `[namespace "states"]`},
		{yaml("\ufeff" + strings.ReplaceAll("---\n"+namespace, "\n", "\r\n") + "states"), `[namespace "states"]`},
		{yaml(namespace + "${s_x.a.id}-states"), `[namespace "*-states"]`},
		{yaml(secret + "metadata: {name: s}}"), `[object "kubernetes:default/s"]`},
		{yaml("${s_x.a.text}"), `[object "kubernetes:*/*"]`},
		{yaml(secret), `[object "kubernetes:*/*"]`},
		{resource("kubectl", "override_namespace = \"other\"\nyaml_body = yamlencode("+
			object(`"Secret"`, `name = "s", namespace = "n", labels = s_x.a.labels`)+")"), `[object "kubernetes:other/s"]`},
		{"-- a.tf.json --\n" + `{"resource": {"kubernetes_manifest": {"m": {"manifest":
			{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "states"}}}}}}`, `[namespace "states"]`},
	} {
		inv := sample.Inventory(t, c.code, "", stage.Selection{})
		found := func(sorts Sorts) string {
			made := append(MadeBy(inv.Graph, inv.Values, sorts), WrittenBy(inv.Graph, inv.Values, sorts)...)
			return fmt.Sprint(lists.Map(made, func(m Made) Home { return m.Home }))
		}
		fixture.Equal(t, c.code+found(everySort), c.code+c.want)
		fixture.Equal(t, found(SortsOf(slices.Values([]Home{{S3Bucket, "b"}, {Object, "s3:b/k"}}))), "[]")
	}
}

func TestManifestInAState(t *testing.T) {
	home, _ := Of(kubernetesManifest, json.RawMessage(`{"manifest": null, "object": {"type": ["object", {}],
		"value": {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "states"}}}}`))
	fixture.Equal(t, home, Home{Namespace, "states"})
}

func TestHeldManifests(t *testing.T) {
	inv := sample.Inventory(t, `resource "s_x" "a" {}`, "", stage.Selection{})
	kinds := []string{"Namespace", "Secret", "ConfigMap"}
	state := &tfstate.State{Objects: lists.Map(kinds, func(kind string) *tfstate.Object {
		return &tfstate.Object{
			Address:    sample.Addresses("kubectl_manifest." + kind)[0],
			Attributes: fmt.Appendf(nil, `{"api_version": "v1", "kind": %q, "name": "s"}`, kind),
		}
	})}
	held := func(sorts Sorts) string { return fmt.Sprint(sorts.Held(inv.Graph, inv.Values, state)) }
	fixture.Equal(t, held(everySort), `[namespace "s" object "kubernetes:default/s"]`)
	fixture.Equal(t, held(SortsOf(slices.Values([]Home{{S3Bucket, "b"}}))), "[]")
}

func TestChangedManifests(t *testing.T) {
	object := func(kind, more string) string {
		text := fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, "metadata": {"namespace": "n", "name": "s"%s}`, kind, more)
		return `{"manifest": ` + text + `}, "object": ` + text + `}}`
	}
	text := func(kind, more string) string {
		return fmt.Sprintf(`{"api_version": "v1", "kind": %q, "namespace": "n", "name": "s"%s}`, kind, more)
	}
	const state, kept = `[object "kubernetes:n/s"]`, `, "apply_only": true`
	update := `kubernetes_manifest.m update "before": ` + object("Secret", "") + `, "after": `
	for _, c := range []struct{ change, want string }{
		{`kubernetes_manifest.m delete "before": ` + object("Namespace", ""), `[namespace "s"]`},
		{`kubernetes_manifest.m delete "before": ` + object("Secret", ""), state},
		{`kubernetes_manifest.m delete "before": ` + object("ConfigMap", ""), `[]`},
		{`kubernetes_manifest.m create "after": ` + object("Secret", ""), `[]`},
		{update + object("Secret", `, "labels": {"a": "1"}`), state},
		{update + object("Secret", `}, "data": {"a": "1"`), state},
		{update + object("Secret", `, "annotations": {"a": "1"}`), `[]`},
		{`kubectl_manifest.m delete,create "before": ` + text("Namespace", ""), `[namespace "s"]`},
		{`kubectl_manifest.m update "before": ` + text("Namespace", ""), `[]`},
		{`kubectl_manifest.m delete "before": ` + text("Namespace", kept), `[]`},
		{`kubectl_manifest.m delete "before": ` + text("Secret", ""), state},
		{`kubectl_manifest.m delete "before": ` + text("Secret", kept), `[]`},
		{`kubectl_manifest.m create "after": ` + text("Secret", ""), state},
	} {
		change := sample.Plan(c.change).Changes[0]
		lost := Overwritten(change)
		if home, deleted := Deleted(change); deleted {
			lost = append(lost, home)
		}
		fixture.Equal(t, fmt.Sprint(c.change, lost), c.change+c.want)
	}
}
