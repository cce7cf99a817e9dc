package repo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// naming says how a type of resource or data source names a value in a store.
type naming struct {
	store string
	// parts are the arguments that, joined by slashes, give the name.
	parts []string
	// block, where set, is repeated for each value, and has the last part.
	block string
}

// stores has the types that write a value as a resource, and read one as a data source or ephemeral resource.
var stores = map[string]naming{
	"aws_ssm_parameter":                           {"SSM parameter", []string{"name"}, ""},
	"aws_secretsmanager_secret":                   {"Secrets Manager secret", []string{"name"}, ""},
	"aws_secretsmanager_secret_version":           {"Secrets Manager secret", []string{"secret_id"}, ""},
	"vault_generic_secret":                        {"Vault secret", []string{"path"}, ""},
	"vault_kv_secret":                             {"Vault secret", []string{"path"}, ""},
	"vault_kv_secret_v2":                          {"Vault secret", []string{"mount", "name"}, ""},
	"consul_keys":                                 {"Consul key", []string{"path"}, "key"},
	"consul_key_prefix":                           {"Consul key", []string{"path_prefix", "path"}, "subkey"},
	"azurerm_key_vault_secret":                    {"Key Vault secret", []string{"key_vault_id", "name"}, ""},
	"google_secret_manager_secret":                {"Secret Manager secret", []string{"secret_id"}, ""},
	"google_secret_manager_secret_version":        {"Secret Manager secret", []string{"secret"}, ""},
	"google_secret_manager_secret_version_access": {"Secret Manager secret", []string{"secret"}, ""},
}

// storedValue is one value that a root writes or reads.
type storedValue struct {
	root        *Root
	node        *graph.Node
	store, name string
}

// id is the same for two values that may be one. A mount or a vault is often not known, and the rest must be.
func (v storedValue) id() string { return v.store + v.name[strings.LastIndex(v.name, "/")+1:] }

func storedValues(member *Root, node *graph.Node) []storedValue {
	var values []storedValue
	how, isStore := stores[node.Address.Type]
	if !isStore || node.Block == nil || node.IsOrphan() {
		return nil
	}
	member.Values.Each(node, func(module *eval.Module, instance eval.Instance) {
		text := func(expr hclsyntax.Expression) string { return strings.Trim(module.SketchText(instance, expr), "/") }
		last, prefix := how.parts[len(how.parts)-1], ""
		for _, part := range how.parts[:len(how.parts)-1] {
			prefix += text(node.Block.Expr(part)) + "/"
		}
		holders := []*tfconfig.Block{node.Block}
		if how.block != "" {
			holders = node.Block.Nested(how.block)
		}
		names := lists.Keys(eval.Members(module.Sketch(instance, node.Block.Expr("subkeys"))))
		for _, holder := range holders {
			names = append(names, text(holder.Expr(last)))
		}
		for _, name := range slices.Sorted(slices.Values(names)) {
			if !sketch.IsBlank(name) {
				values = append(values, storedValue{member, node, how.store, prefix + name})
			}
		}
	})
	return values
}

// linkStores puts a root after those that write a value which it reads by name.
func (r *Repo) linkStores() {
	eachStoreRead(r.parsed(), func(reader *Root, edges []Edge) { reader.Edges = append(reader.Edges, edges...) })
}

// eachStoreRead calls do for each value that one of the roots reads, with an edge from each other that may write it.
func eachStoreRead(roots []*Root, do func(reader *Root, edges []Edge)) {
	var reads []storedValue
	written := map[string][]storedValue{}
	for _, member := range roots {
		for _, node := range member.Graph.Nodes {
			for _, value := range storedValues(member, node) {
				if node.Kind == graph.Managed {
					written[value.id()] = append(written[value.id()], value)
				} else {
					reads = append(reads, value)
				}
			}
		}
	}
	for _, read := range reads {
		var writers []*Root
		writes := map[*Root]*graph.Node{}
		for _, write := range written[read.id()] {
			if writes[write.root] == nil && sketch.Overlap(write.name, read.name) {
				writes[write.root], writers = write.node, append(writers, write.root)
			}
		}
		if writes[read.root] != nil {
			continue
		}
		do(read.root, lists.Map(nearest(read.root, writers), func(from *Root) Edge {
			return Edge{From: from, Declared: true, Writer: writes[from], Reason: fmt.Sprintf(
				"%s (%s) reads the %s %q, which %s (%s) writes", read.node, read.root.place(read.node), read.store,
				sketch.Show(read.name), writes[from], from.place(writes[from]))}
		}))
	}
}
