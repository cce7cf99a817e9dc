package check

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// proseWords mark the arguments and keys whose strings are meant for people, or are
// addresses on purpose.
var proseWords = []string{
	"description", "message", "comment", "tags", "labels", "annotations", "note", "doc", "command", "expression",
}

// suffixes end file and host names, which can look like references.
var suffixes = []string{
	"tf", "json", "yaml", "yml", "txt", "sh", "zip", "tpl", "tftpl", "pem", "log", "md", "com", "net", "org", "io",
	"local", "internal",
}

// literal is a string in quotes that parses as a reference.
type literal struct {
	at        hcl.Range
	text      string
	traversal hcl.Traversal
	// key is the object key or argument that it is the value of.
	key string
}

func (s Subject) quotedReferences() []*Finding {
	var findings []*Finding
	judge := func(literals []literal, owner *graph.Node, scope *graph.Scope, referencesAllowed bool) {
		for _, l := range literals {
			if f := s.quoted(l, owner, scope, referencesAllowed); f != nil {
				findings = append(findings, f)
			}
		}
	}
	for _, node := range s.Graph.Nodes {
		if value, scope := node.Value(); value != nil {
			judge(literalsIn(node.ShortName(), value), node, scope, true)
		} else if node.Block != nil && (node.IsTargetable() || node.Kind == graph.Provider) {
			judge(literalsInBody(node.Block.Body), node, scope, true)
		}
		if node.Kind == graph.Variable {
			judge(literalsIn(node.ShortName(), node.Block.Expr("default")), node, node.Scope, false)
		}
	}
	for _, name := range s.VarFiles {
		text, _ := os.ReadFile(source.Resolve(s.Graph.Dir, name)) // it has been read for its values
		file, _ := tfconfig.Parse(name, text)
		for _, attr := range tfconfig.Arguments(file.Body) {
			if variable := s.Graph.Root.Node("var." + attr.Name); variable != nil {
				judge(literalsIn(attr.Name, attr.Expr), variable, s.Graph.Root, false)
			}
		}
	}
	leaveCycles(findings)
	return findings
}

// leaveCycles withdraws each correction that would close a cycle, alone or with the others.
func leaveCycles(findings []*Finding) {
	added := map[*graph.Node][]*graph.Node{}
	findings = lists.Where(findings, func(f *Finding) bool { return f.target != nil })
	for _, f := range findings {
		added[f.owner] = append(added[f.owner], f.target)
	}
	needs := func(node *graph.Node) []*graph.Node { return slices.Concat(node.Deps, added[node]) }
	for _, f := range findings {
		if graph.Reach([]*graph.Node{f.target}, needs)[f.owner] {
			f.edits = nil
		}
	}
}

func literalsInBody(body *hclsyntax.Body) []literal {
	var literals []literal
	for _, attr := range tfconfig.Arguments(body) {
		if attr.Name != "depends_on" && attr.Name != "provider" { // old code quotes these, and Terraform allows it
			literals = append(literals, literalsIn(attr.Name, attr.Expr)...)
		}
	}
	for _, block := range body.Blocks {
		if block.Type != "lifecycle" && block.Type != "provisioner" {
			literals = append(literals, literalsInBody(block.Body)...)
		}
	}
	return literals
}

// literalsIn looks where a string is used as a value: not in keys, comparisons or
// the arguments of string functions.
func literalsIn(key string, expr hclsyntax.Expression) []literal {
	if slices.ContainsFunc(proseWords, func(word string) bool { return strings.Contains(strings.ToLower(key), word) }) {
		return nil
	}
	var parts []hclsyntax.Expression
	switch e := expr.(type) {
	case *hclsyntax.TemplateExpr:
		text, _ := tfconfig.ConstantText(e)
		traversal, diags := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
		if e.IsStringLiteral() && !diags.HasErrors() && !strings.ContainsAny(text, " \n") {
			return []literal{{e.Range(), text, traversal, key}}
		}
	case *hclsyntax.ObjectConsExpr:
		return lists.FlatMap(e.Items, func(item hclsyntax.ObjectConsItem) []literal {
			name, _ := tfconfig.ConstantText(item.KeyExpr)
			return literalsIn(name, item.ValueExpr)
		})
	case *hclsyntax.TupleConsExpr:
		parts = e.Exprs
	case *hclsyntax.ConditionalExpr:
		parts = []hclsyntax.Expression{e.TrueResult, e.FalseResult}
	case *hclsyntax.ForExpr:
		parts = []hclsyntax.Expression{e.ValExpr}
	case *hclsyntax.FunctionCallExpr:
		if slices.Contains([]string{"merge", "concat", "tomap", "tolist", "toset"}, e.Name) {
			parts = e.Args
		}
	}
	return lists.FlatMap(parts, func(part hclsyntax.Expression) []literal { return literalsIn(key, part) })
}

