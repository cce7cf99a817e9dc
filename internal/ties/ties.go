// Package ties infers the gates that no reference shows: a file, or a name, that a
// provider and a resource share.
package ties

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/naming"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Finder looks for them in one root.
type Finder struct {
	Graph  *graph.Graph
	Values *eval.Module
	// Canonical gives every spelling of one file's path the same text.
	Canonical func(path string) string
}

// Of returns a provider's ties.
func (f Finder) Of(provider *graph.Node) []*graph.Tie {
	var found []*graph.Tie
	files := lists.Where(f.Graph.Managed(), (*graph.Node).IsFile)
	for _, setting := range provider.Settings() {
		if len(files) > 0 {
			found = append(found, f.byFile(provider, setting, files)...)
		}
		if naming.IsLocation(setting.Name) {
			found = append(found, f.byName(provider, setting)...)
		}
	}
	return found
}

// texts returns the strings that an expression is known to give, in any instance.
func (f Finder) texts(scope *graph.Scope, owner *graph.Node, expr hclsyntax.Expression) []string {
	var texts []string
	modules, _ := f.Values.Descend(scope)
	// What holds for all instances also holds for those that have been switched off.
	for _, module := range append(modules, f.Values.Static(scope)) {
		instances := []eval.Instance{{}}
		if owner.Repetition() != nil {
			more, _ := module.Instances(owner)
			instances = append(instances, more...)
		}
		for _, instance := range instances {
			texts = append(texts, eval.Texts(module.ValueIn(instance, expr))...)
		}
	}
	return lists.Except(texts, func(text string) bool { return text == "" })
}

// paths names the files that an expression may stand for. One that the files do not
// settle is named by how it is written.
func (f Finder) paths(node *graph.Node, expr hclsyntax.Expression) []string {
	if expr == nil {
		return nil
	}
	scope, owner := node.WrittenIn()
	if texts := f.texts(scope, owner, expr); len(texts) > 0 {
		return lists.Map(texts, f.Canonical)
	}
	return []string{scope.String() + "\x00" + scope.Code(expr)}
}

// PathsGiven lists the files that a provider's settings may name. It leaves out those of file(), which does not
// fall back unless the code says so.
func (f Finder) PathsGiven(provider *graph.Node) []string {
	return lists.Sorted(lists.FlatMap(provider.Settings(), func(s graph.Setting) []string {
		return f.paths(provider, s.Expr)
	}))
}

func (f Finder) byFile(provider *graph.Node, setting graph.Setting, files []*graph.Node) []*graph.Tie {
	readers := map[string]*graph.Node{}
	note := func(node, reader *graph.Node, expr hclsyntax.Expression) {
		for _, path := range f.paths(node, expr) {
			readers[path] = reader
		}
	}
	note(provider, nil, setting.Expr)
	for _, call := range provider.FileCalls() {
		if setting.Expr.Range().Overlaps(call.Range()) {
			note(provider, nil, call.Args[0])
		}
	}
	for _, feeder := range provider.Scope.Feeders(setting.Expr).Sorted() {
		for _, call := range feeder.FileCalls() {
			note(feeder, nil, call.Args[0])
		}
		if feeder.IsFile() {
			note(feeder, feeder, feeder.Block.Expr("filename"))
		}
	}
	var found []*graph.Tie
	for _, file := range files {
		for _, path := range f.paths(file, file.Block.Expr("filename")) {
			if reader, isRead := readers[path]; isRead {
				found = append(found, &graph.Tie{
					Kind: graph.ByFile, Resource: file, Setting: setting.Name, Argument: "filename", Reader: reader,
				})
				break
			}
		}
	}
	return found
}

// byName takes only a clear match: the whole host, which is either a domain name or
// comes to both from one variable or local.
func (f Finder) byName(provider *graph.Node, setting graph.Setting) []*graph.Tie {
	hosts := slices.DeleteFunc(lists.Map(f.texts(provider.Scope, provider, setting.Expr), hostOf), func(host string) bool {
		return host == "" || host == "localhost" || strings.HasPrefix(host, "127.")
	})
	var found []*graph.Tie
	feeders := provider.Scope.Feeders(setting.Expr)
	for _, node := range f.Graph.Managed() {
		if len(hosts) == 0 || graph.IsLogical(node.Provider.Source) {
			continue
		}
		for _, argument := range tfconfig.Arguments(node.Block.Body) {
			isSame := func(name string) bool {
				name = strings.TrimSuffix(strings.ToLower(name), ".")
				return slices.Contains(hosts, name) && (strings.Contains(name, ".") ||
					slices.ContainsFunc(node.Scope.Feeders(argument.Expr).Sorted(), feeders.Has))
			}
			if naming.IsName(argument.Name) && slices.ContainsFunc(f.texts(node.Scope, node, argument.Expr), isSame) {
				found = append(found, &graph.Tie{
					Kind: graph.ByName, Resource: node, Setting: setting.Name, Argument: argument.Name,
				})
			}
		}
	}
	return found
}

var address = regexp.MustCompile(`^(?:[a-z0-9+]+://)?(?:[^/@]*@)?([a-z0-9_.-]*?)\.?(?:[:/?]|$)`)

func hostOf(text string) string {
	if match := address.FindStringSubmatch(strings.ToLower(text)); match != nil {
		return match[1]
	}
	return ""
}
