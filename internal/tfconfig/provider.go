package tfconfig

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Source is a provider's source address in lower case: namespace/type, after a
// host if one was written.
type Source string

// Builtin serves terraform_data and terraform_remote_state.
const Builtin Source = "terraform.io/builtin/terraform"

// The hosts that Terraform and OpenTofu assume where a source names none.
const (
	terraformHost = "registry.terraform.io/"
	tofuHost      = "registry.opentofu.org/"
)

// ParseSource normalises a source as written in a configuration or a state.
func ParseSource(text string) Source {
	text = strings.ToLower(text)
	switch {
	case text == "terraform":
		return Builtin
	case !strings.Contains(text, "/"):
		return Source("hashicorp/" + text)
	}
	return Source(text)
}

// Type is the last part of the source.
func (s Source) Type() string { return string(s[strings.LastIndex(string(s), "/")+1:]) }

// Short drops either default host, so that sources from a configuration and
// from a state compare equal.
func (s Source) Short() Source {
	return Source(strings.TrimPrefix(strings.TrimPrefix(string(s), terraformHost), tofuHost))
}

// Full is the address that the lock file and the plugin folders use.
func (s Source) Full(tofu bool) string {
	switch {
	case strings.Count(string(s), "/") > 1:
		return string(s)
	case tofu:
		return tofuHost + string(s)
	}
	return terraformHost + string(s)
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
	requirement := Requirement{Source: ParseSource(name)}
	if version, ok := Constant(expr, cty.String); ok {
		requirement.Version = version.AsString()
	}
	object, ok := expr.(*hclsyntax.ObjectConsExpr)
	if !ok {
		return requirement
	}
	for _, item := range object.Items {
		key, isKey := Constant(item.KeyExpr, cty.String)
		value, isText := Constant(item.ValueExpr, cty.String)
		switch {
		case !isKey || !isText:
		case key.AsString() == "source":
			requirement.Source = ParseSource(value.AsString())
		case key.AsString() == "version":
			requirement.Version = value.AsString()
		}
	}
	return requirement
}
