package stage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// aim is where a provider points when its settings are evaluated from the state,
// as in a destroy without refresh.
type aim struct {
	// sure is set when every part of the address comes from an object in the state.
	sure bool
	// unset is set when a part is null or empty, so that a fallback is used, and
	// unknown when Terraform cannot tell.
	unset, unknown bool
	// missed has the objects that the address is surely not taken from.
	missed map[*tfstate.Object]bool
}

// aimOf finds out where a provider points. Behind a condition, or through an
// instance that the configuration has dropped, only the console can say.
func (w *world) aimOf(gate *graph.Gate) aim {
	result := aim{sure: true, missed: map[*tfstate.Object]bool{}}
	for _, setting := range gate.Node.Settings() {
		reads := slices.DeleteFunc(slices.Clone(gate.Reads), func(read graph.Read) bool {
			return read.Setting != setting.Name || !read.Locates() || !read.Node.IsTargetable()
		})
		if !slices.ContainsFunc(reads, w.isInDoubt) {
			continue
		}
		value, known := w.evaluate(gate, setting.Expr)
		texts := tfplan.Leaves(value)
		result.unknown = result.unknown || !known
		result.unset = result.unset || (known && len(texts) == 0)
		matched, viaData := map[*tfstate.Object]bool{}, false
		for _, read := range reads {
			for _, object := range w.covered(read) {
				matched[object] = matched[object] || isTakenFrom(texts, object, read.Path)
				viaData = viaData || (matched[object] && !object.IsManaged())
			}
		}
		found := false
		for object, isMatch := range matched {
			found = found || isMatch
			result.missed[object] = result.missed[object] || (known && !isMatch && !viaData)
		}
		result.sure = result.sure && found
	}
	return result
}

// losesAddress reports whether the files show that a part of a provider's address,
// which a server would give it, is null or empty.
func (w *world) losesAddress(gate *graph.Gate) bool {
	modules, _ := w.values.Descend(gate.Node.Scope)
	if len(modules) != 1 {
		return false
	}
	instance := eval.Instance{}
	instances, _ := modules[0].Instances(gate.Node)
	if i := slices.IndexFunc(instances, func(other eval.Instance) bool { return other.Key == gate.Key }); i >= 0 {
		instance = instances[i]
	}
	return slices.ContainsFunc(gate.Node.Settings(), func(setting graph.Setting) bool {
		if !slices.ContainsFunc(gate.Servers(), func(read graph.Read) bool { return read.Setting == setting.Name }) {
			return false
		}
		value := modules[0].ValueIn(instance, setting.Expr)
		return value.IsNull() || value.RawEquals(cty.StringVal(""))
	})
}

func (w *world) isInDoubt(read graph.Read) bool {
	objects := w.covered(read)
	return read.Chosen || len(objects) != 1 || w.presenceOf(objects[0].Address, false) != configured
}

// evaluate asks the console, which only reaches the root module. A variable that a
// child module is simply handed is followed up to there.
func (w *world) evaluate(gate *graph.Gate, expr hclsyntax.Expression) (any, bool) {
	scope := gate.Node.Scope
	if gate.Key != addr.NoKey && scope.Parent == nil {
		// The console has no `each`, but a for expression may define one.
		return w.console(fmt.Sprintf("[for each in [{ for k, v in (%s) : k => { key = k, value = v } }%s] : (%s)][0]",
			sourceOf(scope, gate.Node.Repetition().Expr), gate.Key, sourceOf(scope, expr)))
	}
	for scope.Parent != nil {
		reference, ok := expr.(*hclsyntax.ScopeTraversalExpr)
		if !ok {
			return nil, false
		}
		variable, rest := scope.Resolve(reference.Traversal)
		if variable == nil || variable.Kind != graph.Variable || len(rest) > 0 {
			return nil, false
		}
		if expr, scope = variable.Value(); expr == nil {
			return nil, false
		}
	}
	return w.console(sourceOf(scope, expr))
}

func sourceOf(scope *graph.Scope, expr hclsyntax.Expression) string {
	if wrapped, ok := expr.(*hclsyntax.TemplateWrapExpr); ok && tfconfig.IsJSON(expr.Range().Filename) {
		expr = wrapped.Wrapped
	}
	return scope.Module.Source(expr.Range())
}

// isTakenFrom reports whether any text holds, as a whole word, an object's attribute.
func isTakenFrom(texts []string, object *tfstate.Object, path graph.Path) bool {
	var attributes any
	decoder := json.NewDecoder(bytes.NewReader(object.Attributes))
	decoder.UseNumber()
	if decoder.Decode(&attributes) != nil {
		return false
	}
	return slices.ContainsFunc(tfplan.Leaves(tfplan.Select(attributes, path)), func(part string) bool {
		word, err := regexp.Compile(`(^|[^\pL\pN])` + regexp.QuoteMeta(part) + `($|[^\pL\pN])`)
		return err == nil && slices.ContainsFunc(texts, word.MatchString)
	})
}
