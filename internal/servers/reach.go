package servers

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// reachOf finds out where a provider points, as in a destroy without refresh. Behind a
// condition, or through an instance that the files have dropped, only the console can say.
func reachOf(q Question, gate *graph.Gate, server *tfstate.Object) reach {
	result, locators := own, gate.Locators()
	for _, setting := range gate.Node.Settings() {
		reads := lists.Where(locators, func(read graph.Read) bool {
			return read.Setting == setting.Name && read.Node.IsTargetable()
		})
		if slices.ContainsFunc(reads, func(read graph.Read) bool { return isInDoubt(q, read) }) {
			result = max(result, reachThrough(q, gate, setting, reads, server))
		}
	}
	return result
}

func reachThrough(q Question, gate *graph.Gate, setting graph.Setting, reads []graph.Read,
	server *tfstate.Object) reach {
	texts := tfplan.Leaves(valueOf(q, gate, setting))
	if len(texts) == 0 {
		return unknown
	}
	result, readsServer := elsewhere, false
	for _, read := range reads {
		for _, object := range q.Covered(read) {
			if readsServer = readsServer || object == server; !holdsWord(texts, tfplan.Select(object.Values(), read.Path)) {
				continue
			}
			if object == server || !object.IsManaged() { // a data source may stand for any
				return own
			}
			result = sibling
		}
	}
	if result == sibling && !readsServer {
		return own // this setting does not tell
	}
	return result
}

func isInDoubt(q Question, read graph.Read) bool {
	objects := q.Covered(read)
	return read.Chosen || len(objects) != 1 || q.PresenceOf(objects[0].Address, false) != inventory.Configured
}

// evaluate asks the console, which only reaches the root module. A variable that a
// child module is simply handed is followed up to there.
func evaluate(q Question, gate *graph.Gate, expr hclsyntax.Expression) json.RawMessage {
	scope := gate.Node.Scope
	if gate.Key != addr.NoKey && scope.Parent == nil {
		// The console has no `each`, but a for expression may define one.
		return q.Console(fmt.Sprintf("[for each in [{ for k, v in (%s) : k => { key = k, value = v } }%s] : (%s)][0]",
			sourceOf(scope, gate.Node.Repetition().Expr), gate.Key, sourceOf(scope, expr)))
	}
	for scope.Parent != nil {
		variable := scope.VariableIn(expr)
		if variable == nil {
			return nil
		}
		if expr, scope = variable.Value(); expr == nil {
			return nil
		}
	}
	return q.Console(sourceOf(scope, expr))
}

func sourceOf(scope *graph.Scope, expr hclsyntax.Expression) string {
	if wrapped, ok := expr.(*hclsyntax.TemplateWrapExpr); ok && tfconfig.IsJSON(expr.Range().Filename) {
		expr = wrapped.Wrapped
	}
	return scope.Code(expr)
}

// holdsWord reports whether any text holds a part of a value.
func holdsWord(texts []string, value any) bool {
	return slices.ContainsFunc(tfplan.Leaves(value), func(part string) bool {
		word, err := regexp.Compile(`(^|[^\pL\pN])` + regexp.QuoteMeta(part) + `($|[^\pL\pN])`)
		return err == nil && slices.ContainsFunc(texts, word.MatchString)
	})
}

// valueOf is what a setting gives its provider. For the name of a file, that is what the state says is in it.
func valueOf(q Question, gate *graph.Gate, setting graph.Setting) any {
	for _, read := range gate.Reads {
		if read.Tie != nil && read.Tie.Kind == graph.ByFile && read.Setting == setting.Name {
			return lists.Map(q.Live(read), (*tfstate.Object).Values)
		}
	}
	value := tfplan.Decoded(evaluate(q, gate, setting.Expr))
	names, files := tfplan.Leaves(value), gate.Files()
	isNamed := func(file any) bool { return slices.Contains(names, fmt.Sprint(tfplan.Part(file, "filename"))) }
	return append(lists.Where(lists.Map(lists.FlatMap(files, q.Live), (*tfstate.Object).Values), isNamed), value)
}

// losesAddress reports whether the files show that a part of a provider's address,
// which a server would give it, is null or empty.
func losesAddress(q Question, gate *graph.Gate) bool {
	return slices.ContainsFunc(written(q, gate, gate.Servers()), func(value cty.Value) bool {
		return value.IsNull() || value.RawEquals(cty.StringVal(""))
	})
}

// written returns the values of the settings that some reads serve, as far as the files tell.
func written(q Question, gate *graph.Gate, reads []graph.Read) []cty.Value {
	modules, _ := q.Values.Descend(gate.Node.Scope)
	if len(modules) != 1 {
		return nil
	}
	instances, _ := modules[0].Instances(gate.Node)
	instance, _ := lists.Find(instances, func(other eval.Instance) bool { return other.Key == gate.Key })
	served := lists.Where(gate.Node.Settings(), func(setting graph.Setting) bool {
		return slices.ContainsFunc(reads, func(read graph.Read) bool { return read.Setting == setting.Name })
	})
	return lists.Map(served, func(setting graph.Setting) cty.Value { return modules[0].ValueIn(instance, setting.Expr) })
}

// isOnlyAddress reports whether a setting that reads a withdrawn output has no other source left.
func isOnlyAddress(q Question, gate *graph.Gate, output stage.Upstream) bool {
	remains := func(read graph.Read) bool {
		return !isArgument(read) && !slices.ContainsFunc(q.Withdrawn,
			func(other stage.Upstream) bool { return other.Meets(read, nil) })
	}
	return slices.ContainsFunc(gate.Reads, func(read graph.Read) bool {
		return read.Locates() && output.Meets(read, nil) && !slices.ContainsFunc(gate.Reads, func(other graph.Read) bool {
			return other.Setting == read.Setting && other.Locates() && remains(other)
		})
	})
}

// onceRead reports whether the state's copy of a terraform_remote_state has an output.
func onceRead(q Question, upstream stage.Upstream) bool {
	return slices.ContainsFunc(q.Objects[upstream.Node], func(object *tfstate.Object) bool {
		return object.Address.Equal(upstream.Instance) && gives(object.Values(), upstream.Path)
	})
}
