package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Assignment gives variables values: from a File, by Name and Text, or as Values.
type Assignment struct {
	File       string
	Name, Text string
	// Private is set for a Text that was not on the command line, and so may not be put on one.
	Private bool
	// Values come from another root or a saved plan.
	Values map[string]json.RawMessage
}

// Anchored resolves the files among some assignments from a folder.
func Anchored(dir string, assignments []Assignment) []Assignment {
	return lists.Map(assignments, func(a Assignment) Assignment {
		if a.File != "" {
			a.File = Resolve(dir, a.File)
		}
		return a
	})
}

// Variables gathers the values of a root's variables in Terraform's order: the
// environment, the automatic files, then the flags as typed. A file that cannot be read
// is an error, and leaves unknown all that it might have set.
func Variables(g *graph.Graph, env []string, flags []Assignment) (map[string]cty.Value, error) {
	var assignments []Assignment
	for _, entry := range env {
		if entry, ok := strings.CutPrefix(entry, "TF_VAR_"); ok {
			name, text, _ := strings.Cut(entry, "=")
			assignments = append(assignments, Assignment{Name: name, Text: text})
		}
	}
	for _, name := range AutomaticFiles(g.Dir) {
		assignments = append(assignments, Assignment{File: name})
	}
	declared, values := g.Root.Variables, map[string]cty.Value{}
	var problems []error
	for _, assignment := range slices.Concat(assignments, flags) {
		for name, document := range assignment.Values {
			values[name] = eval.FromJSON(document)
		}
		if assignment.File == "" {
			if block := declared[assignment.Name]; block != nil {
				values[assignment.Name] = eval.ParseText(block, assignment.Text)
			}
			continue
		}
		inFile, err := ReadValues(g.Dir, assignment.File)
		if problems = append(problems, err); err != nil {
			for name := range declared {
				values[name] = cty.DynamicVal
			}
		}
		maps.Copy(values, inFile)
	}
	maps.DeleteFunc(values, func(name string, _ cty.Value) bool { return declared[name] == nil })
	return values, cmp.Or(problems...)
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
	source, err := os.ReadFile(Resolve(root, name))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	// OpenTofu goes by the content where the name does not tell.
	looksJSON := !strings.HasSuffix(name, ".tfvars") && bytes.HasPrefix(bytes.TrimSpace(source), []byte("{"))
	if !tfconfig.IsJSON(name) && !looksJSON {
		file, err := tfconfig.Parse(name, source)
		if err != nil {
			return nil, err
		}
		return eval.BodyValues(file.Body, func(expr hclsyntax.Expression) cty.Value { return eval.Literal(expr) }), nil
	}
	file, diags := hcljson.Parse(source, name)
	if diags.HasErrors() {
		return nil, tfconfig.SyntaxError(diags)
	}
	attrs, diags := file.Body.JustAttributes()
	values := make(map[string]cty.Value, len(attrs))
	for name, attr := range attrs {
		values[name] = eval.Literal(attr.Expr)
	}
	return values, tfconfig.SyntaxError(diags)
}

// FileFunctions take paths relative to the root.
func FileFunctions(root string) map[string]function.Function {
	return map[string]function.Function{
		"pathexpand": eval.Mapping(InHome),
		"abspath": eval.OnText(1, func(s []string) (cty.Value, error) {
			if !filepath.IsAbs(s[0]) {
				s[0] = filepath.Join(root, s[0]) // its ".." follows no link
			}
			path, err := filepath.Abs(s[0])
			return cty.StringVal(filepath.ToSlash(path)), err
		}),
		"file": eval.OnText(1, func(s []string) (cty.Value, error) {
			text, err := os.ReadFile(Resolve(root, InHome(s[0])))
			return cty.StringVal(string(text)), err
		}),
	}
}
