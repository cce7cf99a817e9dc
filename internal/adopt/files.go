package adopt

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
)

const envMark = "$env"

var (
	environmentWord = regexp.MustCompile(`(?i)^(dev|devel|development|test|testing|qa|uat|sit|stg|stage|staging|` +
		`integration|sandbox|demo|(pre|non)?-?(prd|prod|production))\d*$`)
	locates     = regexp.MustCompile(`^(bucket|key|prefix|path|address|conn_str|organization|storage_account_name)$`)
	commonWord  = regexp.MustCompile(`(?i)^(common|shared|globals?|defaults?|account|base|config)$`)
	exampleWord = regexp.MustCompile(`(?i)(^|[./_-])(examples?|samples?|templates?|tests|fixtures)([./_-]|$)`)
	// A word is a whole part of a path, or a piece of one.
	words = []*regexp.Regexp{regexp.MustCompile(`[^./]+`), regexp.MustCompile(`[^./_-]+`)}
)

// series is one file, or one for each environment, that roots at or under its home may take.
type series struct {
	// template is the path from home, with envMark where the files differ.
	template string
	// sets has the names that each environment's file gives a value. One plain file is under "".
	sets      map[string][]string
	isBackend bool
}

func (s *series) environments() []string {
	if _, isPlain := s.sets[""]; isPlain {
		return nil
	}
	return lists.Keys(s.sets)
}

// seriesByHome sorts the repository's files. A file's home is the nearest folder above it that is or holds a root.
func seriesByHome(roots *repo.Repo) map[string][]*series {
	isHome, files := map[string]bool{}, map[string][]string{}
	for _, member := range roots.Roots {
		for dir := member.Dir; !isHome[dir]; dir = filepath.Dir(dir) {
			isHome[dir] = true
		}
	}
	for _, file := range roots.Files {
		home := filepath.Dir(file)
		inCode := !isHome[home] && len(source.CodeFiles(home)) > 0 && !commonWord.MatchString(filepath.Base(home))
		for !isHome[home] {
			home = filepath.Dir(home)
		}
		name := filepath.ToSlash(strings.TrimLeft(strings.TrimPrefix(file, home), `/\`))
		plain := strings.TrimSuffix(name, ".json")
		isAutomatic := plain == "terraform.tfvars" || (strings.HasSuffix(plain, ".auto.tfvars") && path.Dir(name) == ".")
		if !inCode && !isAutomatic && !exampleWord.MatchString(name) &&
			(path.Ext(plain) == ".tfvars" || backend.IsSettingsFile(name)) {
			files[home] = append(files[home], name)
		}
	}
	found := map[string][]*series{}
	for home, names := range files {
		sets := map[string][]string{}
		for _, name := range names {
			values, _ := source.ReadValues(home, name) // an encrypted one still shows its environment
			sets[name] = lists.Keys(values)
		}
		found[home] = seriesOf(sets)
	}
	return found
}

// variants yields each way to take one word of a path for its environment.
func variants(name string, visit func(template, env string)) {
	stem := strings.TrimSuffix(name, path.Ext(name))
	for _, word := range words {
		for _, at := range word.FindAllStringIndex(stem, -1) {
			if env := name[at[0]:at[1]]; settings.IsEnvironmentName(env) && !commonWord.MatchString(env) &&
				!strings.Contains(env, "backend") {
				mark := envMark
				if name[at[1]] == '_' {
					mark = "${env}"
				}
				visit(name[:at[0]]+mark+name[at[1]:], env)
			}
		}
	}
}

// seriesOf groups the files of one home, given the names that each sets.
func seriesOf(sets map[string][]string) []*series {
	candidates := map[string]*series{}
	for name, set := range sets {
		variants(name, func(template, env string) {
			if candidates[template] == nil {
				candidates[template] = &series{template, map[string][]string{}, isForBackend(name, sets[name])}
			}
			candidates[template].sets[env] = set
		})
	}
	var all []*series
	for _, name := range lists.Keys(sets) {
		best := &series{name, map[string][]string{"": sets[name]}, isForBackend(name, sets[name])}
		variants(name, func(template, _ string) {
			if candidates[template].likelihood() > best.likelihood() {
				best = candidates[template]
			}
		})
		if !slices.Contains(all, best) {
			all = append(all, best)
		}
	}
	return all
}

// likelihood is above zero for files that are named like environments, or that set the same
// things and so are alternatives. Files that are split by topic are neither.
func (s *series) likelihood() int {
	envs := s.environments()
	if slices.ContainsFunc(envs, environmentWord.MatchString) {
		return 1_000_000 + len(envs)
	}
	if len(envs) > 1 && slices.ContainsFunc(s.sets[envs[0]], func(name string) bool {
		return !slices.ContainsFunc(envs, func(env string) bool { return !slices.Contains(s.sets[env], name) })
	}) {
		return len(envs)
	}
	return 0
}

// isForBackend also looks inside, since a root may have "backend" in its own name.
func isForBackend(name string, sets []string) bool {
	return backend.IsSettingsFile(name) && (path.Ext(name) != ".tfvars" || slices.ContainsFunc(sets, locates.MatchString))
}
