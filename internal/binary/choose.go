// Package binary finds, or installs, the Terraform or OpenTofu that a root needs.
package binary

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Signs is what a root's own files say about the program that it is written for.
// Each field names the file that says so, or is empty.
type Signs struct {
	Terraform, Tofu string
	// TofuOnly is code that Terraform would ignore, and so plan to destroy.
	TofuOnly string
	// Pinned has the releases that a version file allows, the preferred one first.
	Pinned   []string
	PinnedIn string
}

// ReadSigns looks at a root's files, and for version files in the folders above
// it up to the top of its repository.
func ReadSigns(dir string) Signs {
	var signs Signs
	names, _ := tfconfig.FileNames(dir, true) // a missing folder is reported when it is loaded
	for _, name := range names {
		if tfconfig.IsTofuFile(name) {
			signs.Tofu = name
			signs.Note(dir, name)
		}
	}
	const lockFile = ".terraform.lock.hcl"
	lock, _ := os.ReadFile(filepath.Join(dir, lockFile))
	// The header says who wrote the file. Its provider addresses say less, since
	// either program can use the other's registry.
	switch text := string(lock); {
	case strings.Contains(text, `"terraform init"`):
		signs.Terraform = lockFile
	case strings.Contains(text, `"tofu init"`), strings.Contains(text, `provider "registry.opentofu.org/`):
		signs.Tofu = cmp.Or(signs.Tofu, lockFile)
	}
	for dir, _ = filepath.Abs(dir); !signs.readVersionFiles(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || filepath.Dir(dir) == dir {
			break
		}
	}
	return signs
}

// Note takes in a configuration file, relative to dir. A .tofu file with no .tf
// twin is code that only OpenTofu sees.
func (s *Signs) Note(dir, name string) {
	if !tfconfig.IsTofuFile(name) {
		return
	}
	at := strings.LastIndex(name, ".tofu")
	if _, err := os.Stat(tfconfig.Resolve(dir, name[:at]+".tf"+name[at+len(".tofu"):])); err != nil {
		s.Tofu, s.TofuOnly = name, name
	}
}

// Need is everything that decides which binary runs.
type Need struct {
	// Named is a binary that the user chose, and NamedBy where.
	Named, NamedBy string
	// Chdir is the -chdir that the program is going to be given.
	Chdir string
	Signs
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
func (n Need) accepts(program runner.Program) error {
	if (program.Tofu && n.Terraform != "") || (!program.Tofu && n.Tofu != "") {
		return fmt.Errorf("%s is %s", program.Path, program.Name())
	}
	if program.Tofu {
		n.Required = nil // whether required_version binds OpenTofu depends on its release
	}
	return fits(program, n.constraints())
}

// unmet returns the first constraint that a version fails, or nil.
func unmet(constraints []Constraint, have *version.Version) *Constraint {
	for _, constraint := range constraints {
		if !constraint.allows(have) {
			return &constraint
		}
	}
	return nil
}

func (n Need) constraints() []Constraint {
	constraints := slices.Concat(n.Versions, n.Required)
	if len(n.Pinned) > 0 {
		constraints = append(constraints, Constraint{n.Pinned[0], n.PinnedIn, n.Pinned[1:]})
	}
	return constraints
}
