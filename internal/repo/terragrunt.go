package repo

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const terragruntFile = "terragrunt.hcl"

// terragruntSources has the folders that Terragrunt's files name: whole, or by their last parts.
type terragruntSources map[string]bool

// sourceLine also fits a local such as base_source_url, which a unit completes, and the next lines of a condition.
var sourceLine = regexp.MustCompile(`(?:\b|_)source(?:_url)?\s*=((?:.*[(?:]\s*\n|.*\n\s*[?:])*.*)`)

// readTerragrunt looks in all HCL files, since a unit may include its source from another.
func readTerragrunt(files []string) terragruntSources {
	sources := terragruntSources{}
	if !slices.ContainsFunc(files, func(file string) bool { return filepath.Base(file) == terragruntFile }) {
		return sources
	}
	for _, file := range files {
		text, _ := os.ReadFile(file) // one that cannot be read names nothing
		for _, match := range sourceLine.FindAllStringSubmatch(string(text), -1) {
			for text := range strings.SplitSeq(match[1], `"`) {
				sources.add(filepath.Dir(file), text)
			}
		}
	}
	return sources
}

func (s terragruntSources) add(dir, text string) {
	from, _, _ := strings.Cut(text, "?")
	if computed := strings.LastIndex(from, "}"); computed >= 0 {
		s[filepath.Clean("/"+from[computed+1:])] = true
	} else if strings.HasPrefix(from, ".") {
		s[filepath.Join(dir, from)] = true
	} else if i := strings.LastIndex(from, "//"); i > 0 && from[i-1] != ':' { // it may be this repository
		s[filepath.Clean(from[i:])] = true
	}
}

func (s terragruntSources) name(dir string) bool {
	for i, letter := range dir {
		if (i == 0 || letter == filepath.Separator) && s[dir[i:]] {
			return true
		}
	}
	return false
}
