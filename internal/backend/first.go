package backend

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"strings"
)

// LocateAsFirstRelease names a state as the saved plans of the first release do, so
// that they can still be checked against it. It differs from Locate only where that
// release was wrong or less exact.
func (c Config) LocateAsFirstRelease(workspace, dir string, getenv func(string) string) Location {
	location, _ := c.Locate(workspace, dir, getenv) // one that is known in part is compared in part
	r := &reader{settings: c.Settings, dir: dir, getenv: getenv}
	switch c.Type {
	case "s3":
		if workspace != DefaultWorkspace && r.optional("workspace_key_prefix") == "" {
			location.Key = r.optional("bucket") + "/" + path.Join("env:", workspace, r.optional("key"))
		}
		location.Server = server(cmp.Or(r.optional("endpoints.s3"), r.optional("endpoint")))
	case "oss", "cos", "oci":
		location.Key = locateAny(r, workspace).Key
	case "pg":
		location.Server = database(r.lenient("conn_str", "PG_CONN_STR"), func(string) string { return "" })
	case "http":
		if parsed, err := url.Parse(r.optional("address", "TF_HTTP_ADDRESS")); err == nil {
			query := parsed.Query()
			maps.DeleteFunc(query, func(name string, _ []string) bool {
				return strings.Contains(strings.ToLower(name), "token") || strings.Contains(strings.ToLower(name), "sig")
			})
			base, _, _ := strings.Cut(location.Key, "?")
			location.Key = strings.TrimSuffix(base+"?"+query.Encode(), "?")
		}
	case "kubernetes":
		location.Server = cmp.Or(server(r.lenient("host")), r.lenient("config_context"))
	case "remote", "cloud":
		location.Server = r.optional("hostname", "TF_CLOUD_HOSTNAME")
		if r.optional("workspaces.name") == "" {
			location.Key = path.Dir(location.Key) + "/" + r.optional("workspaces.prefix") + workspace
		}
	}
	return location
}
