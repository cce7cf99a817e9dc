// Package binary finds, or installs, the Terraform or OpenTofu that a root needs.
package binary

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/source"
)

// Need is everything that decides which binary runs.
type Need struct {
	// Named is a binary that the user chose, and NamedBy where.
	Named, NamedBy string
	// Chdir is the -chdir that the program is going to be given.
	Chdir string
	// Env is the environment that it is going to run in.
	Env environ.Env
	source.Signs
	// Versions is what stages.yaml asks for, and Required what required_version does.
	// Terraform enforces the latter by itself.
	Versions, Required []Constraint
}

// Constraint is a version constraint and the place that sets it.
type Constraint struct {
	Text, Place string
	// Fallbacks are constraints that will do in its place.
	Fallbacks []string
}

// allows takes a constraint that cannot be parsed for met, since Terraform reports it.
func (c Constraint) allows(have *version.Version) bool {
	return slices.ContainsFunc(append([]string{c.Text}, c.Fallbacks...), func(text string) bool {
		parsed, err := version.NewConstraint(text)
		return err != nil || parsed.Check(have.Core()) || parsed.Check(have)
	})
}

// accepts says why a program that was found on PATH will not do, if it will not.
func (n Need) accepts(program Program) error {
	if (program.Tofu && n.Terraform != "") || (!program.Tofu && n.Tofu != "") {
		return fmt.Errorf("%s is %s", program.Path, program.Name())
	}
	if program.Tofu {
		n.Required = nil // whether required_version binds OpenTofu depends on its release
	}
	return fits(program, n.constraints())
}

func (n Need) constraints() []Constraint {
	constraints := slices.Concat(n.Versions, n.Required)
	if len(n.Pinned) > 0 {
		constraints = append(constraints, Constraint{n.Pinned[0], n.PinnedIn, n.Pinned[1:]})
	}
	return constraints
}
