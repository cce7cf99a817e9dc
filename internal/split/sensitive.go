package split

import (
	"cmp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
)

func (w *writer) schemaOf(resource *graph.Node) *tfjson.SchemaBlock {
	block, err := w.Schema(resource)
	if err != nil {
		w.fail(refuse(resource.Range(), "whether a value of %s is sensitive cannot be told: %w", resource, err))
	}
	return cmp.Or(block, &tfjson.SchemaBlock{})
}

// isSensitive reports whether Terraform marks anything at a path into a unit.
func (w *writer) isSensitive(unit *graph.Node, path graph.Path) bool {
	return unit.IsSensitive(path, func(resource *graph.Node, path graph.Path) (graph.Path, bool) {
		return followSchema(w.schemaOf(resource), path)
	})
}

// followSchema is a graph.Schema. A set has the marks of all its members, so a path ends wherever one may begin.
func followSchema(block *tfjson.SchemaBlock, path graph.Path) (inCode graph.Path, isMarked bool) {
	if len(path) == 0 || graph.IsWild(path[0]) {
		return nil, hasSensitive(block)
	}
	name, rest := path[:1], path[1:]
	if attribute := block.Attributes[name[0]]; attribute != nil {
		if kind := attribute.AttributeType; kind == cty.DynamicPseudoType || kind.IsMapType() {
			name = path
		}
		return name, isSensitiveAttribute(attribute)
	}
	nested := block.NestedBlocks[name[0]]
	switch {
	case nested == nil:
		return path, false
	case nested.NestingMode == tfjson.SchemaNestingModeList && len(rest) > 0:
		rest = rest[1:]
	case nested.NestingMode != tfjson.SchemaNestingModeSingle:
		rest = nil
	}
	inCode, isMarked = followSchema(nested.Block, rest)
	return slices.Concat(name, inCode), isMarked
}

func isSensitiveAttribute(attribute *tfjson.SchemaAttribute) bool {
	nested := attribute.AttributeNestedType
	return attribute.Sensitive || (nested != nil && hasSensitive(&tfjson.SchemaBlock{Attributes: nested.Attributes}))
}

func hasSensitive(block *tfjson.SchemaBlock) bool {
	isSensitiveBlock := func(nested *tfjson.SchemaBlockType) bool { return hasSensitive(nested.Block) }
	return slices.ContainsFunc(lists.Values(block.Attributes), isSensitiveAttribute) ||
		slices.ContainsFunc(lists.Values(block.NestedBlocks), isSensitiveBlock)
}
