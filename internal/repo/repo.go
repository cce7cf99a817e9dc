// Package repo knows many roots from their files: discovery, settings, order, selection
// and faults. It starts no Terraform. One root on its own is a repository of one.
//
// A root's upstream is what it reads, and its downstream what reads it.
package repo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/suggest"
)

// Selection says which roots a command is for.
type Selection struct {
	All                              bool
	Names                            []string
	WithDependencies, WithDependents bool
	ChangedSince                     string
}

// Chooses reports whether any flag selects roots.
func (s Selection) Chooses() bool { return s.All || len(s.Names) > 0 || s.ChangedSince != "" }

// Options are what a command says of its roots.
type Options struct {
	Selection
	Chdir string
	Env   environ.Env
	// InitConfig has the -backend-config values in the environment.
	InitConfig []string
	Variables  []source.Assignment
	// Assumed has, by root, the variables that a saved plan was made with.
	Assumed   map[string]map[string]json.RawMessage
	StatePath string
	// Lists is set for a command that is about all roots unless told otherwise, Runs for one
	// that starts plans, and Destroys when those destroy.
	Lists, Runs, Destroys bool
}

// Repo is the roots that a command can see.
type Repo struct {
	// Dir is the absolute folder that the command runs in.
	Dir      string
	Settings *settings.File
	// Roots is in apply order once Link has run.
	Roots []*Root
	// Layered is set when roots are chosen by flags or by a list. Otherwise the
	// command is for the root in Dir, as Terraform's would be.
	Layered bool

	ctx      context.Context //nolint:containedctx // a Repo lives for one command
	options  Options
	faults   []fault
	warnings []string
	warned   int
}

// Root is one root and its place among the others.
type Root struct {
	*root.Root
	// Entry is nil for a root that stages.yaml does not list.
	Entry    *settings.Root
	Selected bool
	Edges    []Edge
	Reads    []StateRead
	// Location is nil where the files do not say which state the root writes.
	Location *backend.Location

	// broken says why the root's files could not be read.
	broken     error
	downstream []*Root
}

// Edge is one reason why a root comes after another.
type Edge struct {
	From   *Root
	Reason string
	// Declared is set for depends_on, which says nothing of what is read.
	Declared bool
}

// Upstream lists the roots that a root reads directly, each once.
func (l *Root) Upstream() []*Root {
	var upstream []*Root
	for _, edge := range l.Edges {
		if !slices.Contains(upstream, edge.From) {
			upstream = append(upstream, edge.From)
		}
	}
	return upstream
}

// Downstream lists the roots that read a root directly.
func (l *Root) Downstream() []*Root { return l.downstream }

// Selection lists the selected roots in apply order.
func (r *Repo) Selection() []*Root {
	return lists.Where(r.Roots, func(l *Root) bool { return l.Selected })
}

// TakeWarnings returns the warnings that have come up since it was last called.
func (r *Repo) TakeWarnings() []string {
	fresh := r.warnings[r.warned:]
	r.warned = len(r.warnings)
	return fresh
}

func newRepo(ctx context.Context, options Options) (*Repo, error) {
	dir, err := filepath.Abs(options.Chdir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("-chdir: there is no folder %s", options.Chdir)
	}
	file, err := settings.Find(dir)
	return &Repo{Dir: dir, Settings: file, ctx: ctx, options: options}, err
}

// Open reads the roots that a command is for, and those around them.
func Open(ctx context.Context, options Options) (*Repo, error) {
	r, err := newRepo(ctx, options)
	if err != nil {
		return nil, err
	}
	listed := len(r.Settings.Roots) > 0
	r.Layered = options.Chooses() || options.Lists || (listed && r.Settings.Dir == r.Dir)
	here, err := r.entryHere()
	switch {
	case !r.Layered && err != nil:
		return nil, err
	case !r.Layered && (here == nil || !r.needsNeighbours(here)):
		r.Roots = []*Root{r.read(r.Dir, here, true)}
		r.Roots[0].Selected = true
		return r, r.Roots[0].broken
	case listed:
		err = r.readListed(here)
	default:
		err = r.discover()
	}
	if err == nil {
		err = errors.Join(r.checkProviders(), r.Link())
	}
	if err == nil {
		err = r.choose(here)
	}
	if err != nil {
		return nil, err
	}
	return r, errors.Join(r.shareVariables(), r.Check())
}

