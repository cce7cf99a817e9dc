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
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// People declare a state's own object, as a placeholder or to upload a first state. The backend needs no
// such resource, so it is not a maker. It can only write over the state.

// writer says how a resource type names the object that it manages.
type writer struct {
	backend string
	// name has the attributes that, joined by slashes, give the key of a backend's location.
	name []string
	// uploads has those that change when an update writes the object again. New tags, say, do not.
	uploads []graph.Path
}

var writers = map[string]writer{
	"aws_s3_object":        {"s3", []string{"bucket", "key"}, []graph.Path{{"version_id"}}},
	"aws_s3_bucket_object": {"s3", []string{"bucket", "key"}, []graph.Path{{"version_id"}}},
	// Nearly any update copies again, and the plan does not say which.
	"aws_s3_object_copy": {"s3", []string{"bucket", "key"}, []graph.Path{{}}},
	"google_storage_bucket_object": {
		"gcs", []string{"bucket", "name"}, []graph.Path{{"content"}, {"detect_md5hash"}, {"source_md5hash"}},
	},
	// Versions name the container in different ways. A new blob has no url, and fails where one exists.
	"azurerm_storage_blob": {backend: "azurerm", name: []string{"url"}},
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
	}
	return Home{Object, backend + ":" + name}
}

// ObjectAt returns the object that has a state, from the type and key of its location.
func ObjectAt(backend, key string) (Home, bool) {
	isWritten := slices.ContainsFunc(lists.Values(writers), func(w writer) bool { return w.backend == backend })
	return objectNamed(backend, key), isWritten && sketch.IsExact(key)
}

func (w writer) object(attribute func(name string) string) Home {
	return objectNamed(w.backend, strings.Join(lists.Map(w.name, attribute), "/"))
}

// Overwritten returns the objects that a change deletes or writes.
func Overwritten(change tfplan.Change) (objects []Home) {
	how, writes := writers[change.Address.Type]
	if !writes {
		return nil
	}
	if change.Deletes() {
		objects = append(objects, how.object(attributes(change.Before)))
	}
	if change.Creates() || change.Actions.Update() && slices.ContainsFunc(how.uploads, func(part graph.Path) bool {
		return tfplan.DiffersAt(change.Change, part)
	}) {
		objects = append(objects, how.object(attributes(change.After)))
	}
	return objects
}

// Objects returns those that a root manages, or is about to. Names from the code may be known only in part.
func Objects(g *graph.Graph, values *eval.Module, state *tfstate.State) (objects []Home) {
	for _, stored := range state.Managed() {
		if how, writes := writers[stored.Address.Type]; writes {
			objects = append(objects, how.object(attributes(stored.Attributes)))
		}
	}
	for _, written := range WrittenBy(g, values) {
		if len(written.Node.Imports) > 0 { // the import may name another
			written.Name = writers[written.Node.Address.Type].backend + ":" + sketch.Any
		}
		objects = append(objects, written.Home)
	}
	return objects
}

// WrittenBy lists the objects in a configuration.
func WrittenBy(g *graph.Graph, values *eval.Module) []Made {
	return declared(g, values, writers, writer.object)
}
