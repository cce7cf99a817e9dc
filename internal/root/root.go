// Package root puts one root module in its setting: its program, data folder,
// workspace, backend and variables. It runs the Terraform commands that prepare
// or only read.
package root

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/cliconfig"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/scratch"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Host is what all the roots of a run share.
type Host struct {
	Context    context.Context //nolint:containedctx // a Host lives for one command
	Env        runner.Env
	Supervisor *runner.Supervisor
	Scratch    *scratch.Dir
	Finder     *binary.Finder
	Pool       pool.Server
	Log        io.Writer
	// Plugins is set when several roots are initialised side by side.
	Plugins *PluginCache
}

// CLIConfig returns one program's CLI configuration.
func (h *Host) CLIConfig(tofu bool) cliconfig.Config { return cliconfig.Read(h.Env.Get, tofu) }

// Observer is told what happens in one root.
type Observer interface {
	// Working says what is going on out of sight, until the next call of any method.
	Working(activity string)
	Output(message runner.Message)
	Notice(text string)
}

// Spec says where a root is and how it is run.
type Spec struct {
	// Name is how the user refers to the root, and Path its folder as shown.
	Name, Path string
	Dir        string
	// WorkingDir and Chdir are as in runner.Terraform.
	WorkingDir, Chdir string
	// DataDir and Workspace, where set, replace what the environment says.
	DataDir, Workspace      string
	VarFiles, BackendConfig []string
	Variables               []tfargs.Variable
	// Awaited names the variables that other roots will give a value, and Wiring
	// says which output each gets.
	Awaited, Wiring []string
	// Assumed has a saved plan's variables, for init and for what is worked out from the files.
	Assumed map[string]json.RawMessage
	// StatePath is -state.
	StatePath string
	Settings  *settings.File
	// Providers are the root's own settings. They win over those in Settings.
	Providers []settings.Provider
	// Alone is set when Settings is for this root only, so that every provider
	// that it names must be found here.
	Alone bool
}

// Root is a root module that has been read.
type Root struct {
	Spec
	Host  *Host
	Graph *graph.Graph
	// Values evaluates what the files and variables settle.
	Values *eval.Module
	// TF is nil until Start.
	TF *runner.Terraform

	env          runner.Env
	signs        binary.Signs
	policies     map[*graph.Node]Policy
	given        map[string]cty.Value
	handed       map[string]json.RawMessage
	readAsTofu   bool
	initialised  bool
	hasWorkspace bool
	// copyState stands in for the backend in a scratch copy.
	copyState string
}

// Read loads a root from its files. It starts no process.
func Read(host *Host, spec Spec) (*Root, error) {
	r := unread(host, spec)
	if err := r.load(true); err != nil {
		return nil, err
	}
	for _, name := range r.tofuFiles() {
		r.signs.Note(r.Dir, name)
	}
	if r.signs.Tofu == "" && r.dependsOnProgram() {
		return r, r.load(false)
	}
	return r, nil
}

// Bare makes a root for a command that is passed through, which must work even
// where the files cannot be read.
func Bare(host *Host, spec Spec) *Root {
	if r, err := Read(host, spec); err == nil {
		return r
	}
	return unread(host, spec)
}

func unread(host *Host, spec Spec) *Root {
	r := &Root{Spec: spec, Host: host, env: host.Env, signs: binary.ReadSigns(spec.Dir)}
	if spec.DataDir != "" {
		r.env = r.env.With("TF_DATA_DIR", spec.DataDir)
	}
	if spec.Workspace != "" {
		r.env = r.env.With("TF_WORKSPACE", spec.Workspace)
	}
	return r
}

func (r *Root) tofuFiles() []string {
	var names []string
	for _, module := range r.Graph.Modules() {
		for _, file := range module.Files {
			if tfconfig.IsTofuFile(file.Name) {
				names = append(names, file.Name)
			}
		}
	}
	return names
}

func (r *Root) load(tofu bool) error {
	g, err := graph.Load(graph.Options{Dir: r.Dir, DataDir: r.env.Get("TF_DATA_DIR"), Tofu: tofu, Evaluate: r.originEvaluator()})
	if err != nil {
		return r.Locate(err)
	}
	r.Graph, r.readAsTofu = g, tofu
	if err := r.resolvePolicies(); err != nil {
		return err
	}
	return r.evaluate()
}

