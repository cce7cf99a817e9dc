// Package shadow makes a scratch copy of a root, with some of its code changed.
//
// The copy stands at the root's own absolute path below a private folder, with
// links to everything around it, so that relative paths lead where they always do.
// Unless it is live, it has a state of its own. It also requires a provider that exists only while
// this run does, so neither it nor a plan of it is of any use after a crash.
package shadow

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

const (
	// FuseSource is the provider that a copy requires.
	FuseSource = "tfstage.internal/tfstage/preview"
	// Prefix starts the name of every file that a copy adds.
	Prefix = "zz_tfstage_"
)

// UnfaithfulError says why a copy would not behave as the root does.
type UnfaithfulError struct{ Why string }

func (e *UnfaithfulError) Error() string { return e.Why }

// Unfaithful makes an UnfaithfulError.
func Unfaithful(format string, args ...any) error {
	return &UnfaithfulError{fmt.Sprintf(format, args...)}
}

// Changes is how the copy differs from the root.
type Changes struct {
	// Live makes a copy that keeps the root's backend and data folder, and so changes its real state.
	Live bool
	// State is the copy's state. Empty is a state that does not exist yet.
	State []byte
	Edits []tfconfig.Edit
	// Files maps new files, relative to the root, to their content.
	Files map[string]string
}

// Replacing makes an edit after which the other lines keep their numbers.
func Replacing(r hcl.Range, text string) tfconfig.Edit {
	return tfconfig.Edit{Range: r, Text: text + strings.Repeat("\n", r.End.Line-r.Start.Line)}
}

// Copy is where a copy's parts are.
type Copy struct{ Dir, DataDir, StatePath string }

// Make builds the copy in base, a new folder within the scratch folder.
func Make(r *root.Root, changes Changes, base string) (*Copy, error) {
	if r.IsEncrypted() && !changes.Live {
		return nil, Unfaithful("its state is encrypted, and a copy would not be")
	}
	// Terraform's ".." starts from the folder's real place.
	dir, dirErr := filepath.EvalSymlinks(r.Dir)
	base, baseErr := filepath.EvalSymlinks(base)
	if err := errors.Join(dirErr, baseErr); err != nil {
		return nil, err
	}
	m := mirror{top: filepath.Join(base, "fs"), scratch: filepath.Dir(base), trees: map[string]bool{}}
	files := map[string]string{Prefix + "fuse_override.tf": fmt.Sprintf(
		"terraform {\n  required_providers {\n    tfstage-preview = { source = %q }\n  }\n}\n", FuseSource)}
	edits := slices.Concat(changes.Edits, withoutBackend(r.Graph.Root.Module))
	if changes.Live {
		files, edits = map[string]string{}, changes.Edits
	}
	maps.Copy(files, changes.Files)
	spelled := r.SpelledDir()
	for _, module := range r.Graph.Modules() {
		if err := m.copyTree(source.Resolve(dir, module.Dir)); err != nil {
			return nil, err
		}
		for _, file := range module.Files {
			absolute, err := realPaths(file, spelled)
			if err != nil {
				return nil, err
			}
			own := slices.DeleteFunc(slices.Concat(edits, absolute),
				func(e tfconfig.Edit) bool { return e.Range.Filename != file.Name })
			if len(own) > 0 {
				files[file.Name] = string(tfconfig.Edited(file.Source, own))
			}
		}
	}
	for name, content := range files {
		if filepath.IsAbs(name) {
			return nil, Unfaithful("%s is in a module at an absolute path", name)
		}
		if err := m.write(source.Resolve(dir, name), content); err != nil {
			return nil, err
		}
	}

	made := &Copy{m.path(dir), filepath.Join(base, "data"), filepath.Join(base, "state")}
	if changes.Live {
		location, err := r.Location()
		if location.Type != backend.Local {
			return &Copy{made.Dir, r.DataPath(), ""}, nil
		}
		return &Copy{made.Dir, r.DataPath(), location.Key}, err
	}
	// Without the record of the backend, Terraform uses a local state and needs no init.
	share := func(name string) error {
		return link(filepath.Join(r.DataPath(), name), filepath.Join(made.DataDir, name))
	}
	return made, errors.Join(os.Mkdir(made.DataDir, 0o700), share("providers"), share("modules"),
		os.WriteFile(made.StatePath, changes.State, disk.Private))
}

func withoutBackend(module *tfconfig.Module) []tfconfig.Edit {
	var edits []tfconfig.Edit
	for _, file := range module.Files {
		for _, settings := range file.Body.Blocks {
			for _, block := range settings.Body.Blocks {
				switch {
				case settings.Type != "terraform" || (block.Type != "backend" && block.Type != "cloud"):
				case tfconfig.IsJSON(file.Name):
					edits = append(edits, Replacing(block.OpenBraceRange, `"//"`)) // the property becomes a comment
				default:
					edits = append(edits, Replacing(block.Range(), ""))
				}
			}
		}
	}
	return edits
}

// realPaths makes abspath give what it gives in the root itself: a relative path starts from dir.
func realPaths(file *tfconfig.File, dir string) ([]tfconfig.Edit, error) {
	const fromDir = `)] : abspath(abspath(p) == abspath("./${p}") ? join("/", [%s, p]) : p)][0]`
	var edits []tfconfig.Edit
	for _, call := range tfconfig.Calls(file.Body, func(name string) bool { return name == "abspath" }) {
		edits = append(edits, Replacing(call.NameRange, "[for p in [tostring"),
			Replacing(call.CloseParenRange, fmt.Sprintf(fromDir, tfconfig.Quote(dir))))
	}
	if len(edits) > 0 && tfconfig.IsJSON(file.Name) {
		return nil, Unfaithful("%s calls abspath, which would name the scratch copy", file.Name)
	}
	return edits, nil
}
