package split

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// rewrite returns a file as one side has it.
func (w *writer) rewrite(s side, file *tfconfig.File) string {
	var edits []edit
	isEmpty, has := true, make([]bool, len(file.Body.Blocks))
	for i, block := range file.Body.Blocks {
		inner, keep := w.rewriteBlock(s, file.Source, block)
		if !keep {
			inner = []edit{removing(file.Source, block.Range())}
		}
		edits, isEmpty, has[i] = append(edits, inner...), isEmpty && !keep, keep
		// Such a file's blocks are merged with others, or have no text of their own to edit.
		if (tfconfig.IsJSON(file.Name) || tfconfig.IsOverride(file.Name)) &&
			(len(inner) > 0 && s == kept || keep && s == taken) {
			w.fail(refuse(block.DefRange(), "split cannot rewrite a JSON or override file. Put this in an ordinary one first"))
			return string(file.Source)
		}
	}
	if isEmpty && s == taken {
		return ""
	} else if s == taken {
		edits = append(edits, idleHeadings(file, has)...)
	}
	return finished(file.Source, apply(file.Source, edits), s == taken)
}

// idleHeadings removes each comment that stands alone between blocks, unless one of those under it is there.
func idleHeadings(file *tfconfig.File, has []bool) (edits []edit) {
	end, isUsed := len(file.Source), false
	for i, block := range slices.Backward(file.Body.Blocks) {
		span := removing(file.Source, block.Range())
		if span.end < end && len(bytes.TrimSpace(file.Source[span.end:end])) > 0 {
			if !isUsed {
				edits = append(edits, edit{span.end, end, ""})
			}
			isUsed = false
		}
		end, isUsed = span.start, isUsed || has[i]
	}
	return edits
}

func (w *writer) rewriteBlock(s side, source []byte, block *hclsyntax.Block) (edits []edit, keep bool) {
	switch block.Type {
	case "terraform":
		return w.rewriteSettings(s, source, block), true
	case "locals":
		for _, local := range tfconfig.Arguments(block.Body) {
			if !w.has[s][w.graph.Root.Node("local."+local.Name)] {
				edits = append(edits, removing(source, local.SrcRange))
			} else {
				edits, keep = append(edits, w.rewriteExpression(s, source, local.Expr, stored)...), true
			}
		}
		return edits, keep || (s == kept && len(edits) == 0)
	case "moved", "import":
		keep = w.homeOfBlock(block) == s
	case "check":
		keep = w.checks[block] == s
	default:
		unit := w.graph.Root.NodeOf(block)
		keep = w.has[s][unit] || (s == kept && unit == nil)
	}
	switch {
	case !keep, block.Type == "moved", block.Type == "removed":
		return nil, keep
	case block.Type == "resource", block.Type == "module":
		return w.rewriteBody(s, source, block, stored), true
	case block.Type == "provider" && s == taken:
		return append(w.rewriteBody(s, source, block, opened), w.providerFiles(source, block)...), true
	}
	return w.rewriteBody(s, source, block, opened), true
}

// homeOfBlock is for a moved or an import block.
func (w *writer) homeOfBlock(block *hclsyntax.Block) side {
	address, _ := tfconfig.BlockOf(block).Address("to")
	return w.homeOfAddress(address)
}

// homeOfAddress follows a chain of moved blocks to the unit that it ends in.
func (w *writer) homeOfAddress(address addr.Address) side {
	for range len(w.rootMoves) + 1 {
		name := address.LocalName()
		if len(address.Module) > 0 {
			name = "module." + address.Module[0].Name
		}
		if unit := w.graph.Root.Node(name); unit != nil {
			return w.sideOf(unit)
		}
		takesIt := func(m addr.Move) bool { return m.From.Block().Contains(address.Block()) }
		if move, found := lists.Find(w.rootMoves, takesIt); found {
			address = move.To
		}
	}
	return kept
}

func (w *writer) rewriteBody(s side, source []byte, block *hclsyntax.Block, use pathUse) (edits []edit) {
	for _, argument := range tfconfig.Arguments(block.Body) {
		text, isText := tfconfig.ConstantText(argument.Expr)
		switch name := block.Type + "." + argument.Name; {
		case argument.Name == "depends_on":
			edits = append(edits, w.withoutAcross(s, source, argument)...)
		case name == "lifecycle.replace_triggered_by" && len(w.referencesIn(s, argument.Expr)) > 0:
			w.fail(refuse(argument.SrcRange, "replace_triggered_by cannot reach across roots"))
		case name == "lifecycle.ignore_changes", name == "import.to", argument.Name == "provider", name == "module.providers":
		case name == "data."+archivePath && slices.Index(block.Labels, archive) == 0:
			edits = append(edits, w.rewriteExpression(s, source, argument.Expr, asWritten)...)
		case name == "module.source" && s == taken && !isText:
			w.fail(refuse(argument.SrcRange, "this source is made from variables, and may be relative to the root"))
		case name == "module.source" && s == taken && graph.IsLocalSource(text):
			from := w.relocated(text)
			edits = append(edits, replacing(argument.Expr.Range(),
				tfconfig.Quote(strings.Replace("./"+from, "./../", "../", 1))))
		case s == taken && slices.Contains(pathSettings, name):
			for _, path := range leavesOf(argument.Expr) {
				edits = append(edits, w.keepPath(source, path)...)
			}
			edits = append(edits, w.rewriteExpression(s, source, argument.Expr, opened)...)
		default:
			edits = append(edits, w.rewriteExpression(s, source, argument.Expr, use)...)
		}
	}
	for _, inner := range block.Body.Blocks {
		edits = append(edits, w.rewriteBody(s, source, inner, pathUseIn(inner, use))...)
		if s == taken && isLocalExec(inner) && inner.Body.Attributes["working_dir"] == nil {
			open, end := inner.OpenBraceRange.End.Byte, inner.CloseBraceRange.Start.Byte
			line := lineEnd(source) + "working_dir = " + tfconfig.Quote(w.relocated("."))
			if inner.OpenBraceRange.Start.Line == inner.CloseBraceRange.Start.Line {
				edits, line = append(edits, edit{end, end, lineEnd(source)}), line+lineEnd(source)
			}
			edits = append(edits, edit{open, open, line})
		}
	}
	return edits
}

