package backend

import (
	"cmp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/homes"
)

// Homes lists what must exist for the backend to hold a state, outermost first.
func (c Config) Homes(getenv func(string) string) []homes.Home {
	r := &reader{settings: c.Settings, getenv: getenv}
	var all []homes.Home
	add := func(kind homes.Kind, parts ...string) {
		if !slices.Contains(parts, "") {
			all = append(all, homes.Home{Kind: kind, Name: strings.Join(parts, "/")})
		}
	}
	switch c.Type {
	case "s3":
		add(homes.S3Bucket, r.lenient("bucket"))
		add(homes.LockTable, r.lenient("dynamodb_table"))
	case "gcs":
		add(homes.GCSBucket, r.lenient("bucket"))
	case "azurerm":
		add(homes.StorageAccount, r.lenient("storage_account_name"))
		add(homes.Container, r.lenient("storage_account_name"), r.lenient("container_name"))
	case "pg":
		server := database(r.lenient("conn_str", "PG_CONN_STR"), getenv)
		name := server[strings.LastIndex(server, "/")+1:]
		add(homes.Database, name)
		add(homes.Schema, name, cmp.Or(r.lenient("schema_name", "PG_SCHEMA_NAME"), "terraform_remote_state"))
	case "consul":
		add(homes.ConsulNamespace, getenv("CONSUL_NAMESPACE"))
		key := homes.ConsulPath(r.lenient("path"))
		if key != "" {
			add(homes.ConsulPrefix, homes.AllOfConsul)
		}
		for i := range len(key) { // a consul_key_prefix deletes every key that begins with its text
			add(homes.ConsulPrefix, key[:i+1])
		}
		add(homes.ConsulKey, key)
	case "kubernetes":
		add(homes.Namespace, r.lenient("namespace", "KUBE_NAMESPACE"))
	}
	return all
}
