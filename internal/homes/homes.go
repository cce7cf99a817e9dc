// Package homes knows which resources make the place that a backend keeps states in.
//
// A home is such a place: a bucket, a container, a database, a namespace, a key, an object or a lock table.
package homes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Home is one place.
type Home struct {
	Kind Kind
	Name string
}

func (h Home) String() string { return fmt.Sprintf("%s %q", h.Kind, sketch.Show(h.Name)) }

// Kind is a sort of home, in the words of messages.
type Kind string

// The kinds.
const (
	S3Bucket        Kind = "S3 bucket"
	LockTable       Kind = "lock table"
	GCSBucket       Kind = "GCS bucket"
	StorageAccount  Kind = "storage account"
	Container       Kind = "storage container"
	Database        Kind = "database"
	Schema          Kind = "schema"
	ConsulPrefix    Kind = "Consul prefix"
	ConsulKey       Kind = "Consul key"
	ConsulNamespace Kind = "Consul namespace"
	Namespace       Kind = "namespace"
	Object          Kind = "object"
)

// maker says how a resource type names the home that it makes.
type maker struct {
	kind Kind
	// name is an argument, or block.argument. within has those that may name what holds it.
	name   string
	within []string
	// manifest, where set, is the one Kubernetes kind that counts.
	manifest string
}

var makers = map[string]maker{
	"aws_s3_bucket":              {kind: S3Bucket, name: "bucket"},
	"minio_s3_bucket":            {kind: S3Bucket, name: "bucket"},
	"cloudflare_r2_bucket":       {kind: S3Bucket, name: "name"},
	"digitalocean_spaces_bucket": {kind: S3Bucket, name: "name"},
	"scaleway_object_bucket":     {kind: S3Bucket, name: "name"},
	"aws_dynamodb_table":         {kind: LockTable, name: "name"},
	"google_storage_bucket":      {kind: GCSBucket, name: "name"},
	"azurerm_storage_account":    {kind: StorageAccount, name: "name"},
	"azurerm_storage_container": {
		kind: Container, name: "name", within: []string{"storage_account_name", "storage_account_id"},
	},
	"postgresql_database":     {kind: Database, name: "name"},
	"postgresql_schema":       {kind: Schema, name: "name", within: []string{"database"}},
	"consul_key_prefix":       {kind: ConsulPrefix, name: "path_prefix"},
	"consul_namespace":        {kind: ConsulNamespace, name: "name"},
	"kubernetes_namespace":    {kind: Namespace, name: "metadata.name"},
	"kubernetes_namespace_v1": {kind: Namespace, name: "metadata.name"},
	kubernetesManifest:        {kind: Namespace, name: "name", manifest: "v1/Namespace"},
	kubectlManifest:           {kind: Namespace, name: "name", manifest: "v1/Namespace"},
}

// fittings are the types that set a home up, and so must be there before a state is. Replication,
// notifications and objects can wait.
var fittings = []string{
	"aws_s3_bucket_versioning", "aws_s3_bucket_server_side_encryption_configuration", "aws_s3_bucket_policy",
	"aws_s3_bucket_public_access_block", "aws_s3_bucket_ownership_controls", "aws_s3_bucket_acl",
	"aws_s3_bucket_object_lock_configuration", "minio_s3_bucket_versioning", "minio_s3_bucket_server_side_encryption",
	"google_storage_bucket_iam_member", "google_storage_bucket_iam_binding", "google_storage_bucket_iam_policy",
	"azurerm_role_assignment", "azurerm_storage_account_customer_managed_key", "postgresql_grant",
}

// home goes by a manifest only where its kind is known.
func (m maker) home(read names) (Home, bool) {
	if m.manifest != "" && read.kubernetesKind() != m.manifest {
		return Home{}, false
	}
	name := read(m.name)
	if m.kind == ConsulPrefix {
		name = cmp.Or(ConsulPath(name), AllOfConsul)
	}
	for _, outer := range m.within {
		if text := read(outer); text != "" {
			name = path.Base(text) + "/" + name
			break
		}
	}
	return Home{m.kind, name}, true
}

// Of returns the home that an object is, from its values in a plan or a state.
func Of(resourceType string, values any) (Home, bool) {
	how, makes := makers[resourceType]
	if !makes {
		return Home{}, false
	}
	return how.home(attributes(resourceType, values))
}

// Deleted returns the home that a change deletes.
func Deleted(change tfplan.Change) (Home, bool) {
	if !removes(change) {
		return Home{}, false
	}
	return Of(change.Address.Type, change.Before)
}

// names reads what a resource manages, by the names in the tables.
type names func(name string) string

// attributes reads names from an object's values in a plan or a state.
func attributes(resourceType string, values any) names {
	if document, isRaw := values.(json.RawMessage); isRaw {
		values = tfplan.Decoded(document)
	}
	if resourceType == kubernetesManifest {
		return storedManifest(values)
	}
	return func(name string) string {
		return textAt(values, strings.Split(strings.ReplaceAll(name, ".", ".0."), "."))
	}
}

func textAt(values any, steps graph.Path) string {
	return strings.Join(tfplan.Leaves(tfplan.Select(values, steps)), "")
}

// In returns the homes that a state holds, with their addresses.
func In(state *tfstate.State) map[Home]addr.Address {
	held := map[Home]addr.Address{}
	for _, object := range state.Objects {
		if home, is := Of(object.Address.Type, object.Attributes); is && object.IsManaged() {
			held[home] = object.Address
		}
	}
	return held
}
