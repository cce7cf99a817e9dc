package graph

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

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
		if _, constant := tfconfig.Constant(expr, cty.String); constant || expr == nil {
			return call.Block.Text(argument)
		}
		text, known := "", false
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
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return !n.Origin.Computed })
}

// locate returns a called module's folder, or "" when only `init` can tell, and
// whether Terraform's record of it is up to date.
func (l *loader) locate(child *Scope) (dir string, installed bool) {
	source := child.Call.Origin.Source
	record, recorded := l.installed[strings.Join(child.callNames(), ".")]
	if IsLocalSource(source) {
		source = path.Clean(strings.ReplaceAll(source, `\`, "/"))
		installed = recorded && path.Clean(record.Source) == source
		// Terraform goes on using the folder that a link led to when it was installed.
		if _, err := os.Stat(tfconfig.Resolve(l.Dir, record.Dir)); installed && err == nil && l.isInstalled(child.Parent) {
			return filepath.ToSlash(record.Dir), true
		}
		dir = l.followLinks(path.Join(child.Parent.Module.Dir, source))
		return dir, installed && filepath.ToSlash(record.Dir) == dir
	}
	if !recorded || (source != "" && IsLocalSource(record.Source)) {
		return "", false
	}
	if _, err := os.Stat(tfconfig.Resolve(l.Dir, record.Dir)); err != nil {
		return "", false
	}
	// Terraform records a source in a normal form, which keeps its ?ref= as written.
	// Of one that is not known, the record is right only just after an init.
	_, query, _ := strings.Cut(source, "?")
	if _, recordedQuery, _ := strings.Cut(record.Source, "?"); query != recordedQuery || source == "" {
		return filepath.ToSlash(record.Dir), false
	}
	constraints, constraintErr := version.NewConstraint(child.Call.Origin.Version)
	have, versionErr := version.NewVersion(record.Version)
	return filepath.ToSlash(record.Dir), constraintErr != nil || versionErr != nil || constraints.Check(have)
}

func (l *loader) isInstalled(scope *Scope) bool {
	return scope.Parent == nil || (!l.uninstalled[scope.Call] && l.isInstalled(scope.Parent))
}

// followLinks names a module's folder as Terraform does: by the target of any link on the way.
func (l *loader) followLinks(dir string) string {
	root, rootErr := filepath.EvalSymlinks(l.Dir)
	target, err := filepath.EvalSymlinks(tfconfig.Resolve(l.Dir, dir))
	if rootErr != nil || err != nil || target == tfconfig.Resolve(root, dir) {
		return dir // a folder that is missing is reported when it is read
	}
	if relative, err := filepath.Rel(root, target); err == nil {
		target = relative
	}
	return filepath.ToSlash(target)
}

// IsLocalSource reports whether a module source is a folder beside its caller.
func IsLocalSource(source string) bool {
	source = strings.ReplaceAll(source, `\`, "/")
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") || source == "." || source == ".."
}

// IsComplete reports whether the code of every module could be read.
func (g *Graph) IsComplete() bool { return len(g.Unread()) == 0 }

// AwaitsDownload reports whether `init` is going to fetch code, and so change the graph.
func (g *Graph) AwaitsDownload() bool { return slices.ContainsFunc(g.Uninstalled, isRemoteCall) }

// HasRemoteModules reports whether `init` could change the graph at all.
func (g *Graph) HasRemoteModules() bool { return slices.ContainsFunc(g.Nodes, isRemoteCall) }

func isRemoteCall(n *Node) bool { return n.Kind == Call && !IsLocalSource(n.Origin.Source) }

// Unread lists the module calls whose code is not on disk.
func (g *Graph) Unread() []*Node {
	return slices.DeleteFunc(slices.Clone(g.Uninstalled), func(call *Node) bool {
		return call.Scope.Children[call.Block.Name] != nil
	})
}
