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

var sourceLine = regexp.MustCompile(`(?m)\bsource\s*=\s*"(.*)"`)

// readTerragrunt looks in all HCL files, since a unit may include its source from another.
func readTerragrunt(files []string) terragruntSources {
	sources := terragruntSources{}
	if !slices.ContainsFunc(files, func(file string) bool { return filepath.Base(file) == terragruntFile }) {
		return sources
	}
	for _, file := range files {
		text, _ := os.ReadFile(file) // one that cannot be read names nothing
		for _, match := range sourceLine.FindAllStringSubmatch(string(text), -1) {
			from, _, _ := strings.Cut(match[1], "?")
			if computed := strings.LastIndex(from, "}"); computed >= 0 {
				sources[filepath.Clean("/"+from[computed+1:])] = true
			} else if strings.HasPrefix(from, ".") {
				sources[filepath.Join(filepath.Dir(file), from)] = true
			} else if i := strings.LastIndex(from, "//"); i > 0 && from[i-1] != ':' { // it may be this repository
				sources[filepath.Clean(from[i:])] = true
			}
		}
	}
	return sources
}

func (s terragruntSources) name(dir string) bool {
	for i, letter := range dir {
		if (i == 0 || letter == filepath.Separator) && s[dir[i:]] {
			return true
		}
	}
	return false
}
