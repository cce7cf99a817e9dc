package binary

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/tfconfig"
)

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
func (s *Signs) readVersionFiles(dir string) (found bool) {
	for _, tool := range []string{"terraform", "opentofu"} {
		if lines, exists := versionLines(filepath.Join(dir, "."+tool+"-version")); exists {
			s.pin("."+tool+"-version", tool, slices.Concat(lines...))
			found = true
		}
	}
	lines, _ := versionLines(filepath.Join(dir, ".tool-versions"))
	lines = slices.DeleteFunc(lines, func(words []string) bool { return words[0] != "terraform" && words[0] != "opentofu" })
	// A file that lists both tools says nothing about any one root.
	if len(lines) == 1 && !found {
		s.pin(".tool-versions", lines[0][0], lines[0][1:])
		return true
	}
	return found
}

// pin notes a file's versions. Later ones are fallbacks, and a word such as "latest"
// or "system" allows any release.
func (s *Signs) pin(file, tool string, versions []string) {
	if tool == "opentofu" {
		s.Tofu = cmp.Or(s.Tofu, file)
	} else {
		s.Terraform = cmp.Or(s.Terraform, file)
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
		s.Pinned, s.PinnedIn = releases, file
	}
}

var managerFile = regexp.MustCompile(`(?i)^\.|version|\.(toml|ya?ml|nix)$|^(devbox|package)\.json$`)

// managerFiles lists what a version manager may read for a folder: the hidden files
// and settings files there and above. Folders with the same list get the same answer.
func managerFiles(dir string) []string {
	var paths []string
	for dir, _ = filepath.Abs(dir); ; dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir) // nor could the manager list it
		for _, entry := range entries {
			name := entry.Name()
			isTerraforms := tfconfig.IsCode(name) || name == ".terraform" || strings.HasPrefix(name, ".terraform.")
			if managerFile.MatchString(name) && !isTerraforms {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
		if filepath.Dir(dir) == dir {
			return paths
		}
	}
}
