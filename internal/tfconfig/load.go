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

	"tfstage.internal/tfstage/internal/addr"
)

// MaxFileSize is the largest configuration file that is read.
const MaxFileSize = 64 << 20

// Load reads the module in dir, which is relative to root. With tofu set it
// also reads .tofu files, each of which hides the .tf file of the same name.
func Load(root, dir string, tofu bool) (*Module, error) {
	names, err := FileNames(Resolve(root, dir), tofu)
	if err != nil {
		return nil, err
	}
	m := &Module{
		Dir: dir, Variables: map[string]*Block{}, Outputs: map[string]*Block{},
		Locals: map[string]*hclsyntax.Attribute{}, Requirements: map[string]Requirement{},
	}
	builder := builder{Module: m, named: map[string]*Block{}}
	var problems []error
	for _, name := range names {
		file, err := parseFile(root, path.Join(dir, name))
		if err != nil {
			problems = append(problems, err)
			continue
		}
		m.Files = append(m.Files, file)
		for _, block := range file.Body.Blocks {
			builder.add(block, isOverride(name))
		}
	}
	return m, errors.Join(problems...)
}

// Resolve returns the path on disk of a name that is relative to root.
func Resolve(root, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(root, name)
}

// FileNames lists a folder's configuration files in the order that they are
// merged: override files last.
func FileNames(dir string, tofu bool) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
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
	return slices.Concat(primary, overrides), nil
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

// labelCounts has the top-level blocks that tfstage reads.
var labelCounts = map[string]int{
	"resource": 2, "data": 2, "ephemeral": 2, "action": 2,
	"module": 1, "provider": 1, "variable": 1, "output": 1, "check": 1,
	"terraform": 0, "locals": 0, "import": 0, "moved": 0, "removed": 0,
}

type builder struct {
	*Module
	named map[string]*Block
}

func (b builder) add(syntax *hclsyntax.Block, override bool) {
	if want, known := labelCounts[syntax.Type]; !known || len(syntax.Labels) != want {
		return
	}
	block := newBlock(syntax)
	if len(syntax.Labels) > 0 {
		id := syntax.Type + " " + syntax.Labels[0] + " " + block.Name
		if base := b.named[id]; base != nil {
			if override {
				base.Body = mergeBodies(base.Body, block.Body)
			}
			return
		}
		b.named[id] = block
	}
	switch syntax.Type {
	case "resource", "data", "ephemeral", "action":
		mode := addr.Mode(strings.TrimPrefix(syntax.Type, "resource"))
		b.Resources = append(b.Resources, &Resource{block, addr.Address{Mode: mode, Type: syntax.Labels[0], Name: block.Name}})
	case "check":
		for _, scoped := range syntax.Body.Blocks {
			b.add(scoped, override)
		}
	case "module":
		b.Calls = append(b.Calls, block)
	case "provider":
		b.Providers = append(b.Providers, block)
	case "variable":
		b.Variables[block.Name] = block
	case "output":
		b.Outputs[block.Name] = block
	case "locals":
		for name, attr := range block.Body.Attributes {
			b.Locals[name] = attr
		}
	case "import":
		b.Imports = append(b.Imports, block)
	case "moved":
		b.Moves = append(b.Moves, block)
	case "removed":
		b.Removals = append(b.Removals, block)
	case "terraform":
		b.addSettings(block)
	}
}

func (b builder) addSettings(settings *Block) {
	if constraint := settings.Text("required_version"); constraint != "" {
		b.RequiredVersions = append(b.RequiredVersions, constraint)
	}
	for _, nested := range settings.Body.Blocks {
		switch nested.Type {
		case "backend", "cloud":
			b.Backend = newBlock(nested)
		case "encryption":
			b.Encrypted = true
		case "required_providers":
			for name, attr := range nested.Body.Attributes {
				b.Requirements[name] = parseRequirement(name, attr.Expr)
			}
		}
	}
}