func (r *Repo) read(dir string, entry *settings.Root, here bool) *Root {
	read, err := root.Read(r.spec(dir, entry, here))
	return &Root{Root: read, Entry: entry, broken: err}
}

func (r *Repo) readListed(here *settings.Root) error {
	r.Roots = make([]*Root, len(r.Settings.Roots))
	return inParallel(len(r.Roots), func(i int) error {
		entry := &r.Settings.Roots[i]
		dir := r.dirOf(entry)
		if len(source.CodeFiles(dir)) == 0 {
			return entry.Path.Errorf("root %q: there is no Terraform code in %s.%s", entry.Name.Value, entry.Path.Value,
				r.nearestFolder(entry.Path.Value))
		}
		isPair := func(t settings.Text) bool { return strings.Contains(t.Value, "=") }
		for _, file := range slices.Concat(entry.VarFiles, lists.Except(entry.BackendConfig, isPair)) {
			if _, err := os.Stat(source.Resolve(dir, file.Value)); err != nil {
				return file.Errorf("root %q: there is no file %s in %s", entry.Name.Value, file.Value, entry.Path.Value)
			}
		}
		r.Roots[i] = r.read(dir, entry, entry == here)
		return nil
	})
}

// needsNeighbours reports whether a run in a listed root's own folder has to read the others.
func (r *Repo) needsNeighbours(entry *settings.Root) bool {
	return len(entry.Inputs) > 0 || r.options.Runs
}

