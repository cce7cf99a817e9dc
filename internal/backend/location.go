// Package backend works out where a state lives, from settings alone.
package backend

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfstage.internal/tfstage/internal/tfconfig"
)

// Local is the backend of a root that names none.
const Local = "local"

// DefaultWorkspace is the workspace of a root that selects none.
const DefaultWorkspace = "default"

// Config is a backend block with what -backend-config adds, or the arguments of
// a terraform_remote_state.
type Config struct {
	Type     string
	Settings map[string]cty.Value
}

// Location identifies a state. It holds no credential.
type Location struct {
	Type string `json:"type"`
	// Server is empty where the settings leave it to the environment or a default.
	Server string `json:"server,omitempty"`
	Key    string `json:"key"`
}

func (l Location) String() string {
	if l.Server == "" {
		return l.Type + ":" + l.Key
	}
	return l.Type + ":" + l.Key + " on " + l.Server
}

// MayBe reports whether both could be one state.
func (l Location) MayBe(other Location) bool {
	return l.Type == other.Type && l.Key == other.Key && (l.Server == other.Server || l.Server == "" || other.Server == "")
}

// UnsetError says that a setting which locates the state has no value.
type UnsetError struct{ Setting string }

func (e *UnsetError) Error() string { return fmt.Sprintf("%s is not set", e.Setting) }

// IsRemoteExecution reports whether plans may run on another machine.
func (c Config) IsRemoteExecution() bool { return c.Type == "remote" || c.Type == "cloud" }

// Locate finds the state of one workspace. A relative path is relative to dir.
func (c Config) Locate(workspace, dir string, getenv func(string) string) (Location, error) {
	r := &reader{settings: c.Settings, getenv: getenv}
	location := Location{Type: c.Type}
	named := workspace != DefaultWorkspace
	switch c.Type {
	case Local:
		file := cmp.Or(r.optional("path"), "terraform.tfstate")
		if named {
			file = filepath.Join(cmp.Or(r.optional("workspace_dir"), "terraform.tfstate.d"), workspace, "terraform.tfstate")
		}
		location.Key = realPath(tfconfig.Resolve(dir, file))
	case "s3":
		key := r.required("key")
		if named {
			key = path.Join(cmp.Or(r.optional("workspace_key_prefix"), "env:"), workspace, key)
		}
		location.Key = r.required("bucket") + "/" + key
		location.Server = server(cmp.Or(r.optional("endpoints.s3"), r.optional("endpoint")))
	case "gcs":
		location.Key = path.Join(r.required("bucket"), r.optional("prefix"), workspace+".tfstate")
	case "azurerm":
		location.Key = r.required("storage_account_name") + "/" + r.required("container_name") + "/" + r.required("key")
		if named {
			location.Key += "env:" + workspace
		}
	case "consul":
		location.Key, location.Server = strings.Trim(r.required("path"), "/"), server(r.optional("address", "CONSUL_HTTP_ADDR"))
		if named {
			location.Key += "-env:" + workspace
		}
	case "pg":
		location.Key = cmp.Or(r.optional("schema_name", "PG_SCHEMA_NAME"), "terraform_remote_state") + "/" + workspace
		if table := r.optional("table_name", "PG_TABLE_NAME"); table != "" && table != "states" {
			location.Key = table + "/" + location.Key
		}
		location.Server = database(r.lenient("conn_str", "PG_CONN_STR"))
	case "http":
		location.Key = endpoint(r.required("address", "TF_HTTP_ADDRESS"))
	case "kubernetes":
		location.Key = cmp.Or(r.optional("namespace", "KUBE_NAMESPACE"), "default") + "/tfstate-" + workspace + "-" + r.required("secret_suffix")
		location.Server = cmp.Or(server(r.lenient("host")), r.lenient("config_context"))
	case "remote", "cloud":
		location.Type, location.Server = "remote", r.optional("hostname", "TF_CLOUD_HOSTNAME")
		name := cmp.Or(r.optional("workspaces.name"), r.optional("workspaces.prefix")+workspace)
		location.Key = r.required("organization", "TF_CLOUD_ORGANIZATION") + "/" + name
	default:
		location.Key = r.describe() + "/" + workspace
	}
	return location, r.err
}

