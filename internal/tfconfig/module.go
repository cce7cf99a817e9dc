// Package tfconfig parses and merges the files of one Terraform module.
//
// JSON files are converted to native syntax and override files are merged, so
// other packages see one form. Nothing is validated beyond what tfstage needs:
// that is left to Terraform, whose messages people know.
package tfconfig

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfstage.internal/tfstage/internal/addr"
)

// Module is the merged content of one folder.
type Module struct {
	// Dir is relative to the root, with forward slashes, as path.module gives it.
	Dir   string
	Files []*File

	Resources []*Resource
	Calls     []*Block
	Providers []*Block
	Variables map[string]*Block
	Outputs   map[string]*Block
	Locals    map[string]*hclsyntax.Attribute
	Imports   []*Block
	Moves     []*Block
	Removals  []*Block

	// Backend is the backend block, or the cloud block under the name "cloud".
	Backend          *Block
	Requirements     map[string]Requirement
	RequiredVersions []string
	// Encrypted is set by OpenTofu's encryption block.
	Encrypted bool
	// CallsProviders is set when the code may call a provider's functions.
	CallsProviders bool
	// DependsOnProgram is set when Terraform and OpenTofu may read the folder differently.
	DependsOnProgram bool
}

// File is one file as it is on disk, before overrides.
type File struct {
	// Name is relative to the root, as in Terraform's messages.
	Name   string
	Source []byte
	Body   *hclsyntax.Body
}

// Block is a named block with its overrides merged in.
type Block struct {
	// Name is the last label, followed by the alias for a provider.
	Name string
	Body *hclsyntax.Body
	// Header covers the block's type and labels, and Braces its body from { to }.
	Header, Braces hcl.Range
}

// Resource is a resource, data, ephemeral or action block.
type Resource struct {
	*Block
	Address addr.Address
}

// Expr returns an argument's expression, or nil.
func (b *Block) Expr(name string) hclsyntax.Expression {
	if attr := b.Body.Attributes[name]; attr != nil {
		return attr.Expr
	}
	return nil
}

// Nested returns the blocks of one type directly inside b.
func (b *Block) Nested(blockType string) []*Block {
	var blocks []*Block
	for _, block := range b.Body.Blocks {
		if block.Type == blockType {
			blocks = append(blocks, newBlock(block))
		}
	}
	return blocks
}

// Lifecycle returns an argument of the lifecycle block, or nil.
func (b *Block) Lifecycle(name string) hclsyntax.Expression {
	for _, lifecycle := range b.Nested("lifecycle") {
		if expr := lifecycle.Expr(name); expr != nil {
			return expr
		}
	}
	return nil
}

// Repetition returns the count or for_each argument, or nil.
func (b *Block) Repetition() *hclsyntax.Attribute {
	if count := b.Body.Attributes["count"]; count != nil {
		return count
	}
	return b.Body.Attributes["for_each"]
}

// Text returns an argument that is a constant string, or "".
func (b *Block) Text(name string) string {
	if value, ok := Constant(b.Expr(name), cty.String); ok {
		return value.AsString()
	}
	return ""
}

// Flag reports whether an argument is the constant true.
func (b *Block) Flag(name string) bool {
	value, ok := Constant(b.Expr(name), cty.Bool)
	return ok && value.True()
}

// Address returns an argument that is an address, such as the from of a moved
// block. Keys that are expressions are left out.
func (b *Block) Address(name string) (addr.Address, bool) {
	traversal := StaticPart(b.Expr(name))
	if traversal == nil {
		return addr.Address{}, false
	}
	address, err := addr.FromTraversal(traversal)
	return address, err == nil
}

// StaticPart returns the names and constant keys of a reference, skipping keys
// that are computed. It is nil for any other expression.
func StaticPart(expr hclsyntax.Expression) hcl.Traversal {
	switch expr := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return expr.Traversal
	case *hclsyntax.IndexExpr:
		return StaticPart(expr.Collection)
	case *hclsyntax.RelativeTraversalExpr:
		if source := StaticPart(expr.Source); source != nil {
			return slices.Concat(source, expr.Traversal)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		return StaticPart(expr.Wrapped)
	}
	return nil
}

// Elements returns the items of a list written out in brackets.
func Elements(expr hclsyntax.Expression) []hclsyntax.Expression {
	if tuple, ok := expr.(*hclsyntax.TupleConsExpr); ok {
		return tuple.Exprs
	}
	return nil
}

// Constant evaluates an expression that refers to nothing. A null is no constant.
func Constant(expr hclsyntax.Expression, want cty.Type) (cty.Value, bool) {
	if expr == nil {
		return cty.NilVal, false
	}
	value, diags := expr.Value(nil)
	if diags.HasErrors() || value.IsNull() || !value.IsWhollyKnown() {
		return cty.NilVal, false
	}
	value, err := convert.Convert(value, want)
	return value, err == nil
}

// Arguments lists a body's attributes by name.
func Arguments(body *hclsyntax.Body) []*hclsyntax.Attribute {
	attrs := make([]*hclsyntax.Attribute, 0, len(body.Attributes))
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		attrs = append(attrs, body.Attributes[name])
	}
	return attrs
}

// Source returns the text of a range in one of the module's files.
func (m *Module) Source(r hcl.Range) string {
	for _, file := range m.Files {
		if file.Name == r.Filename {
			return string(r.SliceBytes(file.Source))
		}
	}
	return ""
}

// Place prints a range as file:line.
func Place(r hcl.Range) string { return fmt.Sprintf("%s:%d", r.Filename, r.Start.Line) }

func newBlock(block *hclsyntax.Block) *Block {
	b := &Block{
		Name: block.Type, Body: block.Body, Header: block.DefRange(),
		Braces: hcl.RangeBetween(block.OpenBraceRange, block.CloseBraceRange),
	}
	if n := len(block.Labels); n > 0 {
		b.Name = block.Labels[n-1]
	}
	if alias := b.Text("alias"); block.Type == "provider" && alias != "" {
		b.Name += "." + alias
	}
	return b
}
