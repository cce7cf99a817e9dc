package root

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Assignments lists what gives variables their values, after the environment and the automatic files.
func (r *Root) Assignments() []source.Assignment {
	files := lists.Map(r.VarFiles, func(name string) source.Assignment { return source.Assignment{File: name} })
	return append(files, r.Variables...)
}

// valuesOf evaluates a graph of this root with the variables given so far.
func (r *Root) valuesOf(g *graph.Graph) (*eval.Module, map[string]cty.Value, error) {
	given, err := source.Variables(g, r.Env, append(r.Assignments(), source.Assignment{Values: r.Assumed}))
	for _, input := range r.Inputs {
		name := input.Variable.Value
		if !slices.ContainsFunc(r.Variables, func(a source.Assignment) bool { return a.Values[name] != nil }) {
			given[name] = cty.DynamicVal
		}
	}
	return eval.Root(g, eval.Inputs{
		Variables: given, Workspace: r.CurrentWorkspace(), WorkingDir: r.startDir(),
		Functions: source.FileFunctions(r.SpelledDir()),
	}), given, r.locate(err)
}

func (r *Root) evaluate() error {
	r.valueFiles = r.readValueFiles()
	r.Values, r.Given, r.BadVariables = r.valuesOf(r.Graph)
	return r.resolvePolicies()
}

// Missing lists the required variables that have no value.
func (r *Root) Missing() []*tfconfig.Block {
	return lists.Where(lists.Values(r.Graph.Root.Variables), func(variable *tfconfig.Block) bool {
		_, given := r.Given[variable.Name]
		return !given && variable.Expr("default") == nil
	})
}

// Answer sets a variable to what the user typed at a prompt. Terraform reads the
// environment as it reads its own prompt.
func (r *Root) Answer(name, text string) error {
	r.Env = r.Env.With("TF_VAR_"+name, text)
	return r.reevaluate()
}

// Hand gives variables values that win over all others.
func (r *Root) Hand(values map[string]json.RawMessage) error {
	if len(values) == 0 {
		return nil
	}
	r.Variables = append(slices.Clip(r.Variables), source.Assignment{Values: values})
	return r.reevaluate()
}

// Lasting leaves out the variables that are ephemeral, or are not declared.
func (r *Root) Lasting(values map[string]json.RawMessage) map[string]json.RawMessage {
	values, declared := maps.Clone(values), r.Graph.Root.Variables
	maps.DeleteFunc(values, func(name string, _ json.RawMessage) bool {
		return declared[name] == nil || declared[name].Flag("ephemeral")
	})
	return values
}

// Storable returns the values that the variables were given, except for those
// that are ephemeral, come from another root, or are not known. A root that
// encrypts its plans keeps its sensitive ones too.
func (r *Root) Storable() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for name, value := range r.Given {
		isInput := slices.ContainsFunc(r.Inputs, func(input settings.Input) bool { return input.Variable.Value == name })
		isWithheld := r.Graph.Root.Variables[name].Flag("sensitive") && r.IsEncrypted()
		if text, err := eval.ToJSON(value); err == nil && !isInput && !isWithheld {
			values[name] = text
		}
	}
	return r.Lasting(values)
}

// Export adds NAME=VALUE entries to the root's environment, in place of some that it added before.
func (r *Root) Export(stale, entries []string) error {
	if r.CheckPinned() == nil {
		defer r.Pin() // they may select a workspace
	}
	if r.Env = slices.Concat(r.Env.Except(stale), entries); r.Graph == nil {
		return nil
	}
	return r.reevaluate()
}
