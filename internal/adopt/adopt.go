// Package adopt suggests the stages.yaml that a repository's own conventions call for.
package adopt

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// rule is one entry under rules.
type rule struct {
	Match         any      `yaml:"match,omitempty"`
	Environments  []string `yaml:"environments,omitempty,flow"`
	Environment   string   `yaml:"environment,omitempty"`
	Workspace     string   `yaml:"workspace,omitempty"`
	VarFiles      []string `yaml:"var_files,omitempty,flow"`
	BackendConfig []string `yaml:"backend_config,omitempty,flow"`
}

// finding is what one folder's surroundings say.
type finding struct {
	rule
	reasons, doubts []string
	// unset is the first required variable that no file sets.
	unset string
	// extra has the var files of an environment that has more than the others.
	extra map[string][]string
}

const unsetDoubt = "where required variables get their values"

// use is a series as one root sees it.
type use struct {
	*series
	path string
	// own is set for files in the root's folder, or named after it.
	own bool
}

type layout struct {
	top    string
	series map[string][]*series
	// folders has the last part of each root's path, and environments any part that is named like one.
	folders, environments map[string]bool
	// readByName is set when some root is read under a workspace name that begins with one of its tags.
	readByName bool
}

// Suggest returns the text of the file.
func Suggest(roots *repo.Repo) (string, error) {
	s := layout{top: roots.Dir, series: seriesByHome(roots), folders: map[string]bool{}, environments: map[string]bool{}}
	for _, member := range roots.Roots {
		s.folders[filepath.Base(member.Dir)] = true
		if env := environmentIn(member.Path); env != "" {
			s.environments[env] = true
		}
		s.readByName = s.readByName || (isTagged(member) && len(member.Downstream()) > 0)
	}
	findings := map[*repo.Root]finding{}
	for _, member := range roots.Roots {
		if findings[member] = (finding{doubts: []string{"what code that cannot be read needs"}}); member.Graph != nil {
			findings[member] = s.find(member)
		}
	}
	return render(roots.Roots, findings)
}

func environmentIn(folder string) (env string) {
	for part := range strings.SplitSeq(folder, "/") {
		if environmentWord.MatchString(part) {
			env = part
		}
	}
	return env
}

func isTagged(member *repo.Root) bool {
	return member.BackendType() == "cloud" && member.Location == nil
}

// uses returns the files that a root may take, the most general first.
func (s layout) uses(member *repo.Root) []use {
	var found []use
	declared, folder := member.Graph.Root.Variables, filepath.Base(member.Dir)
	for home, up := member.Dir, ""; ; home, up = filepath.Dir(home), up+"../" {
		var here []use
		for _, files := range s.series[home] {
			u := use{files, up + files.template, up == ""}
			parts := strings.Split(strings.TrimSuffix(files.template, path.Ext(files.template)), "/")
			if i := slices.Index(parts, folder); i >= 0 && !u.own {
				parts[i] = "$folder"
				u.path, u.own = up+strings.Join(parts, "/")+path.Ext(files.template), true
			}
			isOthers := !u.own && s.folders[parts[len(parts)-1]] && !commonWord.MatchString(parts[len(parts)-1])
			if !isOthers && (u.own || u.isBackend || u.setsAny(func(name string) bool { return declared[name] != nil })) {
				here = append(here, u)
			}
		}
		rank := func(u use) int { return min(len(u.environments()), 1) + 2*strings.Count(u.path, "$folder") }
		slices.SortStableFunc(here, func(a, b use) int { return rank(a) - rank(b) })
		if found = append(here, found...); home == s.top || home == filepath.Dir(home) {
			return found
		}
	}
}

func (u use) setsAny(wanted func(name string) bool) bool {
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(u.sets))...), wanted)
}

func (u use) has(env string) bool {
	_, forEnv := u.sets[env]
	_, forAll := u.sets[""]
	return forEnv || forAll
}

