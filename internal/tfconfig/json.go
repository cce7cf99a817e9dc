package tfconfig

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// JSON cannot tell a block from an object without a schema. These are the nested
// blocks that tfstage must see as blocks, with their label counts. Any other
// stays an object, which holds the same references, unless it is repeated or dynamic.
var (
	resourceBlocks = map[string]int{"lifecycle": 0, "provisioner": 1, "connection": 0}
	nestedInJSON   = map[string]map[string]int{
		"":          labelCounts,
		"resource":  resourceBlocks,
		"data":      resourceBlocks,
		"ephemeral": resourceBlocks,
		"removed":   resourceBlocks,
		"lifecycle": {"precondition": 0, "postcondition": 0, "action_trigger": 0},
		"output":    {"precondition": 0},
		"dynamic":   {"content": 0},
		"variable":  {"validation": 0},
		"check":     {"data": 2},
		"terraform": {"backend": 1, "cloud": 0, "state_store": 1, "required_providers": 0, "encryption": 0},
		"backend":   {"workspaces": 0},
		"cloud":     {"workspaces": 0},
	}
)

// stringSyntax says how a JSON string is read.
type stringSyntax int

const (
	asTemplate stringSyntax = iota
	asExpression
	asLiteral
)

// expressionArguments has, by block type, the arguments that name something and are not evaluated.
var expressionArguments = map[string][]string{
	"resource": {"provider", "depends_on"}, "data": {"provider", "depends_on"}, "ephemeral": {"provider", "depends_on"},
	"module": {"providers", "depends_on"}, "output": {"depends_on"}, "variable": {"type"},
	"import": {"to", "provider"}, "moved": {"from", "to"}, "removed": {"from"},
	"lifecycle": {"replace_triggered_by", "ignore_changes"}, "dynamic": {"iterator"},
	"action": {"provider", "depends_on"}, "action_trigger": {"actions", "events"},
}

func syntaxOf(blockType, argument string) stringSyntax {
	switch {
	case slices.Contains(expressionArguments[blockType], argument):
		return asExpression
	case blockType == "variable", blockType == "backend", blockType == "required_providers":
		return asLiteral
	}
	return asTemplate
}

func parseJSON(source []byte, name string) (*hclsyntax.Body, hcl.Diagnostics) {
	file, diags := hcljson.Parse(source, name)
	if diags.HasErrors() {
		return nil, diags
	}
	var c jsonConverter
	body := c.body(file.Body, "", hcl.Range{Filename: name, Start: hcl.InitialPos})
	return body, c.diags
}

type jsonConverter struct{ diags hcl.Diagnostics }

func (c *jsonConverter) body(body hcl.Body, blockType string, start hcl.Range) *hclsyntax.Body {
	var schema hcl.BodySchema
	for nested, labels := range nestedInJSON[blockType] {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: nested, LabelNames: make([]string, labels)})
	}
	_, rest, _ := body.PartialContent(&schema) // read again below, with its errors
	if !slices.Contains([]string{"", "locals", "module", "variable", "output", "required_providers"}, blockType) {
		schema.Blocks = append(schema.Blocks, evidentBlocks(rest)...)
	}
	content, rest, diags := body.PartialContent(&schema)
	c.diags = c.diags.Extend(diags)
	converted := &hclsyntax.Body{
		Attributes: hclsyntax.Attributes{}, SrcRange: hcl.RangeBetween(start, body.MissingItemRange()),
	}
	for _, block := range content.Blocks {
		header := block.TypeRange
		if n := len(block.LabelRanges); n > 0 {
			header = block.LabelRanges[n-1]
		}
		converted.Blocks = append(converted.Blocks, &hclsyntax.Block{
			Type: block.Type, Labels: block.Labels, Body: c.body(block.Body, block.Type, header),
			TypeRange: header, OpenBraceRange: block.TypeRange,
		})
	}
	attrs, _ := rest.JustAttributes() // an argument that is repeated is Terraform's to report
	for name, attr := range attrs {
		converted.Attributes[name] = &hclsyntax.Attribute{
			Name: name, Expr: c.expr(attr.Expr, syntaxOf(blockType, name)), SrcRange: attr.Range, NameRange: attr.NameRange,
		}
	}
	return converted
}

// evidentBlocks finds the properties that can only be blocks: those that are repeated,
// or that are or hold a dynamic block.
func evidentBlocks(body hcl.Body) []hcl.BlockHeaderSchema {
	var blocks []hcl.BlockHeaderSchema
	attrs, _ := body.JustAttributes() // it keeps the first of those that are repeated
	for name, attr := range attrs {
		header := hcl.BlockHeaderSchema{Type: name}
		if name == "dynamic" {
			header.LabelNames = []string{"type"}
		}
		_, _, repeated := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
		if !repeated.HasErrors() && !holdsDynamic(attr.Expr, name == "dynamic") {
			continue
		}
		if _, _, diags := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{header}}); !diags.HasErrors() {
			blocks = append(blocks, header)
		}
	}
	return blocks
}

// holdsDynamic reports whether a JSON value has a property "content" below one named "dynamic".
func holdsDynamic(expr hcl.Expression, inDynamic bool) bool {
	items, _ := hcl.ExprList(expr) // none unless it is an array
	pairs, _ := hcl.ExprMap(expr)  // none unless it is an object
	return slices.ContainsFunc(items, func(item hcl.Expression) bool { return holdsDynamic(item, inDynamic) }) ||
		slices.ContainsFunc(pairs, func(pair hcl.KeyValuePair) bool {
			key, _ := pair.Key.Value(nil)
			return (inDynamic && key.AsString() == "content") ||
				holdsDynamic(pair.Value, inDynamic || key.AsString() == "dynamic")
		})
}

func (c *jsonConverter) expr(expr hcl.Expression, syntax stringSyntax) hclsyntax.Expression {
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: expr.Range()}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, c.expr(item, syntax))
		}
		return tuple
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: expr.Range()}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{
				KeyExpr: c.expr(pair.Key, syntax), ValueExpr: c.expr(pair.Value, syntax),
			})
		}
		return object
	}
	value, _ := expr.Value(nil)
	if syntax != asLiteral && value.Type() == cty.String {
		parse := hclsyntax.ParseTemplate
		if syntax == asExpression {
			parse = hclsyntax.ParseExpression
		}
		// One that fails may be a "//" comment or a description. If not, Terraform reports it.
		parsed, diags := parse([]byte(value.AsString()), expr.Range().Filename, afterQuote(expr.Range()))
		if !diags.HasErrors() {
			return parsed
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: expr.Range()}
}
