package tfconfig

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Build merges a folder's files, which come in the order that Select gives.
func Build(dir string, files []*File, tofu bool) *Module {
	m := &Module{
		Dir: dir, Files: files, Variables: map[string]*Block{}, Outputs: map[string]*Block{},
		Locals: map[string]*hclsyntax.Attribute{}, Requirements: map[string]Requirement{},
	}
	builder := builder{Module: m, tofu: tofu, named: map[string]*Block{}}
	for _, file := range files {
		builder.addFile(file, IsOverride(path.Base(file.Name)))
	}
	return m
}

// Select picks the configuration files among a folder's sorted names, in the order that they
// are merged: override files last. With tofu set, a .tofu file hides the .tf file of its name.
func Select(names []string, tofu bool) []string {
	var primary, overrides []string
	for _, name := range names {
		_, hasTwin := slices.BinarySearch(names, Twin(name))
		switch isTofu := IsTofuFile(name); {
		case !IsCode(name), strings.HasPrefix(name, "."), isTofu && !tofu, !isTofu && tofu && hasTwin:
		case IsOverride(name):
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

// Twin is the name of the .tofu file for a .tf file, and the other way round. Other files have none.
func Twin(name string) string {
	stem, extension := splitExtension(name)
	if rest, isTofu := strings.CutPrefix(extension, ".tofu"); isTofu {
		return stem + ".tf" + rest
	} else if rest, isCode := strings.CutPrefix(extension, ".tf"); isCode {
		return stem + ".tofu" + rest
	}
	return ""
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

// IsOverride reports whether a file's blocks are merged into those of others.
func IsOverride(name string) bool {
	stem, _ := splitExtension(name)
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// coreNamespace may stand before the name of any built-in function.
const coreNamespace = "core::"

// Parse reads one file, in native syntax or JSON. Each call of a built-in function gets its plain name.
func Parse(name string, source []byte) (*File, error) {
	parse := parseNative
	if IsJSON(name) {
		parse = parseJSON
	}
	body, diags := parse(source, name)
	if !diags.HasErrors() && bytes.Contains(source, []byte(coreNamespace)) {
		usePlainNames(body)
	}
	return &File{name, source, body}, SyntaxError(diags)
}

// ParseExpression reads code that is in no file, as Parse would.
func ParseExpression(code string) (hclsyntax.Expression, error) {
	expr, diags := hclsyntax.ParseExpression([]byte(code), "", hcl.InitialPos)
	usePlainNames(expr)
	return expr, SyntaxError(diags)
}

func usePlainNames(code hclsyntax.Node) {
	for _, call := range Find[*hclsyntax.FunctionCallExpr](code) {
		call.Name = strings.TrimPrefix(call.Name, coreNamespace)
	}
}

func parseNative(source []byte, name string) (*hclsyntax.Body, hcl.Diagnostics) {
	parsed, diags := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
	body, _ := parsed.Body.(*hclsyntax.Body)
	return body, diags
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
