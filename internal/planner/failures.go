package planner

import (
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// failedAtGates defers what a plan failed at, unless it also has an error that no stage can cure.
func failedAtGates(s *search, d *draft) error {
	var all []deferral
	var fatal []tfdiag.Message
	for _, message := range d.Trailer {
		if !d.Failed || !message.IsError() {
			continue
		}
		var found []deferral
		kind, isGate := message.Diagnostic.Gate()
		if isGate {
			var err error
			if found, err = failedGates(s, kind, message.Diagnostic, d.Plan); err != nil {
				return err
			}
		} else if message.Diagnostic.MayLackDependency() {
			found = failedResources(s, message.Diagnostic, d.Plan)
		}
		for _, b := range found {
			if !isGate || kind == graph.FileGate {
				b.guess = &message
			}
			all = append(all, b)
		}
		if len(found) == 0 {
			fatal = append(fatal, message)
		}
	}
	if len(fatal) > 0 && (d.narrowed || len(all) > 0) {
		return d.failure(fatal...)
	}
	return againIf(s.add(all...))
}

// planFailed shows Terraform's output too, unless that is a plan which was never meant to be seen.
func planFailed(_ *search, d *draft) error {
	switch {
	case !d.Failed:
		return nil
	case d.narrowed:
		return d.failure(d.Trailer...)
	}
	return d.failure(d.rendering()...)
}

// gatesAt lists the gates that an error may be about. It has a place and no
// address, so every call of a module is a suspect.
func gatesAt(g *graph.Graph, kind graph.GateKind, d *tfdiag.Diagnostic) []*graph.Gate {
	return lists.Where(lists.FlatMap(g.At(d.File, d.Line), (*graph.Node).Gates), func(gate *graph.Gate) bool {
		sameKind := gate.Kind == kind || (gate.Kind == graph.ImportGate && kind == graph.ForEachGate)
		return sameKind && tfconfig.HasLine(gate.Range, d.File, d.Line)
	})
}

// failedGates finds the gates, not deferred yet, that an error is about.
func failedGates(s *search, kind graph.GateKind, d *tfdiag.Diagnostic, plan *tfplan.Plan) ([]deferral, error) {
	var unplanned, partlyPlanned, untraced []deferral
	var unsettled error
	for _, gate := range gatesAt(s.Graph, kind, d) {
		if s.deferred[gate.Node] || !s.inv.Includes(gate.Node) || (gate.FreshUnknown != "" && kind != graph.FileGate) {
			continue
		}
		found, err := pendingSources(s, gate, plan)
		switch {
		case err != nil:
			unsettled = err
		case found != nil && wasPlanned(s, gate.Node, plan):
			partlyPlanned = append(partlyPlanned, found...)
		case found != nil:
			unplanned = append(unplanned, found...)
		default:
			untraced = append(untraced, pendingBehind(s, gate, plan)...)
		}
	}
	// Should that clear one too many, the next plan fails again and names it.
	if unplanned != nil {
		return unplanned, nil
	} else if partlyPlanned != nil {
		return partlyPlanned, nil
	}
	return untraced, unsettled
}

// pendingBehind is the last resort for a gate whose reads are all known. A function
// or a type conversion can make a whole value unknown for the sake of one part.
func pendingBehind(s *search, gate *graph.Gate, plan *tfplan.Plan) []deferral {
	needs := slices.DeleteFunc(gate.Needs(), func(node *graph.Node) bool {
		return node == gate.Node || s.wasApplied(node) ||
			!slices.ContainsFunc(plan.For(node.Address), func(c tfplan.Change) bool { return tfplan.UnknownAt(c.Change, nil) })
	})
	if gate.Fresh != "" {
		needs = nil
	}
	if awaited := awaiting(s, gate.Node, needs); awaited != "" {
		return because(gate.Node, needs, "%s is known once %s.", gate, awaited)
	}
	return nil
}

// awaiting says what a node waits for: some resources, or else in a preview another root's change, or nothing.
func awaiting(s *search, node *graph.Node, needs []*graph.Node) string {
	if len(needs) > 0 {
		return addr.Listed(graph.AddressesOf(needs)) + " is applied"
	}
	above := graph.Upstream(node)
	for _, upstream := range s.Upstream {
		if above[upstream.Node] {
			return fmt.Sprintf("root %s is applied, which changes its output %q", upstream.Root, upstream.Output)
		}
	}
	return ""
}

func wasPlanned(s *search, node *graph.Node, plan *tfplan.Plan) bool {
	return (node.Kind == graph.Call || node.IsTargetable()) &&
		slices.ContainsFunc(s.Graph.Select(node.Address), func(n *graph.Node) bool { return len(plan.For(n.Address)) > 0 })
}

// pendingSources returns the deferral of a gate that reads something about to change.
func pendingSources(s *search, gate *graph.Gate, plan *tfplan.Plan) (found []deferral, err error) {
	if found = awaitsUpstream(s, gate, tfplan.UnknownAt); found != nil {
		return found, nil
	}
	for _, read := range gate.Sources() {
		for _, change := range lists.Where(plan.Covered(read), tfplan.Change.Alters) {
			unknown := read.Role == graph.Postpones || tfplan.UnknownAt(change.Change, read.Path)
			if s.Applied[change.Address.String()] || change.IsForcedBy(read.Node.FreshArguments) {
				if unknown {
					err = neverSettles(gate, read, change)
				}
			} else if unknown || gate.Kind == graph.FileGate {
				found = alsoAwaiting(found, gate, read, change, unknown)
			}
		}
	}
	if found != nil {
		return found, nil
	} else if found = putOff(gate, plan); found != nil && err == nil {
		found[0].needs = slices.DeleteFunc(found[0].needs, s.wasApplied)
		if len(found[0].needs)+len(s.Upstream) > 0 {
			return found, nil
		}
	}
	return nil, err
}
