package shadow

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Without returns a live copy that lacks some nodes, along with all that depends on them.
// A provider keeps an empty block, since module calls may pass it on.
func Without(g *graph.Graph, nodes graph.Set, state *tfstate.State) (Changes, error) {
	changes, isCut := Changes{Live: true, Files: storedOutputs(g, nodes, state)}, map[hcl.Range]bool{}
	var problem error
	// A module that is called twice has one copy, so both calls must agree.
	decide := func(node *graph.Node, place hcl.Range, text string) {
		before, seen := isCut[place]
		switch isCut[place] = nodes[node]; {
		case seen && before != nodes[node], nodes[node] && tfconfig.IsJSON(place.Filename):
			problem = Unfaithful("the code at %s cannot be left out", tfconfig.Place(place))
		case nodes[node] && !seen:
			changes.Edits = append(changes.Edits, Replacing(place, text))
		}
	}
	for _, scope := range g.Scopes {
		if scope.Call != nil && nodes[scope.Call] {
			continue
		}
		for _, file := range scope.Files {
			for _, block := range file.Body.Blocks {
				cutBlock(scope, block, decide)
				if (block.Type == "check" || block.Type == "import") && !tfconfig.IsJSON(file.Name) {
					changes.Edits = append(changes.Edits, Replacing(block.Range(), ""))
				}
			}
		}
	}
	return changes, problem
}

// storedOutputs holds those among the nodes to what the state has. Terraform would take them out of it.
func storedOutputs(g *graph.Graph, nodes graph.Set, state *tfstate.State) map[string]string {
	files := map[string]string{}
	for name, output := range state.Outputs {
		if nodes[g.Root.Node("output."+name)] {
			files[Prefix+"outputs.tf"] += outputBlock(name, output)
		}
	}
	return files
}

// outputBlock gives null, which no state holds, for the zero output.
func outputBlock(name string, stored tfstate.Output) string {
	value := "null"
	if stored.Value != nil {
		value = Expression(eval.FromJSONAs(stored.Value, eval.TypeFromJSON(stored.Type)))
	}
	return fmt.Sprintf("output %q {\nvalue = %s\nsensitive = %t\n}\n", name, value, stored.Sensitive)
}

func cutBlock(scope *graph.Scope, block *hclsyntax.Block, decide func(*graph.Node, hcl.Range, string)) {
	node := scope.NodeOf(block)
	for _, attr := range block.Body.Attributes {
		if node != nil && node.Child != nil {
			decide(node.Child.Node("var."+attr.Name), attr.SrcRange, "")
		} else if block.Type == "locals" {
			decide(scope.Node("local."+attr.Name), attr.SrcRange, "")
		}
	}
	text := ""
	if alias := tfconfig.BlockOf(block).Text("alias"); block.Type == "provider" && alias != "" {
		text = fmt.Sprintf("provider %q { alias = %q }", block.Labels[0], alias)
	}
	decide(node, block.Range(), text)
}

// SwitchingOff returns the changes with some gates made to wait for a resource that is never targeted, so that
// a targeted plan evaluates nothing behind them. A module then has no instances, and a file is not read.
func (c Changes) SwitchingOff(gates []*graph.Gate) Changes {
	const name = Prefix + "never"
	const never = "terraform_data." + name + ".output"
	files := map[string]string{}
	maps.Copy(files, c.Files)
	for at, same := range lists.Group(gates, func(gate *graph.Gate) hcl.Range { return gate.Range }) {
		gate, file := same[0], path.Join(path.Dir(at.Filename), name)
		files[file+".tf"] = fmt.Sprintf("resource \"terraform_data\" %q {}\n", name)
		value := never
		if gate.Kind != graph.FileGate {
			value = fmt.Sprintf("[%s, %s][0]", noInstances[gate.Kind], never)
		}
		if gate.Kind == graph.CountGate || gate.Kind == graph.ForEachGate {
			files[file+"_override.tf"] += fmt.Sprintf("module %q { %s = %s }\n", gate.Node.Block.Name, gate.Kind, value)
		} else if !tfconfig.IsJSON(at.Filename) { // as the first edit, it wins over those within it
			c.Edits = slices.Concat([]tfconfig.Edit{Replacing(at, value)}, c.Edits)
		}
	}
	c.Files = files
	return c
}

var noInstances = map[graph.GateKind]string{graph.CountGate: "0", graph.ForEachGate: "{}", graph.EnabledGate: "false"}

// CreatingFirst returns the changes with create_before_destroy set on some resources, in every call of their modules.
func (c Changes) CreatingFirst(resources []*graph.Node) Changes {
	files := map[string]string{}
	maps.Copy(files, c.Files)
	for _, node := range resources {
		files[path.Join(node.Scope.Dir, Prefix+"order_override.tf")] += fmt.Sprintf(
			"resource %q %q {\nlifecycle { create_before_destroy = true }\n}\n", node.Address.Type, node.Address.Name)
	}
	c.Files = files
	return c
}

// AsStored returns a live copy in which some data sources have the instances and the
// arguments that the state holds, whatever the files now say. The root's outputs keep their values too.
func AsStored(g *graph.Graph, objects []*tfstate.Object, state *tfstate.State) (Changes, error) {
	changes := Changes{Live: true, Files: map[string]string{}}
	for name := range g.Root.Outputs {
		changes.Files[Prefix+"outputs_override.tf"] += outputBlock(name, state.Outputs[name])
	}
	byNode := lists.Group(objects, func(object *tfstate.Object) *graph.Node { return g.Resource(object.Address) })
	for node, instances := range byNode {
		if !instances[0].Address.Resource().Equal(node.Address) || node.Block.Lifecycle("enabled") != nil {
			return changes, Unfaithful("%s is in a repeated module, or can be switched off", node)
		}
		changes.Files[path.Join(node.Scope.Dir, Prefix+"stored_override.tf")] += storedBlock(node, instances)
	}
	return changes, nil
}

func storedBlock(node *graph.Node, instances []*tfstate.Object) string {
	stored, keys := map[string]cty.Value{}, map[string]cty.Value{}
	for _, object := range instances {
		stored[object.Address.Key.Text()], keys[object.Address.Key.Text()] = eval.FromJSON(object.Attributes), cty.True
	}
	key, body := `""`, ""
	switch node.RepeatedBy() {
	case "count":
		key, body = "tostring(count.index)", fmt.Sprintf("count = %d\n", len(instances))
	case "for_each":
		key, body = "each.key", "for_each = "+tfconfig.Literal(cty.ObjectVal(keys))+"\n"
	}
	for _, argument := range tfconfig.Arguments(node.Block.Body) {
		values := map[string]cty.Value{}
		for name, attributes := range stored {
			if value, has := eval.Members(attributes)[argument.Name]; has {
				values[name] = value
			}
		}
		if len(values) > 0 { // else it is one of Terraform's own
			body += fmt.Sprintf("%s = (%s)[%s]\n", argument.Name, tfconfig.Literal(cty.ObjectVal(values)), key)
		}
	}
	return fmt.Sprintf("data %q %q {\n%s}\n", node.Address.Type, node.Address.Name, body)
}
