package check

import (
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// providersInModules finds the provider blocks that keep their module, or one around
// it, from being called with count, for_each or depends_on.
func (s Subject) providersInModules() []*Finding {
	var findings []*Finding
	for _, provider := range s.Graph.Providers() {
		// An empty block only stands for one that the caller passes.
		if call, argument := restrictedCall(provider.Scope); call != nil && len(provider.Settings()) > 0 {
			findings = append(findings, providerFinding(provider, call, argument))
		}
	}
	return findings
}

func restrictedCall(scope *graph.Scope) (*graph.Node, string) {
	for _, call := range slices.Backward(scope.Callers) {
		for _, argument := range []string{"count", "for_each", "depends_on"} {
			if call.Block.Expr(argument) != nil {
				return call, argument
			}
		}
	}
	return nil, ""
}

func providerFinding(provider, call *graph.Node, argument string) *Finding {
	f := newFinding(ProviderInModule, provider.Range(), provider)
	f.spans = append(f.spans, call.Block.Body.SrcRange)
	f.Cause = fmt.Sprintf("provider %q is configured inside %s, and Terraform then refuses %s on %s (%s).",
		provider.ShortName(), provider.Scope, argument, call, call.Place())
	local, _, _ := strings.Cut(provider.ShortName(), ".")
	var settings string
	for _, attr := range tfconfig.Arguments(provider.Block.Body) {
		if attr.Name != "alias" {
			settings += provider.Scope.Source(attr.SrcRange) + "\n"
		}
	}
	for _, block := range provider.Block.Body.Blocks {
		settings += provider.Scope.Source(block.Range()) + "\n"
	}
	f.Correction = formatted(fmt.Sprintf("# in the root module\nprovider %q {\nalias = %q\n%s}\n\n# in module %[2]q\n"+
		"providers = { %[4]s = %[1]s.%[2]s }\n",
		local, call.Block.Name, settings, provider.ShortName()), "")
	f.Advice = "Move the block to the root, give it the values that the module was given, and pass it in. " +
		"It may read resources there, since tfstage stages that. All instances of the module then share it."
	return f
}
