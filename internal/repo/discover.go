package repo

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// candidate is a folder with Terraform code in it.
type candidate struct {
	dir, name string
	excluded  bool
	// calls and links have the folders that it calls as modules, and the files that its own are links to.
	calls, links, files []string
	// acts is set where an apply could do anything.
	acts, manages, hasBackend, hasProviders, hasState bool
}

func readCandidate(dir string) candidate {
	c := candidate{dir: dir, hasState: disk.Exists(dir, "terraform.tfstate") || disk.Exists(dir, "terraform.tfstate.d")}
	module, err := source.Module(dir, ".", true)
	if c.acts = err != nil; module == nil { // a folder that does not parse is reported if it turns out to be used
		return c
	}
	c.manages = len(module.Resources)+len(module.Calls) > 0
	c.hasBackend, c.hasProviders = module.Backend != nil, len(module.Providers) > 0
	c.acts = c.acts || c.manages || c.hasBackend || len(module.Outputs)+len(module.Imports) > 0
	for _, call := range module.Calls {
		if from := call.Text("source"); graph.IsLocalSource(from) {
			c.calls = append(c.calls, filepath.Join(dir, from))
		}
	}
	own := source.RealPath(dir, ".")
	for _, code := range module.Files {
		file := filepath.Join(own, code.Name)
		if info, err := os.Lstat(file); err == nil && info.Mode()&os.ModeSymlink != 0 {
			c.links = append(c.links, source.RealPath(dir, file))
		} else {
			c.files = append(c.files, file)
		}
	}
	return c
}

// surroundings is what the other folders say of a candidate.
type surroundings struct {
	called, calledByExcluded, linkedTo map[string]bool
	terragrunt                         terragruntSources
	worktrees                          []string
}

// leftOut has the reasons for which a folder is no root. The first that holds is given.
var leftOut = []struct {
	why   string
	holds func(candidate, surroundings) bool
}{
	{"it is in another git worktree of this repository", func(c candidate, s surroundings) bool {
		return slices.ContainsFunc(s.worktrees, func(dir string) bool { return disk.Holds(dir, source.RealPath(c.dir, ".")) })
	}},
	{"it is a Terragrunt unit, whose inputs and backend are in its terragrunt.hcl",
		func(c candidate, _ surroundings) bool { return disk.Exists(c.dir, terragruntFile) }},
	{"a terragrunt.hcl names it as its source",
		func(c candidate, s surroundings) bool { return s.terragrunt.name(c.dir) }},
	{"it only has files that other folders link to", isFragment},
	{"it has no resource, module call, output, backend or state",
		func(c candidate, _ surroundings) bool { return !c.acts && !c.hasState }},
	{"it is taken for an unused module, being under modules/ with no backend, provider block or state",
		func(c candidate, _ surroundings) bool {
			return !c.standsAlone() && slices.Contains(strings.Split(c.name, "/"), "modules")
		}},
}

func (c candidate) standsAlone() bool { return c.hasState || c.hasBackend || c.hasProviders }

// isFragment spares a root whose files another environment links to.
func isFragment(c candidate, s surroundings) bool {
	if len(c.files) == 0 || c.hasState || slices.ContainsFunc(c.files, func(f string) bool { return !s.linkedTo[f] }) {
		return false
	}
	return !c.manages || (!c.hasBackend && len(source.AutomaticFiles(c.dir)) == 0)
}

// discover takes every folder of code under top for a root, unless it is called as a module,
// ignored by git, excluded or left out. With tell set, it says what it leaves out.
func (r *Repo) discover(top string, tell bool) []candidate {
	folders, others := r.walk(top)
	ignored := r.gitIgnored(top, folders)
	candidates := make([]candidate, len(folders))
	inParallel(len(folders), func(i int) {
		candidates[i] = readCandidate(folders[i])
		candidates[i].name = disk.Relative(top, folders[i])
		candidates[i].excluded = ignored[folders[i]] || r.isExcluded(folders[i])
	})
	around := surroundings{
		map[string]bool{}, map[string]bool{}, map[string]bool{}, readTerragrunt(others), r.worktreesUnder(top),
	}
	for _, c := range candidates {
		for _, dir := range c.calls {
			around.called[dir], around.calledByExcluded[dir] = around.called[dir] || !c.excluded, true
		}
		for _, file := range c.links {
			around.linkedTo[file] = true
		}
	}
	r.Files = others
	return lists.Except(candidates, func(c candidate) bool {
		if c.excluded || around.called[c.dir] || (around.calledByExcluded[c.dir] && !c.standsAlone()) {
			return true
		}
		for _, reason := range leftOut {
			if reason.holds(c, around) {
				if tell {
					r.Warn(reason.why, c.name, "%s is left out: %s.", c.name, reason.why)
				}
				return true
			}
		}
		return false
	})
}

func (r *Repo) isExcluded(dir string) bool {
	return r.Settings.Excludes(disk.Relative(r.Settings.Dir, dir))
}

// walk lists the folders with code, and the files that may hold settings for it.
func (r *Repo) walk(top string) (folders, others []string) {
	r.unlisted = nil
	// The slash makes the walk enter a top that is a symbolic link.
	_ = filepath.WalkDir(top+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch path = filepath.Clean(path); {
		case err != nil && !r.isExcluded(path):
			r.unlisted = append(r.unlisted, note{"unlisted", disk.Relative(top, path),
				err.Error() + ", so any root in there is not seen. `exclude` in stages.yaml leaves it out"})
		case err != nil || path == top:
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return filepath.SkipDir
		case entry.IsDir():
		case len(tfconfig.Select([]string{entry.Name()}, true)) > 0:
			folders = append(folders, filepath.Dir(path))
		case slices.Contains(settingsEndings, filepath.Ext(strings.TrimSuffix(path, ".json"))):
			others = append(others, path)
		}
		return nil //nolint:nilerr // it is a fault, which Check weighs
	})
	return lists.Sorted(folders), others
}

var settingsEndings = []string{".tfvars", ".tfbackend", ".hcl", ".conf", ".config"}
