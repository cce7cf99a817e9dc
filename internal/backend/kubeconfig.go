package backend

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"tfstage.internal/tfstage/internal/source"
)

// kubeconfig is the part of such a file that leads to a server.
type kubeconfig struct {
	Current  string `yaml:"current-context"`
	Contexts []struct {
		Name    string
		Context struct{ Cluster string }
	}
	Clusters []struct {
		Name    string
		Cluster struct{ Server string }
	}
}

var scheme = regexp.MustCompile(`^.*?://`)

// cluster names the API server of a kubernetes backend. Where its kubeconfig cannot be
// read, the file's own name still tells it from another.
func cluster(r *reader) string {
	if host := r.lenient("host", "KUBE_HOST"); host != "" {
		return endpoint("https://" + scheme.ReplaceAllString(host, ""))
	}
	paths := r.list("config_paths")
	if single := r.lenient("config_path", "KUBE_CONFIG_PATH"); single != "" {
		paths = []string{single}
	} else if paths == nil {
		paths = filepath.SplitList(r.getenv("KUBE_CONFIG_PATHS"))
	}
	context, name := r.lenient("config_context", "KUBE_CTX"), r.lenient("config_context_cluster", "KUBE_CTX_CLUSTER")
	clusters, servers := map[string]string{}, map[string]string{}
	for i, path := range paths { // of several files, the first to set a thing wins
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(r.getenv("HOME"), rest)
		}
		paths[i] = source.Resolve(r.dir, path)
		var file kubeconfig
		if text, err := os.ReadFile(paths[i]); err != nil || yaml.Unmarshal(text, &file) != nil {
			continue
		}
		context = cmp.Or(context, file.Current)
		for _, entry := range file.Contexts {
			clusters[entry.Name] = cmp.Or(clusters[entry.Name], entry.Context.Cluster)
		}
		for _, entry := range file.Clusters {
			servers[entry.Name] = cmp.Or(servers[entry.Name], entry.Cluster.Server)
		}
	}
	if address := servers[cmp.Or(name, clusters[context])]; address != "" {
		return endpoint(address)
	}
	return cmp.Or(name, context, strings.Join(paths, ","))
}
