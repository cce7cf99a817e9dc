// Package repo knows many roots from their files: discovery, settings, order, selection
// and faults. It starts no Terraform. One root on its own is a repository of one.
//
// A root's upstream is what it reads, and its downstream what reads it.
package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
)

// Options are what a command says of its roots.
type Options struct {
	Selection
	// Context ends git when the run is stopped.
	Context context.Context //nolint:containedctx // a Repo lives for one command
	// Command is what the user typed, for their own commands to see.
	Command string
	Chdir   string
	Env     environ.Env
	// InitConfig has the -backend-config values in the environment.
	InitConfig []string
	Variables  []source.Assignment
	// Assumed has, by root, the variables that a saved plan was made with.
	Assumed   map[string]map[string]json.RawMessage
	StatePath string
	// Lists is set for a command that is about all roots unless told otherwise, Runs for one
	// that starts plans, and Destroys when those destroy.
	Lists, Runs, Destroys bool
	// Undescribed takes no notice of the roots and rules in stages.yaml.
	Undescribed bool
	// MayBeEmpty is set where the last root may have been deleted.
	MayBeEmpty bool
}

// Repo is the roots that a command can see.
type Repo struct {
	// Dir is the absolute folder that the command runs in.
	Dir      string
	Settings *settings.File
	// Roots is in apply order once Link has run.
	Roots []*Root
	// Transfers are the moves in stages.yaml, by pair of roots.
	Transfers []*Transfer
	// Layered is set when roots are chosen by flags or by a list. Otherwise the
	// command is for the root in Dir, as Terraform's would be.
	Layered bool
	// Files has those that discovery found which may hold variables or backend settings.
	Files []string
	// Today is set where these are the roots of an earlier commit.
	Today *Repo

	options Options
	// given has the roots as listed or found, and entries as the rules make them.
	given, entries []settings.Root
	inFolder       map[string][]*settings.Root
	byName         map[string]*Root
	faults         []fault
	index          *stateIndex
	relinking      sync.Mutex
	// MayHaveLostRoots is set when -changed-since has found code or settings deleted.
	MayHaveLostRoots bool
	top              func() (string, error)
	hidden           func() map[string]bool
	// unlisted has the folders that could not be read.
	unlisted, warnings []note
	warned             map[string]bool
}

// Root is one root and its place among the others.
type Root struct {
	*root.Root
	// Entry is nil for a root of a stages.yaml that has neither roots nor rules.
	Entry    *settings.Root
	Selected bool
	Edges    []Edge
	Reads    []StateRead
	// Location is nil where the files do not say which state the root writes.
	Location *backend.Location

	// Makers has the roots whose code makes the place that holds this one's state.
	Makers []Maker
	// Outdated is set for a root of an earlier commit that still exists, and may read other things now.
	Outdated bool
	// Fault is the first of those that concern the root.
	Fault string

	// broken says why the root cannot be run. Graph is nil if its code could not be read.
	broken error
	state  *stateName
	// lookups are like Reads, for tfe_outputs.
	lookups              []StateRead
	upstream, downstream []*Root
}

// Edge is one reason why a root comes after another.
type Edge struct {
	From   *Root
	Reason string
	// Declared is set where no state or input shows what is read, as with depends_on.
	Declared bool
	// Writer is the resource that puts in a store what is read, if that is the reason.
	// With Houses, it is one that manages the object of this root's state.
	Writer *graph.Node
	// Houses is set where the other root only gives this one's backend its place.
	Houses bool
}

// Upstream lists the roots that a root reads directly, each once.
func (l *Root) Upstream() []*Root { return l.upstream }

// Sources is Upstream without the roots that only house the state.
func (l *Root) Sources() []*Root { return lists.Where(l.upstream, l.reads) }

// Readers is the same for Downstream.
func (l *Root) Readers() []*Root {
	return lists.Where(l.downstream, func(reader *Root) bool { return reader.reads(l) })
}

// reads also holds for what a cycle passes on, which has no edge of its own.
func (l *Root) reads(from *Root) bool {
	edges := lists.Where(l.Edges, func(e Edge) bool { return e.From == from })
	return len(edges) == 0 || slices.ContainsFunc(edges, func(e Edge) bool { return !e.Houses })
}

// Downstream lists the roots that read a root directly.
func (l *Root) Downstream() []*Root { return l.downstream }

// Selection lists the selected roots in apply order.
func (r *Repo) Selection() []*Root {
	return lists.Where(r.Roots, isSelected)
}

// parsed leaves out the roots whose code cannot be read.
func (r *Repo) parsed() []*Root {
	return lists.Where(r.Roots, func(l *Root) bool { return l.Graph != nil })
}

func isSelected(member *Root) bool { return member.Selected }

func newRepo(options Options) (*Repo, error) {
	dir, err := filepath.Abs(options.Chdir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("-chdir: there is no folder %s", options.Chdir)
	}
	file, err := settings.Find(dir)
	if err != nil {
		return nil, err
	}
	if options.Undescribed {
		file = &settings.File{Dir: file.Dir, Exclude: file.Exclude}
	}
	r := &Repo{Dir: dir, Settings: file, options: options, warned: map[string]bool{}}
	r.top, r.hidden = sync.OnceValues(r.findTop), sync.OnceValue(r.findHidden)
	return r, r.describe()
}

