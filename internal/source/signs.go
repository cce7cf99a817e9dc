package source

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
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

var release = regexp.MustCompile(`^v?(\d+\.\d+\.\d+\S*)$`)

// versionLines returns the words on each line of a version file, without its comments.
func versionLines(path string) (lines [][]string, exists bool) {
	text, err := os.ReadFile(path)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines, err == nil
}

// readVersionFiles takes in the files of tfenv, tofuenv, tenv, asdf and mise in one folder.
func (s *Signs) readVersionFiles(dir string, getenv func(string) string) (found bool) {
	for _, tool := range []string{"terraform", "opentofu"} {
		name := "." + tool + "-version"
		s.VersionFiles = append(s.VersionFiles, filepath.Join(dir, name))
		if lines, exists := versionLines(filepath.Join(dir, name)); exists {
			s.pin(name, tool, slices.Concat(lines...), getenv)
			found = true
		}
	}
	lines, _ := versionLines(filepath.Join(dir, ".tool-versions"))
	lines = slices.DeleteFunc(lines, func(words []string) bool {
		return words[0] != "terraform" && words[0] != "opentofu"
	})
	// A file that lists both tools says nothing about any one root.
	if len(lines) == 1 && !found {
		s.pin(".tool-versions", lines[0][0], lines[0][1:], getenv)
		s.VersionFiles = append(s.VersionFiles, filepath.Join(dir, ".tool-versions"))
		return true
	}
	return found
}

// overrides has the variables that tfenv, tofuenv, tenv, asdf and mise prefer to a file.
var overrides = map[string][]string{
	"terraform": {"TFENV_TERRAFORM_VERSION", "ASDF_TERRAFORM_VERSION", "MISE_TERRAFORM_VERSION"},
	"opentofu":  {"TOFUENV_TOFU_VERSION", "ASDF_OPENTOFU_VERSION", "MISE_OPENTOFU_VERSION"},
}

// pin notes a file's versions. Later ones are fallbacks, and a word such as "latest"
// or "system" allows any release.
func (s *Signs) pin(file, tool string, versions []string, getenv func(string) string) {
	if tool == "opentofu" {
		s.Tofu = cmp.Or(s.Tofu, file)
	} else {
		s.Terraform = cmp.Or(s.Terraform, file)
	}
	place := file
	if variable, isSet := lists.Find(overrides[tool], func(name string) bool { return getenv(name) != "" }); isSet {
		place, versions = variable, strings.Fields(getenv(variable))
	}
	var releases []string
	for _, word := range versions {
		match := release.FindStringSubmatch(word)
		if match == nil {
			return
		}
		releases = append(releases, match[1])
	}
	if s.Pinned == nil {
		s.Pinned, s.PinnedIn = releases, place
	}
}