func (r *Repo) dirOf(entry *settings.Root) string {
	return source.Resolve(r.Settings.Dir, strings.ReplaceAll(entry.Path.Value, `\`, "/"))
}

// entryHere returns the listed root whose folder the command runs in, or nil.
func (r *Repo) entryHere() (*settings.Root, error) {
	var found []*settings.Root
	var names []string
	for i := range r.Settings.Roots {
		if entry := &r.Settings.Roots[i]; r.dirOf(entry) == r.Dir {
			found, names = append(found, entry), append(names, entry.Name.Value)
		}
	}
	switch {
	case len(found) > 1:
		return nil, found[0].Name.Errorf("this folder is the roots %s. Say which with -root=NAME",
			strings.Join(names, " and "))
	case len(found) == 1 && !r.Layered:
		return found[0], nil
	}
	return nil, nil
}

// spec describes the root in dir. With here set it runs as Terraform would.
func (r *Repo) spec(dir string, entry *settings.Root, here bool) root.Spec {
	base := r.Dir
	if entry != nil && !here {
		base = r.Settings.Dir
	}
	path, _ := filepath.Rel(base, dir) // both are absolute
	spec := root.Spec{Name: filepath.ToSlash(path), Path: filepath.ToSlash(path), Dir: dir, Settings: r.Settings,
		Variables: r.options.Variables,
		Env:       r.options.Env, InitConfig: r.options.InitConfig}
	if here {
		spec.Chdir, spec.StatePath = r.options.Chdir, r.options.StatePath
		spec.Alone = r.Settings.Dir == dir && len(r.Settings.Roots) == 0
	} else {
		spec.WorkingDir, spec.Variables = dir, slices.Clone(spec.Variables)
		for i := range spec.Variables {
			if file := &spec.Variables[i].File; *file != "" {
				*file = source.Resolve(r.Dir, *file)
			}
		}
	}
	shared := false
	if entry != nil {
		spec.Name, spec.Workspace, spec.Providers = entry.Name.Value, entry.Workspace, entry.Providers
		spec.VarFiles, spec.BackendConfig = settings.Values(entry.VarFiles), settings.Values(entry.BackendConfig)
		spec.Inputs = r.inputsOf(entry)
		shared = slices.ContainsFunc(r.Settings.Roots,
			func(other settings.Root) bool { return other.Name != entry.Name && r.dirOf(&other) == dir })
	}
	spec.Assumed = r.options.Assumed[spec.Name]
	// Roots must not share working data: neither a folder's, nor one absolute TF_DATA_DIR.
	if data := r.options.Env.Get("TF_DATA_DIR"); shared || (filepath.IsAbs(data) && (!here || entry != nil)) {
		if data == "" {
			data = ".terraform"
		}
		spec.DataDir = filepath.Join(data, "roots", Slug(spec.Name))
	}
	return spec
}

// inputsOf leaves out the inputs that a -var overrides.
func (r *Repo) inputsOf(entry *settings.Root) []settings.Input {
	return lists.Except(entry.Inputs, func(input settings.Input) bool {
		return slices.ContainsFunc(r.options.Variables,
			func(v source.Assignment) bool { return v.File == "" && v.Name == input.Variable.Value })
	})
}

func (r *Repo) nearestFolder(path string) string {
	folders, _ := codeFolders(r.Settings.Dir) // it only improves a message
	for i, folder := range folders {
		folders[i] = relative(r.Settings.Dir, folder)
	}
	return suggest.Nearest(path, folders)
}

func relative(base, path string) string {
	if rel, err := filepath.Rel(base, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// checkProviders holds the file's own provider settings against all roots together.
func (r *Repo) checkProviders() error {
	roots := make([]*root.Root, len(r.Roots))
	for i, member := range r.Roots {
		if roots[i] = member.Root; member.Graph == nil || !member.Graph.IsComplete() {
			return nil
		}
	}
	if len(r.Settings.Roots) == 0 && r.Settings.Dir != r.Dir {
		return nil // it is also for roots outside this folder
	}
	var problems []error
	for _, provider := range r.Settings.Providers {
		problems = append(problems, root.CheckProvider(provider, roots...))
	}
	return errors.Join(problems...)
}

// shareVariables lets each -var reach only the roots that declare it.
func (r *Repo) shareVariables() error {
	if !r.Layered {
		return nil
	}
	declared := map[string]bool{}
	for _, member := range r.Roots {
		member.Variables = slices.DeleteFunc(member.Variables, func(v source.Assignment) bool {
			has := member.Graph == nil || member.Graph.Root.Module.Variables[v.Name] != nil
			declared[v.Name] = declared[v.Name] || has
			return v.File == "" && !has
		})
	}
	for _, variable := range r.options.Variables {
		if variable.File == "" && !declared[variable.Name] {
			return fmt.Errorf("-var: no root declares the variable %q", variable.Name)
		}
	}
	return nil
}

// Single returns the root that a passed-through command runs in: the named one,
// or the one in the current folder. Where that folder is several roots it returns
// the folder as it is, and also an error.
func Single(ctx context.Context, options Options, name string) (*root.Root, error) {
	r, err := newRepo(ctx, options)
	if err != nil {
		return nil, err
	}
	if name == "" {
		here, err := r.entryHere()
		return r.read(r.Dir, here, true).Root, err
	}
	var names []string
	for i := range r.Settings.Roots {
		entry := &r.Settings.Roots[i]
		if names = append(names, entry.Name.Value); entry.Name.Value == name {
			return r.read(r.dirOf(entry), entry, false).Root, nil
		}
	}
	if dir := source.Resolve(r.Dir, name); len(names) == 0 && len(source.CodeFiles(dir)) > 0 {
		return r.read(dir, nil, false).Root, nil
	}
	return nil, fmt.Errorf("-root: there is no root %q.%s", name, suggest.Nearest(name, names))
}
