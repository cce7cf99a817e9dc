// Package adopt suggests the stages.yaml that a repository's own conventions call for.
package adopt

import (
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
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
	// extra has the files of an environment that has more than the others.
	extra map[string]rule
}

const unsetDoubt = "where required variables get their values"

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

func (s layout) find(member *repo.Root) finding {
	f := finding{extra: map[string]rule{}}
	uses := s.uses(member)
	config, _ := member.Backend() // one that cannot be read is a fault of its own
	isPartial := member.Graph.Root.Backend != nil && config.Omits(member.Env.Get) != ""
	isForState := func(u use) bool { return u.isBackend && config.Type != backend.Local && (isPartial || u.own) }
	if len(s.environments) > 1 {
		f.Environment = environmentIn(member.Path)
	}
	f.chooseEnvironments(member, config, slices.Concat(lists.Except(uses, func(u use) bool { return u.isBackend }),
		lists.Where(uses, isForState)))
	uses = generalFirst(lists.Map(uses, func(u use) use { return u.namedAfter(f.Environments) }))
	backends := f.withoutRivals(lists.Where(uses, isForState))
	f.share(backends, func(r *rule) *[]string { return &r.BackendConfig })
	if isPartial && len(f.BackendConfig) == 0 {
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
	case hasPrefix || usesWorkspaces(member, config, uses):
		f.Workspace, f.reasons = envMark, append(f.reasons, "The environments are workspaces.")
	default:
		f.doubts = append(f.doubts, "what gives each environment its own state, without which a run is refused: "+
			"set workspace or backend_config")
	}
	f.doubtStrays(member, config)
	return f
}

func (f *finding) isCoveredBy(u use) bool {
	if f.Environments == nil {
		return u.has(f.Environment)
	}
	return lists.All(f.Environments, u.has)
}

// chooseEnvironments goes by the files that are nearest to the root, and to its state.
func (f *finding) chooseEnvironments(member *repo.Root, config backend.Config, uses []use) {
	uses = lists.Where(uses, func(u use) bool { return u.environments() != nil })
	switch own := lists.Where(uses, func(u use) bool { return u.own }); {
	case len(own) > 0:
		uses, f.Environment = own, ""
	case f.Environment != "":
		f.reasons = append(f.reasons, "There is a folder for each environment.")
		return
	case slices.ContainsFunc(uses, func(u use) bool { return u.isBackend }):
		uses = lists.Where(uses, func(u use) bool { return u.isBackend })
	case member.Location != nil && len(member.Missing()) == 0 && !usesWorkspaces(member, config, nil):
		uses = nil // it is whole without them
	}
	if len(uses) > 0 {
		last := uses[len(uses)-1]
		widest := slices.MaxFunc(lists.Where(uses, last.isLevelWith), func(a, b use) int { return len(a.sets) - len(b.sets) })
		f.Environments = widest.environments()
		f.reasons = append(f.reasons, "There is a "+widest.path+" for each environment.")
	} else if names := lists.Where(workspaceFolders(member, config), settings.IsEnvironmentName); len(names) > 0 {
		f.Environments = lists.Sorted(append(names, inUse(member, config, []string{backend.DefaultWorkspace})...))
	}
}

func (f *finding) chooseVarFiles(member *repo.Root, uses []use) {
	missing := lists.Map(member.Missing(), func(block *tfconfig.Block) string { return block.Name })
	isMissing := func(name string) bool { return slices.Contains(missing, name) }
	var taken []use
	for _, u := range uses {
		switch isVarFile := strings.Contains(u.template, ".tfvars") && (!u.isBackend || u.setsAny(isMissing)); {
		case !isVarFile:
		case !u.has("") || u.isCommon() || u.setsAny(isMissing):
			taken = append(taken, u)
		case u.own:
			f.doubt(u)
		}
	}
	taken = f.withoutRivals(taken)
	f.share(taken, func(r *rule) *[]string { return &r.VarFiles })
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

func (f *finding) doubt(u use) { f.doubts = append(f.doubts, "whether "+u.path+" is used") }

// withoutRivals takes neither of two files where a run wants one: the later would decide whose state or values it gets.
func (f *finding) withoutRivals(uses []use) []use {
	return lists.Except(uses, func(u use) bool {
		hasRival := slices.ContainsFunc(uses, u.rivals)
		if hasRival {
			f.doubt(u)
		}
		return hasRival
	})
}

// share sets one list of a rule: to the files that every environment takes, and to all those of one that takes more.
func (f *finding) share(uses []use, listOf func(*rule) *[]string) {
	paths := func(keep func(use) bool) []string {
		return lists.Map(lists.Where(uses, keep), func(u use) string { return u.path })
	}
	all := paths(f.isCoveredBy)
	*listOf(&f.rule) = all
	for _, env := range f.Environments {
		if own := paths(func(u use) bool { return u.has(env) }); len(own) > len(all) {
			extra := f.extra[env]
			*listOf(&extra) = own
			f.extra[env] = extra
		}
	}
	for _, u := range uses {
		if u.own && !f.isCoveredBy(u) && !slices.ContainsFunc(f.Environments, u.has) {
			f.doubt(u)
		}
	}
}
