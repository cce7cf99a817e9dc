package tfconfig

import (
	"maps"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// mergeBodies applies an override as Terraform does: arguments replace their
// namesakes, nested blocks replace all blocks of their type, and lifecycle
// merges argument by argument. Neither input is changed.
func mergeBodies(base, override *hclsyntax.Body) *hclsyntax.Body {
	merged := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}, SrcRange: base.SrcRange, EndRange: base.EndRange}
	maps.Copy(merged.Attributes, base.Attributes)
	maps.Copy(merged.Attributes, override.Attributes)

	replaced := map[string]bool{}
	for _, block := range override.Blocks {
		replaced[GeneratedType(block)] = true
	}
	var lifecycle *hclsyntax.Body
	for _, block := range base.Blocks {
		if block.Type == "lifecycle" {
			lifecycle = block.Body
		}
		if !replaced[GeneratedType(block)] {
			merged.Blocks = append(merged.Blocks, block)
		}
	}
	for _, block := range override.Blocks {
		if block.Type == "lifecycle" && lifecycle != nil {
			both := *block
			both.Body = mergeBodies(lifecycle, block.Body)
			block = &both
		}
		merged.Blocks = append(merged.Blocks, block)
	}
	return merged
}

// GeneratedType is a block's type, or for a dynamic block the type it generates.
func GeneratedType(block *hclsyntax.Block) string {
	if block.Type == "dynamic" && len(block.Labels) == 1 {
		return block.Labels[0]
	}
	return block.Type
}
