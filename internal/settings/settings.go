// Package settings reads stages.yaml.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
)

// FileName is the settings file's name, and Version the newest format that is read.
const (
	FileName = "stages.yaml"
	Version  = 1
)

// Limits on the file. MaxValues counts a value once for each alias that repeats it.
const (
	MaxSize     = 4 << 20
	MaxValues   = 500_000
	MaxAttempts = 100
)

// Text is a value and where it is written.
type Text struct {
	Value string
	// Place is file:line.
	Place string
}

// Errorf makes an error that starts with the value's place.
func (t Text) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", t.Place, fmt.Errorf(format, args...))
}

// File is a stages.yaml. The zero value stands for none.
type File struct {
	// Dir is the absolute folder that paths in the file are relative to.
	Dir       string
	Binary    Text
	Version   Text
	Exclude   []Text
	Providers []Provider
	Roots     []Root
	Rules     []Rule
	Retry     Retry
	Moves     []Move
	CI        CI
}

// Provider has the settings for one provider configuration.
type Provider struct {
	// Name is a local name, or name.alias.
	Name Text
	// Wait and Empty are nil where the file does not say.
	Wait  *bool
	After []Text
	// Empty is on_replace: destroy.
	Empty        *bool
	Infer        *bool
	ReadyTimeout *time.Duration
	ReadyCommand string
}

// Retry says how often a stage is tried after passing failures. The zero value is off.
type Retry struct {
	Attempts int
	Wait     time.Duration
	Errors   []*regexp.Regexp
}

// Root is one entry under roots.
type Root struct {
	Name Text
	Path Text
	// Stem is the name without its environment. Resolve sets it.
	Stem string
	// Environments each get a root. Environment is the one that this root belongs to.
	Environments  []Text
	Environment   string
	Tags          []Text
	Export        map[string]Text
	ExportCommand string
	Hooks         Hooks
	Workspace     Text
	VarFiles      []Text
	BackendConfig []Text
	DependsOn     []Text
	Inputs        []Input
	// BackendInputs hand outputs to settings of the backend.
	BackendInputs []Input
	Providers     []Provider
}

// Input hands another root's output to a variable.
type Input struct {
	Variable     Text
	Root, Output string
}

// Values strips the places.
func Values(texts []Text) []string {
	return lists.Map(texts, func(text Text) string { return text.Value })
}

// Summary is the same for two files exactly when all but their roots mean the same.
func (f *File) Summary() string {
	return fmt.Sprintf("%q %q %s", f.Binary.Value, f.Version.Value, Summary(f.Providers))
}

// Summary is the same for two entries exactly when they mean the same to a plan.
func (r *Root) Summary() string {
	text := fmt.Sprintf("%q %q %q %q %q %q %s", r.Path.Value, r.Workspace.Value, Values(r.VarFiles),
		Values(r.BackendConfig), Values(r.DependsOn), lists.Map(r.Inputs, Input.String), Summary(r.Providers))
	for _, name := range lists.Keys(r.Export) {
		text += fmt.Sprintf("%s=%q", name, r.Export[name].Value)
	}
	if r.ExportCommand+r.Hooks.Before != "" { // either may give variables their values, and go by TFSTAGE_ENV
		text += fmt.Sprintf(" %q %q %q", r.ExportCommand, r.Hooks.Before, r.Environment)
	}
	return text + strings.Join(lists.Map(r.BackendInputs, Input.String), ";")
}

func (i Input) String() string { return i.Variable.Value + "=" + i.Root + "." + i.Output }

// Summary is the same for two lists exactly when they mean the same.
func Summary(providers []Provider) string {
	var text strings.Builder
	for _, provider := range providers {
		flags, _ := json.Marshal([]*bool{provider.Wait, provider.Empty}) // booleans always marshal
		fmt.Fprintf(&text, "%q %s %q;", provider.Name.Value, flags, Values(provider.After))
		if provider.Infer != nil {
			fmt.Fprintf(&text, "infer %v;", *provider.Infer)
		}
	}
	return text.String()
}

// Find reads the stages.yaml in dir or the nearest folder above it, going no
// higher than the top of a git repository.
func Find(dir string) (*File, error) {
	folders := disk.Above(dir, ".git")
	for _, dir := range folders {
		name := filepath.Join(dir, FileName)
		if file, err := read(name, disk.Relative(folders[0], name)); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
		if target, err := os.Readlink(name); err == nil { // such as into a submodule that is not checked out
			return nil, fmt.Errorf("%s is a link to %s, which is not there", disk.Relative(folders[0], name), target)
		}
		if err := refuseNearMiss(dir); err != nil {
			return nil, err
		}
	}
	return &File{}, nil
}

func read(name, shown string) (*File, error) {
	source, err := disk.ReadUpTo(MaxSize, name, shown)
	if err != nil {
		return nil, err
	}
	file, err := Parse(source, shown)
	if err != nil {
		return nil, err
	}
	file.Dir = filepath.Dir(name)
	return file, nil
}

// refuseNearMiss keeps settings from being ignored for the sake of a file's name.
// A file that is not in this format belongs to some other tool.
func refuseNearMiss(dir string) error {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed has none to find
	for _, entry := range entries {
		if lower := strings.ToLower(entry.Name()); lower != FileName && lower != "stages.yml" {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		if _, err := read(name, name); err == nil {
			return fmt.Errorf("%s would be ignored: rename it to %s", name, FileName)
		}
	}
	return nil
}
