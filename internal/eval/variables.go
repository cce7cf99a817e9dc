package eval

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Assignment is one -var or -var-file flag.
type Assignment struct {
	// File is set for -var-file, and otherwise Name and Text are.
	File       string
	Name, Text string
}

// Variables gathers the values of a root's variables in Terraform's order: the
// environment, the automatic files, then the flags as typed.
func Variables(g *graph.Graph, environ []string, flags []Assignment) (map[string]cty.Value, error) {
	var assignments []Assignment
	for _, entry := range environ {
		if entry, ok := strings.CutPrefix(entry, "TF_VAR_"); ok {
			name, text, _ := strings.Cut(entry, "=")
			assignments = append(assignments, Assignment{Name: name, Text: text})
		}
	}
	for _, name := range AutomaticFiles(g.Dir) {
		assignments = append(assignments, Assignment{File: name})
	}
	declared, values := g.Root.Module.Variables, map[string]cty.Value{}
	for _, assignment := range slices.Concat(assignments, flags) {
		if assignment.File == "" {
			if block := declared[assignment.Name]; block != nil {
				values[assignment.Name] = ParseText(block, assignment.Text)
			}
			continue
		}
		inFile, err := ReadValues(g.Dir, assignment.File)
		if err != nil {
			return nil, err
		}
		for name, value := range inFile {
			if declared[name] != nil {
				values[name] = value
			}
		}
	}
	return values, nil
}

// AutomaticFiles lists the variable files that Terraform reads unasked, in order.
func AutomaticFiles(dir string) []string {
	entries, _ := os.ReadDir(dir) // the folder has just been loaded
	var standard, auto []string
	for _, entry := range entries {
		switch name := strings.TrimSuffix(entry.Name(), ".json"); {
		case name == "terraform.tfvars":
			standard = append(standard, entry.Name())
		case strings.HasSuffix(name, ".auto.tfvars"):
			auto = append(auto, entry.Name())
		}
	}
	return slices.Concat(standard, auto)
}

// ReadValues reads a file of name = value lines, in HCL or JSON. A nested block,
// which a backend's settings may have, becomes an object.
func ReadValues(root, name string) (map[string]cty.Value, error) {
	source, err := os.ReadFile(tfconfig.Resolve(root, name))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	// OpenTofu goes by the content where the name does not tell.
	looksJSON := !strings.HasSuffix(name, ".tfvars") && bytes.HasPrefix(bytes.TrimSpace(source), []byte("{"))
	if !tfconfig.IsJSON(name) && !looksJSON {
		file, diags := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
		if diags.HasErrors() {
			return nil, tfconfig.SyntaxError(diags)
		}
		body, _ := file.Body.(*hclsyntax.Body)
		return BodyValues(body, func(expr hclsyntax.Expression) cty.Value { return literal(expr) }), nil
	}
	file, diags := hcljson.Parse(source, name)
	if diags.HasErrors() {
		return nil, tfconfig.SyntaxError(diags)
	}
	attrs, diags := file.Body.JustAttributes()
	values := make(map[string]cty.Value, len(attrs))
	for name, attr := range attrs {
		values[name] = literal(attr.Expr)
	}
	return values, tfconfig.SyntaxError(diags)
}

// BodyValues evaluates a body's arguments, and its nested blocks as objects.
func BodyValues(body *hclsyntax.Body, value func(hclsyntax.Expression) cty.Value) map[string]cty.Value {
	values := make(map[string]cty.Value, len(body.Attributes))
	for name, attr := range body.Attributes {
		values[name] = value(attr.Expr)
	}
	for _, block := range body.Blocks {
		values[block.Type] = cty.ObjectVal(BodyValues(block.Body, value))
	}
	return values
}

func literal(expr hcl.Expression) cty.Value {
	value, diags := expr.Value(nil)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

// ParseText reads a value from -var or the environment. It is a string unless the
// variable declares a type that is not primitive.
func ParseText(variable *tfconfig.Block, text string) cty.Value {
	if want, _ := TypeOf(variable); variable.Expr("type") == nil || want.IsPrimitiveType() {
		return cty.StringVal(text)
	}
	expr, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return literal(expr)
}

// TypeOf returns a variable's type constraint and its optional attributes' defaults.
func TypeOf(variable *tfconfig.Block) (cty.Type, *typeexpr.Defaults) {
	expr := variable.Expr("type")
	if expr == nil {
		return cty.DynamicPseudoType, nil
	}
	switch hcl.ExprAsKeyword(expr) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil
	}
	want, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr)
	if diags.HasErrors() {
		return cty.DynamicPseudoType, nil
	}
	return want, defaults
}

// Conform converts a value to a variable's type. One that does not fit is unknown.
func Conform(variable *tfconfig.Block, value cty.Value) cty.Value {
	want, defaults := TypeOf(variable)
	if defaults != nil && !value.IsNull() {
		value = defaults.Apply(value)
	}
	converted, err := convert.Convert(value, want)
	if err != nil {
		return cty.DynamicVal
	}
	return converted
}