// Omits names a setting that the block leaves to -backend-config although it
// decides which state is used. It is "" when a bare init is safe.
func (c Config) Omits(getenv func(string) string) string {
	r := &reader{settings: c.Settings, getenv: getenv}
	switch c.Type {
	case "cloud":
		return ""
	case "gcs":
		r.required("prefix")
	case "pg":
		r.required("conn_str", "PG_CONN_STR", "PGDATABASE")
	case "remote":
		if _, has := c.Settings["workspaces"]; !has {
			return "workspaces"
		}
	default:
		if len(c.Settings) == 0 && c.Type != "http" {
			if _, err := c.Locate(DefaultWorkspace, ".", getenv); err == nil {
				return "path"
			}
		}
	}
	_, err := c.Locate(DefaultWorkspace, ".", getenv)
	if unset, ok := cmp.Or(r.err, err).(*UnsetError); ok { //nolint:errorlint // never wrapped here
		return unset.Setting
	}
	return ""
}

// reader keeps the first problem, so that Locate reads as a table.
type reader struct {
	settings map[string]cty.Value
	getenv   func(string) string
	err      error
}

func (r *reader) lookup(name string, variables []string) (text string, known bool) {
	outer, inner, nested := strings.Cut(name, ".")
	value, set := r.settings[outer]
	if set && nested && value.IsKnown() && !value.IsNull() {
		if value.Type().IsTupleType() && value.LengthInt() == 1 {
			value = value.AsValueSlice()[0] // a block in the form that `init` records
		}
		if set = value.Type().IsObjectType() || value.Type().IsMapType(); set {
			value, set = value.AsValueMap()[inner]
		}
	}
	if set && !value.IsKnown() {
		return "", false
	}
	if set && !value.IsNull() {
		if text, err := convert.Convert(value, cty.String); err == nil {
			return text.AsString(), true
		}
	}
	for _, variable := range variables {
		if text := r.getenv(variable); text != "" {
			return text, true
		}
	}
	return "", true
}

// lenient reads a setting that only names the server, and often holds a secret
// that is not known from the files. Unknown then stands for any server.
func (r *reader) lenient(name string, variables ...string) string {
	text, _ := r.lookup(name, variables)
	return text
}

func (r *reader) optional(name string, variables ...string) string {
	text, known := r.lookup(name, variables)
	if !known && r.err == nil {
		r.err = fmt.Errorf("%s is not known from the files", name)
	}
	return text
}

func (r *reader) required(name string, variables ...string) string {
	text := r.optional(name, variables...)
	if text == "" && r.err == nil {
		r.err = &UnsetError{name}
	}
	return text
}

// describe locates a state in a backend that has no rule here, by the settings
// that such backends use for it.
func (r *reader) describe() string {
	parts := []string{r.optional("namespace"), r.optional("bucket"), r.optional("prefix"), r.optional("key"), r.optional("path")}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

func realPath(file string) string {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		return resolved
	}
	if parent := filepath.Dir(file); parent != file {
		return filepath.Join(realPath(parent), filepath.Base(file))
	}
	return file
}

// server reduces an address to its host and port.
func server(address string) string {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.Replace(strings.ToLower(parsed.Host), "localhost", "127.0.0.1", 1)
}

func endpoint(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	query := parsed.Query()
	for name := range query {
		if strings.Contains(strings.ToLower(name), "token") || strings.Contains(strings.ToLower(name), "sig") {
			query.Del(name)
		}
	}
	return strings.TrimSuffix(server(address)+strings.TrimSuffix(parsed.Path, "/")+"?"+query.Encode(), "?")
}

// database reduces either form of a PostgreSQL connection string to host and name.
func database(connection string) string {
	if connection == "" {
		return ""
	}
	fields := map[string]string{}
	if parsed, err := url.Parse(connection); err == nil && parsed.Scheme != "" {
		fields = map[string]string{"host": parsed.Hostname(), "port": parsed.Port(), "dbname": strings.TrimPrefix(parsed.Path, "/")}
	} else {
		for field := range strings.FieldsSeq(connection) {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = strings.Trim(value, "'")
		}
	}
	return server(fields["host"]) + ":" + cmp.Or(fields["port"], "5432") + "/" + fields["dbname"]
}
