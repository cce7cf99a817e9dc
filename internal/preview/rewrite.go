package preview

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/tfconfig"
)

const (
	valuesFile   = shadow.Prefix + "values.tf"
	overrideFile = shadow.Prefix + "values_override.tf"
	// EmptyState is what the copy reads in place of other roots' states.
	EmptyState = `{"version": 4, "serial": 1, "lineage": "preview", "outputs": {}, "resources": []}`
)

// stateSettings are the arguments that say which state a terraform_remote_state reads.
var stateSettings = []string{"backend", "workspace", "config"}

// rewriter points references at locals that hold the planned values.
type rewriter struct {
	root       *root.Root
	emptyState string
	edits      []tfconfig.Edit
	files      map[string]string
}

func (w *rewriter) add(module *tfconfig.Module, file, format string, args ...any) {
	w.files[path.Join(module.Dir, file)] += fmt.Sprintf(format, args...)
}

// addLocal returns the reference to it.
func (w *rewriter) addLocal(module *tfconfig.Module, name, value string) string {
	w.add(module, valuesFile, "locals {\n  %s = %s\n}\n", name, value)
	return "local." + name
}

// replaceReads rewrites each terraform_remote_state block once, however many
// instances and module calls share it.
func (w *rewriter) replaceReads(reads []StateRead) error {
	blockOf := func(read StateRead) *tfconfig.Block { return read.Node.Block }
	byBlock := lists.Group(reads, blockOf)
	for _, block := range lists.Distinct(lists.Map(reads, blockOf)) {
		instances := byBlock[block]
		inside := lists.Except(instances, func(read StateRead) bool { return read.From == nil })
		if len(inside) == len(instances) {
			if err := w.replaceBlock(instances); err != nil {
				return err
			}
		} else if len(Sources{Root: w.root, Reads: inside}.Affecting()) > 0 {
			return shadow.Unfaithful("%s reads both a changing root and a state that no root here writes",
				instances[0].Node.WithPlace())
		}
	}
	return nil
}

// replaceBlock keeps the block, with its count, for_each and depends_on, and has
// it read an empty state. Its workspace_dir, which that does not use, carries the
// key under which each instance finds its root's outputs.
func (w *rewriter) replaceBlock(instances []StateRead) error {
	node := instances[0].Node
	module, name := node.Scope.Module, node.Block.Name
	selector, err := selectorOf(instances)
	if err := cmp.Or(err, checkOnlyOutputsRead(instances)); err != nil {
		return err
	}
	parsed, _ := tfconfig.ParseExpression(selector) // made of expressions that parsed
	table, rows := map[string]*Forecast{}, ""
	for _, read := range instances {
		key := read.Module.ValueIn(read.Instance, parsed)
		if !key.IsKnown() || (table[key.AsString()] != nil && table[key.AsString()] != read.From) {
			return shadow.Unfaithful("the instances of %s (%s) cannot be told apart", node, node.Place())
		}
		if table[key.AsString()] == nil {
			rows += fmt.Sprintf("    %s = %s\n", tfconfig.Literal(key), outputsOf(read.From))
		}
		table[key.AsString()] = read.From
	}
	w.add(module, overrideFile, "data \"terraform_remote_state\" %q {\n  backend = \"local\"\n  workspace = null\n"+
		"  config = { path = %s, workspace_dir = %s }\n}\n",
		name, tfconfig.Quote(w.emptyState), selector)

	// What the block itself gives is its defaults, or unknown where its read waits for the apply, as the real one will.
	filled := fmt.Sprintf("merge(d, { outputs = merge(d.outputs, %s[d.config.workspace_dir]) })",
		w.addLocal(module, "tfstage_outputs_"+name, "{\n"+rows+"  }"))
	alone := func(instance string) string { return fmt.Sprintf("[for d in [%s] : %s][0]", instance, filled) }
	reference := "data.terraform_remote_state." + name
	value := alone(reference)
	switch node.RepeatedBy() {
	case "count":
		value = fmt.Sprintf("[for d in %s : %s]", reference, filled)
	case "for_each":
		value = fmt.Sprintf("{ for k, d in %s : k => %s }", reference, filled)
	}
	if !isInCheck(node) { // or no local could read it
		value = w.addLocal(module, "tfstage_state_"+name, value)
	}
	return cmp.Or(w.redirect(module, reference, value),
		w.redirectIn(module, node.Block.Body, "self", alone("self"))) // for its postconditions
}

func isInCheck(node *graph.Node) bool {
	return !slices.ContainsFunc(node.Scope.Files, func(file *tfconfig.File) bool {
		return slices.ContainsFunc(file.Body.Blocks, func(b *hclsyntax.Block) bool { return node.Scope.NodeOf(b) == node })
	})
}

// checkOnlyOutputsRead refuses code that reads the settings which the copy changes.
func checkOnlyOutputsRead(instances []StateRead) error {
	nodes := lists.Map(instances, func(read StateRead) *graph.Node { return read.Node })
	for _, read := range uses(nodes) {
		if len(read.Path) > 0 && slices.Contains(stateSettings, read.Path[0]) && slices.Contains(nodes, read.Node) {
			return shadow.Unfaithful("its code reads the %s of %s", read.Path[0], read.Node.WithPlace())
		}
	}
	return nil
}

