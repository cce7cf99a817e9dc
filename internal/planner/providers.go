package planner

import (
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
)

// unsettledProviders defers each provider whose settings a plan leaves unsettled.
func unsettledProviders(s *search, d *draft) ([]deferral, error) {
	var found []deferral
	for _, gate := range s.inv.Gates {
		if s.deferred.nodes[gate.Node] {
			continue
		}
		closed, isClosed, err := closedBy(s, gate, d.Plan)
		if err != nil {
			return nil, err
		} else if isClosed {
			found = append(found, closed)
		}
	}
	return found, nil
}

// sourcelessProviders defers each provider that reads something which does not exist.
func sourcelessProviders(s *search, _ *draft) ([]deferral, error) {
	var found []deferral
	for _, gate := range s.inv.Gates {
		for _, read := range gate.Sources() {
			stored := len(s.inv.Covered(read))
			if len(s.question().Live(read)) < stored || (stored == 0 && s.inv.MayExist(read)) {
				reason := fmt.Sprintf("%s reads %s, which does not exist, so its objects are not refreshed.", gate, read)
				found = append(found, deferral{node: gate.Node, reason: reason})
			}
		}
	}
	return found, nil
}

// closedWithoutPlan defers a provider that reads a changing output of another root, or a
// resource that is surely about to be created.
func closedWithoutPlan(s *search, gate *graph.Gate) (deferral, bool) {
	if reason, waits := awaitsUpstream(s.Upstream, gate, tfplan.DiffersAt); waits {
		return deferral{node: gate.Node, reason: reason}, true
	}
	read, isNew := s.inv.Uncreated(gate)
	if !isNew {
		return deferral{}, false
	}
	reason := reasonFor(gate, read, read.Subject().String(), "created", true)
	return deferral{node: gate.Node, reason: reason, needs: []*graph.Node{read.Node}}, true
}

// closedBy returns the deferral of a provider whose settings a plan leaves unsettled.
func closedBy(s *search, gate *graph.Gate, plan *tfplan.Plan) (closed deferral, isClosed bool, err error) {
	for _, read := range gate.Sources() {
		for _, change := range plan.For(read.Node.Address) {
			if !change.Alters() || change.Deposed || !read.Covers(change.Address) || !touches(change, read) {
				continue
			}
			unknown := read.Role == graph.Postpones ||
				(read.Role != graph.Precedes && !read.SizeOnly && tfplan.UnknownAt(change.Change, read.Path))
			applied := s.Applied[change.Address.String()]
			if unknown && (applied || change.IsForcedBy(read.Node.FreshArguments)) {
				return closed, false, neverSettles(gate, read, change)
			}
			if applied {
				continue
			}
			if !isClosed {
				closed, isClosed = deferral{
					node: gate.Node, reason: reasonFor(gate, read, change.Address.String(), change.Participle(), unknown),
				}, true
			}
			closed.needs = append(closed.needs, read.Node)
		}
	}
	if isClosed {
		return closed, true, nil
	}
	// The plan itself may show a data source put off for a reason not foreseen.
	for _, read := range gate.Reads {
		if read.Node.Kind == graph.Data && slices.ContainsFunc(plan.For(read.Node.Address),
			func(c tfplan.Change) bool { return c.Actions.Read() && read.Covers(c.Address) }) {
			reason := fmt.Sprintf("%s reads %s, which cannot be read until what it depends on is applied.", gate, read)
			return deferral{node: gate.Node, reason: reason, needs: pendingAbove(read.Node, plan)}, true, nil
		}
	}
	return closed, false, nil
}

// touches reports whether a change reaches the part of its resource that is read.
// A known new value counts: the server does not have a rotated password yet.
func touches(change tfplan.Change, read graph.Read) bool {
	switch {
	case read.SizeOnly:
		return !change.Actions.Update() && !change.Actions.Replace()
	case read.Role == graph.Blurs:
		return tfplan.UnknownAt(change.Change, read.Path)
	case read.Role >= graph.Postpones || !change.Actions.Update():
		return true
	}
	return tfplan.DiffersAt(change.Change, read.Path)
}

// pendingAbove returns the resources that a node depends on and a plan changes.
func pendingAbove(node *graph.Node, plan *tfplan.Plan) []*graph.Node {
	return slices.DeleteFunc(graph.Upstream(node.Deps...).Sorted(), func(above *graph.Node) bool {
		return above.Kind != graph.Managed || !plan.Alters(above.Address)
	})
}

// awaitsUpstream says why a gate waits for another root, if test holds for what it reads.
func awaitsUpstream(outputs []stage.Upstream, gate *graph.Gate, test func(*tfjson.Change, graph.Path) bool) (string,
	bool) {
	for _, read := range gate.Reads {
		for _, upstream := range outputs {
			if upstream.Meets(read, test) {
				return fmt.Sprintf("%s reads the output %q of root %s, which is settled once that root is applied.", gate,
					upstream.Output, upstream.Root), true
			}
		}
	}
	return "", false
}

func reasonFor(gate *graph.Gate, read graph.Read, instance, verb string, unknown bool) string {
	relay := slices.IndexFunc(read.Via, func(n *graph.Node) bool {
		return n.Kind == graph.Data || n.Kind == graph.Ephemeral
	})
	switch {
	case read.Tie != nil && read.Tie.Kind != graph.Declared:
		return fmt.Sprintf("%s waits until %s is %s, because %s.", gate, instance, verb, read.Tie.Evidence())
	case relay >= 0:
		return fmt.Sprintf("%s reads %s, which cannot be read until %s is %s.", gate, read.Via[relay], instance, verb)
	case read.Role == graph.Precedes:
		return fmt.Sprintf("%s waits, as stages.yaml asks, until %s is %s.", gate, instance, verb)
	case unknown:
		return fmt.Sprintf("%s reads %s, which is known once %s is %s.", gate, read, instance, verb)
	}
	return fmt.Sprintf("%s reads %s, which is settled once %s is %s.", gate, read, instance, verb)
}

func neverSettles(gate *graph.Gate, read graph.Read, change tfplan.Change) error {
	cause := "something in its arguments, or in what they read, differs in every plan"
	if fresh := read.Node.FreshArguments(); len(fresh) > 0 {
		cause = fmt.Sprintf("its argument %s is new on every run", fresh[0])
	}
	return stage.Refuse(stage.NeverSettles, "%s reads %s, which never settles: "+
		"%s (%s) is %s again after every apply, because %s.\n"+
		"Give it stable arguments, or list the changing one under ignore_changes.",
		gate, read, change.Address, tfconfig.Place(read.Node.Range()), change.Participle(), cause)
}

// waitingAction refuses to invoke an action whose provider is unsettled.
func waitingAction(s *search, _ *draft) error {
	if s.Execution != Invoking || len(s.deferred.list) == 0 {
		return nil
	}
	return stage.Refuse(stage.NoServerYet, "%s cannot be invoked yet: %s", addr.Listed(s.Targets),
		s.deferred.list[0].reason).
		Advise("Run this first:", []string{"apply"})
}
