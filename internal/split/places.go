package split

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
)

const pathWouldChange = "this path would be another in the new root, which could change an object"

// checkPlaces refuses what depends on where its root is, in a way that no edit can make up for.
func (w *writer) checkPlaces() {
	for _, member := range w.Roots {
		for _, node := range w.inNewRoot(member) {
			switch {
			case node.IsFile():
				w.checkFileName(member.Values, node, "filename")
			case node.Kind == graph.Managed && node.IsArchive():
				w.checkFileName(member.Values, node, archivePath)
			case node.Kind == graph.Provider && node.Block != nil:
				w.checkProviderFiles(member.Values, node)
			}
			if node.Kind == graph.Data {
				w.checkPathsHandedOn(node)
			}
			w.checkInModule(member.Values, node)
		}
	}
}

// checkDownloads keeps a source that leads into another call's download in the old root, along with that call.
func (w *writer) checkDownloads() {
	for _, call := range w.graph.Nodes {
		name, isBorrowed := graph.Lender(call.Origin.Source)
		if !isBorrowed {
			continue
		}
		at, lender := call.Block.Expr("source").Range(), w.graph.Root.Node("module."+name)
		if w.has[taken][unitOf(call)] {
			w.fail(refuse(at, "this source is in what the old root downloads. Give it its own address first"))
		} else if lender != nil && !w.has[kept][lender] {
			w.fail(refuse(at, "this source is in what %s downloads, which would leave this root. "+
				"Give it its own address first", lender))
		}
	}
}

// inNewRoot returns those of one environment's nodes that the new root has.
func (c *Cut) inNewRoot(member *repo.Root) []*graph.Node {
	return lists.Where(member.Graph.Nodes, func(n *graph.Node) bool {
		return c.has[taken][c.graph.Root.Node(unitOf(n).Name)]
	})
}

// checkProviderFiles is for the names that providerFiles cannot edit. A provider that misses a file may go on
// with other credentials, or another server.
func (w *writer) checkProviderFiles(values *eval.Module, provider *graph.Node) {
	for _, setting := range settingsOf(provider) {
		if _, isText := tfconfig.ConstantText(setting); isText && provider.Scope.Parent == nil {
			continue
		}
		for _, name := range lists.Where(textsOf(values, provider, setting), w.isFile) {
			w.fail(refuse(setting.Range(), "%s is given %q, which it would not find from the new root. "+
				"Write that name in the root's provider block, or make it absolute", provider, name))
		}
	}
}

func (w *writer) checkFileName(values *eval.Module, node *graph.Node, argument string) {
	values.Each(node, func(module *eval.Module, instance eval.Instance) {
		if text := module.SketchText(instance, node.Block.Expr(argument)); text != "" && !filepath.IsAbs(text) {
			w.fail(refuse(node.Range(), "%s names a file from the root's folder, and would not find it again", node))
		}
	})
}

// checkPathsHandedOn is for a data source, whose arguments are also attributes that an object may store.
func (w *writer) checkPathsHandedOn(data *graph.Node) {
	given := data.ConfiguredArguments()
	for _, name := range lists.Keys(given) {
		use := stored
		// A command runs in the old folder, and would find the archive that was last made there.
		if isOwnArchive(data) && name == archivePath && !reachesProvisioner(usersOf(data, name)) {
			use = asWritten
		}
		changes := func(expr hclsyntax.Expression) bool { return len(changingPathsOf(data.Scope, expr, use)) > 0 }
		if slices.ContainsFunc(given[name], changes) && len(usersOf(data, name)) > 0 {
			w.fail(refuse(data.Range(), "the %s of %s is used elsewhere, and "+pathWouldChange, name, data))
		}
	}
}

// usersOf returns the nodes that refer to an attribute, or to the whole of its node.
func usersOf(node *graph.Node, attribute string) []*graph.Node {
	refers := func(expr hclsyntax.Expression) bool {
		return slices.ContainsFunc(allReferences(node.Scope, expr), func(ref reference) bool {
			return ref.unit == node && (ref.attribute == "" || ref.attribute == attribute)
		})
	}
	return lists.Where(node.Users, func(user *graph.Node) bool { return slices.ContainsFunc(user.Expressions(), refers) })
}

// reachesProvisioner reports whether some nodes have one, or hand a value on to a resource that does.
func reachesProvisioner(nodes []*graph.Node) bool {
	reached := graph.Reach(nodes, func(node *graph.Node) []*graph.Node {
		if node.IsTargetable() {
			return nil
		}
		return node.Users
	})
	return slices.ContainsFunc(graph.Set(reached).Managed(), func(node *graph.Node) bool {
		return len(node.Block.Nested("provisioner")) > 0
	})
}

// checkInModule is for code that other roots may share, and so is not edited.
func (w *writer) checkInModule(values *eval.Module, node *graph.Node) {
	scope, owner := node.WrittenIn()
	if scope.Parent == nil {
		return
	}
	mayBeStored := node.Expressions()
	if node.Kind == graph.Data {
		mayBeStored = nil
	} else if node.IsScript() { // its triggers are, and its commands are not
		mayBeStored = slices.Concat(lists.Values(node.ConfiguredArguments())...)
	}
	for _, expr := range node.Expressions() {
		if changing := changingPathsOf(scope, expr, stored); len(changing) > 0 && slices.Contains(mayBeStored, expr) {
			w.fail(refuse(changing[0], pathWouldChange))
		}
		for _, call := range pathCalls(expr) {
			values.Each(owner, func(module *eval.Module, instance eval.Instance) {
				if readsFromRoot(call, module, instance) {
					w.fail(refuse(call.Args[0].Range(), "this file is read from the root's folder, or may be, and that "+
						"would be another. Give its path with abspath in the root"))
				}
			})
		}
	}
}

// readsFromRoot reports whether a function in a module would look in the new root's folder.
func readsFromRoot(call *hclsyntax.FunctionCallExpr, module *eval.Module, instance eval.Instance) bool {
	path := call.Args[0]
	switch code, text := module.Scope.Code(path), module.SketchText(instance, path); {
	case strings.Contains(code, "path.cwd"):
		return true
	case strings.Contains(code, "path.module"):
		return choosesOther(path, text, module.Scope.Dir)
	case strings.HasPrefix(text, sketch.Any): // the others fail for a missing file, where these would give a new answer
		return call.Name == "fileset" || call.Name == "fileexists"
	default:
		return isRelative(text)
	}
}

// changingPathsOf is changingPaths for code in any module.
func changingPathsOf(scope *graph.Scope, expr hclsyntax.Expression, use pathUse) []hcl.Range {
	if isDownloaded(scope.Dir) {
		return absolutePaths(expr)
	}
	return changingPaths(expr, use)
}

// isDownloaded reports whether a path is one that init makes, and so the same from each root.
func isDownloaded(path string) bool { return strings.Contains(path, ".terraform") }
