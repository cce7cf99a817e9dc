// Package layers runs many roots: it finds them, orders them, schedules them and
// hands outputs over. One root on its own is a repository of one layer.
//
// A root's upstream is what it reads, and its downstream what reads it.
package layers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/suggest"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Repo is the roots that a command can see.
type Repo struct {
	// Dir is the absolute folder that the command runs in.
	Dir      string
	Settings *settings.File
	// Layers is in apply order once Link has run.
	Layers []*Layer
	// Layered is set when roots are chosen by flags or by a list. Otherwise the
	// command is for the root in Dir, as Terraform's would be.
	Layered bool

	warnings []string
	warned   int
	host     *root.Host
	args     *tfargs.Args
	chdir    string
}

// Layer is one root and its place among the others.
type Layer struct {
	*root.Root
	// Entry is nil for a root that stages.yaml does not list.
	Entry    *settings.Root
	Selected bool
	Edges    []Edge
	// Location is nil where the files do not say which state the root writes.
	Location *backend.Location

	inputs     []settings.Input
	reads      []stateRead
	downstream []*Layer
}

// Edge is one reason why a root comes after another.
type Edge struct {
	From   *Layer
	Reason string
	// Declared is set for depends_on, which says nothing of what is read.
	Declared bool
}

// Upstream lists the roots that a layer reads directly, each once.
func (l *Layer) Upstream() []*Layer {
	var upstream []*Layer
	for _, edge := range l.Edges {
		if !slices.Contains(upstream, edge.From) {
			upstream = append(upstream, edge.From)
		}
	}
	return upstream
}

// Downstream lists the roots that read a layer directly.
func (l *Layer) Downstream() []*Layer { return l.downstream }

// Selection lists the selected roots in apply order.
func (r *Repo) Selection() []*Layer {
	return slices.DeleteFunc(slices.Clone(r.Layers), func(l *Layer) bool { return !l.Selected })
}

// TakeWarnings returns the warnings that have come up since it was last called.
func (r *Repo) TakeWarnings() []string {
	fresh := r.warnings[r.warned:]
	r.warned = len(r.warnings)
	return fresh
}

func newRepo(host *root.Host, chdir string, args *tfargs.Args) (*Repo, error) {
	dir, err := filepath.Abs(chdir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("-chdir: there is no folder %s", chdir)
	}
	file, err := settings.Find(dir)
	return &Repo{Dir: dir, Settings: file, host: host, args: args, chdir: chdir}, err
}

