package repo

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/suggest"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// fault is something wrong with the code, and the roots that it concerns.
type fault struct {
	err   error
	roots []*Root
}

func (r *Repo) blame(err error, roots ...*Root) {
	if err != nil {
		r.faults = append(r.faults, fault{err, roots})
	}
}

// Check returns the faults that concern a selected root, and warns of the others.
func (r *Repo) Check() error {
	for _, member := range r.Roots {
		if member.broken != nil {
			continue
		}
		if unread := member.Graph.Unread(); len(unread) > 0 && r.Layered && (!member.Selected || !r.options.Runs) {
			r.warn(fmt.Sprintf("%s: %s is not installed, so any state that it reads is not in the order. `%s` fetches it.",
				member.place(unread[0]), unread[0], member.Command("init")))
		}
		for _, read := range member.Reads {
			switch {
			case read.Unresolved == "" && member.Selected && !r.options.Destroys:
				r.blame(checkOutputs(member, read), member)
			case read.Unresolved == "" || (member.Entry != nil && member.Entry.DependsOn != nil) || !r.Layered:
			case r.options.Destroys: // it may read any root that is about to go
				r.blame(errors.New(r.unresolved(member, read)), r.Roots...)
			default:
				r.blame(errors.New(r.unresolved(member, read)), member)
			}
		}
	}
	var problems []error
	for _, f := range r.faults {
		if slices.ContainsFunc(f.roots, func(member *Root) bool { return member.Selected }) {
			problems = append(problems, f.err)
		} else {
			r.warn(f.err.Error())
		}
	}
	return errors.Join(problems...)
}

func (r *Repo) unresolved(member *Root, read StateRead) string {
	list := ""
	if member.Entry == nil {
		list = ", with an entry for every other root"
	}
	return fmt.Sprintf("%s: which state %s reads cannot be worked out: %s.\n"+
		"Name the roots that it may read in stages.yaml%s ([] if none is here):\n\n"+
		"  roots:\n    %s:\n      path: %s\n      depends_on: [ROOT]\n",
		member.place(read.Node), read.Address(), read.Unresolved, list, strconv.Quote(member.Name),
		strconv.Quote(member.Path))
}

// checkOutputs refuses a reference that is sure to be evaluated, to an output that
// the other root does not declare.
func checkOutputs(member *Root, read StateRead) error {
	node := read.Node
	if read.From == nil || node.Repetition() != nil || node.Block.Expr("defaults") != nil {
		return nil
	}
	declared := read.From.Graph.Root.Module.Outputs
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
					return fmt.Errorf("%s: root %s has no output %q.%s",
						path.Join(member.Path, tfconfig.Place(traversal.SourceRange())),
						read.From.Name, name.Name, suggest.Nearest(name.Name, slices.Collect(maps.Keys(declared))))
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
