package root

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// originEvaluator works out module sources and versions. Null is like none.
func (r *Root) originEvaluator() graph.Evaluator {
	var values *eval.Module
	return func(g *graph.Graph, scope *graph.Scope, expr hclsyntax.Expression) (string, bool) {
		if values == nil {
			values, _, _ = r.valuesOf(g) // evaluate reports a failure
		}
		value := values.Static(scope).Value(expr)
		text, known := eval.Text(value)
		return text, known || value.IsNull()
	}
}

// reevaluate takes in new values of variables, which may choose other modules.
func (r *Root) reevaluate() error {
	evaluator := r.originEvaluator()
	if slices.ContainsFunc(r.Graph.ComputedCalls(),
		func(call *graph.Node) bool { return r.Graph.OriginOf(call, evaluator) != call.Origin }) {
		return r.Reload()
	}
	return r.evaluate()
}

// InitReadsVariables reports whether variables choose a module or the backend.
func (r *Root) InitReadsVariables() bool {
	isComputed := func(argument *hclsyntax.Attribute) bool { return len(argument.Expr.Variables()) > 0 }
	block := r.Graph.Root.Backend
	return len(r.Graph.ComputedCalls()) > 0 ||
		(block != nil && slices.ContainsFunc(tfconfig.Arguments(block.Body), isComputed))
}
