package graph

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// FreshArguments lists a resource's arguments that are new on every run.
func (n *Node) FreshArguments() []string {
	arguments := n.ConfiguredArguments()
	return lists.Where(lists.Keys(arguments), func(name string) bool { return TraceOf(n, arguments[name]...).Fresh != "" })
}

// IsTriggeredByData reports whether a resource is replaced whenever a data source answers
// differently, which some do on every read.
func (n *Node) IsTriggeredByData() bool {
	triggers := TraceOf(n, replacing(n.ConfiguredArguments())...)
	return slices.ContainsFunc(triggers.Reads, func(r Read) bool {
		return r.Node.Kind == Data && r.Node.Provider.Source != tfconfig.Builtin
	})
}

// replacing picks the arguments that are known to replace their resource, whatever its provider.
func replacing(arguments map[string][]hclsyntax.Expression) []hclsyntax.Expression {
	return slices.Concat(arguments["triggers"], arguments["triggers_replace"], arguments["keepers"])
}

// ChangingEveryRun returns the resources that have a fresh argument, and those that follow one of them: by
// reading what is new in it, or through replace_triggered_by.
func (g *Graph) ChangingEveryRun() Set {
	f := freshness{}
	return SetOf(lists.Where(g.Managed(), func(n *Node) bool { return f.at(n, nil) })...)
}

// freshness has the answer for each attribute that has been looked at.
type freshness map[visit]bool

func (f freshness) at(n *Node, path Path) bool {
	name, _ := path.split()
	id := visit{node: n, path: name}
	if isFresh, seen := f[id]; seen {
		return isFresh
	}
	f[id] = false // stands while a cycle is followed
	arguments := n.ConfiguredArguments()
	exprs, isSet := arguments[name]
	if IsWild(name) || (name == "output" && n.Address.Type == "terraform_data") {
		exprs = slices.Concat(lists.Values(arguments)...)
	} else if !isSet { // what the provider computes is new with each replacement
		exprs = replacing(arguments)
	}
	trace := TraceOf(n, exprs...)
	isNew := func(r Read) bool { return r.Role != Precedes && !r.SizeOnly && f.at(r.Node, r.Path) }
	f[id] = trace.Fresh != "" || slices.ContainsFunc(trace.Sources(), isNew) ||
		(!isSet && slices.ContainsFunc(n.Triggers(), func(t Trigger) bool { return f.at(t.Node, t.Path) }))
	return f[id]
}
