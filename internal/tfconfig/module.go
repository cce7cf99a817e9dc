// Package tfconfig parses and merges the files of one Terraform module.
//
// JSON files are converted to native syntax and override files are merged, so
// other packages see one form. Nothing is validated beyond what tfstage needs:
// that is left to Terraform, whose messages people know.
package tfconfig

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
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
	// Forgets has the removed blocks that destroy nothing.
	Forgets []*Block

	// Backend is the backend block, or a cloud or state_store block under that name.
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

// Block is a named block with its overrides merged in. A nil one reads as empty.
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
	if b != nil && b.Body.Attributes[name] != nil {
		return b.Body.Attributes[name].Expr
	}
	return nil
}

// Nested returns the blocks of one type directly inside b.
func (b *Block) Nested(blockType string) []*Block {
	if b == nil {
		return nil
	}
	return lists.Map(lists.Where(b.Body.Blocks, func(block *hclsyntax.Block) bool { return block.Type == blockType }),
		BlockOf)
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
	if b == nil {
		return nil
	}
	return cmp.Or(b.Body.Attributes["count"], b.Body.Attributes["for_each"])
}

// Text returns an argument that is a constant string, or "".
func (b *Block) Text(name string) string {
	text, _ := ConstantText(b.Expr(name))
	return text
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
	address, err := addr.FromTraversal(traversal)
	return address, traversal != nil && err == nil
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

// Code returns the text of an expression, which may be nil.
func (m *Module) Code(expr hclsyntax.Expression) string {
	if expr == nil {
		return ""
	}
	return m.Source(expr.Range())
}

// Place prints a range as file:line.
func Place(r hcl.Range) string { return fmt.Sprintf("%s:%d", r.Filename, r.Start.Line) }

// HasLine reports whether a range covers a line, which is all that Terraform's messages say of a place.
func HasLine(r hcl.Range, file string, line int) bool {
	return r.Filename == file && r.Start.Line <= line && line <= r.End.Line
}

// BlockOf takes a block as it is written, without overrides.
func BlockOf(block *hclsyntax.Block) *Block {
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
