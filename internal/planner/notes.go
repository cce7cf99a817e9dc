package planner

import (
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
)

// deferEverything is for a stage that comes before the one that the gates need.
func deferEverything(s *search, reason string) {
	s.narrowed = true
	s.add(deferAll(s, reason, func(*graph.Node) bool { return true })...)
}

func noteDeferred(s *search, d *draft, next *stage.Stage) error {
	if next.Waits = waits(s); d.goal == refreshing {
		next.Final = true // nothing is created for what waits
		return nil
	}
	if next.Unevaluated = unevaluated(s); s.tooLong && d.goal == partial {
		next.Notes = append(next.Notes, "There are too many separate resources to name on a command line, "+
			"so this stage holds only what the waiting ones need.")
	}
	return nil
}

// noteUnheld tells of the changes that a gate needs, so that no rule could hold them.
func noteUnheld(s *search, d *draft, next *stage.Stage) (err error) {
	next.Warnings = d.servers.Warnings
	users := deferredUsers(s, false)
	for _, change := range d.Plan.Effective() {
		block := change.Address.Block()
		if node := s.Graph.Resource(block); node != nil && change.Alters() && !change.Actions.Delete() &&
			len(node.FreshArguments()) > 0 {
			next.Repeats = append(next.Repeats, block)
			next.Warnings = append(next.Warnings, fmt.Sprintf("%s changes in every plan, "+
				"and deferred work depends on it, so it runs in each stage.", change.Address))
		}
		if referring := users[block.String()]; loses(s.Graph.Resource(block), change) && len(referring) > 0 {
			next.Warnings = append(next.Warnings, fmt.Sprintf("%s is %s now, while %s still refers to it "+
				"and can only be planned afterwards.", change.Address, change.Participle(),
				addr.Listed(graph.AddressesOf(referring))))
		}
	}
	next.Repeats = addr.Distinct(next.Repeats)
	next.Owed, err = triggered(s, d.Plan)
	for _, owed := range next.Owed {
		next.Notes = append(next.Notes, fmt.Sprintf("%s will be replaced in a later stage, triggered by %s.", owed.Address,
			owed.Trigger))
	}
	return err
}

func noteRepeated(s *search, d *draft, next *stage.Stage) error {
	for _, change := range d.Plan.Effective() {
		if change.Alters() && s.Applied[change.Address.String()] {
			next.Warnings = append(next.Warnings, fmt.Sprintf("%s was applied in an earlier stage, "+
				"and changes again: it differs in every plan.", change.Address))
		}
	}
	return nil
}

func noteRemoteGates(s *search, _ *draft, next *stage.Stage) error {
	if s.Execution != Remotely {
		return nil
	}
	if gates := s.Graph.Forecast().Gates; len(gates) > 0 {
		next.Notes = append(next.Notes, fmt.Sprintf("This root uses remote execution, so the command is passed through "+
			"without stages, although %s reads %s. `tfstage explain` shows what to -target first.", gates[0].Gate,
			gates[0].Causes[0]))
	}
	return nil
}

// waits lists each deferred resource once, under the first reason that reaches it.
func waits(s *search) []stage.Wait {
	var reasons []string
	nodes := map[string][]*graph.Node{}
	for _, b := range s.deferred.list {
		if nodes[b.reason] == nil {
			reasons = append(reasons, b.reason)
		}
		nodes[b.reason] = append(nodes[b.reason], b.node)
	}
	var all []stage.Wait
	listed := graph.Set{}
	for _, reason := range reasons {
		wait := stage.Wait{Reason: reason}
		for _, node := range s.inv.Downstream(nodes[reason]...).Sorted() {
			if node.IsTargetable() && s.inv.Includes(node) && !listed[node] && !s.inv.IsSwitchedOff(node) {
				listed[node], wait.Deferred = true, append(wait.Deferred, node.Address)
			}
		}
		if len(wait.Deferred) > 0 || len(all) == 0 {
			all = append(all, wait)
		}
	}
	return all
}

// unevaluated lists the root outputs that a targeted plan leaves stale: those
// that depend on something left out, or on no resource at all.
func unevaluated(s *search) []string {
	planned := ready(s)
	if s.narrowed {
		planned = needed(s)
	}
	var names []string
	for _, node := range s.inv.Graph.Root.Nodes {
		if node.Kind != graph.Output {
			continue
		}
		resources := slices.DeleteFunc(graph.Upstream(node).Sorted(), func(n *graph.Node) bool { return !n.IsTargetable() })
		if s.deferred.nodes[node] || len(resources) == 0 ||
			slices.ContainsFunc(resources, func(n *graph.Node) bool { return !planned[n] }) {
			names = append(names, node.ShortName())
		}
	}
	return names
}
