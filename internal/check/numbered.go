package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

var numberedName = regexp.MustCompile(`^(.*?[^\d])(\d+)$`)

// family is a set of block types such as scsi0 to scsi30.
type family struct {
	prefix string
	slots  []string
	// container is the block that the slots must be written in, if not the current one.
	container string
	schema    *tfjson.SchemaBlock
}

func familiesIn(schema *tfjson.SchemaBlock, container string) []family {
	byPrefix := map[string][]string{}
	for name := range schema.NestedBlocks {
		if match := numberedName.FindStringSubmatch(name); match != nil {
			byPrefix[match[1]] = append(byPrefix[match[1]], name)
		}
	}
	var families []family
	for _, prefix := range lists.Keys(byPrefix) {
		if slots := byPrefix[prefix]; len(slots) > 1 {
			slices.SortFunc(slots, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
			families = append(families, family{prefix, slots, container, schema.NestedBlocks[slots[0]].Block})
		}
	}
	return families
}

// accepts reports whether a block's schema has everything that a body sets.
func accepts(schema *tfjson.SchemaBlock, body *hclsyntax.Body) bool {
	for name := range body.Attributes {
		if schema.Attributes[name] == nil {
			return false
		}
	}
	return lists.All(body.Blocks, func(block *hclsyntax.Block) bool {
		name := tfconfig.GeneratedType(block)
		return schema.NestedBlocks[name] != nil || schema.Attributes[name] != nil
	})
}

// familiesFor returns the slots that a dynamic block is meant to fill. It is nil for one that is valid.
func familiesFor(schema *tfjson.SchemaBlock, label string, content *hclsyntax.Body) []family {
	var families []family
	if named := schema.NestedBlocks[label]; named != nil {
		// Valid as the container, but filled as if it were one of its own slots.
		if len(content.Attributes)+len(content.Blocks) > 0 && !accepts(named.Block, content) {
			families = familiesIn(named.Block, label)
		}
	} else if schema.Attributes[label] == nil {
		if families = familiesIn(schema, ""); len(families) == 0 {
			for _, name := range lists.Keys(schema.NestedBlocks) {
				families = append(families, familiesIn(schema.NestedBlocks[name].Block, name)...)
			}
		}
	}
	if i := slices.IndexFunc(families, func(f family) bool { return f.prefix == label && f.container != label }); i >= 0 {
		return families[i : i+1]
	}
	return slices.DeleteFunc(families, func(f family) bool { return !accepts(f.schema, content) })
}

func (s Subject) numberedBlocks() []*Finding {
	var findings []*Finding
	for _, node := range s.Graph.Nodes {
		if !node.IsTargetable() {
			continue
		}
		visitBodies(node.Block.Body, nil, func(body *hclsyntax.Body, path []string) {
			for _, block := range body.Blocks {
				dynamic := tfconfig.BlockOf(block)
				contents := dynamic.Nested("content")
				if block.Type != "dynamic" || len(block.Labels) != 1 || len(contents) != 1 || dynamic.Expr("for_each") == nil {
					continue
				}
				if schema := s.schemaAt(node, path); schema != nil {
					if families := familiesFor(schema, block.Labels[0], contents[0].Body); len(families) > 0 {
						findings = append(findings, s.numbered(node, body, block, families))
					}
				}
			}
		})
	}
	return findings
}

// keysOf returns the keys that the user's map is known to have, and whether it may be a map.
func (s Subject) keysOf(node *graph.Node, collection hclsyntax.Expression) (keys []string, isMap bool) {
	modules, _ := s.Values.Descend(node.Scope)
	for _, module := range modules {
		instances, _ := module.Instances(node)
		for _, instance := range append(instances, eval.Instance{}) {
			value := module.ValueIn(instance, collection)
			if isList(value.Type()) {
				return nil, false
			}
			keys = append(keys, lists.Keys(eval.Members(value))...)
		}
	}
	return keys, true
}

func (s Subject) numbered(node *graph.Node, parent *hclsyntax.Body, block *hclsyntax.Block,
	families []family) *Finding {
	module, label := node.Scope.Module, block.Labels[0]
	dynamic := tfconfig.BlockOf(block)
	collection, content := dynamic.Expr("for_each"), dynamic.Nested("content")[0]
	source, iterator := module.Code(collection), cmp.Or(module.Code(dynamic.Expr("iterator")), label)
	keys, certain := s.keysOf(node, collection)
	// With one family, keys may be bare slot numbers.
	bare := len(families) == 1 && len(keys) > 0 &&
		lists.All(keys, func(key string) bool { _, err := strconv.Atoi(key); return err == nil })

	var blocks, ranges, valid []string
	taken := map[string]bool{}
	for _, sibling := range parent.Blocks {
		taken[tfconfig.GeneratedType(sibling)] = sibling != block || taken[tfconfig.GeneratedType(sibling)]
	}
	for _, fam := range families {
		var slots []string
		for _, slot := range fam.slots {
			key := slot
			if bare {
				key = strings.TrimPrefix(slot, fam.prefix)
			}
			if taken[slot] && fam.container == "" {
				continue // it is written out by hand
			}
			valid = append(valid, key)
			slots = append(slots, fmt.Sprintf("dynamic %q {\nfor_each = { for slot, settings in %s : slot => settings if "+
				"slot == %q }\niterator = %s\ncontent %s\n}\n",
				slot, source, key, iterator, module.Source(content.Braces)))
		}
		if fam.container != "" {
			slots = []string{fam.container + " {\n" + strings.Join(slots, "") + "}\n"}
		}
		blocks, ranges = append(blocks, slots...), append(ranges, fam.slots[0]+" to "+fam.slots[len(fam.slots)-1])
		certain = certain && accepts(fam.schema, content.Body) && !taken[fam.container]
	}
	certain = certain && len(valid) > 0 && lists.All(keys, func(key string) bool { return slices.Contains(valid, key) })

	code := strings.Join(blocks, "")
	guard, guardEdit := slotGuard(node, collection, valid, strings.Join(ranges, ", "))
	f := newFinding(NumberedBlocks, block.Range(), node)
	f.Cause = fmt.Sprintf("dynamic %q cannot fill the slots %s: each is a block type of its own, and a dynamic block "+
		"makes only one type.", label, strings.Join(ranges, ", "))
	f.Correction = formatted(code, "") + "\n\n" + formatted(guard, "")
	f.Advice = "Each slot gets a guarded block, all driven by " + source + ", whose keys must name slots."
	// Only the content is carried over, and a heredoc's layout is part of its value.
	if around := strings.Replace(module.Source(block.Range()), module.Source(content.Braces), "", 1); certain &&
		!strings.Contains(code, "<<") {
		indent := indentOf(module, block.Range())
		f.edits = []edit{{Range: block.Range(), Text: commentsIn(around, indent) + formatted(code, indent)}, guardEdit}
	}
	return f
}

// commentsIn returns the comments in some code, each on a line of its own.
func commentsIn(code, indent string) string {
	tokens, _ := hclsyntax.LexConfig([]byte(code), "", hcl.InitialPos) // it has parsed
	var comments string
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenComment {
			comments += strings.TrimSpace(string(token.Bytes)) + "\n" + indent
		}
	}
	return comments
}

// slotGuard rejects keys that name no slot, which the guarded blocks would silently
// drop: in the variable if the map is one, and else in the resource.
func slotGuard(node *graph.Node, collection hclsyntax.Expression, valid []string, ranges string) (string, edit) {
	module := node.Scope.Module
	source := module.Code(collection)
	rule := fmt.Sprintf("{\ncondition = length(setsubtract(keys(%s), %s)) == 0\nerror_message = %s\n}\n", source,
		tfconfig.Literal(cty.TupleVal(lists.Map(valid, cty.StringVal))),
		tfconfig.Quote("Each key must name a slot: "+ranges+"."))
	if variable := node.Scope.VariableIn(collection); variable != nil && !tfconfig.IsJSON(variable.Range().Filename) {
		return fmt.Sprintf("# in variable %q\nvalidation %s", variable.Block.Name, rule),
			appendBlock(module, variable.Block, "validation "+rule)
	}
	code := "lifecycle {\nprecondition " + rule + "}\n"
	for _, lifecycle := range node.Block.Nested("lifecycle") {
		return code, appendBlock(module, lifecycle, "precondition "+rule)
	}
	return code, appendBlock(module, node.Block, code)
}
