package root

import (
	"slices"
	"strings"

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
		if values == nil {
			return "", false
		}
		value := values.Static(scope).Value(expr)
		text, known := eval.Text(value)
		return text, known || value.IsNull()
	}
}

// reevaluate takes in new values of variables, which may choose other modules.
func (r *Root) reevaluate() error {
	evaluator := r.originEvaluator()
	if slices.ContainsFunc(r.Graph.ComputedCalls(), func(call *graph.Node) bool { return r.Graph.OriginOf(call, evaluator) != call.Origin }) {
		return r.load(r.readAsTofu)
	}
	return r.evaluate()
}

// InitReadsVariables reports whether variables choose a module or the backend.
func (r *Root) InitReadsVariables() bool {
	isComputed := func(argument *hclsyntax.Attribute) bool { return len(argument.Expr.Variables()) > 0 }
	block := r.Graph.Root.Module.Backend
	return len(r.Graph.ComputedCalls()) > 0 || (block != nil && slices.ContainsFunc(tfconfig.Arguments(block.Body), isComputed))
}

// needsEarlyVariables reports whether a command that plans nothing, such as init or
// state pull, must be given the variables. OpenTofu's encryption may use them too.
func (r *Root) needsEarlyVariables(command []string) bool {
	switch {
	case r.Graph == nil:
		return false
	case r.TF.Tofu:
		takes := NeedsInit(command[0]) || slices.Contains([]string{"init", "get", "providers"}, command[0])
		return takes && (r.InitReadsVariables() || r.IsEncrypted())
	}
	// Terraform's other commands refuse the flags.
	takes := []string{"init", "get", "validate", "graph", "show", "taint", "providers", "providers lock", "state pull", "state rm", "state mv"}
	return slices.Contains(takes, strings.Join(command, " ")) && r.TF.AtLeast("1.15.0", "1.8.0") && len(r.Graph.ComputedCalls()) > 0
}

// earlyFlags returns the variable flags for such a command.
func (r *Root) earlyFlags(command ...string) ([]string, error) {
	if !r.TF.Tofu && !r.needsEarlyVariables(command) {
		return nil, nil
	}
	return r.initVarFlags()
}

// initVarFlags is VarFlags with a saved plan's variables, which nobody types again.
func (r *Root) initVarFlags() ([]string, error) {
	flags, err := r.VarFlags()
	if err != nil || len(r.Assumed) == 0 || !r.InitReadsVariables() {
		return flags, err
	}
	file, err := r.valuesFile(r.Assumed)
	return append(flags, "-var-file="+file), err
}
