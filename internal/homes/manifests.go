package homes

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
)

// A manifest can be any Kubernetes object, so its values, and not its type, say whether it is a home.

const (
	kubernetesManifest = "kubernetes_manifest"
	kubectlManifest    = "kubectl_manifest"
)

// manifestFields has where a manifest says what kubectl_manifest keeps in attributes of these names.
var manifestFields = map[string]graph.Path{
	"api_version": {"apiVersion"}, "kind": {"kind"}, "name": {"metadata", "name"}, "namespace": {"metadata", "namespace"},
}

// kubernetesKind is as the tables have it, such as v1/Secret.
func (read names) kubernetesKind() string { return read("api_version") + "/" + read("kind") }

// storedManifest reads the object of a kubernetes_manifest, since an imported one has no manifest yet.
func storedManifest(values any) names {
	object := tfplan.Part(values, "object")
	if tfplan.Part(object, "kind") == nil {
		object = tfplan.Part(object, "value") // a state keeps it beside its type
	}
	return func(name string) string { return textAt(object, manifestFields[name]) }
}

// declaredManifest reads the code of either type.
func declaredManifest(resource *tfconfig.Block, sketched sketcher) names {
	document := sketched(resource.Expr("manifest"))
	if body := resource.Expr("yaml_body"); body != nil {
		document = decoded(body, sketched)
	}
	override := eval.TextOrAny(sketched(resource.Expr("override_namespace")))
	return func(name string) string {
		if name == "namespace" && override != "" {
			return override
		}
		value := document
		for _, step := range manifestFields[name] {
			members := eval.Members(value)
			if members == nil {
				return sketch.Any
			}
			member, has := members[step]
			if !has {
				return ""
			}
			value = member
		}
		return strings.ReplaceAll(eval.TextOrAny(value), anyInYAML, sketch.Any)
	}
}

// anyInYAML is a private character that stands for sketch.Any, which YAML does not allow.
const anyInYAML = "\ue000"

// decoded keeps the known parts of a YAML text.
func decoded(body hclsyntax.Expression, sketched sketcher) cty.Value {
	if call, is := body.(*hclsyntax.FunctionCallExpr); is && call.Name == "yamlencode" && len(call.Args) == 1 {
		return sketched(call.Args[0])
	}
	text := strings.ReplaceAll(eval.TextOrAny(sketched(body)), sketch.Any, anyInYAML)
	document, err := ctyyaml.YAMLDecodeFunc.Call([]cty.Value{cty.StringVal(text)})
	if err != nil {
		return cty.DynamicVal
	}
	return document
}

// removes reports whether a change deletes the real object. With apply_only, kubectl_manifest only lets go of it.
func removes(change tfplan.Change) bool {
	return change.Deletes() && tfplan.Part(change.Before, "apply_only") != true
}
