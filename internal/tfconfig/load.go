package tfconfig

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// MaxFileSize is the largest configuration file that is read.
const MaxFileSize = 64 << 20

// Load reads the module in dir, which is relative to root. With tofu set it
// also reads .tofu files, each of which hides the .tf file of the same name.
func Load(root, dir string, tofu bool) (*Module, error) {
	entries, err := os.ReadDir(Resolve(root, dir))
	if err != nil {
		return nil, err
	}
	m := &Module{
		Dir: dir, Variables: map[string]*Block{}, Outputs: map[string]*Block{},
		Locals: map[string]*hclsyntax.Attribute{}, Requirements: map[string]Requirement{},
	}
	m.DependsOnProgram = slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return IsTofuFile(entry.Name()) })
	builder := builder{Module: m, tofu: tofu, named: map[string]*Block{}}
	var problems []error
	for _, name := range namesAmong(entries, tofu) {
		file, err := parseFile(root, path.Join(dir, name))
		if err != nil {
			problems = append(problems, err)
			continue
		}
		m.Files = append(m.Files, file)
		builder.addFile(file, isOverride(name))
	}
	return m, errors.Join(problems...)
}

// Resolve returns the path on disk of a name that is relative to root.
func Resolve(root, name string) string {
	if name = filepath.Clean(name); filepath.IsAbs(name) {
		return name
	}
	joined := filepath.Join(root, name)
	// From a folder that is reached through a link, ".." starts at the link's target.
	for rest := name; strings.HasPrefix(rest+string(filepath.Separator), ".."+string(filepath.Separator)); {
		if info, err := os.Lstat(root); err == nil && info.Mode()&os.ModeSymlink != 0 {
			if target, err := filepath.EvalSymlinks(root); err == nil {
				return filepath.Join(target, rest)
			}
		}
		root, rest = filepath.Join(root, ".."), rest[min(len("../"), len(rest)):]
	}
	return joined
}

// FileNames lists a folder's configuration files in the order that they are
// merged: override files last.
func FileNames(dir string, tofu bool) ([]string, error) {
	entries, err := os.ReadDir(dir)
	return namesAmong(entries, tofu), err
}

func namesAmong(entries []os.DirEntry, tofu bool) []string {
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		present[entry.Name()] = !entry.IsDir()
	}
	var primary, overrides []string
	for _, entry := range entries {
		name := entry.Name()
		stem, extension := splitExtension(name)
		hidden := tofu && strings.HasPrefix(extension, ".tf") && present[stem+".tofu"+extension[len(".tf"):]]
		switch {
		case !present[name], extension == "", strings.HasPrefix(name, "."), hidden, IsTofuFile(name) && !tofu:
		case isOverride(name):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return slices.Concat(primary, overrides)
}

// IsTofuFile reports whether only OpenTofu reads a file of this name.
func IsTofuFile(name string) bool {
	_, extension := splitExtension(name)
	return strings.HasPrefix(extension, ".tofu")
}

// IsCode reports whether either program reads a file of this name.
func IsCode(name string) bool {
	_, extension := splitExtension(name)
	return extension != ""
}

// IsJSON reports whether a file is in JSON syntax.
func IsJSON(name string) bool { return strings.HasSuffix(name, ".json") }

func splitExtension(name string) (stem, extension string) {
	for _, extension := range []string{".tf", ".tf.json", ".tofu", ".tofu.json"} {
		if stem, ok := strings.CutSuffix(name, extension); ok {
			return stem, extension
		}
	}
	return name, ""
}

func isOverride(name string) bool {
	stem, _ := splitExtension(name)
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

func parseFile(root, name string) (*File, error) {
	onDisk := Resolve(root, name)
	if info, err := os.Stat(onDisk); err == nil && info.Size() > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxFileSize>>20)
	}
	source, err := os.ReadFile(onDisk)
	if err != nil {
		return nil, err
	}
	if IsJSON(name) {
		body, diags := parseJSON(source, name)
		return &File{name, source, body}, SyntaxError(diags)
	}
	parsed, diags := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
	body, _ := parsed.Body.(*hclsyntax.Body)
	return &File{name, source, body}, SyntaxError(diags)
}

// SyntaxError turns a parser's first error into one that starts with its place.
// The rest mostly follow from the first.
func SyntaxError(diags hcl.Diagnostics) error {
	for _, d := range diags {
		switch {
		case d.Severity != hcl.DiagError:
		case d.Subject == nil:
			return fmt.Errorf("%s: %s", d.Summary, d.Detail)
		default:
			return fmt.Errorf("%s: %s: %s", Place(*d.Subject), d.Summary, d.Detail)
		}
	}
	return nil
}