func (w *writer) referenceEdits(s side, expr hclsyntax.Expression) []edit {
	return lists.FlatMap(w.referencesIn(s, expr), w.read)
}

func (w *writer) rewriteExpression(s side, source []byte, expr hclsyntax.Expression, use pathUse) []edit {
	if s == kept {
		return w.referenceEdits(s, expr)
	}
	return append(w.referenceEdits(s, expr), w.keepPaths(source, expr, use)...)
}

// withoutAcross drops from a depends_on what the order of the roots now sees to.
func (w *writer) withoutAcross(s side, source []byte, argument *hclsyntax.Attribute) (edits []edit) {
	all := tfconfig.Elements(argument.Expr)
	var left []string
	for _, element := range all {
		if unit, _ := w.graph.Root.Resolve(tfconfig.StaticPart(element)); w.isAcross(s, unit) {
			edits = append(edits, removing(source, element.Range()))
		} else {
			left = append(left, string(element.Range().SliceBytes(source)))
		}
	}
	switch {
	case len(edits) == 0:
		return nil
	case len(left) == 0:
		return []edit{removing(source, argument.SrcRange)}
	case slices.ContainsFunc(edits, func(e edit) bool { return source[e.end-1] != '\n' }):
		return []edit{replacing(argument.Expr.Range(), "["+strings.Join(left, ", ")+"]")}
	}
	return edits
}

// placeChecks puts each check block where an output with its references would go, with what it needs.
func (w *writer) placeChecks() {
	for _, file := range w.graph.Root.Files {
		for _, block := range lists.Where(file.Body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "check" }) {
			start := w.namedIn(block.Body)
			needs := w.needs(lists.Except(start, w.owned.Has)...)
			maps.Copy(needs, graph.SetOf(start...))
			w.checks[block] = w.homeOf(needs)
			for _, unit := range lists.Except(needs.Sorted(), w.owned.Has) {
				w.has[w.checks[block]][unit] = true
			}
		}
	}
}

// providersOf finds those that serve a side's resources, and those whose functions it calls.
func (w *writer) providersOf(s side) map[tfconfig.Source]bool {
	var sources []tfconfig.Source
	for _, node := range lists.Where(w.graph.Nodes, func(node *graph.Node) bool { return w.has[s][unitOf(node)] }) {
		if node.Kind == graph.Provider {
			sources = append(sources, node.Source)
		}
		if value, scope := node.Value(); value != nil {
			sources = append(sources, scope.SourcesCalled(value)...)
		}
		if node.Block != nil {
			sources = append(sources, node.Scope.SourcesCalled(node.Block.Body)...)
		}
		for _, block := range node.Imports {
			sources = append(sources, block.Scope.SourcesCalled(block.Body)...)
		}
	}
	for block, home := range w.checks {
		if home == s {
			sources = append(sources, w.graph.Root.SourcesCalled(block.Body)...)
		}
	}
	return lists.Set(lists.Map(sources, tfconfig.Source.Short))
}

// uses reports whether a side needs a provider. One that nothing uses stays where it is.
func (w *writer) uses(s side, provider tfconfig.Source) bool {
	return w.providers[s][provider.Short()] || (s == kept && !w.providers[taken][provider.Short()])
}

func (w *writer) rewriteSettings(s side, source []byte, settings *hclsyntax.Block) (edits []edit) {
	for _, block := range settings.Body.Blocks {
		if block.Type == "required_providers" {
			unneeded := lists.Except(tfconfig.Arguments(block.Body), func(entry *hclsyntax.Attribute) bool {
				return w.uses(s, w.graph.Root.SourceOf(entry.Name))
			})
			if len(unneeded) > 0 && len(unneeded) == len(block.Body.Attributes) {
				edits = append(edits, removing(source, block.Range()))
			}
			for _, entry := range unneeded {
				edits = append(edits, removing(source, entry.SrcRange))
			}
		} else if block.Type == "backend" && s == taken {
			for name, value := range w.blockSettings {
				if argument := block.Body.Attributes[name]; argument != nil {
					edits = append(edits, replacing(argument.Expr.Range(), tfconfig.Literal(value)))
				}
			}
		}
	}
	return edits
}
