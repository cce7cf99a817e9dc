package planner

import (
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// unsettledProviders defers each provider whose settings a plan leaves unsettled.
func unsettledProviders(s *search, d *draft) error {
	var found []deferral
	for _, gate := range s.inv.Gates {
		if !s.deferred[gate.Node] {
			closed, err := closedBy(s, gate, d.Plan)
			if err != nil {
				return err
			}
			found = append(found, closed...)
		}
	}
	return againIf(s.add(found...))
}

// sourcelessProviders defers each provider that reads something which does not exist.
func sourcelessProviders(s *search, _ *draft) error {
	var found []deferral
	for _, gate := range s.inv.Gates {
		for _, read := range lists.Where(gate.Sources(), s.question().Lacks) {
			found = append(found,
				because(gate.Node, nil, "%s reads %s, which does not exist, so its objects are not refreshed.", gate, read)...)
		}
	}
	return againIf(s.add(found...))
}

// because is one deferral. The functions here that look at one gate return that, or nil.
func because(node *graph.Node, needs []*graph.Node, format string, args ...any) []deferral {
	return []deferral{{node: node, needs: needs, reason: fmt.Sprintf(format, args...)}}
}

// closedWithoutPlan defers a provider that reads a changing output of another root, or a
// resource that is surely about to be created.
func closedWithoutPlan(s *search, gate *graph.Gate) []deferral {
	found := awaitsUpstream(s, gate, tfplan.DiffersAt)
	if read, isNew := s.inv.Uncreated(gate); isNew && found == nil {
		return alsoAwaiting(nil, gate, read, tfplan.Outlined(read.Subject(), tfjson.ActionCreate), true)
	}
	return found
}

// closedBy returns the deferral of a provider whose settings a plan leaves unsettled.
func closedBy(s *search, gate *graph.Gate, plan *tfplan.Plan) (found []deferral, err error) {
	for _, read := range gate.Sources() {
		for _, change := range plan.Covered(read) {
			if !change.Alters() || change.Deposed || !touches(change, read) {
				continue
			}
			unknown := read.Role == graph.Postpones ||
				(read.Role != graph.Precedes && !read.SizeOnly && tfplan.UnknownAt(change.Change, read.Path))
			applied := s.Applied[change.Address.String()]
			if unknown && (applied || change.IsForcedBy(read.Node.FreshArguments)) {
				return nil, neverSettles(gate, read, change)
			} else if !applied {
				found = alsoAwaiting(found, gate, read, change, unknown)
			}
		}
	}
	if found == nil {
		found = madeAgain(s, gate, plan)
	}
	if found == nil {
		return putOff(gate, plan), nil
	}
	return found, nil
}

// madeAgain is for a server that comes back under the same address, so that a resource which keeps that
// shows no change. One that is made on every run would be made twice.
func madeAgain(s *search, gate *graph.Gate, plan *tfplan.Plan) (found []deferral) {
	for _, read := range gate.Servers() {
		for _, change := range lists.Where(plan.Covered(read), tfplan.Change.Creates) {
			if !s.Applied[change.Address.String()] && !s.repeating()[read.Node] {
				found = alsoAwaiting(found, gate, read, change, false)
			}
		}
	}
	return found
}

// putOff is for a data source that the plan does not read, for a reason that the gate's reads do not show.
func putOff(gate *graph.Gate, plan *tfplan.Plan) []deferral {
	for _, read := range gate.Reads {
		if slices.ContainsFunc(plan.Covered(read), func(c tfplan.Change) bool { return c.Actions.Read() }) {
			return because(gate.Node, pendingIn(graph.Upstream(read.Node), plan),
				"%s reads %s, which cannot be read until what it depends on is applied.", gate, read)
		}
	}
	return nil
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

// pendingIn keeps the resources that a plan changes.
func pendingIn(nodes graph.Set, plan *tfplan.Plan) []*graph.Node {
	return lists.Where(nodes.Managed(), func(node *graph.Node) bool { return plan.Alters(node.Address) })
}

// awaitsUpstream defers a gate that reads a part of another root's output for which test holds.
func awaitsUpstream(s *search, gate *graph.Gate, test func(*tfjson.Change, graph.Path) bool) []deferral {
	for _, read := range gate.Reads {
		for _, upstream := range s.Upstream {
			if upstream.Meets(read, test) {
				return because(gate.Node, nil, "%s reads the output %q of root %s, which is settled once that root is applied.",
					gate, upstream.Output, upstream.Root)
			}
		}
	}
	return nil
}

// alsoAwaiting has a gate wait for one more change. The first gives the reason.
func alsoAwaiting(found []deferral, gate *graph.Gate, read graph.Read, change tfplan.Change, unknown bool) []deferral {
	if found == nil {
		found = because(gate.Node, nil, "%s %s.", gate,
			reasonFor(read, change.Address.String()+" is "+change.Participle(), unknown))
	}
	found[0].needs = append(found[0].needs, read.Node)
	return found
}

func reasonFor(read graph.Read, event string, unknown bool) string {
	relay, isRelayed := lists.Find(read.Via, func(n *graph.Node) bool {
		return n.Kind == graph.Data || n.Kind == graph.Ephemeral
	})
	switch {
	case read.Tie != nil && read.Tie.Kind != graph.Declared:
		return fmt.Sprintf("waits until %s, because %s", event, read.Tie.Evidence())
	case isRelayed:
		return fmt.Sprintf("reads %s, which cannot be read until %s", relay, event)
	case read.Role == graph.Precedes:
		return "waits, as stages.yaml asks, until " + event
	case unknown:
		return fmt.Sprintf("reads %s, which is known once %s", read, event)
	}
	return fmt.Sprintf("reads %s, which is settled once %s", read, event)
}

func neverSettles(gate *graph.Gate, read graph.Read, change tfplan.Change) error {
	cause := "something in its arguments, or in what they read, differs in every plan"
	if fresh := read.Node.FreshArguments(); len(fresh) > 0 {
		cause = fmt.Sprintf("its argument %s is new on every run", fresh[0])
	}
	return stage.Refuse(stage.NeverSettles, "%s reads %s, which never settles: "+
		"%s (%s) is %s again after every apply, because %s.\n"+
		"Give it stable arguments, or list the changing one under ignore_changes.",
		gate, read, change.Address, read.Node.Place(), change.Participle(), cause)
}

// actionBehindItsGate refuses a gate that needs a resource whose action waits for that very gate. Terraform
// plans an action with what triggers it.
func actionBehindItsGate(s *search, _ *draft) error {
	isAction := func(node *graph.Node) bool { return node.Address.Mode == addr.Action }
	for _, action := range lists.Where(s.deferred.Sorted(), isAction) {
		above, below := graph.Upstream(action), graph.Downstream(action)
		for _, b := range s.deferrals {
			if need, found := lists.Find(b.needs, below.Has); found && above[b.node] {
				return stage.Refuse(stage.NoProgress, "no stage gets any further: %s\nBut %s cannot be planned without %s, "+
					"which waits for that. Have another resource trigger the action, such as a terraform_data that refers to it.",
					b.reason, need, action.WithPlace())
			}
		}
	}
	return nil
}

// waitingAction refuses to invoke an action whose provider is unsettled.
func waitingAction(s *search, _ *draft) error {
	if s.Execution != Invoking || len(s.deferrals) == 0 {
		return nil
	}
	return stage.Refuse(stage.NoServerYet, "%s cannot be invoked yet: %s", addr.Listed(s.Targets), s.deferrals[0].reason).
		Advise("Run this first:", []string{"apply"})
}
