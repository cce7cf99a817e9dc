package root

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfconfig"
)

func (r *Root) assignments() []tfargs.Variable {
	var all []tfargs.Variable
	for _, name := range r.VarFiles {
		all = append(all, tfargs.Variable{Assignment: eval.Assignment{File: name}})
	}
	return append(all, r.Variables...)
}

// valuesOf evaluates a graph of this root with the variables given so far.
func (r *Root) valuesOf(g *graph.Graph) (*eval.Module, map[string]cty.Value, error) {
	var flags []eval.Assignment
	for _, variable := range r.assignments() {
		flags = append(flags, variable.Assignment)
	}
	given, err := eval.Variables(g, r.env, flags)
	if err != nil {
		return nil, nil, r.Locate(err)
	}
	for name, document := range r.Assumed {
		var value ctyjson.SimpleJSONValue
		if g.Root.Module.Variables[name] != nil && value.UnmarshalJSON(document) == nil {
			given[name] = value.Value
		}
	}
	for _, name := range r.Awaited {
		if _, handedOver := r.handed[name]; !handedOver {
			given[name] = cty.DynamicVal
		}
	}
	cwd, _ := os.Getwd() // without one, path.cwd is merely empty
	return eval.Root(g, eval.Inputs{Variables: given, Workspace: r.CurrentWorkspace(), WorkingDir: cmp.Or(r.WorkingDir, cwd)}), given, nil
}

func (r *Root) evaluate() (err error) {
	r.Values, r.given, err = r.valuesOf(r.Graph)
	return err
}

// Missing lists the required variables that have no value.
func (r *Root) Missing() []*tfconfig.Block {
	var missing []*tfconfig.Block
	variables := r.Graph.Root.Module.Variables
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if _, given := r.given[name]; !given && variables[name].Expr("default") == nil {
			missing = append(missing, variables[name])
		}
	}
	return missing
}

// Answer sets a variable to what the user typed at a prompt. Terraform reads the
// environment as it reads its own prompt.
func (r *Root) Answer(name, text string) error {
	r.env = r.env.With("TF_VAR_"+name, text)
	r.TF.Env = r.TF.Env.With("TF_VAR_"+name, text)
	return r.reevaluate()
}

// Hand gives variables values that win over all others. They travel in a private
// file: the environment has the lowest precedence, and loses an untyped variable's type.
func (r *Root) Hand(values map[string]json.RawMessage) error {
	if len(values) == 0 {
		return nil
	}
	file, err := r.valuesFile(values)
	if err != nil {
		return err
	}
	r.handed = maps.Clone(r.handed)
	if r.handed == nil {
		r.handed = map[string]json.RawMessage{}
	}
	maps.Copy(r.handed, values)
	r.Variables = append(slices.Clip(r.Variables), tfargs.Variable{Assignment: eval.Assignment{File: file}})
	return r.reevaluate()
}

func (r *Root) valuesFile(values map[string]json.RawMessage) (string, error) {
	document, err := json.Marshal(values)
	if err != nil {
		return "", err
	}
	return r.Host.Scratch.Write("*.tfvars.json", document)
}

// Storable returns the values that the variables were given, except for those
// that are ephemeral, come from another root, or are not known. A root that
// encrypts its plans keeps its sensitive ones too.
func (r *Root) Storable() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for name, value := range r.given {
		block := r.Graph.Root.Module.Variables[name]
		if withheld := block.Flag("ephemeral") || (block.Flag("sensitive") && r.IsEncrypted()); !withheld && !slices.Contains(r.Awaited, name) {
			if text, err := (ctyjson.SimpleJSONValue{Value: value}).MarshalJSON(); err == nil {
				values[name] = text
			}
		}
	}
	return values
}

// VarFlags returns the -var and -var-file flags, in order.
func (r *Root) VarFlags() ([]string, error) { return r.flagsFor(r.assignments()) }

func (r *Root) flagsFor(variables []tfargs.Variable) ([]string, error) {
	var flags []string
	for _, variable := range variables {
		declared := r.Graph.Root.Module.Variables[variable.Name]
		switch {
		case variable.File != "":
			flags = append(flags, "-var-file="+variable.File)
		case !variable.Private:
			flags = append(flags, "-var="+variable.Name+"="+variable.Text)
		case declared == nil:
			flags = append(flags, "-var="+variable.Name+"=") // enough for Terraform to refuse it
		default:
			text, err := ctyjson.SimpleJSONValue{Value: eval.ParseText(declared, variable.Text)}.MarshalJSON()
			if err != nil {
				return nil, fmt.Errorf("the value of -var %s in TF_CLI_ARGS is not a valid expression", variable.Name)
			}
			file, err := r.valuesFile(map[string]json.RawMessage{variable.Name: text})
			if err != nil {
				return nil, err
			}
			flags = append(flags, "-var-file="+file)
		}
	}
	return flags, nil
}

// ApplyFlags returns the variable flags for applying a plan that this run made.
// Newer releases need ephemeral variables again, and older ones refuse any.
func (r *Root) ApplyFlags() ([]string, error) {
	if !r.TF.AtLeast("1.10.0", "1.11.0") {
		return nil, nil
	}
	return r.VarFlags()
}

// SavedPlanFlags returns the variable flags for applying a plan from another run:
// those typed now, for Terraform to judge. OpenTofu also compares the automatic
// files and the environment with the plan, so the plan's values cover those.
func (r *Root) SavedPlanFlags(planned map[string]json.RawMessage) ([]string, error) {
	typed := r.Variables
	if r.TF.AtLeast("1.10.0", "1.11.0") {
		typed = r.assignments()
		covering := maps.Clone(planned)
		maps.DeleteFunc(covering, func(name string, _ json.RawMessage) bool { _, given := r.given[name]; return !given })
		if len(covering) > 0 && (r.TF.Tofu || len(r.VarFiles) > 0) {
			file, err := r.valuesFile(covering)
			if err != nil {
				return nil, err
			}
			typed = slices.Insert(typed, len(r.VarFiles), tfargs.Variable{Assignment: eval.Assignment{File: file}})
		}
	}
	return r.flagsFor(typed)
}
