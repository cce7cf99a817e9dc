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
	word        = regexp.MustCompile(`[^./_-]+`)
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

// variants yields each way to take a word of a path, or a run of words, for its environment. Shorter ones come first.
func variants(name string, visit func(template, env string)) {
	stem := strings.TrimSuffix(name, path.Ext(name))
	words := word.FindAllStringIndex(stem, -1)
	for length := range words {
		for i, last := range words[length:] {
			if env := name[words[i][0]:last[1]]; settings.IsEnvironmentName(env) && !commonWord.MatchString(env) &&
				!strings.Contains(env, "backend") && !strings.Contains(env, ".") {
				visit(marked(stem, env)+path.Ext(name), env)
			}
		}
	}
}

// marked puts envMark wherever env is whole words of a text.
func marked(text, env string) string {
	for at := range len(text) {
		rest, starts := strings.CutPrefix(text[at:], env)
		if starts && !word.MatchString(text[max(at-1, 0):at]+rest[:min(len(rest), 1)]) {
			if strings.HasPrefix(rest, "_") {
				return text[:at] + "${env}" + marked(rest, env)
			}
			return text[:at] + envMark + marked(rest, env)
		}
	}
	return text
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
	likelihood := map[*series]int{}
	for _, candidate := range candidates {
		candidate.dropAdditions()
		likelihood[candidate] = candidate.likelihood()
	}
	var all []*series
	for _, name := range lists.Keys(sets) {
		best := &series{name, map[string][]string{"": sets[name]}, isForBackend(name, sets[name])}
		variants(name, func(template, env string) {
			if _, has := candidates[template].sets[env]; has && likelihood[candidates[template]] > likelihood[best] {
				best = candidates[template]
			}
		})
		all = append(all, best)
	}
	return lists.Distinct(all)
}

// dropAdditions takes out a file such as dev-secrets, which adds to that of dev and is no environment itself.
func (s *series) dropAdditions() {
	for _, env := range s.environments() {
		for _, base := range word.FindAllString(env, -1) {
			if len(s.sets[base]) > 0 && !areAlike(s.sets[base], s.sets[env]) {
				delete(s.sets, env)
			}
		}
	}
}

// areAlike reports whether each of two files sets most of what the other does, so that a run takes only one.
func areAlike(a, b []string) bool {
	inA := lists.Set(a)
	return 2*len(lists.Where(b, func(name string) bool { return inA[name] })) > max(len(a), len(b))
}

// likelihood is above zero for files that are named like environments, or that set the same
// things and so are alternatives. Files that are split by topic are neither.
func (s *series) likelihood() int {
	envs := s.environments()
	areAll := func(test func(set []string) bool) bool { return lists.All(lists.Values(s.sets), test) }
	// A usual name within a longer one, as in prod-eu, counts only among alternatives.
	if slices.ContainsFunc(envs, environmentWord.MatchString) ||
		(slices.ContainsFunc(word.FindAllString(strings.Join(envs, "/"), -1), environmentWord.MatchString) &&
			areAll(func(set []string) bool { return areAlike(set, s.sets[envs[0]]) })) {
		return 1_000_000 + len(envs)
	}
	if len(envs) > 1 && slices.ContainsFunc(s.sets[envs[0]], func(name string) bool {
		return areAll(func(set []string) bool { return slices.Contains(set, name) })
	}) {
		return len(envs)
	}
	return 0
}

// isForBackend also looks inside, since a root may have "backend" in its own name.
func isForBackend(name string, sets []string) bool {
	return backend.IsSettingsFile(name) && (path.Ext(name) != ".tfvars" || slices.ContainsFunc(sets, locates.MatchString))
}
