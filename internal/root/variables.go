package root

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Assignments lists what gives variables their values, after the environment and the automatic files.
func (r *Root) Assignments() []source.Assignment {
	var all []source.Assignment
	for _, name := range r.VarFiles {
		all = append(all, source.Assignment{File: name})
	}
	return append(all, r.Variables...)
}

// valuesOf evaluates a graph of this root with the variables given so far.
func (r *Root) valuesOf(g *graph.Graph) (*eval.Module, map[string]cty.Value, error) {
	given, err := source.Variables(g, r.Env, append(r.Assignments(), source.Assignment{Values: r.Assumed}))
	if err != nil {
		err = r.locate(err)
	}
	for _, input := range r.Inputs {
		name := input.Variable.Value
		if !slices.ContainsFunc(r.Variables, func(a source.Assignment) bool { return a.Values[name] != nil }) {
			given[name] = cty.DynamicVal
		}
	}
	cwd, _ := os.Getwd() // without one, path.cwd is merely empty
	return eval.Root(g, eval.Inputs{
		Variables: given, Workspace: r.CurrentWorkspace(), WorkingDir: cmp.Or(r.WorkingDir, cwd),
		Functions: source.FileFunctions(r.Dir),
	}), given, err
}

func (r *Root) evaluate() error {
	r.Values, r.Given, r.BadVariables = r.valuesOf(r.Graph)
	return r.resolvePolicies()
}

// Missing lists the required variables that have no value.
func (r *Root) Missing() []*tfconfig.Block {
	var missing []*tfconfig.Block
	variables := r.Graph.Root.Module.Variables
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if _, given := r.Given[name]; !given && variables[name].Expr("default") == nil {
			missing = append(missing, variables[name])
		}
	}
	return missing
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

// Storable returns the values that the variables were given, except for those
// that are ephemeral, come from another root, or are not known. A root that
// encrypts its plans keeps its sensitive ones too.
func (r *Root) Storable() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for name, value := range r.Given {
		block := r.Graph.Root.Module.Variables[name]
		withheld := block == nil || block.Flag("ephemeral") || (block.Flag("sensitive") && r.IsEncrypted())
		if !withheld && !slices.ContainsFunc(r.Inputs,
			func(input settings.Input) bool { return input.Variable.Value == name }) {
			if text, err := (ctyjson.SimpleJSONValue{Value: value}).MarshalJSON(); err == nil {
				values[name] = text
			}
		}
	}
	return values
}

// Export adds NAME=VALUE entries to the root's environment.
func (r *Root) Export(entries []string) error {
	if r.Env = slices.Concat(r.Env, entries); r.Graph == nil {
		return nil
	}
	return r.reevaluate()
}