// Open reads the roots that a command is for, and those around them.
func Open(options Options) (*Repo, error) {
	r, err := newRepo(options)
	if err != nil {
		return nil, err
	}
	r.Layered = options.Chooses() || options.Lists || r.standsForAll()
	here, err := r.entryHere()
	if err != nil {
		return nil, err
	}
	// A run in a root's own folder has to know what the other roots take from it.
	if !r.Layered && (here == nil || (len(here.Inputs)+len(here.BackendInputs) == 0 && !options.Runs)) {
		only := r.read(r.Dir, here, true)
		if r.Roots, only.Selected = []*Root{only}, true; only.Graph == nil || options.Runs {
			return r, only.broken
		} else if only.broken != nil {
			r.warn(note{text: only.broken.Error()})
		}
		r.warnOfMove(only)
		return r, nil
	}
	if err = r.readRoots(here); err == nil {
		err = errors.Join(r.checkProviders(), r.Link())
	}
	if err == nil {
		err = r.choose(here)
	}
	if err != nil {
		return r, err
	}
	return r, errors.Join(r.shareVariables(), r.Check())
}

// standsForAll reports whether a command with no flags is for all roots, as beside a file that describes them.
func (r *Repo) standsForAll() bool {
	return r.Settings.Dir == r.Dir && (len(r.Settings.Roots) > 0 || (r.isDescribed() && r.inFolder[r.Dir] == nil))
}

// HasOnlyRoots reports whether the working folder has no code, and a stages.yaml for the roots under it.
func HasOnlyRoots(chdir string) bool {
	return disk.Exists(chdir, settings.FileName) && len(source.CodeFiles(cmp.Or(chdir, "."))) == 0
}

func (r *Repo) read(dir string, entry *settings.Root, here bool) *Root {
	read, err := root.Read(r.spec(dir, entry, here))
	if entry != nil {
		err = cmp.Or(err, missingFile(dir, entry))
	}
	return &Root{Root: read, Entry: entry, broken: cmp.Or(err, read.CheckStore(), read.BadVariables)}
}

// spec describes the root in dir. With here set it runs as Terraform would.
func (r *Repo) spec(dir string, entry *settings.Root, here bool) root.Spec {
	base := r.Dir
	if entry != nil && !here {
		base = r.Settings.Dir
	}
	path := disk.Relative(base, dir)
	spec := root.Spec{
		Name: path, Path: path, Dir: dir, Settings: r.Settings, Variables: r.options.Variables, Env: r.options.Env,
		InitConfig: r.options.InitConfig,
	}
	if here {
		spec.Chdir, spec.StatePath = r.options.Chdir, r.options.StatePath
		spec.Alone = r.Settings.Dir == dir && !r.isDescribed()
	} else {
		spec.WorkingDir, spec.Variables = dir, source.Anchored(r.Dir, spec.Variables)
	}
	shared, added := false, []string{"TFSTAGE_COMMAND=" + r.options.Command}
	if entry != nil {
		spec.Name, spec.Workspace, spec.Providers = entry.Name.Value, entry.Workspace.Value, entry.Providers
		spec.VarFiles, spec.BackendConfig = settings.Values(entry.VarFiles), settings.Values(entry.BackendConfig)
		spec.Inputs, spec.BackendInputs = r.inputsOf(entry), entry.BackendInputs
		spec.ExportCommand, spec.Hooks = entry.ExportCommand, entry.Hooks
		shared = len(r.inFolder[dir]) > 1 || len(entry.Environments) > 0
		added = append(added, "TFSTAGE_ENV="+entry.Environment)
		for _, name := range lists.Keys(entry.Export) { // in one order, so that equal exports share a version check
			added = append(added, name+"="+entry.Export[name].Value)
		}
	}
	spec.Env = slices.Concat(spec.Env, append(added, "TFSTAGE_ROOT="+spec.Name))
	spec.Assumed = r.options.Assumed[spec.Name]
	// Roots must not share working data: neither a folder's, nor one absolute TF_DATA_DIR.
	if data := spec.Env.Get("TF_DATA_DIR"); shared || (filepath.IsAbs(data) && (!here || entry != nil)) {
		spec.DataDir = filepath.Join(cmp.Or(data, graph.DefaultDataDir), "roots", Slug(spec.Name))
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

// checkProviders holds the file's own provider settings against all roots together.
func (r *Repo) checkProviders() error {
	roots := make([]*root.Root, len(r.Roots))
	for i, member := range r.Roots {
		if roots[i] = member.Root; member.Graph == nil || !member.Graph.IsComplete() {
			return nil
		}
	}
	if !r.isDescribed() && r.Settings.Dir != r.Dir {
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
			has := member.Graph == nil || member.Graph.Root.Variables[v.Name] != nil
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
func Single(options Options, name string) (*root.Root, error) {
	r, err := newRepo(options)
	if err != nil {
		return nil, err
	}
	if name == "" {
		here, err := r.entryHere()
		return r.read(r.Dir, here, true).Root, err
	}
	var names []string
	for i := range r.entries {
		entry := &r.entries[i]
		if names = append(names, entry.Name.Value); entry.Name.Value == name {
			return r.read(r.dirOf(entry), entry, false).Root, nil
		}
	}
	if dir := source.Resolve(r.Dir, name); len(r.inFolder[dir]) == 1 {
		return r.read(dir, r.inFolder[dir][0], false).Root, nil
	} else if !r.isDescribed() && len(source.CodeFiles(dir)) > 0 {
		return r.read(dir, nil, false).Root, nil
	}
	return nil, fmt.Errorf("-root: %w", noRoot(name, names))
}

// inParallel runs do for each index.
func inParallel(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // none fails
}
