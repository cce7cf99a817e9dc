package repo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// candidate is a folder with Terraform code in it.
type candidate struct {
	dir      string
	module   *tfconfig.Module
	excluded bool
}

// discover takes every folder of code under Dir for a root, unless it is called as
// a module, ignored by git or excluded.
func (r *Repo) discover() error {
	folders, err := codeFolders(r.Dir)
	if err != nil {
		return err
	}
	ignored := gitIgnored(r.ctx, r.Dir, folders)
	candidates := make([]candidate, len(folders))
	_ = inParallel(len(folders), func(i int) error {
		// A folder that does not parse is reported if it turns out to be used.
		module, _ := source.Module(folders[i], ".", true)
		candidates[i] = candidate{folders[i], module, ignored[folders[i]] || r.isExcluded(folders[i])}
		return nil
	})
	called, calledByExcluded := map[string]bool{}, map[string]bool{}
	for _, c := range candidates {
		for _, call := range callsOf(c.module) {
			if from := call.Text("source"); graph.IsLocalSource(from) && c.excluded {
				calledByExcluded[filepath.Join(c.dir, from)] = true
			} else if graph.IsLocalSource(from) {
				called[filepath.Join(c.dir, from)] = true
			}
		}
	}
	var dirs []string
	for _, c := range candidates {
		switch {
		case c.excluded || called[c.dir]:
		case !hasOwnState(c) && calledByExcluded[c.dir]:
		case !hasOwnState(c) && slices.Contains(strings.Split(relative(r.Dir, c.dir), "/"), "modules"):
			r.warnings = append(r.warnings, fmt.Sprintf(
				"%s is taken for an unused module: it is under modules/ and has no backend, provider block or state.",
				relative(r.Dir, c.dir)))
		default:
			dirs = append(dirs, c.dir)
		}
	}
	if len(dirs) == 0 {
		return errors.New("no root module was found under this folder")
	}
	r.Roots = make([]*Root, len(dirs))
	_ = inParallel(len(dirs), func(i int) error {
		r.Roots[i] = r.read(dirs[i], nil, false)
		return nil
	})
	// A source that is made from variables, or leads through a link, names its folder only now.
	for _, member := range r.Roots {
		if member.broken == nil {
			for _, module := range member.Graph.Modules()[1:] {
				called[source.Resolve(member.Dir, module.Dir)] = true
			}
		}
	}
	r.Roots = slices.DeleteFunc(r.Roots, func(member *Root) bool { return called[member.Dir] })
	return nil
}

func callsOf(module *tfconfig.Module) []*tfconfig.Block {
	if module == nil {
		return nil
	}
	return module.Calls
}

func hasOwnState(c candidate) bool {
	_, err := os.Stat(filepath.Join(c.dir, "terraform.tfstate"))
	return err == nil || c.module == nil || c.module.Backend != nil || len(c.module.Providers) > 0
}

// isExcluded matches a folder, and each folder above it, with the patterns.
func (r *Repo) isExcluded(dir string) bool {
	if len(r.Settings.Exclude) == 0 {
		return false
	}
	path := relative(r.Settings.Dir, dir)
	return slices.ContainsFunc(r.Settings.Exclude, func(pattern settings.Text) bool {
		clean := strings.Trim(strings.TrimPrefix(pattern.Value, "./"), "/")
		return doublestar.MatchUnvalidated(clean, path) || doublestar.MatchUnvalidated(clean+"/**", path)
	})
}

func codeFolders(top string) ([]string, error) {
	var folders []string
	// The slash makes the walk enter a top that is a symbolic link.
	err := filepath.WalkDir(top+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if path = filepath.Clean(path); path != top &&
			(strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		if len(source.CodeFiles(path)) > 0 {
			folders = append(folders, path)
		}
		return nil
	})
	return folders, err
}

// inParallel runs do for each index, and returns every error in order.
func inParallel(count int, do func(i int) error) error {
	problems := make([]error, count)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error {
			problems[i] = do(i)
			return nil
		})
	}
	_ = group.Wait() // each keeps its own error
	return errors.Join(problems...)
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// Slug turns a root's name into one that is safe for a folder or a job, and still unique.
func Slug(name string) string {
	slug := strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if slug == name && len(slug) <= 60 {
		return slug
	}
	sum := sha256.Sum256([]byte(name))
	return strings.TrimPrefix(fmt.Sprintf("%.50s-%x", slug, sum[:4]), "-")
}