func outputsOf(forecast *Forecast) string {
	var members []string
	for _, name := range lists.Keys(forecast.Outputs) {
		if output := forecast.Outputs[name]; !output.Value.IsNull() { // a state holds no null output
			members = append(members, tfconfig.Quote(name)+" = "+guarded(output.Value, output.Sensitive))
		}
	}
	return "{ " + strings.Join(members, ", ") + " }"
}

// guarded writes a value, marked so that Terraform never prints a sensitive one.
func guarded(value cty.Value, sensitive bool) string {
	if sensitive {
		return "sensitive(" + shadow.Expression(value) + ")"
	}
	return shadow.Expression(value)
}

// selectorOf returns an expression that differs between instances that read
// different roots. It is made of the block's own settings that differ.
func selectorOf(instances []StateRead) (string, error) {
	node := instances[0].Node
	if lists.All(instances, func(read StateRead) bool { return read.From == instances[0].From }) {
		return `"all"`, nil
	}
	var parts []string
	for _, argument := range stateSettings {
		expr := node.Block.Expr(argument)
		if expr == nil {
			continue
		}
		if tfconfig.IsJSON(expr.Range().Filename) {
			return "", shadow.Unfaithful("%s reads several roots, and is written in JSON", node)
		}
		source := "(" + node.Scope.Code(expr) + "\n)"
		if argument != "config" {
			parts = append(parts, source)
			continue
		}
		for _, setting := range differingSettings(instances, expr) {
			parts = append(parts, fmt.Sprintf("try(%s[%s], null)", source, tfconfig.Quote(setting)))
		}
	}
	return "nonsensitive(sensitive(jsonencode([" + strings.Join(parts, ", ") + "])))", nil
}

func differingSettings(instances []StateRead, config hclsyntax.Expression) []string {
	first := eval.Members(instances[0].Module.ValueIn(instances[0].Instance, config))
	differing := map[string]bool{}
	for _, read := range instances {
		for name, value := range eval.Members(read.Module.ValueIn(read.Instance, config)) {
			if other, shared := first[name]; value.IsWhollyKnown() && (!shared || !value.RawEquals(other)) {
				differing[name] = true
			}
		}
	}
	return lists.Keys(differing)
}

// replaceInput turns a variable into a local, since a variable cannot be given an unknown.
func (w *rewriter) replaceInput(input Input) error {
	module := w.root.Graph.Root.Module
	node, output := w.root.Graph.Root.Node("var."+input.Variable), input.From.Outputs[input.Output]
	for _, file := range module.Files {
		for _, block := range file.Body.Blocks {
			if w.root.Graph.Root.NodeOf(block) != node {
				continue
			}
			if tfconfig.IsJSON(file.Name) {
				return shadow.Unfaithful("the variable %q would be unknown, and is declared in JSON", input.Variable)
			}
			// It stays declared, for any file that sets it, but loses its validations.
			w.edits = append(w.edits, shadow.Replacing(block.Range(),
				fmt.Sprintf("variable %q { default = null }", input.Variable)))
		}
	}
	// A real input arrives as JSON, and so has no type but the variable's.
	value := eval.Conform(node.Block, join(output.Change.After, output.Change.AfterUnknown, cty.DynamicPseudoType))
	code := guarded(value, output.Sensitive || node.Block.Flag("sensitive"))
	return w.redirect(module, "var."+input.Variable, w.addLocal(module, "tfstage_input_"+input.Variable, code))
}

// redirect replaces the start of every reference in a module, except in depends_on.
func (w *rewriter) redirect(module *tfconfig.Module, from, to string) error {
	return cmp.Or(lists.Map(module.Files, func(file *tfconfig.File) error {
		return w.redirectIn(module, file.Body, from, to)
	})...)
}

func (w *rewriter) redirectIn(module *tfconfig.Module, body *hclsyntax.Body, from, to string) error {
	names := strings.Split(from, ".")
	for _, argument := range tfconfig.Find[*hclsyntax.Attribute](body) {
		for _, reference := range argument.Expr.Variables() {
			if argument.Name == "depends_on" || !startsWith(reference, names) {
				continue
			}
			// Escapes in a JSON string shift the places within it.
			place := reference[:len(names)].SourceRange()
			if strings.Join(strings.Fields(module.Source(place)), "") != from {
				return shadow.Unfaithful("the reference to %s at %s cannot be rewritten", from, tfconfig.Place(place))
			}
			w.edits = append(w.edits, shadow.Replacing(place, to))
		}
	}
	return nil
}

func startsWith(traversal hcl.Traversal, names []string) bool {
	for i, name := range names {
		if graph.NameAt(traversal, i) != name {
			return false
		}
	}
	return true
}

// guardOutputs marks the outputs that a secret may reach. A real
// terraform_remote_state drops the mark, so the root need not have declared them.
func (w *rewriter) guardOutputs(secrets entries) {
	for _, node := range w.root.Graph.Root.Nodes {
		if node.Kind == graph.Output && len(secrets) > 0 && secrets.mayReach(node.Uses(), graph.Set{}) {
			w.add(node.Scope.Module, overrideFile, "output %q {\n  sensitive = true\n}\n", node.Block.Name)
		}
	}
}