// meant returns the resource or module that a literal would refer to in a scope, and
// whether the reference is sure to be valid there.
func (s Subject) meant(l literal, scope *graph.Scope) (target *graph.Node, valid bool) {
	target, rest := scope.Resolve(l.traversal)
	key, rest := graph.CutKey(rest)
	if target == nil || (!target.IsTargetable() && target.Kind != graph.Call) || len(rest) == 0 {
		return nil, false
	}
	attribute := graph.NameAt(rest, 0)
	exists := attribute == "id" || target.Block.Expr(attribute) != nil
	if target.Kind == graph.Call {
		if exists = target.Child != nil && target.Child.Outputs[attribute] != nil; !exists {
			return nil, false
		}
	} else if !exists {
		schema := s.Schema(target)
		exists = schema != nil && (schema.Attributes[attribute] != nil || schema.NestedBlocks[attribute] != nil)
		if !exists && (schema != nil || slices.Contains(suffixes, l.text[strings.LastIndex(l.text, ".")+1:])) {
			return nil, false
		}
	}
	return target, exists && (key != nil) == (target.Repetition() != nil) && s.mayHave(target, key)
}

// mayHave is false for a key that the files show a block not to have.
func (s Subject) mayHave(target *graph.Node, key hclsyntax.Expression) (found bool) {
	text, isKeyed := tfconfig.ConstantText(key)
	exact := s.Values.Each(target, func(_ *eval.Module, each eval.Instance) { found = found || each.Key.Text() == text })
	return found || !exact || !isKeyed
}

// quoted judges a literal that is written in scope for owner. Where references are
// not allowed, as in a variable file, it cannot simply lose its quotes.
func (s Subject) quoted(l literal, owner *graph.Node, scope *graph.Scope, referencesAllowed bool) *Finding {
	f := newFinding(QuotedReference, l.at, owner)
	f.text = l.text
	f.Cause = fmt.Sprintf("%q is in quotes, so it is plain text and not a reference.", l.text)
	target, valid := s.meant(l, scope)
	if target != nil && referencesAllowed {
		reference := string(hclwrite.TokensForTraversal(l.traversal).Bytes())
		if f.Correction = l.key + " = " + reference; target == owner {
			return nil // a resource may well carry its own address as a name
		}
		if valid {
			f.target, f.edits = target, []edit{{Range: l.at, Text: reference}}
		} else if target.Repetition() != nil {
			f.Advice = fmt.Sprintf("%s has %s, so the reference needs the key of one of its instances.",
				target.Name, target.RepeatedBy())
		}
		return f
	}
	// The string may be on its way to the module that has the resource.
	for _, user := range graph.Downstream(owner).Sorted() {
		if user.Kind == graph.Variable && user.Scope != scope && target == nil {
			target, _ = s.meant(l, user.Scope)
		}
	}
	if target == nil {
		return nil
	}
	_, rest := target.Scope.Resolve(l.traversal)
	key, attribute := target.Block.Name, l.text[strings.LastIndex(l.text, ".")+1:]
	if index, keyed := rest[0].(hcl.TraverseIndex); keyed {
		key = strings.Trim(tfconfig.Literal(index.Key), `"`)
	}
	lookup := fmt.Sprintf("%s[each.value.%s].%s", target.Name, l.key, attribute)
	if target.Repetition() == nil {
		var choices []string
		for _, sibling := range target.Scope.Nodes {
			if sibling == target || (sibling.Kind == target.Kind && sibling.Address.Type == target.Address.Type &&
				sibling.IsTargetable() && sibling.Repetition() == nil) {
				choices = append(choices, fmt.Sprintf("%s = %s.%s", sibling.Block.Name, sibling.Name, attribute))
			}
		}
		lookup = fmt.Sprintf("{ %s }[each.value.%s]", strings.Join(choices, ", "), l.key)
	}
	f.Correction = fmt.Sprintf("# here\n%s = %q\n\n# where it is used, beside %s\n%s", l.key, key, target.Place(), lookup)
	f.Advice = fmt.Sprintf(
		"%s cannot be referred to from here. Pass a key, and look the resource up in the module that has it.", target)
	return f
}