func (s layout) find(member *repo.Root) finding {
	f := finding{extra: map[string][]string{}}
	uses := s.uses(member)
	config, _ := member.Backend() // one that cannot be read is a fault of its own
	isPartial := member.Graph.Root.Backend != nil && config.Omits(member.Env.Get) != ""
	backends := lists.Where(uses, func(u use) bool {
		return u.isBackend && config.Type != backend.Local && (isPartial || u.own)
	})
	if len(s.environments) > 1 {
		f.Environment = environmentIn(member.Path)
	}
	f.chooseEnvironments(member, slices.Concat(lists.Except(uses, func(u use) bool { return u.isBackend }), backends))
	for _, u := range backends {
		if f.isCoveredBy(u) {
			f.BackendConfig = append(f.BackendConfig, u.path)
		}
	}
	if isPartial && f.BackendConfig == nil {
		f.doubts = append(f.doubts, "the rest of the backend's settings: set backend_config")
	}
	f.chooseVarFiles(member, uses)
	hasPrefix := config.NamedWorkspaces(filepath.Base(member.Dir)) != nil
	isSeparate := slices.ContainsFunc(backends, func(u use) bool { return u.environments() != nil && f.isCoveredBy(u) })
	switch {
	case isSeparate:
	case isTagged(member) && s.readByName && f.Environments != nil:
		f.Workspace = "$folder-$env"
		f.reasons = append(f.reasons, "Workspaces are chosen by tag, and read under names like these. Check them.")
	case isTagged(member):
		f.doubts = append(f.doubts, "the name of the workspace that the tags stand for: set workspace")
	case f.Environments == nil && hasPrefix:
		f.doubts = append(f.doubts, "which workspaces the backend is written for: set environments, and workspace: $env")
	case f.Environments == nil:
	case hasPrefix || usesWorkspaces(member, uses):
		f.Workspace, f.reasons = envMark, append(f.reasons, "The environments are workspaces.")
	default:
		f.doubts = append(f.doubts, "what gives each environment its own state, without which a run is refused: "+
			"set workspace or backend_config")
	}
	return f
}

func (f *finding) isCoveredBy(u use) bool {
	return u.has("") || (f.Environments != nil && len(lists.Except(f.Environments, u.has)) == 0)
}

// chooseEnvironments goes by the files that are nearest to the root, and to its state.
func (f *finding) chooseEnvironments(member *repo.Root, uses []use) {
	uses = lists.Where(uses, func(u use) bool { return u.environments() != nil })
	switch own := lists.Where(uses, func(u use) bool { return u.own }); {
	case len(own) > 0:
		uses, f.Environment = own, ""
	case f.Environment != "":
		f.reasons = append(f.reasons, "There is a folder for each environment.")
		return
	case slices.ContainsFunc(uses, func(u use) bool { return u.isBackend }):
		uses = lists.Where(uses, func(u use) bool { return u.isBackend })
	case member.Location != nil && len(member.Missing()) == 0 && !usesWorkspaces(member, nil):
		uses = nil // it is whole without them
	}
	workspaces, _ := os.ReadDir(filepath.Join(member.Dir, "terraform.tfstate.d")) // most roots have none
	if len(uses) > 0 {
		f.Environments = uses[len(uses)-1].environments()
		f.reasons = append(f.reasons, "There is a "+uses[len(uses)-1].path+" for each environment.")
	} else if len(workspaces) > 0 {
		f.Environments = lists.Where(lists.Map(workspaces, os.DirEntry.Name), settings.IsEnvironmentName)
	}
}

func (f *finding) chooseVarFiles(member *repo.Root, uses []use) {
	missing := lists.Map(member.Missing(), func(block *tfconfig.Block) string { return block.Name })
	isMissing := func(name string) bool { return slices.Contains(missing, name) }
	var taken []use
	for _, u := range uses {
		stem, _, _ := strings.Cut(path.Base(u.template), ".")
		switch isVarFile := strings.Contains(u.template, ".tfvars") && (!u.isBackend || u.setsAny(isMissing)); {
		case !isVarFile:
		case !u.has("") || commonWord.MatchString(stem) || u.setsAny(isMissing):
			taken = append(taken, u)
		case u.own:
			f.doubts = append(f.doubts, "whether "+u.path+" is used")
		}
	}
	paths := func(keep func(use) bool) []string {
		return lists.Map(lists.Where(taken, keep), func(u use) string { return u.path })
	}
	f.VarFiles = paths(func(u use) bool { return f.isCoveredBy(u) || (f.Environment != "" && u.has(f.Environment)) })
	for _, env := range f.Environments {
		if all := paths(func(u use) bool { return u.has(env) }); len(all) > len(f.VarFiles) {
			f.extra[env] = all
		}
	}
	for _, u := range lists.Where(taken, func(u use) bool { return slices.Contains(f.VarFiles, u.path) }) {
		missing = lists.Except(missing, func(name string) bool {
			return u.setsAny(func(set string) bool { return set == name })
		})
	}
	if member.BadVariables != nil {
		f.doubts = append(f.doubts, "what is in a variables file that is missing or cannot be read")
	} else if len(missing) > 0 {
		f.doubts, f.unset = append(f.doubts, unsetDoubt), missing[0]
	}
}

func usesWorkspaces(member *repo.Root, uses []use) bool {
	return disk.Exists(member.Dir, "terraform.tfstate.d") ||
		slices.ContainsFunc(uses, func(u use) bool { return strings.Contains(u.template, "workspace") }) ||
		slices.ContainsFunc(member.Graph.Root.Files, func(file *tfconfig.File) bool {
			return strings.Contains(string(file.Source), "terraform.workspace")
		})
}
