package tfconfig

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestSelect(t *testing.T) {
	names := strings.Fields(".hidden.tf a.tf a.tofu a_override.tf b.tf.json c.tofu.json notes.txt")
	fixture.Equal(t, Select(names, false), strings.Fields("a.tf b.tf.json a_override.tf"))
	fixture.Equal(t, Select(names, true), strings.Fields("a.tofu b.tf.json c.tofu.json a_override.tf"))
}

func TestTwin(t *testing.T) {
	for name, want := range map[string]string{
		"a.tf": "a.tofu", "a.tofu": "a.tf", "x.tofu/a.tf.json": "x.tofu/a.tofu.json", "a.tofu.json": "a.tf.json",
		"a.tfvars": "",
	} {
		fixture.Equal(t, Twin(name), want)
	}
}

func TestSources(t *testing.T) {
	for text, want := range map[string]string{
		"aws": "registry.opentofu.org/hashicorp/aws", "VMware/NSXT": "registry.opentofu.org/vmware/nsxt",
		"registry.terraform.io/a/b": "registry.terraform.io/a/b", "terraform": "terraform.io/builtin/terraform",
	} {
		fixture.Equal(t, ParseSource(text).Full(true), want)
	}
	fixture.Equal(t, ParseSource("registry.terraform.io/hashicorp/aws").Short(), ParseSource("aws"))
}

func TestSyntaxErrorsHaveAPlace(t *testing.T) {
	for name, text := range map[string]string{"a.tf": "\nresource {", "a.tf.json": "\n{,}"} {
		_, err := Parse(name, []byte(text))
		fixture.Error(t, err, name+":2")
	}
}
