package planner

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
)

// These save starting Terraform, and so every provider, for an answer that is known already.

// guardDigest covers all that an unrefreshed guard plan of some nodes depends on. It is empty
// where that includes what only a provider, a file or the clock can tell.
func guardDigest(s *search, d *draft, above graph.Set) string {
	if s.Setting == "" {
		return ""
	}
	digest := sha256.New()
	write := func(parts ...any) { _, _ = fmt.Fprintf(digest, "%q\n", parts) } // a hash takes everything
	write(s.Setting, addr.Strings(d.request.Targets))
	for _, node := range above.Sorted() {
		scope, _ := node.WrittenIn()
		if node.Kind == graph.Data || node.Kind == graph.Ephemeral || len(node.Imports) > 0 ||
			len(node.Calls(isChangeable)) > 0 || (node.Kind == graph.Call && len(s.Graph.Unread()) > 0) {
			return ""
		}
		if write(node.String()); node.Block != nil && !writeBody(write, node.Scope.Module, node.Block.Body) {
			return ""
		}
		if expr, _ := node.Value(); expr != nil && tfconfig.IsJSON(expr.Range().Filename) {
			return ""
		} else if expr != nil {
			write(scope.Dir, scope.Code(expr))
		} else if node.Kind == graph.Variable && node.Scope.Parent == nil {
			value := s.Values.Of(node)
			if write(value.GoString()); !value.IsWhollyKnown() {
				return ""
			}
		}
		for _, object := range s.inv.Objects[node] {
			write(object.Stored.String(), object.Fingerprint(), fmt.Sprint(object.Deposed, object.Tainted))
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func isChangeable(function string) bool {
	return strings.HasPrefix(function, "file") || strings.HasPrefix(function, "provider::") ||
		slices.Contains([]string{"templatefile", "timestamp", "plantimestamp", "uuid", "bcrypt"}, function)
}

func writeBody(write func(...any), module *tfconfig.Module, body *hclsyntax.Body) bool {
	for _, argument := range tfconfig.Arguments(body) {
		if write(argument.Name, module.Code(argument.Expr)); tfconfig.IsJSON(argument.SrcRange.Filename) {
			return false
		}
	}
	for _, block := range body.Blocks {
		if write(block.Type, block.Labels); !writeBody(write, module, block.Body) {
			return false
		}
		write("end")
	}
	return true
}

// outlineFor takes an outline, which has only creations and updates, where no rule would look at their values.
func outlineFor(s *search, d *draft) func(*tfplan.Plan) bool {
	if d.goal != whole || !s.TakesOutline || len(s.Served) > 0 || s.Outside != "" {
		return nil
	}
	return func(outline *tfplan.Plan) bool {
		above, inUse := graph.Upstream(nodesOf(s.inv.Gates)...), homes.SortsOf(maps.Keys(s.Homes))
		return !slices.ContainsFunc(outline.Changes, func(c tfplan.Change) bool {
			return above[s.Graph.Resource(c.Address)] || inUse.MayErase(c)
		})
	}
}
