package tfconfig

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/lists"
)

// notOverridable has, by block type, the arguments and blocks that Terraform and
// OpenTofu accept in an override file and then ignore.
var notOverridable = map[string][]string{
	"lifecycle": {"replace_triggered_by", "precondition", "postcondition", "enabled"},
	"variable":  {"validation"},
	"output":    {"precondition"},
	"provider":  {"for_each"},
}

// mergeBodies applies an override as Terraform does: arguments replace their
// namesakes, nested blocks replace all blocks of their type, and lifecycle
// merges argument by argument. Neither input is changed.
func mergeBodies(blockType string, base, override *hclsyntax.Body) *hclsyntax.Body {
	merged := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}, SrcRange: base.SrcRange, EndRange: base.EndRange}
	maps.Copy(merged.Attributes, base.Attributes)
	for name, attr := range override.Attributes {
		if !slices.Contains(notOverridable[blockType], name) && !isEmptyMetaArgument(blockType, attr) {
			merged.Attributes[name] = attr
		}
	}
	added := lists.Except(override.Blocks, func(block *hclsyntax.Block) bool {
		return slices.Contains(notOverridable[blockType], block.Type)
	})
	replaced := lists.Set(lists.Map(added, GeneratedType))
	lifecycle := &hclsyntax.Body{}
	for _, block := range base.Blocks {
		if block.Type == "lifecycle" {
			lifecycle = block.Body
		}
		if !replaced[GeneratedType(block)] {
			merged.Blocks = append(merged.Blocks, block)
		}
	}
	for _, block := range added {
		if block.Type == "lifecycle" {
			both := *block
			both.Body = mergeBodies(block.Type, lifecycle, block.Body)
			block = &both
		}
		merged.Blocks = append(merged.Blocks, block)
	}
	return merged
}

// isEmptyMetaArgument recognises an empty list or map that overrides nothing.
func isEmptyMetaArgument(blockType string, attr *hclsyntax.Attribute) bool {
	switch expr := attr.Expr.(type) {
	case *hclsyntax.TupleConsExpr:
		return len(expr.Exprs) == 0 && (attr.Name == "depends_on" || blockType == "lifecycle")
	case *hclsyntax.ObjectConsExpr:
		return len(expr.Items) == 0 && blockType == "module" && attr.Name == "providers"
	}
	return false
}

// GeneratedType is a block's type, or for a dynamic block the type it generates.
func GeneratedType(block *hclsyntax.Block) string {
	if block.Type == "dynamic" && len(block.Labels) == 1 {
		return block.Labels[0]
	}
	return block.Type
}
