package source

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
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
	// VersionFiles has the paths that say which program it is, or would if there were a file.
	VersionFiles []string
	// Unreadable is about a version file that could have said so.
	Unreadable error
}

// ReadSigns looks at a root's files, and for version files in the folders above
// it up to the top of its repository.
func ReadSigns(dir string, getenv func(string) string) Signs {
	var signs Signs
	for _, name := range CodeFiles(dir) {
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
	for _, dir := range disk.Above(dir, ".git") {
		if signs.readVersionFiles(dir, getenv) {
			break
		}
	}
	return signs
}

// Note takes in a configuration file, relative to dir. A .tofu file with no .tf
// twin is code that only OpenTofu sees.
func (s *Signs) Note(dir, name string) {
	if tfconfig.IsTofuFile(name) && !disk.Exists(Resolve(dir, tfconfig.Twin(name))) {
		s.Tofu, s.TofuOnly = name, name
	}
}
