package source

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

	"tfstage.internal/tfstage/internal/lists"
)

const asdfList = ".tool-versions"

var toolNames = []string{"terraform", "opentofu"}

// overrides has, for each tool, the variables that tfenv, tofuenv, tenv, asdf and mise prefer to a file.
var overrides = map[string][]string{
	"terraform": {"TFENV_TERRAFORM_VERSION", "ASDF_TERRAFORM_VERSION", "MISE_TERRAFORM_VERSION"},
	"opentofu":  {"TOFUENV_TOFU_VERSION", "ASDF_OPENTOFU_VERSION", "MISE_OPENTOFU_VERSION"},
}

// VersionFileNames has all those that may say in a folder which program runs.
func VersionFileNames(getenv func(string) string) []string {
	return append(lists.Map(toolNames, ownVersionFile), toolLists(getenv)...)
}

// ownVersionFile is the one that tfenv, tofuenv and tenv keep for a single tool.
func ownVersionFile(tool string) string { return "." + tool + "-version" }

// toolLists names the files of asdf and mise that a folder may have. An earlier one wins.
func toolLists(getenv func(string) string) (names []string) {
	suffixes := []string{".local", ""}
	for env := range strings.FieldsFuncSeq(getenv("MISE_ENV"), func(r rune) bool { return r == ',' }) {
		suffixes = append([]string{"." + env + ".local", "." + env}, suffixes...)
	}
	for _, suffix := range suffixes {
		for _, stem := range []string{".mise", "mise", "mise/config", ".mise/config", ".config/mise", ".config/mise/config"} {
			names = append(names, stem+suffix+".toml")
		}
	}
	return append(names, asdfList)
}

// readVersionFiles takes in the files of version managers in one folder.
func (s *Signs) readVersionFiles(dir string, getenv func(string) string) (found bool) {
	for _, tool := range toolNames {
		name := ownVersionFile(tool)
		s.VersionFiles = append(s.VersionFiles, filepath.Join(dir, name))
		if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			s.pin(name, tool, slices.Concat(versionLines(text)...), getenv)
			found = true
		}
	}
	if found {
		return true
	}
	for _, name := range toolLists(getenv) {
		path := filepath.Join(dir, name)
		text, _ := os.ReadFile(path) // most are not there
		tools, err := parseToolList(path, text)
		// One file of mise's often serves a whole repository, so the root's own files know better.
		names := lists.Except(lists.Keys(tools), func(tool string) bool { return isTOML(name) && s.rulesOut(tool) })
		if len(names) == 0 && err == nil {
			continue
		}
		s.VersionFiles = append(s.VersionFiles, path)
		switch {
		case err != nil:
			s.Unreadable = err
			return true
		case len(names) == 1:
			s.pin(name, names[0], tools[names[0]], getenv)
			return true
		}
		s.PinnedIn = name // with both tools it picks neither, but still hides the versions in later files
	}
	return false
}

func (s *Signs) rulesOut(tool string) bool {
	return (tool == "terraform" && s.Tofu != "") || (tool == "opentofu" && s.Terraform != "")
}

func isTOML(path string) bool { return filepath.Ext(path) == ".toml" }

// versionLines returns the words on each line of a version file, without its comments.
func versionLines(text []byte) (lines [][]string) {
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines
}

// LookedFor reports whether the search came to the folder for which path is a list of tools.
func (s *Signs) LookedFor(path string, getenv func(string) string) bool {
	return slices.ContainsFunc(toolLists(getenv), func(name string) bool {
		dir, isList := strings.CutSuffix(path, filepath.FromSlash("/"+name))
		return isList && slices.Contains(s.VersionFiles, filepath.Join(dir, ownVersionFile(toolNames[0])))
	})
}

// MayListTools goes by a file's name alone.
func MayListTools(path string) bool { return isTOML(path) || filepath.Base(path) == asdfList }

// NamesProgram reports whether the text of such a file has a say in which program runs.
func NamesProgram(path string, text []byte) bool {
	tools, err := parseToolList(path, text)
	return len(tools) > 0 || err != nil
}

// parseToolList returns the versions that a file gives Terraform and OpenTofu.
func parseToolList(path string, text []byte) (map[string][]string, error) {
	tools := map[string][]string{}
	add := func(name string, versions []string) {
		// mise may put the origin first, as in aqua:hashicorp/terraform.
		if tool := name[strings.LastIndexAny(name, ":/")+1:]; slices.Contains(toolNames, tool) {
			tools[tool] = versions
		}
	}
	if !isTOML(path) || len(text) == 0 {
		for _, words := range versionLines(text) {
			add(words[0], words[1:])
		}
		return tools, nil
	}
	listed, err := miseTools(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, name := range lists.Keys(listed) {
		add(name, miseVersions(listed[name]))
	}
	return tools, nil
}

// parsedMise spares each root the parsing of a file that all share. It goes by the text, so an edit is seen.
var parsedMise sync.Map

// miseTools returns the tools table of a file of mise's, which must not be changed.
func miseTools(text string) (map[string]any, error) {
	if tools, seen := parsedMise.Load(text); seen {
		return tools.(map[string]any), nil
	}
	var file struct{ Tools map[string]any }
	if _, err := toml.Decode(text, &file); err != nil {
		return nil, err
	}
	parsedMise.Store(text, file.Tools)
	return file.Tools, nil
}

// miseVersions takes a version, a table that has one, or a list of those.
func miseVersions(value any) []string {
	switch value := value.(type) {
	case []any:
		return lists.FlatMap(value, miseVersions)
	case map[string]any:
		return miseVersions(value["version"])
	}
	return []string{fmt.Sprint(value)}
}

var release = regexp.MustCompile(`^v?(\d+\.\d+)(\.\d+\S*)?$`)

// pin notes a file's versions. Later ones are fallbacks, one such as 1.9 allows all its patches, and a word such as
// "latest" or "system" allows any release.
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
		switch match := release.FindStringSubmatch(word); {
		case match == nil:
			return
		case match[2] == "":
			releases = append(releases, "~> "+match[1]+".0")
		default:
			releases = append(releases, match[1]+match[2])
		}
	}
	if s.PinnedIn == "" {
		s.Pinned, s.PinnedIn = releases, place
	}
}
