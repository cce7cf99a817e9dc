package layers

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/suggest"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// closure returns the layers and all that next leads to from them.
func closure(layers []*Layer, next func(*Layer) []*Layer) map[*Layer]bool {
	seen := map[*Layer]bool{}
	for queue := slices.Clone(layers); len(queue) > 0; queue = queue[1:] {
		if layer := queue[0]; !seen[layer] {
			seen[layer], queue = true, append(queue, next(layer)...)
		}
	}
	return seen
}

// Named finds a root by its name, or else by a path that only it has.
func (r *Repo) Named(name string) (*Layer, error) {
	var names []string
	var atPath []*Layer
	for _, layer := range r.Layers {
		if layer.Name == name {
			return layer, nil
		}
		if names = append(names, layer.Name); layer.Dir == tfconfig.Resolve(r.Dir, name) {
			atPath = append(atPath, layer)
		}
	}
	if len(atPath) == 1 {
		return atPath[0], nil
	}
	return nil, fmt.Errorf("there is no root %q.%s", name, suggest.Nearest(name, names))
}

// choose marks the roots that the flags select.
func (r *Repo) choose(here *settings.Root) error {
	args := r.args
	chosen := slices.DeleteFunc(slices.Clone(r.Layers), func(l *Layer) bool { return here != nil && l.Entry != here })
	if len(args.Roots) > 0 {
		chosen = nil
	}
	for _, name := range args.Roots {
		layer, err := r.Named(name)
		if err != nil {
			return fmt.Errorf("-root: %w", err)
		}
		chosen = append(chosen, layer)
	}
	if args.ChangedSince != "" {
		touched, err := r.changedSince(args.ChangedSince)
		if err != nil {
			return err
		}
		affected := closure(touched, (*Layer).Downstream)
		chosen = slices.DeleteFunc(chosen, func(l *Layer) bool { return !affected[l] })
	}
	selected := closure(chosen, func(*Layer) []*Layer { return nil })
	if args.WithDependencies {
		maps.Copy(selected, closure(chosen, (*Layer).Upstream))
	}
	if args.WithDependents {
		maps.Copy(selected, closure(chosen, (*Layer).Downstream))
	}
	for layer := range selected {
		layer.Selected = true
	}
	return r.checkFlags(len(selected))
}

func (r *Repo) checkFlags(selected int) error {
	args := r.args
	switch {
	case !r.Layered:
		return nil
	case args.Mode == runner.Destroy && args.Command != "plan" && !args.All && len(args.Roots) == 0:
		return errors.New("to destroy, say which roots: -all, or -root=NAME")
	case selected > 1 && len(args.Targets)+len(args.Excludes)+len(args.Replaces) > 0:
		return errors.New("-target, -exclude and -replace name addresses in one root. Say which with -root=NAME")
	case args.State+args.StateOut+args.Backup != "":
		return errors.New("-state, -state-out and -backup cannot be used with -all or -root, since other roots would not find that state")
	case selected > 1 && args.GenerateConfigOut != "":
		return errors.New("-generate-config-out writes in one root. Say which with -root=NAME")
	}
	return nil
}

// Check refuses reads that cannot be ordered or cannot succeed.
func (r *Repo) Check() error {
	var problems []error
	for _, layer := range r.Layers {
		if unread := layer.Graph.Unread(); len(unread) > 0 && r.Layered && (!layer.Selected || !r.args.Runs()) {
			r.warn(fmt.Sprintf("%s: %s is not installed, so any state that it reads is not in the order. `%s` fetches it.", layer.place(unread[0]), unread[0], layer.Command("init")))
		}
		for _, read := range layer.reads {
			switch {
			case read.unresolved == "" && layer.Selected && r.args.Mode != runner.Destroy:
				problems = append(problems, checkOutputs(layer, read))
			case read.unresolved == "" || (layer.Entry != nil && layer.Entry.DependsOn != nil):
			case (layer.Selected && r.Layered) || r.args.Mode == runner.Destroy && r.Layered:
				problems = append(problems, errors.New(r.unresolved(layer, read)))
			case r.Layered:
				r.warn(r.unresolved(layer, read))
			}
		}
	}
	return errors.Join(problems...)
}

func (r *Repo) unresolved(layer *Layer, read stateRead) string {
	list := ""
	if layer.Entry == nil {
		list = ", with an entry for every other root"
	}
	return fmt.Sprintf("%s: which state %s reads cannot be worked out: %s.\nName the roots that it may read in stages.yaml%s ([] if none is here):\n\n"+
		"  roots:\n    %s:\n      path: %s\n      depends_on: [ROOT]\n",
		layer.place(read.Node), read.Address(), read.unresolved, list, strconv.Quote(layer.Name), strconv.Quote(layer.Path))
}

// checkOutputs refuses a reference that is sure to be evaluated, to an output that
// the other root does not declare.
func checkOutputs(layer *Layer, read stateRead) error {
	node := read.Node
	if read.from == nil || node.Repetition() != nil || node.Block.Expr("defaults") != nil {
		return nil
	}
	declared := read.from.Graph.Root.Module.Outputs
	for _, user := range node.Users {
		if _, owner := user.WrittenIn(); owner.Repetition() != nil {
			continue // it may have no instance
		}
		for _, expr := range user.Expressions() {
			for _, traversal := range unguarded(expr) {
				target, rest := node.Scope.Resolve(traversal)
				if target != node || len(rest) < 2 {
					continue
				}
				outputs, _ := rest[0].(hcl.TraverseAttr)
				if name, named := rest[1].(hcl.TraverseAttr); outputs.Name == "outputs" && named && declared[name.Name] == nil {
					return fmt.Errorf("%s: root %s has no output %q.%s", path.Join(layer.Path, tfconfig.Place(traversal.SourceRange())),
						read.from.Name, name.Name, suggest.Nearest(name.Name, slices.Collect(maps.Keys(declared))))
				}
			}
		}
	}
	return nil
}

// unguarded returns an expression's references, except those in a try, a can, a
// conditional or a loop, whose failure may not matter.
func unguarded(expr hclsyntax.Expression) []hcl.Traversal {
	var guards []hcl.Range
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.ConditionalExpr, *hclsyntax.ForExpr:
			guards = append(guards, node.Range())
		case *hclsyntax.FunctionCallExpr:
			if node.Name == "try" || node.Name == "can" {
				guards = append(guards, node.Range())
			}
		}
		return nil
	})
	return slices.DeleteFunc(expr.Variables(), func(traversal hcl.Traversal) bool {
		return slices.ContainsFunc(guards, traversal.SourceRange().Overlaps)
	})
}
