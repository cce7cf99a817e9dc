package root

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// FilesRead lists what file(), templatefile() and their like read, where the files
// settle the name. Absolute paths are left out: they mostly name a machine's credentials.
func (r *Root) FilesRead() []string {
	names := r.arguments(graph.ReadsFile, 1)
	return lists.Where(names, func(name string) bool {
		return sketch.IsExact(name) && !filepath.IsAbs(name) && !strings.HasPrefix(name, "~")
	})
}

// FilePatterns has a doublestar pattern for all that those, fileexists() and fileset() may read.
func (r *Root) FilePatterns() []string {
	sets := r.arguments(func(function string) bool { return function == "fileset" }, 2)
	files := r.arguments(func(function string) bool { return graph.ReadsFile(function) || function == "fileexists" }, 1)
	var patterns []string
	for _, name := range slices.Concat(sets, lists.Map(files, settings.Quote)) {
		if !strings.HasPrefix(name, sketch.Any) { // it could be anywhere
			name = strings.ReplaceAll(name+"\n", "/"+sketch.Any+"\n", "/**")
			patterns = append(patterns, sketch.Show(strings.TrimSuffix(name, "\n")))
		}
	}
	return patterns
}

// FilesWritten has the files and archives that some nodes make, by their real paths, where the files settle them.
func (r *Root) FilesWritten(wanted func(*graph.Node) bool) map[string]*graph.Node {
	paths := map[string]*graph.Node{}
	for _, node := range lists.Where(r.Graph.Nodes, wanted) {
		if node.PathArgument() == "" || node.IsOrphan() {
			continue
		}
		modules, _ := r.Values.Descend(node.Scope)
		for _, module := range modules {
			instances, _ := module.Instances(node)
			for _, instance := range instances {
				if path := module.SketchText(instance, node.Block.Expr(node.PathArgument())); path != "" && sketch.IsExact(path) {
					paths[source.RealPath(r.Dir, path)] = node
				}
			}
		}
	}
	return paths
}

// PathsGiven lists the real paths of the files that a provider's settings may name.
func (r *Root) PathsGiven(provider *graph.Node) []string { return r.tieFinder().PathsGiven(provider) }

// TextsGiven sketches each string that a resource, or a module from elsewhere, is given. Any may be a path
// that only a provider reads, such as a chart's.
func (r *Root) TextsGiven() []string {
	texts := map[string]bool{}
	for _, node := range r.Graph.Nodes {
		if !node.IsTargetable() && !node.IsDownloaded() {
			continue
		}
		arguments := slices.Concat(lists.Values(node.ConfiguredArguments())...)
		r.eachInstance(node, func(module *eval.Module, instance eval.Instance) {
			for _, argument := range arguments {
				for _, text := range eval.Texts(module.Sketch(instance, argument)) {
					texts[text] = true
				}
			}
		})
	}
	return lists.Keys(texts)
}

// arguments sketches the paths that the first arguments of some calls make.
func (r *Root) arguments(wanted func(function string) bool, count int) []string {
	var names []string
	for _, node := range r.Graph.Nodes {
		calls := node.Calls(wanted)
		if len(calls) == 0 {
			continue
		}
		loops := eval.LoopsIn(codeOf(node))
		r.eachInstance(node, func(module *eval.Module, instance eval.Instance) {
			for _, call := range calls {
				names = append(names, pathsOf(call, count, module, module.Passes(instance, loops[call]))...)
			}
		})
	}
	for _, block := range r.Graph.Root.Imports {
		loops := eval.LoopsIn(block.Body)
		for _, call := range tfconfig.Calls(block.Body, wanted) {
			names = append(names, pathsOf(call, count, r.Values, r.Values.Passes(eval.Instance{}, loops[call]))...)
		}
	}
	return lists.Sorted(lists.Except(names, func(name string) bool { return name == "" }))
}

// codeOf returns what holds a node's expressions.
func codeOf(node *graph.Node) hclsyntax.Node {
	if value, _ := node.Value(); value != nil {
		return value
	}
	return node.Block.Body
}

// pathsOf joins a call's first arguments, once for each pass through the loops around it.
func pathsOf(call *hclsyntax.FunctionCallExpr, count int, module *eval.Module, passes []eval.Instance) []string {
	if len(call.Args) < count {
		return nil
	}
	return lists.Map(passes, func(pass eval.Instance) string {
		parts := lists.Map(call.Args[:count], func(e hclsyntax.Expression) string { return module.SketchText(pass, e) })
		return filepath.ToSlash(filepath.Join(parts...))
	})
}

// eachInstance visits those of the block that holds a node's expressions.
func (r *Root) eachInstance(node *graph.Node, visit func(*eval.Module, eval.Instance)) {
	scope, owner := node.WrittenIn()
	modules, _ := r.Values.Descend(scope)
	for _, module := range modules {
		instances, _ := module.Instances(owner)
		if len(instances) == 0 { // what is switched off counts too
			instances = []eval.Instance{{}}
		}
		for _, instance := range instances {
			visit(module, instance)
		}
	}
}
