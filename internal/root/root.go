// Package root puts one root module in its setting: its variables, data folder,
// workspace and backend. It reads files, and starts no process.
package root

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Spec says where a root is and how it is run.
type Spec struct {
	// Name is how the user refers to the root, and Path its folder as shown.
	Name, Path string
	Dir        string
	// Ref is set where Dir is a temporary checkout of that commit. DirToday is then the working tree's folder.
	Ref, DirToday string
	// WorkingDir is where Terraform starts, and Chdir its -chdir. They differ in what
	// path.cwd gives. Either may be empty.
	WorkingDir, Chdir string
	Env               environ.Env
	// DataDir and Workspace, where set, replace what the environment says.
	DataDir, Workspace string
	// BackendConfig has the values of -backend-config: InitConfig those in the environment.
	VarFiles, InitConfig, BackendConfig []string
	Variables                           []source.Assignment
	// Inputs are the variables that other roots give a value.
	Inputs []settings.Input
	// BackendInputs are the backend's settings that other roots have yet to give a value.
	BackendInputs []settings.Input
	// Assumed has a saved plan's variables, for init and for what is worked out from the files.
	Assumed map[string]json.RawMessage
	// ExportCommand prints secrets for the environment.
	ExportCommand string
	Hooks         settings.Hooks
	// StatePath is -state.
	StatePath string
	Settings  *settings.File
	// Providers are the root's own settings. They win over those in Settings.
	Providers []settings.Provider
	// Alone is set when Settings is for this root only, so that every provider
	// that it names must be found here.
	Alone bool
}

// Root is a root module in its setting.
type Root struct {
	Spec
	// Graph is nil for a root whose files could not be read.
	Graph *graph.Graph
	// Values evaluates what the files and variables settle.
	Values *eval.Module
	Signs  source.Signs
	// Given has the variables that have been given a value.
	Given map[string]cty.Value
	// BadVariables says why a file of variables could not be read.
	BadVariables error

	asTofu bool
	// valueFiles has the files of variables as they were read.
	valueFiles map[string]string
	pinned     string
}

// Read loads a root from its files. After an error the root still serves for a
// command that is passed through.
func Read(spec Spec) (*Root, error) {
	r := &Root{Spec: spec, Signs: source.ReadSigns(spec.Dir, spec.Env.Get), asTofu: true}
	if spec.DataDir != "" {
		r.Env = r.Env.With("TF_DATA_DIR", spec.DataDir)
	}
	if spec.Workspace != "" {
		r.Env = r.Env.With("TF_WORKSPACE", spec.Workspace)
	}
	r.Pin()
	err := r.Reload()
	if err == nil {
		for _, module := range r.Graph.Modules() {
			for _, file := range module.Files {
				r.Signs.Note(r.Dir, file.Name)
			}
		}
		err = r.ReadAs(r.Signs.Tofu != "")
	}
	if err != nil {
		r.Graph = nil
	}
	return r, err
}

// ReadAs has the files read as OpenTofu or as Terraform would.
func (r *Root) ReadAs(tofu bool) error {
	differs := func(module *tfconfig.Module) bool { return module.DependsOnProgram }
	same := tofu == r.asTofu || r.Graph == nil || !slices.ContainsFunc(r.Graph.Modules(), differs)
	if r.asTofu = tofu; same {
		return nil
	}
	return r.Reload()
}

// Reload reads the files again.
func (r *Root) Reload() error {
	g, err := source.Graph(graph.Options{Dir: r.Dir, Tofu: r.asTofu, Evaluate: r.originEvaluator()},
		r.Env.Get("TF_DATA_DIR"))
	if err != nil {
		return r.locate(err)
	}
	r.Graph = g
	return r.evaluate()
}

// locate says which root an error is about, where a run may have several.
func (r *Root) locate(err error) error {
	if err == nil || r.Path == "." || r.Chdir != "" {
		return err
	}
	return fmt.Errorf("in %s: %w", r.Path, err)
}

// startDir is path.cwd.
func (r *Root) startDir() string {
	cwd, _ := os.Getwd() // without one, path.cwd is merely empty
	return cmp.Or(r.WorkingDir, cwd)
}

// SpelledDir is the root's folder as abspath gives it. The links on the way count only if Terraform starts there.
func (r *Root) SpelledDir() string {
	start, resolved := r.startDir(), source.RealPath(r.Dir, ".")
	if source.RealPath(start, ".") == resolved {
		return start
	}
	return resolved
}

// DataPath is the root's data folder on disk.
func (r *Root) DataPath() string { return r.dataPathIn(r.Dir) }

func (r *Root) dataPathIn(dir string) string {
	return source.Resolve(dir, cmp.Or(r.Env.Get("TF_DATA_DIR"), graph.DefaultDataDir))
}

// HasProviders reports whether an init has installed any provider for the root.
func (r *Root) HasProviders() bool {
	return disk.Exists(r.DataPath(), "providers")
}

// SelectionFile names the selected workspace.
func (r *Root) SelectionFile() string { return filepath.Join(r.DataPath(), "environment") }

// CurrentWorkspace is the workspace that commands will use.
func (r *Root) CurrentWorkspace() string {
	selected, _ := os.ReadFile(r.SelectionFile()) // absent until one is selected
	return cmp.Or(r.Env.Get("TF_WORKSPACE"), strings.TrimSpace(string(selected)), backend.DefaultWorkspace)
}

// IsEncrypted reports whether OpenTofu may encrypt the root's state and plans.
func (r *Root) IsEncrypted() bool {
	return r.Graph.Root.Encrypted || r.Env.Get("TF_ENCRYPTION") != ""
}

// Command spells a tfstage command for this root, for the user to run.
func (r *Root) Command(words ...string) string {
	line := []string{"tfstage"}
	if r.Chdir != "" {
		line = append(line, "-chdir="+r.Chdir)
	}
	line = append(line, strings.Fields(words[0])...)
	if r.WorkingDir != "" {
		line = append(line, "-root="+r.Name)
	}
	if r.Ref != "" && words[0] == "destroy" {
		line = append(line, "-at="+r.Ref)
	}
	return environ.ShellLine(append(line, words[1:]...))
}
