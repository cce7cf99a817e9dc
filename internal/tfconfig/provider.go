package tfconfig

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// Source is a provider's source address. Its host is empty where none was written.
type Source tfaddr.Provider

// Builtin serves terraform_data and terraform_remote_state.
var Builtin = Source{
	Hostname: tfaddr.BuiltInProviderHost, Namespace: tfaddr.BuiltInProviderNamespace, Type: "terraform",
}

// tofuHost is what OpenTofu assumes where a source names no host.
const tofuHost = "registry.opentofu.org"

// ParseSource reads a source as written in a configuration or a state. One that is
// not valid, which Terraform reports, stands for a provider of that name.
func ParseSource(text string) Source {
	parsed, err := tfaddr.ParseProviderSource(text)
	switch {
	case text == Builtin.Type:
		return Builtin
	case err != nil:
		return Source{Type: text}
	case !parsed.HasKnownNamespace():
		parsed.Namespace = "hashicorp"
	}
	if strings.Count(text, "/") < 2 {
		parsed.Hostname = ""
	}
	return Source(parsed)
}

// Short drops either default host, so that sources from a configuration and
// from a state compare equal.
func (s Source) Short() Source {
	if s.Hostname == tfaddr.DefaultProviderRegistryHost || s.Hostname == tofuHost {
		s.Hostname = ""
	}
	return s
}

// Full is the address that the lock file and the plugin folders use.
func (s Source) Full(tofu bool) string {
	if tofu {
		s.Hostname = cmp.Or(s.Hostname, tofuHost)
	}
	return cmp.Or(s.Hostname, tfaddr.DefaultProviderRegistryHost).ForDisplay() + "/" + s.Namespace + "/" + s.Type
}

// Requirement is one entry of required_providers.
type Requirement struct {
	Source  Source
	Version string
}

// SourceOf returns the provider that a local name stands for in this module.
func (m *Module) SourceOf(localName string) Source {
	if requirement, ok := m.Requirements[localName]; ok {
		return requirement.Source
	}
	return ParseSource(localName)
}

func parseRequirement(name string, expr hclsyntax.Expression) Requirement {
	version, _ := ConstantText(expr) // the old form
	given := map[string]string{"source": name, "version": version}
	for _, item := range Items(expr) {
		key, _ := ConstantText(item.KeyExpr)
		if value, isText := ConstantText(item.ValueExpr); isText {
			given[key] = value
		}
	}
	return Requirement{ParseSource(given["source"]), given["version"]}
}