// Open reads the roots that a command is for, and those around them. It starts no Terraform.
func Open(host *root.Host, chdir string, args *tfargs.Args) (*Repo, error) {
	r, err := newRepo(host, chdir, args)
	if err != nil {
		return nil, err
	}
	chosen := args.All || len(args.Roots) > 0 || args.ChangedSince != ""
	listed := len(r.Settings.Roots) > 0
	r.Layered = chosen || (listed && r.Settings.Dir == r.Dir) || args.Command == "roots" || args.Command == "ci"
	if r.Layered && !chosen && args.Mode == runner.Destroy && args.Command != "plan" {
		return nil, errors.New("stages.yaml lists several roots here. To destroy, say which: -all, or -root=NAME")
	}
	here, err := r.entryHere()
	switch {
	case !r.Layered && err != nil:
		return nil, err
	case !r.Layered && (here == nil || !r.needsNeighbours(here)):
		return r, r.openAlone(here)
	case listed:
		err = r.readListed(here)
	default:
		err = r.discover()
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(r.checkProviders(), r.Link()); err != nil {
		return nil, err
	}
	if err := r.choose(here); err != nil {
		return nil, err
	}
	return r, errors.Join(r.shareVariables(), r.Check())
}

// needsNeighbours reports whether a run in a listed root's own folder has to read the others.
func (r *Repo) needsNeighbours(entry *settings.Root) bool {
	return len(entry.Inputs) > 0 || r.args.Mode == runner.Destroy
}

func (r *Repo) dirOf(entry *settings.Root) string {
	return tfconfig.Resolve(r.Settings.Dir, strings.ReplaceAll(entry.Path.Value, `\`, "/"))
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
		return nil, found[0].Name.Errorf("this folder is the roots %s. Say which with -root=NAME", strings.Join(names, " and "))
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
	spec := root.Spec{Name: filepath.ToSlash(path), Path: filepath.ToSlash(path), Dir: dir, Settings: r.Settings, Variables: r.args.Variables}
	if here {
		spec.Chdir, spec.StatePath = r.chdir, r.args.State
		spec.Alone = r.Settings.Dir == dir && len(r.Settings.Roots) == 0
	} else {
		spec.WorkingDir, spec.Variables = dir, slices.Clone(spec.Variables)
		for i := range spec.Variables {
			if file := &spec.Variables[i].File; *file != "" {
				*file = tfconfig.Resolve(r.Dir, *file)
			}
		}
	}
	shared := false
	if entry != nil {
		spec.Name, spec.Workspace, spec.Providers = entry.Name.Value, entry.Workspace, entry.Providers
		spec.VarFiles, spec.BackendConfig = settings.Values(entry.VarFiles), settings.Values(entry.BackendConfig)
		for _, input := range r.inputsOf(entry) {
			spec.Awaited = append(spec.Awaited, input.Variable.Value)
			spec.Wiring = append(spec.Wiring, input.String())
		}
		shared = slices.ContainsFunc(r.Settings.Roots, func(other settings.Root) bool { return other.Name != entry.Name && r.dirOf(&other) == dir })
	}
	spec.Assumed = r.args.Assumed[spec.Name]
	// Roots must not share working data: neither a folder's, nor one absolute TF_DATA_DIR.
	if data := r.host.Env.Get("TF_DATA_DIR"); shared || (filepath.IsAbs(data) && (!here || entry != nil)) {
		if data == "" {
			data = ".terraform"
		}
		spec.DataDir = filepath.Join(data, "roots", Slug(spec.Name))
	}
	return spec
}

// inputsOf leaves out the inputs that a -var overrides.
func (r *Repo) inputsOf(entry *settings.Root) []settings.Input {
	return slices.DeleteFunc(slices.Clone(entry.Inputs), func(input settings.Input) bool {
		return slices.ContainsFunc(r.args.Variables, func(v tfargs.Variable) bool { return v.File == "" && v.Name == input.Variable.Value })
	})
}

func (r *Repo) openAlone(entry *settings.Root) error {
	alone, err := root.Read(r.host, r.spec(r.Dir, entry, true))
	r.Layers = []*Layer{{Root: alone, Entry: entry, Selected: true}}
	return err
}

func (r *Repo) readListed(here *settings.Root) error {
	r.Layers = make([]*Layer, len(r.Settings.Roots))
	return inParallel(len(r.Layers), func(i int) error {
		entry := &r.Settings.Roots[i]
		dir := r.dirOf(entry)
		if names, _ := tfconfig.FileNames(dir, true); len(names) == 0 {
			return entry.Path.Errorf("root %q: there is no Terraform code in %s.%s", entry.Name.Value, entry.Path.Value, r.nearestFolder(entry.Path.Value))
		}
		files := slices.Concat(entry.VarFiles, slices.DeleteFunc(slices.Clone(entry.BackendConfig), func(t settings.Text) bool { return strings.Contains(t.Value, "=") }))
		for _, file := range files {
			if _, err := os.Stat(tfconfig.Resolve(dir, file.Value)); err != nil {
				return file.Errorf("root %q: there is no file %s in %s", entry.Name.Value, file.Value, entry.Path.Value)
			}
		}
		read, err := root.Read(r.host, r.spec(dir, entry, entry == here))
		r.Layers[i] = &Layer{Root: read, Entry: entry, inputs: r.inputsOf(entry)}
		return err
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
	roots := make([]*root.Root, len(r.Layers))
	for i, layer := range r.Layers {
		if roots[i] = layer.Root; !layer.Graph.IsComplete() {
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
	for _, layer := range r.Layers {
		layer.Variables = slices.DeleteFunc(layer.Variables, func(v tfargs.Variable) bool {
			has := layer.Graph.Root.Module.Variables[v.Name] != nil
			declared[v.Name] = declared[v.Name] || has
			return v.File == "" && !has
		})
	}
	for _, variable := range r.args.Variables {
		if variable.File == "" && !declared[variable.Name] {
			return fmt.Errorf("-var: no root declares the variable %q", variable.Name)
		}
	}
	return nil
}

// Single returns the root that a passed-through command runs in: the named one,
// or the one in the current folder. Where that folder is several roots it returns
// the folder as it is, and also an error.
func Single(host *root.Host, chdir, name string) (*root.Root, error) {
	r, err := newRepo(host, chdir, &tfargs.Args{})
	if err != nil {
		return nil, err
	}
	if name == "" {
		here, err := r.entryHere()
		return root.Bare(host, r.spec(r.Dir, here, true)), err
	}
	var names []string
	for i := range r.Settings.Roots {
		entry := &r.Settings.Roots[i]
		if names = append(names, entry.Name.Value); entry.Name.Value == name {
			return root.Bare(host, r.spec(r.dirOf(entry), entry, false)), nil
		}
	}
	dir := tfconfig.Resolve(r.Dir, name)
	if files, _ := tfconfig.FileNames(dir, true); len(names) == 0 && len(files) > 0 {
		return root.Bare(host, r.spec(dir, nil, false)), nil
	}
	return nil, fmt.Errorf("-root: there is no root %q.%s", name, suggest.Nearest(name, names))
}
