package backend

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/source"
)

// kind is how one backend names a state, as its source in Terraform and OpenTofu has it.
type kind struct {
	locate func(r *reader, workspace string) Location
	// oneOf has settings with defaults, and in capitals their variables. With none given, init
	// succeeds and selects a state that is probably not the intended one.
	oneOf []string
	// public is set when the backend has a public service as its default server.
	public bool
}

var kinds = map[string]kind{
	Local:        {locate: locateLocal, oneOf: []string{"path", "workspace_dir"}},
	"s3":         {locate: locateS3, public: true},
	"gcs":        {locate: locateGCS, public: true, oneOf: []string{"prefix"}},
	"azurerm":    {locate: locateAzure, public: true},
	"oss":        {locate: locateOSS, public: true, oneOf: []string{"prefix", "key"}},
	"cos":        {locate: locateCOS, public: true, oneOf: []string{"prefix", "key"}},
	"oci":        {locate: locateOCI, oneOf: []string{"key"}},
	"consul":     {locate: locateConsul},
	"pg":         {locate: locatePostgres, oneOf: []string{"conn_str", "PG_CONN_STR", "PGDATABASE"}},
	"http":       {locate: locateHTTP},
	"kubernetes": {locate: locateKubernetes},
	"remote":     {locate: locateRemote, public: true, oneOf: []string{"workspaces"}},
	"cloud":      {locate: locateRemote, public: true},
}

const stateFile = "terraform.tfstate"

// named returns text in a workspace other than the default one, and else nothing.
func named(workspace, text string) string {
	if workspace == DefaultWorkspace {
		return ""
	}
	return text
}

func locateLocal(r *reader, workspace string) Location {
	var file string
	if workspace == DefaultWorkspace {
		file = cmp.Or(r.optional("path"), stateFile)
	} else {
		file = filepath.Join(cmp.Or(r.optional("workspace_dir"), stateFile+".d"), workspace, stateFile)
	}
	if strings.HasPrefix(file, sketch.Any) { // it may lead anywhere
		return Location{Key: file}
	}
	return Location{Key: source.RealPath(r.dir, file)}
}

func locateS3(r *reader, workspace string) Location {
	key := r.required("key")
	if workspace != DefaultWorkspace {
		key = path.Join(r.withDefault("workspace_key_prefix", "env:"), workspace, key)
	}
	endpoint := cmp.Or(r.optional("endpoints.s3"),
		r.optional("endpoint", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"))
	return Location{Key: r.required("bucket") + "/" + key, Server: private(endpoint, "amazonaws.com")}
}

func locateGCS(r *reader, workspace string) Location {
	endpoint := r.lenient("storage_custom_endpoint",
		"GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT")
	return Location{
		Key:    path.Join(r.required("bucket"), r.optional("prefix"), workspace+".tfstate"),
		Server: private(endpoint, "googleapis.com"),
	}
}

func locateAzure(r *reader, workspace string) Location {
	key := r.required("storage_account_name") + "/" + r.required("container_name") + "/" + r.required("key")
	cloud := strings.TrimPrefix(strings.ToLower(r.lenient("environment", "ARM_ENVIRONMENT")), "public")
	host := r.lenient("metadata_host", "ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST")
	return Location{Key: key + named(workspace, "env:"+workspace), Server: cmp.Or(private(host, "azure.com"), cloud)}
}

func locateOSS(r *reader, workspace string) Location {
	prefix, key := r.withDefault("prefix", "env:"), r.withDefault("key", stateFile)
	endpoint := r.lenient("endpoint", "ALICLOUD_OSS_ENDPOINT", "ALIBABA_CLOUD_OSS_ENDPOINT", "OSS_ENDPOINT")
	return Location{
		Key:    path.Join(r.required("bucket"), prefix, named(workspace, workspace), key),
		Server: private(endpoint, "aliyuncs.com"),
	}
}

func locateCOS(r *reader, workspace string) Location {
	key := r.withDefault("key", stateFile)
	return Location{
		Key:    path.Join(r.required("bucket"), r.optional("prefix"), named(workspace, workspace), key),
		Server: private(r.lenient("endpoint", "TENCENTCLOUD_ENDPOINT"), "myqcloud.com", "tencentcos.cn"),
	}
}

func locateOCI(r *reader, workspace string) Location {
	folder := named(workspace, path.Join(r.withDefault("workspace_key_prefix", "tf-state-env"), workspace))
	return Location{
		Key:  path.Join(r.required("namespace"), r.required("bucket"), folder, r.withDefault("key", stateFile)),
		Zone: r.lenient("region"),
	}
}

func locateConsul(r *reader, workspace string) Location {
	return Location{
		Key:    strings.Trim(r.required("path"), "/") + named(workspace, "-env:"+workspace),
		Server: server(r.optional("address", "CONSUL_HTTP_ADDR")), Zone: r.lenient("datacenter"),
	}
}

func locatePostgres(r *reader, workspace string) Location {
	key := cmp.Or(r.optional("schema_name", "PG_SCHEMA_NAME"), "terraform_remote_state") + "/" + workspace
	if table := r.optional("table_name", "PG_TABLE_NAME"); table != "" && table != "states" { // OpenTofu's
		key = table + "/" + key
	}
	connection, known := r.lookup("conn_str", []string{"PG_CONN_STR"})
	if !known {
		return Location{Key: key}
	}
	return Location{Key: key, Server: database(connection, r.getenv)}
}

func locateHTTP(r *reader, _ string) Location {
	return Location{Key: endpoint(r.required("address", "TF_HTTP_ADDRESS"))}
}

func locateKubernetes(r *reader, workspace string) Location {
	namespace := cmp.Or(r.optional("namespace", "KUBE_NAMESPACE"), "default")
	return Location{Key: namespace + "/tfstate-" + workspace + "-" + r.required("secret_suffix"), Server: cluster(r)}
}

func locateRemote(r *reader, workspace string) Location {
	prefix := r.optional("workspaces.prefix")
	name := cmp.Or(r.optional("workspaces.name"), prefix+strings.TrimPrefix(workspace, prefix))
	if name == DefaultWorkspace && r.err == nil { // it is chosen by tags, when init asks
		name, r.err = cmp.Or(r.gap, name), errors.New("no workspace is selected")
	}
	return Location{
		Type: "remote", Key: r.required("organization", "TF_CLOUD_ORGANIZATION") + "/" + name,
		Server: private(r.optional("hostname", "TF_CLOUD_HOSTNAME"), "app.terraform.io"),
	}
}

// locateAny is for a backend that has no rule here, and uses the settings that most have.
func locateAny(r *reader, workspace string) Location {
	var parts []string
	for _, name := range []string{"namespace", "bucket", "prefix", "key", "path"} {
		if part := r.optional(name); part != "" {
			parts = append(parts, part)
		}
	}
	return Location{Key: strings.Join(parts, "/") + "/" + workspace}
}
