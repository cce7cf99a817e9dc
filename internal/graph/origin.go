package graph

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Origin is where a called module's code comes from. Source is empty when it or
// the version cannot be worked out.
type Origin struct {
	Source, Version string
	// Computed is set when either is made from variables, as OpenTofu and Terraform 1.15 allow.
	Computed bool
}

// Evaluator gives the text of a computed source or version. The graph may still be
// growing, but has the variables and locals of the scope and of those around it.
type Evaluator func(g *Graph, scope *Scope, expr hclsyntax.Expression) (text string, known bool)

// OriginOf works out a module call's source and version.
func (g *Graph) OriginOf(call *Node, evaluate Evaluator) Origin {
	var origin Origin
	settled := true
	textOf := func(argument string) string {
		expr := call.Block.Expr(argument)
		text, known := tfconfig.ConstantText(expr)
		if known || expr == nil {
			return text
		}
		if origin.Computed = true; evaluate != nil {
			text, known = evaluate(g, call.Scope, expr)
		}
		settled = settled && known
		return text
	}
	if source, constraint := textOf("source"), textOf("version"); settled {
		origin.Source, origin.Version = source, constraint
	}
	return origin
}

// ComputedCalls lists the module calls whose origin is made from variables.
func (g *Graph) ComputedCalls() []*Node {
	return lists.Where(g.Nodes, func(n *Node) bool { return n.Origin.Computed })
}

// IsLocalSource reports whether a module source is a folder beside its caller.
func IsLocalSource(source string) bool {
	source = strings.ReplaceAll(source, `\`, "/")
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") || source == "." || source == ".."
}

// IsBorrowedSource reports whether a module source is a path into what another call downloads.
// That saves fetching one large repository for each of its modules.
func IsBorrowedSource(source string) bool {
	_, isBorrowed := Lender(source)
	return isBorrowed
}

// Lender names the root module's call under which a borrowed source is downloaded.
func Lender(source string) (name string, isBorrowed bool) {
	_, path, found := strings.Cut(strings.ReplaceAll(source, `\`, "/"), "/"+DefaultDataDir+"/modules/")
	return path[:strings.IndexAny(path+"/", "./")], found && IsLocalSource(source)
}

// DefaultDataDir is Terraform's data folder without TF_DATA_DIR.
const DefaultDataDir = ".terraform"

// IsComplete reports whether the code of every module could be read.
func (g *Graph) IsComplete() bool { return len(g.Unread()) == 0 }

// AwaitsDownload reports whether `init` is going to fetch code, and so change the graph.
func (g *Graph) AwaitsDownload() bool {
	return slices.ContainsFunc(g.Uninstalled, (*Node).IsDownloaded)
}

// HasRemoteModules reports whether `init` could change the graph at all.
func (g *Graph) HasRemoteModules() bool { return slices.ContainsFunc(g.Nodes, (*Node).IsDownloaded) }

// IsDownloaded reports whether a node calls a module whose code `init` fetches.
func (n *Node) IsDownloaded() bool {
	return n.Kind == Call && (!IsLocalSource(n.Origin.Source) || IsBorrowedSource(n.Origin.Source))
}

// Unread lists the module calls whose code is not on disk.
func (g *Graph) Unread() []*Node {
	return lists.Where(g.Uninstalled, func(n *Node) bool { return n.Child == nil })
}
