package repo

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/suggest"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// fault is something wrong with the code.
type fault struct {
	note
	roots []*Root
	// stops reports whether it could make a run of the selected roots wrong.
	stops func() bool
}

func anySelected(roots []*Root) func() bool {
	return func() bool { return slices.ContainsFunc(roots, isSelected) }
}

// Check returns the faults that could make this run wrong, and warns of the others.
func (r *Repo) Check() error { return r.check(r.options.Destroys && len(r.Selection()) > 0) }

// check takes mayStrand where a root is about to go, which any root that is not seen may read.
func (r *Repo) check(mayStrand bool) error {
	faults, selection := slices.Clone(r.faults), r.Selection()
	for _, n := range r.unlisted {
		faults = append(faults, fault{n, nil, func() bool { return mayStrand }})
	}
	for _, member := range r.Roots {
		if member.broken != nil {
			faults = append(faults, fault{note{"unreadable", member.Name, member.broken.Error()}, []*Root{member},
				func() bool { return r.needs(member, selection) || (mayStrand && member.Graph == nil) }})
		}
		if member.Graph == nil {
			continue
		}
		r.warnOfMove(member)
		if unread := member.Graph.Unread(); len(unread) > 0 && r.Layered && (!member.Selected || !r.options.Runs) {
			r.Warn("not installed", member.Name, "%s: %s is not installed, so any state that it reads is not in the order. "+
				"`%s` fetches it.", member.place(unread[0]), unread[0], member.Command("init"))
		}
		faults = append(faults, r.readFaults(member, len(selection), mayStrand)...)
	}
	var problems []note
	for _, f := range faults {
		for _, member := range f.roots {
			member.Fault = cmp.Or(member.Fault, f.text)
		}
		if r.options.Runs && f.stops() {
			problems = append(problems, f.note)
		} else if r.Layered || anySelected(f.roots)() {
			r.warn(f.note)
		}
	}
	return errors.Join(lists.Map(grouped(problems), errors.New)...)
}

// needs reports whether a run has to read a root, or to know what that root reads.
func (r *Repo) needs(broken *Root, selection []*Root) bool {
	mayLink := broken.Graph == nil && (r.options.WithDependents || len(selection) > 1 || r.options.WithDependencies)
	return broken.Selected || slices.ContainsFunc(selection, func(member *Root) bool {
		readsOutside := slices.ContainsFunc(member.Reads, func(read StateRead) bool { return read.From == nil })
		takesInput := slices.ContainsFunc(slices.Concat(member.Inputs, member.BackendInputs),
			func(input settings.Input) bool { return input.Root == broken.Name })
		return takesInput || (mayLink && (readsOutside || r.options.WithDependents))
	})
}

// readFaults gives at most one of each kind.
func (r *Repo) readFaults(member *Root, selected int, mayStrand bool) []fault {
	var faults []fault
	reads, own := slices.Concat(member.Reads, member.lookups), []*Root{member}
	i := slices.IndexFunc(reads, func(read StateRead) bool { return read.Unresolved != "" })
	if i >= 0 && r.Layered && member.Described().DependsOn == nil {
		faults = append(faults, fault{note{"unplaced", member.Name, r.unresolved(member, reads[i])}, own, func() bool {
			if !member.Selected {
				return mayStrand
			}
			return selected > 1 || r.options.WithDependencies
		}})
	}
	for _, read := range member.Reads {
		if !member.Selected || r.options.Destroys || read.sketched != "" {
			continue
		}
		if err := checkOutputs(member, read); err != nil {
			return append(faults, fault{note{"no output", member.Name, err.Error()}, own, anySelected(own)})
		}
	}
	return faults
}

func (r *Repo) unresolved(member *Root, read StateRead) string {
	entry := fmt.Sprintf("  rules:\n    - match: %q\n", member.Described().Stem)
	if len(r.Settings.Roots) > 0 {
		entry = fmt.Sprintf("  roots:\n    %q:\n      path: %q\n", member.Described().Stem, member.Path)
	}
	return fmt.Sprintf("%s: which state %s reads cannot be worked out: %s.\n"+
		"Name the roots that it may read in stages.yaml ([] if none is here):\n\n%s      depends_on: [ROOT]\n",
		member.place(read.Node), read.Address(), read.Unresolved, entry)
}

// checkOutputs refuses a reference that is sure to be evaluated, to an output that
// the other root does not declare.
func checkOutputs(member *Root, read StateRead) error {
	node := read.Node
	if read.From == nil || node.Repetition() != nil || node.Block.Expr("defaults") != nil {
		return nil
	}
	declared := read.From.Graph.Root.Outputs
	for _, user := range node.Users {
		if _, owner := user.WrittenIn(); owner.Repetition() != nil {
			continue // it may have no instance
		}
		for _, expr := range user.Expressions() {
			for _, traversal := range unguarded(expr) {
				target, rest := node.Scope.Resolve(traversal)
				name := graph.NameAt(rest, 1)
				if target == node && graph.NameAt(rest, 0) == "outputs" && name != "" && declared[name] == nil {
					return fmt.Errorf("%s: root %s has no output %q.%s",
						path.Join(member.Path, tfconfig.Place(traversal.SourceRange())),
						read.From.Name, name, suggest.Nearest(name, lists.Keys(declared)))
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

// IsReadable reports whether all of the root's files could be read, and its state can be.
func (l *Root) IsReadable() bool { return l.broken == nil }
