package graph

import (
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/naming"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Policy is what stages.yaml says of one provider configuration.
type Policy struct {
	// Tolerant is wait: false, and EmptyFirst is on_replace: destroy.
	Tolerant, EmptyFirst bool
	// NoInference is infer: false.
	NoInference bool
	// ReadyTimeout bounds the wait for a server that the run has made, and ReadyCommand asks it.
	ReadyTimeout time.Duration
	ReadyCommand string
}

// Infers reports whether the provider is tied to what only a shared file or name shows.
func (p Policy) Infers() bool { return !p.NoInference && !p.Tolerant }

// providerName is a provider configuration as a module's code names it.
type providerName struct{ local, alias string }

// nameIn is empty where the expression is no reference.
func nameIn(expr hclsyntax.Expression) providerName {
	traversal := tfconfig.StaticPart(expr)
	return providerName{NameAt(traversal, 0), NameAt(traversal, 1)}
}

func (g *Graph) providerOf(resource *Node) *Node {
	name := nameIn(resource.Block.Expr("provider"))
	if name.local == "" {
		name.local, _, _ = strings.Cut(resource.Address.Type, "_")
	}
	return g.resolveProvider(resource.Scope, resource.Scope.SourceOf(name.local), name.alias)
}

// calledProviders returns the providers whose functions some expressions call. Only
// OpenTofu configures a provider for that.
func (g *Graph) calledProviders(scope *Scope, exprs []hclsyntax.Expression) []*Node {
	if !g.Tofu || scope == nil || !scope.CallsProviders {
		return nil
	}
	var providers []*Node
	for _, expr := range exprs {
		for _, name := range namesCalled(expr) {
			providers = append(providers, g.resolveProvider(scope, scope.SourceOf(name.local), name.alias))
		}
	}
	return providers
}

func namesCalled(code hclsyntax.Node) (names []providerName) {
	for _, call := range tfconfig.Calls(code, func(name string) bool { return strings.HasPrefix(name, "provider::") }) {
		// It is provider::NAME::FUNCTION, or provider::NAME::ALIAS::FUNCTION.
		if parts := strings.Split(call.Name, "::"); len(parts) > 2 {
			names = append(names, providerName{parts[1], strings.Join(parts[2:len(parts)-1], "")})
		}
	}
	return names
}

// SourcesCalled returns the providers whose functions some of a module's code calls.
func (s *Scope) SourcesCalled(code hclsyntax.Node) []tfconfig.Source {
	return lists.Map(namesCalled(code), func(name providerName) tfconfig.Source { return s.SourceOf(name.local) })
}

// resolveProvider follows `providers` arguments and inheritance up to the block
// that configures a provider. Modules agree on sources, not on local names.
func (g *Graph) resolveProvider(scope *Scope, source tfconfig.Source, alias string) *Node {
	for ; scope.Parent != nil; scope = scope.Parent {
		own := scope.providerBlock(source, alias)
		if own != nil && len(own.Settings()) > 0 {
			return own
		}
		if passed := scope.passedProvider(source, alias); passed.local != "" {
			source, alias = scope.Parent.SourceOf(passed.local), passed.alias
		} else if own != nil {
			return own
		}
	}
	if own := scope.providerBlock(source, alias); own != nil {
		return own
	}
	if g.defaults[source.Short()] == nil {
		name := source.Type
		for local, requirement := range scope.Requirements {
			if requirement.Source.Short() == source.Short() {
				name = local
			}
		}
		node := &Node{Kind: Provider, Scope: scope, Name: "provider." + name, Source: source, index: len(g.Nodes)}
		g.Nodes = append(g.Nodes, node)
		g.defaults[source.Short()] = node
	}
	return g.defaults[source.Short()]
}

func (s *Scope) providerBlock(source tfconfig.Source, alias string) *Node {
	for _, block := range s.Providers {
		_, blockAlias, _ := strings.Cut(block.Name, ".")
		if node := s.Node("provider." + block.Name); blockAlias == alias && node.Source.Short() == source.Short() {
			return node
		}
	}
	return nil
}

func (s *Scope) passedProvider(source tfconfig.Source, alias string) providerName {
	for _, item := range tfconfig.Items(s.Call.Block.Expr("providers")) {
		if inner := nameIn(item.KeyExpr); inner.alias == alias && s.SourceOf(inner.local).Short() == source.Short() {
			return nameIn(item.ValueExpr)
		}
	}
	return providerName{}
}

// FindProvider returns the provider configuration that a state names, or nil.
func (g *Graph) FindProvider(module []addr.Step, source tfconfig.Source, alias string) *Node {
	scope := g.ScopeOf(module)
	if scope == nil {
		return nil
	}
	if block := scope.providerBlock(source, alias); block != nil || alias != "" {
		return block
	}
	return g.defaults[source.Short()]
}

// Providers lists every provider configuration, with or without a block.
func (g *Graph) Providers() []*Node {
	return lists.Where(g.Nodes, func(n *Node) bool { return n.Kind == Provider })
}

// Requirements maps each provider that must be installed to its version constraints.
func (g *Graph) Requirements() map[tfconfig.Source][]string {
	required := map[tfconfig.Source][]string{}
	note := func(source tfconfig.Source, constraint string) {
		constraints := required[source]
		if constraint != "" {
			constraints = append(constraints, constraint)
		}
		required[source] = lists.Sorted(constraints)
	}
	for _, provider := range g.Providers() {
		note(provider.Source, provider.Block.Text("version"))
	}
	for _, module := range g.Modules() {
		for _, requirement := range module.Requirements {
			note(requirement.Source, requirement.Version)
		}
	}
	delete(required, tfconfig.Builtin)
	return required
}

// Setting is one argument of a provider block, at any depth.
type Setting struct {
	// Name is the argument's own name, without the blocks around it.
	Name string
	Expr hclsyntax.Expression

	// iterators are those of the dynamic blocks around the argument.
	iterators *binding
}

// Settings lists a provider's arguments. Objects written out in braces are taken
// apart, since providers use them as they use nested blocks.
func (n *Node) Settings() []Setting {
	if n.Block == nil {
		return nil
	}
	return settingsOf(n.Block.Body, nil, "alias", "version")
}

func settingsOf(body *hclsyntax.Body, iterators *binding, except ...string) []Setting {
	var settings []Setting
	for _, attr := range tfconfig.Arguments(body) {
		if !slices.Contains(except, attr.Name) {
			settings = append(settings, flatten(Setting{attr.Name, attr.Expr, iterators})...)
		}
	}
	for _, block := range body.Blocks {
		if block.Type != "dynamic" {
			settings = append(settings, settingsOf(block.Body, iterators)...)
			continue
		}
		dynamic := tfconfig.BlockOf(block)
		if collection := dynamic.Expr("for_each"); collection != nil {
			settings = append(settings, Setting{"for_each", collection, iterators})
		}
		for _, content := range dynamic.Nested("content") {
			settings = append(settings, settingsOf(content.Body, iteratorOf(block, iterators))...)
		}
	}
	return settings
}

func flatten(setting Setting) []Setting {
	object, ok := setting.Expr.(*hclsyntax.ObjectConsExpr)
	if !ok {
		return []Setting{setting}
	}
	var settings []Setting
	for _, item := range object.Items {
		name, constant := tfconfig.ConstantText(item.KeyExpr)
		if !constant {
			return []Setting{setting}
		}
		settings = append(settings, flatten(Setting{name, item.ValueExpr, setting.iterators})...)
	}
	return settings
}

// HasBlock reports whether a provider, which may be nil, is configured in the files.
func (n *Node) HasBlock() bool { return n != nil && n.Block != nil }

// HasAddress reports whether a provider's block may say where its server is: by a setting
// that is no credential, and no mere number or switch.
func (n *Node) HasAddress() bool {
	return n.HasBlock() && slices.ContainsFunc(n.Settings(), func(setting Setting) bool {
		_, isSwitch := tfconfig.Constant(setting.Expr, cty.Bool)
		_, isNumber := tfconfig.Constant(setting.Expr, cty.Number)
		return !naming.IsCredential(setting.Name) && !isSwitch && !isNumber
	})
}
