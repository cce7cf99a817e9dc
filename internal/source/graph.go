package source

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Graph reads a root and the modules that it calls. dataDir is TF_DATA_DIR, and may be empty.
func Graph(options graph.Options, dataDir string) (*graph.Graph, error) {
	l := &loader{
		Options: options, DataDir: cmp.Or(dataDir, graph.DefaultDataDir), modules: map[string]*tfconfig.Module{},
		installed: map[string]installedModule{}, current: map[*graph.Scope]bool{},
	}
	if err := l.readManifest(); err != nil {
		return nil, err
	}
	return graph.Build(l, options)
}

type loader struct {
	graph.Options
	DataDir   string
	modules   map[string]*tfconfig.Module
	installed map[string]installedModule
	// current has the modules that are installed, along with all around them.
	current map[*graph.Scope]bool
}

// installedModule is an entry of the modules.json that `init` writes.
type installedModule struct{ Key, Source, Version, Dir string }

func (l *loader) readManifest() error {
	name := filepath.Join(Resolve(l.Dir, l.DataDir), "modules", "modules.json")
	text, err := disk.ReadIfAny(name)
	var manifest struct{ Modules []installedModule }
	if text != nil && err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be read (%w); delete it and run init", name, err)
	}
	for _, module := range manifest.Modules {
		module.Dir = filepath.ToSlash(module.Dir)
		l.installed[module.Key] = module
	}
	return nil
}

func (l *loader) Read(dir string) (*tfconfig.Module, error) {
	if module := l.modules[dir]; module != nil {
		return module, nil
	}
	module, err := Module(l.Dir, dir, l.Tofu)
	l.modules[dir] = module
	return module, err
}

func (l *loader) Locate(child *graph.Scope) (dir string, installed bool) {
	dir, installed = l.locate(child)
	l.current[child] = installed && (child.Parent.Parent == nil || l.current[child.Parent])
	return dir, installed
}

func (l *loader) locate(child *graph.Scope) (dir string, installed bool) {
	source := child.Call.Origin.Source
	record, recorded := l.installed[strings.Join(lists.Map(child.Path, func(step addr.Step) string { return step.Name }),
		".")]
	isThere := recorded && disk.Exists(Resolve(l.Dir, record.Dir))
	if graph.IsLocalSource(source) {
		isBorrowed := graph.IsBorrowedSource(source)
		source = path.Clean(strings.ReplaceAll(source, `\`, "/"))
		written := path.Join(child.Parent.Dir, source)
		if isBorrowed && !disk.Exists(Resolve(l.Dir, written)) {
			return "", false
		} else if isBorrowed && l.DataDir != graph.DefaultDataDir { // this record says nothing of the default folder
			return l.followLinks(written), false
		}
		installed = recorded && path.Clean(record.Source) == source
		// Terraform goes on using the folder that a link led to when it was installed.
		if installed && isThere && (child.Parent.Parent == nil || l.current[child.Parent]) {
			return record.Dir, true
		}
		dir = l.followLinks(written)
		return dir, installed && record.Dir == dir
	}
	if !isThere || (source != "" && graph.IsLocalSource(record.Source)) {
		return "", false
	}
	// Of a source that is not known, the record is right only just after an init.
	if source == "" || !isRecordOf(source, record.Source) {
		return record.Dir, false
	}
	constraints, constraintErr := version.NewConstraint(child.Call.Origin.Version)
	have, versionErr := version.NewVersion(record.Version)
	return record.Dir, constraintErr != nil || versionErr != nil || constraints.Check(have)
}

// followLinks names a module's folder as Terraform does: by the target of any link on the way.
func (l *loader) followLinks(dir string) string {
	root, rootErr := filepath.EvalSymlinks(l.Dir)
	target, err := filepath.EvalSymlinks(Resolve(l.Dir, dir))
	if rootErr != nil || err != nil || target == Resolve(root, dir) {
		return dir // a folder that is missing is reported when it is read
	}
	return disk.Relative(root, target)
}

// isRecordOf compares a remote source with the normal form in which it was recorded.
// Of a source outside a registry that form keeps only the ?ref= as written.
func isRecordOf(source, record string) bool {
	written, err := tfaddr.ParseModuleSource(source)
	if recorded, recordErr := tfaddr.ParseModuleSource(record); err == nil && recordErr == nil {
		written.Package.Host = recorded.Package.Host // each program has its own default
		return strings.EqualFold(written.String(), recorded.String())
	}
	_, query, _ := strings.Cut(source, "?")
	_, recordedQuery, _ := strings.Cut(record, "?")
	return query == recordedQuery
}
