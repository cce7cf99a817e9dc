package planner

import (
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// failedAtGates defers what a plan failed at, unless it also has an error that no stage can cure.
func failedAtGates(s *search, d *draft) ([]deferral, error) {
	var all []deferral
	var fatal []tfdiag.Message
	for _, message := range d.Trailer {
		if !d.Failed || !message.IsError() {
			continue
		}
		found, isGuess := []deferral(nil), true
		if kind, isGate := message.Diagnostic.Gate(); isGate {
			var err error
			if found, err = failedGates(s, kind, message.Diagnostic, d.Plan); err != nil {
				return nil, err
			}
			isGuess = kind == graph.FileGate
		} else if message.Diagnostic.MayLackDependency() {
			found = failedResources(s, message.Diagnostic, d.Plan)
		}
		for i := 0; isGuess && i < len(found); i++ {
			found[i].guess = &message
		}
		if all = append(all, found...); len(found) == 0 {
			fatal = append(fatal, message)
		}
	}
	if len(fatal) > 0 && (d.narrowed || len(all) > 0) {
		return nil, d.failure(fatal...)
	}
	return all, nil
}

// planFailed shows Terraform's output too, unless that is a plan which was never meant to be seen.
func planFailed(_ *search, d *draft) error {
	switch {
	case !d.Failed:
		return nil
	case d.narrowed:
		return d.failure(d.Trailer...)
	}
	return d.failure(append(d.rendering(), d.Trailer...)...)
}

// failedGates finds the gates that an error is about. It has a place and no
// address, so every call of a module is a suspect.
func failedGates(s *search, kind graph.GateKind, d *tfdiag.Diagnostic, plan *tfplan.Plan) ([]deferral, error) {
	var unplanned, partlyPlanned, untraced []deferral
	var unsettled error
	for _, node := range s.inv.Graph.At(d.File, d.Line) {
		for _, gate := range node.Gates() {
			sameKind := gate.Kind == kind || (gate.Kind == graph.ImportGate && kind == graph.ForEachGate)
			atLine := gate.Range.Filename == d.File && gate.Range.Start.Line <= d.Line && d.Line <= gate.Range.End.Line
			if !sameKind || !atLine || s.deferred.nodes[node] || !s.inv.Includes(node) ||
				(gate.FreshUnknown != "" && kind != graph.FileGate) {
				continue
			}
			b, waits, err := pendingSources(s, gate, plan)
			switch {
			case err != nil:
				unsettled = err
			case waits && wasPlanned(s, node, plan):
				partlyPlanned = append(partlyPlanned, b)
			case waits:
				unplanned = append(unplanned, b)
			default:
				untraced = append(untraced, pendingBehind(s, gate, plan)...)
			}
		}
	}
	// Should that clear one too many, the next plan fails again and names it.
	for _, found := range [][]deferral{unplanned, partlyPlanned} {
		if len(found) > 0 {
			return found, nil
		}
	}
	if unsettled != nil {
		return nil, unsettled
	}
	return untraced, nil
}

// pendingBehind is the last resort for a gate whose reads are all known. A function
// or a type conversion can make a whole value unknown for the sake of one part.
func pendingBehind(s *search, gate *graph.Gate, plan *tfplan.Plan) []deferral {
	needs := slices.DeleteFunc(gate.Behind(), func(node *graph.Node) bool {
		return node == gate.Node || s.wasApplied(node) ||
			!slices.ContainsFunc(plan.For(node.Address), func(c tfplan.Change) bool { return tfplan.UnknownAt(c.Change, nil) })
	})
	if len(needs) > 0 && gate.Fresh == "" {
		return []deferral{
			{node: gate.Node, needs: needs, reason: fmt.Sprintf("%s is known once %s is applied.", gate,
				addr.Listed(graph.AddressesOf(needs)))},
		}
	}
	if awaited, ok := upstreamAbove(s, gate.Node); ok {
		return []deferral{{node: gate.Node, reason: fmt.Sprintf("%s is known once %s.", gate, awaited)}}
	}
	return nil
}

// upstreamAbove says which other root's change a node of a preview depends on, if any.
func upstreamAbove(s *search, node *graph.Node) (string, bool) {
	above := graph.Upstream(node)
	for _, upstream := range s.Upstream {
		if above[upstream.Node] {
			return fmt.Sprintf("root %s is applied, which changes its output %q", upstream.Root, upstream.Output), true
		}
	}
	return "", false
}

func wasPlanned(s *search, node *graph.Node, plan *tfplan.Plan) bool {
	if node.Kind != graph.Call && !node.IsTargetable() {
		return false
	}
	return slices.ContainsFunc(s.inv.Graph.Select(node.Address),
		func(n *graph.Node) bool { return len(plan.For(n.Address)) > 0 })
}

// pendingSources returns the deferral of a gate that reads something about to change.
func pendingSources(s *search, gate *graph.Gate, plan *tfplan.Plan) (b deferral, found bool, err error) {
	if reason, waits := awaitsUpstream(s.Upstream, gate, tfplan.UnknownAt); waits {
		return deferral{node: gate.Node, reason: reason}, true, nil
	}
	b.node = gate.Node
	var unknownFound bool
	for _, read := range gate.Sources() {
		for _, change := range plan.For(read.Node.Address) {
			if !change.Alters() || !read.Covers(change.Address) {
				continue
			}
			unknown := read.Role == graph.Postpones || tfplan.UnknownAt(change.Change, read.Path)
			if s.Applied[change.Address.String()] || change.IsForcedBy(read.Node.FreshArguments) {
				if unknown {
					err = neverSettles(gate, read, change)
				}
				continue
			}
			if !unknown && gate.Kind != graph.FileGate {
				continue
			}
			if !unknownFound {
				b.reason = reasonFor(gate, read, change.Address.String(), change.Participle(), unknown)
			}
			unknownFound, b.needs = true, append(b.needs, read.Node)
		}
	}
	if unknownFound {
		return b, true, nil
	}
	// A data source may be put off for a reason that its reads do not show.
	for _, read := range gate.Reads {
		if read.Node.Kind == graph.Data && err == nil &&
			slices.ContainsFunc(plan.For(read.Node.Address), func(c tfplan.Change) bool { return c.Actions.Read() }) {
			b.needs = slices.DeleteFunc(pendingAbove(read.Node, plan), s.wasApplied)
			b.reason = fmt.Sprintf("%s reads %s, which cannot be read until what it depends on is applied.", gate, read)
			return b, len(b.needs) > 0 || len(s.Upstream) > 0, nil
		}
	}
	return b, false, err
}

// failedResources finds the resources that an error is about, if each has a
// dependency that is still to be applied.
func failedResources(s *search, d *tfdiag.Diagnostic, plan *tfplan.Plan) []deferral {
	var suspects []*graph.Node
	if address, err := addr.Parse(d.Address); err == nil && s.inv.Graph.Resource(address) != nil {
		node := s.inv.Graph.Resource(address)
		// An error that points at one argument says that the argument is wrong.
		if header := node.Range(); d.File == "" || (d.File == header.Filename && d.Line == header.Start.Line) {
			suspects = append(suspects, node)
		}
	} else if d.Address == "" {
		suspects = frontier(s, plan)
	}
	var found []deferral
	for _, node := range suspects {
		needs := slices.DeleteFunc(pendingDependencies(node, plan), s.wasApplied)
		awaited, _ := upstreamAbove(s, node)
		if len(needs) > 0 {
			awaited = addr.Listed(graph.AddressesOf(needs)) + " is applied"
		}
		if awaited == "" || graph.IsLogical(node.Provider.Source) && node.Kind == graph.Managed {
			return nil
		}
		reason := fmt.Sprintf("%s (%s) cannot be planned yet, and is tried again once %s.", node,
			tfconfig.Place(node.Range()), awaited)
		found = append(found, deferral{node: node, reason: reason, needs: needs})
	}
	return found
}

// pendingDependencies leaves out what only a node's provider depends on: a server
// that has an unrelated update pending is no reason to expect a cure.
func pendingDependencies(node *graph.Node, plan *tfplan.Plan) []*graph.Node {
	own := graph.Reach(node.Deps, func(dep *graph.Node) []*graph.Node {
		if dep.Kind == graph.Provider {
			return nil
		}
		return dep.Deps
	})
	return slices.DeleteFunc(pendingAbove(node, plan), func(above *graph.Node) bool { return !own[above] })
}

// frontier returns the resources where a failed plan stopped: those that it lacks
// although it has everything that they depend on.
func frontier(s *search, plan *tfplan.Plan) []*graph.Node {
	missing := slices.DeleteFunc(ready(s).Sorted(), func(node *graph.Node) bool {
		return node.Kind != graph.Managed || node.IsOrphan() || len(plan.For(node.Address)) > 0 || s.inv.IsSwitchedOff(node)
	})
	var users []*graph.Node
	for _, node := range missing {
		users = append(users, node.Users...)
	}
	behind := graph.Downstream(users...)
	return slices.DeleteFunc(missing, func(node *graph.Node) bool { return behind[node] })
}
