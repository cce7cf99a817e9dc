package split

import (
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/sketch"
)

// An archive's path stays as written, since objects store it. The archive is then made in the new folder.
const archive, archivePath = graph.ArchiveType, graph.ArchivePath

// isOwnArchive reports whether a node is such a data source of the root module.
func isOwnArchive(node *graph.Node) bool {
	return node.Kind == graph.Data && node.Scope.Parent == nil && node.IsArchive()
}

// isArchivePath reports whether an expression is no more than a reference to such a path.
func (w *writer) isArchivePath(expr hclsyntax.Expression) bool {
	switch expr.(type) {
	case *hclsyntax.ScopeTraversalExpr, *hclsyntax.RelativeTraversalExpr:
		refs := allReferences(w.graph.Root, expr)
		return len(refs) > 0 && isOwnArchive(refs[0].unit) && refs[0].attribute == archivePath
	}
	return false
}

// checkArchiveNames refuses an archive's path that a function is given in another way. It would be rewritten
// like any other, and so go on reading the archive that was last made in the old folder.
func (w *writer) checkArchiveNames(path hclsyntax.Expression) {
	refs := allReferences(w.graph.Root, path)
	isUsed := func(data *graph.Node) bool {
		return slices.ContainsFunc(refs, func(ref reference) bool { return ref.unit == data && ref.attribute == archivePath })
	}
	for _, member := range w.Roots {
		name := func(expr hclsyntax.Expression) string {
			return filepath.Clean(member.Values.SketchText(eval.Instance{}, expr))
		}
		for _, data := range w.archives {
			made := name(data.Block.Expr(archivePath))
			if !filepath.IsAbs(made) && (isUsed(data) || made != sketch.Any && made == name(path)) {
				w.fail(refuse(path.Range(), "this would name an old archive. Write it as %s.%s", data, archivePath))
			}
		}
	}
}