// Locate says which root an error is about, where a run may have several.
func (r *Root) Locate(err error) error {
	if r.Path == "." || r.Chdir != "" {
		return err
	}
	return fmt.Errorf("in %s: %w", r.Path, err)
}

// Start chooses the program.
func (r *Root) Start() error {
	if r.TF != nil {
		return nil
	}
	program, err := r.Host.Finder.Find(r.Host.Context, r.WorkingDir, r.need())
	if err != nil {
		return err
	}
	r.TF = &runner.Terraform{
		Program: program, WorkingDir: r.WorkingDir, Chdir: r.Chdir, Env: r.env.Without("TF_CLI_ARGS"),
		Supervisor: r.Host.Supervisor, Log: r.Host.Log,
	}
	if r.StatePath == "" {
		r.TF.Muted = []string{"Deprecated flag: -state"}
	}
	if r.Graph == nil {
		return nil
	}
	if program.Tofu != r.readAsTofu && r.dependsOnProgram() {
		if err := r.load(program.Tofu); err != nil {
			return err
		}
	}
	r.readAsTofu = program.Tofu
	return r.servePoolIfUsed()
}

func (r *Root) dependsOnProgram() bool {
	return slices.ContainsFunc(r.Graph.Modules(), func(module *tfconfig.Module) bool { return module.DependsOnProgram })
}

func (r *Root) need() binary.Need {
	need := binary.Need{Signs: r.signs, Chdir: r.Chdir, Named: r.env.Get("TFSTAGE_TERRAFORM"), NamedBy: "TFSTAGE_TERRAFORM"}
	if named := r.Settings.Binary; need.Named == "" && named.Value != "" {
		need.Named, need.NamedBy = named.Value, named.Place
		if filepath.Base(named.Value) != named.Value {
			need.Named = tfconfig.Resolve(r.Settings.Dir, named.Value)
		}
	}
	if constraint := r.Settings.Version; constraint.Value != "" {
		need.Versions = append(need.Versions, binary.Constraint{Text: constraint.Value, Place: constraint.Place})
	}
	if r.Graph != nil {
		for _, module := range r.Graph.Modules() {
			for _, text := range module.RequiredVersions {
				need.Required = append(need.Required, binary.Constraint{Text: text, Place: "required_version in " + filepath.Join(r.Path, module.Dir)})
			}
		}
	}
	return need
}

// Env is the environment that the user's own commands run in for this root.
func (r *Root) Env() runner.Env { return r.env }

// DataPath is the root's data folder on disk.
func (r *Root) DataPath() string {
	return tfconfig.Resolve(r.Dir, cmp.Or(r.env.Get("TF_DATA_DIR"), ".terraform"))
}

func (r *Root) selectionFile() string { return filepath.Join(r.DataPath(), "environment") }

// CurrentWorkspace is the workspace that commands will use.
func (r *Root) CurrentWorkspace() string {
	selected, _ := os.ReadFile(r.selectionFile()) // absent until one is selected
	return cmp.Or(r.env.Get("TF_WORKSPACE"), strings.TrimSpace(string(selected)), backend.DefaultWorkspace)
}

// IsEncrypted reports whether OpenTofu may encrypt the root's state and plans.
func (r *Root) IsEncrypted() bool {
	return r.Graph.Root.Module.Encrypted || r.env.Get("TF_ENCRYPTION") != ""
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
	return ShellLine(append(line, words[1:]...))
}

// ShellLine joins words so that a POSIX shell splits them again.
func ShellLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range quoted {
		if word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=./,:@") != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// InCopy returns the root as run in a scratch copy that has a local state.
func (r *Root) InCopy(dir, statePath string, env runner.Env) *Root {
	twin, tf := *r, *r.TF
	tf.Chdir, tf.Env = dir, env
	twin.TF, twin.copyState, twin.initialised = &tf, statePath, true
	return &twin
}

// IsCopy reports whether the root was made by InCopy.
func (r *Root) IsCopy() bool { return r.copyState != "" }
