package split

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Request is a cut, and where its new root goes.
type Request struct {
	*Cut
	Repo *repo.Repo
	// Roots are the old folder's, one for each environment.
	Roots []*repo.Root
	// Folder is absolute.
	Folder string
	Schema func(resource *graph.Node) (*tfjson.SchemaBlock, error)
}

// Files has the new text of each file, by its absolute path. One with no text is removed.
type Files map[string]File

// File is one of them.
type File struct {
	Text string
	Mode fs.FileMode
}

type writer struct {
	Request
	old      *repo.Root
	files    Files
	problems []error
	// names are the two roots', without an environment, and dirs their folders.
	names, dirs [2]string
	// readName is that of the terraform_remote_state, and blockSettings what differs in the new backend block.
	readName      string
	blockSettings map[string]cty.Value
	// backends has each environment's, for both sides.
	backends  [][2]backend.Config
	rules     []rule
	crossings []*crossing
	checks    map[*hclsyntax.Block]side
	// providers has the short sources of those that each side needs.
	providers [2]map[tfconfig.Source]bool
	// rootMoves are the root module's own moved blocks.
	rootMoves []addr.Move
	// archives are those that the new root makes.
	archives []*graph.Node
}

func (w *writer) fail(err error) {
	if err != nil && !slices.ContainsFunc(w.problems, func(old error) bool { return old.Error() == err.Error() }) {
		w.problems = append(w.problems, err)
	}
}

// Plan works out all that changes. Its error lists what cannot be rewritten safely.
func Plan(request Request) (Files, error) {
	old := request.Roots[0]
	w := &writer{
		Request: request, old: old, files: Files{}, checks: map[*hclsyntax.Block]side{},
		dirs: [2]string{old.Dir, request.Folder},
	}
	if entries, err := os.ReadDir(w.Folder); len(entries) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("%s is there already, and the new root needs a folder of its own", w.Folder)
	}
	if err := w.placeRoot(); err != nil {
		return nil, err
	}
	w.readName = w.nameOfRead(w.graph, w.upstream)
	w.rootMoves = lists.Where(w.graph.Moves(), func(m addr.Move) bool { return len(m.In) == 0 })
	w.placeChecks()
	w.providers = [2]map[tfconfig.Source]bool{w.providersOf(kept), w.providersOf(taken)}
	w.archives = lists.Where(w.has[taken].Sorted(), isOwnArchive)
	w.checkPlaces()
	w.checkDownloads()
	w.checkAfter()
	for _, s := range sides {
		for _, file := range w.graph.Root.Files {
			w.put(s, file.Name, w.rewrite(s, file))
		}
	}
	w.copyValues()
	w.addCrossings()
	w.addGuard()
	w.redirectReaders()
	w.keepNamedFiles()
	w.writeSettings()
	w.checkSyntax()
	if len(w.problems) > 0 {
		return nil, fmt.Errorf("%w\nNo file was changed", errors.Join(w.problems...))
	}
	return w.files, nil
}

// checkSyntax keeps a faulty edit off the disk. Edits that were refused may have left anything.
func (w *writer) checkSyntax() {
	if len(w.problems) > 0 {
		return
	}
	for _, path := range lists.Where(lists.Keys(w.files), tfconfig.IsCode) {
		if _, err := tfconfig.Parse(path, []byte(w.files[path].Text)); err != nil {
			w.fail(fmt.Errorf("split would write code that does not parse: %w", err))
			return
		}
	}
}

var notInName = regexp.MustCompile(`\W+`)

func (w *writer) nameOfRead(in *graph.Graph, of side) string {
	name := notInName.ReplaceAllString(filepath.Base(w.dirs[of]), "_")
	if !hclsyntax.ValidIdentifier(name) {
		name = "layer_" + name
	}
	return unused(name, func(name string) bool { return in.Root.Node("data.terraform_remote_state."+name) != nil })
}

func (w *writer) codeFiles() []string {
	return lists.Map(w.graph.Root.Files, func(file *tfconfig.File) string { return file.Name })
}

// put gives a side a file, with the mode of the old root's of that name.
func (w *writer) put(s side, name, text string) {
	w.putAt(filepath.Join(w.dirs[s], name), filepath.Join(w.old.Dir, name), text)
}

func (w *writer) putAt(path, like, text string) {
	if before, _ := os.ReadFile(path); string(before) == text { // most are not there yet
		delete(w.files, path)
		return
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		w.fail(fmt.Errorf("%s is a link, so editing it would change other roots too", path))
	}
	if twin := tfconfig.Twin(path); twin != "" && disk.Exists(twin) {
		w.fail(fmt.Errorf("%s and %s are one for Terraform and one for OpenTofu, and only the first would change. "+
			"Keep one of them", path, filepath.Base(twin)))
	}
	file := File{text, 0o644}
	if info, err := os.Stat(like); err == nil {
		file.Mode = info.Mode().Perm()
	}
	w.files[path] = file
}

func (w *writer) textOf(path string) string {
	if file, changed := w.files[path]; changed {
		return file.Text
	}
	text, _ := os.ReadFile(path) // it may be new
	return string(text)
}

// add appends code to a file, or to the .tofu file that would hide it.
func (w *writer) add(dir, name, code string) {
	if twin := tfconfig.Twin(name); slices.Contains(w.codeFiles(), twin) {
		name = twin
	}
	path := filepath.Join(dir, name)
	before := w.textOf(path)
	code = strings.ReplaceAll(string(hclwrite.Format([]byte(code))), "\n", lineEnd([]byte(before)))
	if before != "" {
		before = strings.TrimRight(before, "\r\n") + strings.Repeat(lineEnd([]byte(before)), 2)
	}
	w.putAt(path, path, before+code)
}

func (w *writer) addCrossings() {
	var defaults string
	for _, x := range w.crossings {
		code := fmt.Sprintf("output %q {\nvalue = %s\n", x.name, x.expression())
		if x.sensitive {
			code += "sensitive = true\n"
		}
		if w.add(w.dirs[w.upstream], "outputs.tf", code+"}\n"); x.mayBeNull {
			defaults += x.name + " = " + x.null() + "\n"
		}
	}
	if defaults != "" {
		defaults = "\n# A state does not hold an output that is null.\ndefaults = {\n" + defaults + "}\n"
	}
	if len(w.crossings) > 0 {
		w.add(w.dirs[w.upstream.other()], "remote_state.tf", fmt.Sprintf(
			"data \"terraform_remote_state\" %q {\nbackend = %q\nworkspace = terraform.workspace\n\nconfig = {\n%s}\n%s}\n",
			w.readName, w.old.BackendType(), w.readSettings(), defaults))
	} else if w.isOrdered {
		w.declareOrder()
	}
}

// Write stores the files, the new root's first: a stop then leaves code twice, and loses none.
func (f Files) Write(folder string) error {
	paths := lists.Keys(f)
	isNew := func(path string) bool { return strings.HasPrefix(path, folder+string(filepath.Separator)) }
	for _, path := range append(lists.Where(paths, isNew), lists.Except(paths, isNew)...) {
		var err error
		if f[path].Text == "" {
			err = os.Remove(path)
		} else {
			err = disk.Publish(path, []byte(f[path].Text), f[path].Mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
