package adopt

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
)

// use is a series as one root sees it.
type use struct {
	*series
	path, home string
	// own is set for files in the root's folder, or named after it.
	own bool
}

// uses returns the files that a root may take, the most general first.
func (s layout) uses(member *repo.Root) []use {
	var found []use
	declared, folder := member.Graph.Root.Variables, filepath.Base(member.Dir)
	isAnotherRoot := func(part string) bool { return s.folders[part] && !commonWord.MatchString(part) }
	for home, up := member.Dir, ""; ; home, up = filepath.Dir(home), up+"../" {
		for _, files := range s.series[home] {
			u := use{files, up + files.template, home, up == ""}
			parts := strings.Split(strings.TrimSuffix(files.template, path.Ext(files.template)), "/")
			if i := slices.Index(parts, folder); i >= 0 && !u.own {
				parts[i] = "$folder"
				u.path, u.own = up+strings.Join(parts, "/")+path.Ext(files.template), true
			}
			if u.own || (!slices.ContainsFunc(parts, isAnotherRoot) &&
				(u.isBackend || u.setsAny(func(name string) bool { return declared[name] != nil }))) {
				found = append(found, u)
			}
		}
		if home == s.top || home == filepath.Dir(home) {
			return generalFirst(found)
		}
	}
}

// generalFirst sorts files for Terraform, where the later wins. One that adds to another has the longer name.
func generalFirst(uses []use) []use {
	return slices.SortedStableFunc(slices.Values(uses), func(a, b use) int {
		return cmp.Or(len(a.home)-len(b.home), a.rank()-b.rank(), len(a.path)-len(b.path))
	})
}

// rank is higher for the more particular of one home's files.
func (u use) rank() int {
	rank := 2*min(len(u.environments()), 1) + 4*strings.Count(u.path, "$folder")
	if !u.isCommon() {
		rank++
	}
	return rank
}

func (u use) isCommon() bool {
	stem, _, _ := strings.Cut(path.Base(u.template), ".")
	return commonWord.MatchString(stem)
}

func (u use) isLevelWith(other use) bool {
	return u.home == other.home && u.rank() == other.rank() && u.isBackend == other.isBackend
}

// rivals reports whether two files are alternatives for one environment.
func (u use) rivals(other use) bool {
	return u.series != other.series && u.isLevelWith(other) && slices.ContainsFunc(lists.Keys(u.sets),
		func(env string) bool { return areAlike(u.sets[env], other.sets[env]) })
}

// namedAfter gives a single file that has an environment's name to that environment alone.
func (u use) namedAfter(environments []string) use {
	if set, isPlain := u.sets[""]; isPlain {
		variants(u.template, func(_, env string) {
			if slices.Contains(environments, env) {
				u.series = &series{u.template, map[string][]string{env: set}, u.isBackend}
			}
		})
	}
	return u
}

func (u use) setsAny(wanted func(name string) bool) bool {
	return slices.ContainsFunc(slices.Concat(lists.Values(u.sets)...), wanted)
}

func (u use) has(env string) bool {
	_, forEnv := u.sets[env]
	_, forAll := u.sets[""]
	return forEnv || forAll
}
