package binary

import "github.com/hashicorp/go-version"

// Program is a Terraform or OpenTofu binary.
type Program struct {
	Path    string
	Tofu    bool
	Version *version.Version
	// Wrapper, if set, is what the user's own commands go through.
	Wrapper string
}

// Name is the product's name.
func (p Program) Name() string {
	if p.Tofu {
		return "OpenTofu"
	}
	return "Terraform"
}

// AtLeast compares the version with the first release of each product that has a feature.
func (p Program) AtLeast(terraform, tofu string) bool {
	if p.Tofu {
		terraform = tofu
	}
	return p.Version.Core().GreaterThanOrEqual(version.Must(version.NewVersion(terraform)))
}
