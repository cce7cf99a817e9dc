package homes

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
)

// People declare a state's own object, as a placeholder or to upload a first state. The backend needs no
// such resource, so it is not a maker. It can only write over the state.

// writer says how a resource type names the objects that it manages.
type writer struct {
	backend string
	// name has the attributes that, joined by slashes, give the key of a backend's location.
	name []string
	// block, where set, has those attributes. Each such block names an object.
	block string
	// manifest, where set, is the one Kubernetes kind that counts.
	manifest string
	// uploads has the parts that change when an update writes the object again. New tags, say, do not.
	uploads []graph.Path
	// createsOnlyNew is set where a creation fails on an object that exists. It is best not to ask whether that
	// state is empty, since an init would make the object.
	createsOnlyNew bool
}

const consulKeys = "consul_keys"

var (
	s3Object = writer{backend: "s3", name: []string{"bucket", "key"}, uploads: []graph.Path{{"version_id"}}}
	secret   = writer{
		backend: "kubernetes", name: []string{"namespace", "name"}, block: "metadata", createsOnlyNew: true,
		uploads: []graph.Path{
			{"data"}, {"binary_data"}, {"data_wo_revision"}, {"binary_data_wo_revision"},
			{"metadata", "0", "labels"}, // the backend finds its state by them
		},
	}
)

var writers = map[string]writer{
	"aws_s3_object":        s3Object,
	"aws_s3_bucket_object": s3Object,
	// Nearly any update copies again, and the plan does not say which.
	"aws_s3_object_copy": {backend: "s3", name: s3Object.name, uploads: []graph.Path{{}}},
	"google_storage_bucket_object": {
		backend: "gcs", name: []string{"bucket", "name"},
		uploads: []graph.Path{{"content"}, {"detect_md5hash"}, {"source_md5hash"}},
	},
	// Versions name the container in different ways. A new blob has no url, and fails where one exists.
	"azurerm_storage_blob": {backend: "azurerm", name: []string{"url"}},
	"kubernetes_secret":    secret,
	"kubernetes_secret_v1": secret,
	kubernetesManifest: {
		backend: "kubernetes", name: secret.name, manifest: "v1/Secret", createsOnlyNew: true,
		uploads: []graph.Path{{"object", "data"}, {"manifest", "stringData"}, {"manifest", "metadata", "labels"}},
	},
	// It applies all of its text, also to a secret that exists.
	kubectlManifest: {backend: "kubernetes", name: secret.name, manifest: "v1/Secret", uploads: []graph.Path{{}}},
	consulKeys:      {backend: "consul", name: []string{"path"}, block: "key", uploads: []graph.Path{{"key"}}},
}

var (
	blobHost = regexp.MustCompile(`^https?://([^./]+)[^/]*`)
	// unknownFolder may turn out empty, and its two slashes are then one.
	unknownFolder = regexp.MustCompile("/(" + sketch.Any + "+/)+")
)

// objectNamed gives all the spellings of an object one name.
func objectNamed(backend, name string) Home {
	switch backend {
	case "s3": // the aws provider tidies a key as a path, and so does Terraform 1.5. A last slash counts
		folder, file := path.Split(name)
		name = unknownFolder.ReplaceAllString(path.Clean(folder)+"/", "/"+sketch.Any) + file
	case "azurerm":
		name = blobHost.ReplaceAllString(name, "$1")
	case "consul": // as a location has it
		name = strings.Trim(name, "/")
	case "kubernetes":
		if strings.HasPrefix(name, "/") {
			name = "default" + name
		}
	}
	return Home{Object, backend + ":" + name}
}

// ObjectAt returns the object that has a state, from the type and key of its location.
func ObjectAt(backend, key string) (Home, bool) {
	isWritten := slices.ContainsFunc(lists.Values(writers), func(w writer) bool { return w.backend == backend })
	return objectNamed(backend, key), isWritten && sketch.IsExact(key)
}

// IsTakenByInit reports whether an init of a type of backend makes an object that no resource can create afterwards.
func IsTakenByInit(backend string) bool {
	return slices.ContainsFunc(lists.Values(writers), func(w writer) bool {
		return w.backend == backend && w.createsOnlyNew
	})
}

// backend is the type of the backend whose object a home is, or else empty.
func (h Home) backend() string {
	if backend, _, _ := strings.Cut(h.Name, ":"); h.Kind == Object {
		return backend
	}
	return ""
}

// named takes a manifest of a kind that the files do not settle for one that counts.
func (w writer) named(read names) []Home {
	if w.manifest != "" && !sketch.Overlap(read.kubernetesKind(), w.manifest) {
		return nil
	}
	return []Home{objectNamed(w.backend, strings.Join(lists.Map(w.name, read), "/"))}
}

func (w writer) anyObject() Home { return Home{Object, w.backend + ":" + sketch.Any} }

// parts returns the values, of those in a plan or a state, that each name an object.
func (w writer) parts(values any) []any {
	if w.block == "" {
		return []any{values}
	}
	return tfplan.AsList(tfplan.Part(values, w.block))
}

func (w writer) objects(resourceType string, parts []any) []Home {
	return lists.FlatMap(parts, func(part any) []Home { return w.named(attributes(resourceType, part)) })
}

// inCode takes blocks that are dynamic, or written in JSON, to name any object.
func (w writer) inCode(node *graph.Node, sketched sketcher) []Home {
	resource := node.Block
	blocks := []*tfconfig.Block{resource}
	if w.block != "" {
		if resource.Expr(w.block) != nil || len(resource.Nested("dynamic")) > 0 {
			return []Home{w.anyObject()}
		}
		blocks = resource.Nested(w.block)
	}
	return lists.FlatMap(blocks, func(block *tfconfig.Block) []Home {
		return w.named(arguments(node.Address.Type, block, sketched))
	})
}

// Overwritten returns the objects that a change deletes or writes.
func Overwritten(change tfplan.Change) []Home {
	how, writes := writers[change.Address.Type]
	if !writes {
		return nil
	} else if change.Address.Type == consulKeys {
		return how.objects(consulKeys, how.touchedKeys(change))
	}
	var parts []any
	if removes(change) {
		parts = append(parts, how.parts(change.Before)...)
	}
	differs := func(part graph.Path) bool { return tfplan.DiffersAt(change.Change, part) }
	if change.Creates() && !how.createsOnlyNew || change.Actions.Update() && slices.ContainsFunc(how.uploads, differs) {
		parts = append(parts, how.parts(change.After)...)
	}
	return how.objects(change.Address.Type, parts)
}

// MayErase reports whether a creation or an update, whatever its values, can take the state
// in a home of these sorts with it.
func (s Sorts) MayErase(change tfplan.Change) bool {
	how := writers[change.Address.Type]
	return (len(s) > 0 && updatesPrefix(change)) || (len(how.uploads) > 0 && s[how.sort()])
}

// WrittenBy lists the objects of some sorts in a configuration.
func WrittenBy(g *graph.Graph, values *eval.Module, sorts Sorts) []Made {
	return declared(g, values, sorts, writers, writer.inCode)
}
