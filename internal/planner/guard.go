package planner

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfstate"
)

// planGuard closes the nearest provider gates that the files and the state show to be
// unsettled, and asks for a plan of just the sources of the others.
func planGuard(s *search) *draft {
	mode := stage.Normal
	if s.Mode == stage.RefreshOnly { // nothing is going to create a source, so only what exists counts
		mode = s.Mode
		_ = sourcelessProviders(s, nil) // a plan follows anyway
	}
	s.settle(nil)
	next := foremost(s.unsettled)
	if len(next) == 0 {
		// What is left is on a cycle. Terraform reports it, unless it leads through an action's trigger.
		s.add(lists.FlatMap(s.unsettled, func(gate *graph.Gate) []deferral { return closedWithoutPlan(s, gate) })...)
		return nil
	}
	// Sources behind another gate may have gone with their server, which only a refresh shows.
	refresh := !s.NoRefresh && (s.refreshGuards || s.Mode == stage.Destroy || len(s.unsettled) < len(s.inv.Gates))
	sources := graph.Set{}
	for _, gate := range next {
		reads := gate.Sources()
		if mode == stage.RefreshOnly || s.add(closedWithoutPlan(s, gate)...) {
			reads = lists.Where(gate.Files(), func(read graph.Read) bool { return len(s.inv.Covered(read)) > 0 })
		}
		maps.Copy(sources, graph.SetOf(graph.NodesOf(reads)...))
	}
	if len(sources) == 0 {
		s.settle(next)
		return planGuard(s)
	}
	// Only a refresh shows that a file is missing, as every generated one is in a new checkout.
	refresh = refresh || slices.ContainsFunc(sources.Sorted(), (*graph.Node).IsFile)
	avoid := s.inv.Downstream(nodesOf(s.unsettled)...)
	maps.Copy(avoid, s.deferred)
	above, moving := graph.Upstream(sources.Sorted()...), s.inv.Moving()
	isAbove := func(object *tfstate.Object) bool { return above[s.inv.NodeOf[object]] }
	own := lists.Where(moving, isAbove)
	maps.Copy(sources, s.inv.NodesOf(own))
	d := narrowedTo(guarding, mode, targetsFor(s.inv, sources, avoid, own))
	d.gates, d.request.Guard, d.request.NeedsDrift = next, true, s.Refresh != Everything
	d.request.Replaces, d.request.NoRefresh = s.Replaces, !refresh
	if len(own) < len(moving) {
		// Terraform would insist on planning the other moved resources too, and so
		// configure their providers. It cannot miss what its state does not have.
		d.request.State = s.inv.State.Without(lists.Except(moving, isAbove))
	}
	if !refresh && len(moving)+len(s.Replaces)+len(s.Upstream) == 0 {
		d.digest = guardDigest(s, d, above)
	}
	if d.digest != "" && slices.Contains(s.Quiet, d.digest) {
		s.quiet = append(s.quiet, d.digest)
		s.settle(next)
		return planGuard(s)
	}
	return d
}

// withoutGuard goes on, where it can, from a guard plan that gave no answer: every provider
// then waits. What stops an apply need not stop a destroy.
func withoutGuard(s *search, err error) error {
	if errors.Is(err, errAgain) {
		return err
	} else if errors.Is(err, stage.ErrNoStandIn) && s.Mode == stage.RefreshOnly { // the refresh itself shows a lost file
		s.unsettled = nil
		return errAgain
	}
	s.movesFirst = errors.Is(err, stage.ErrNoStandIn)
	isVerdict := errors.As(err, new(*stage.Refusal)) || tfdiag.FailureIn(err) != nil
	if !s.movesFirst && (s.Mode != stage.Destroy || !isVerdict || tfdiag.Says(err, tfdiag.Locked, tfdiag.NeedsInit)) {
		return err
	}
	for _, gate := range s.inv.Gates {
		s.add(because(gate.Node, nil, "%s cannot be checked until the moves are recorded.", gate)...)
	}
	s.unguarded = true
	return errAgain
}

// waitsInVain starts over, with guards that refresh, when a provider waits for a change
// that a refreshed plan does not hold, because it has been made outside Terraform.
func waitsInVain(s *search, d *draft) error {
	isComing := func(source *graph.Node) bool { return s.deferred[source] || d.Plan.Alters(source.Address) }
	inVain := !d.Failed && !s.refreshGuards && !s.NoRefresh && slices.ContainsFunc(s.deferrals, func(b deferral) bool {
		return b.node.Kind == graph.Provider && len(b.needs) > 0 && !slices.ContainsFunc(b.needs, isComing)
	})
	if !inVain {
		return nil
	}
	// A server that has vanished looks like that too, and would then look settled.
	err := lostServers(s, d)
	s.refreshGuards = true
	s.begin()
	return cmp.Or(err, errAgain)
}

// foremost returns the gates that lie behind none of the others, so that their
// sources can be planned without configuring a provider that may have to wait.
func foremost(gates []*graph.Gate) []*graph.Gate {
	behind := graph.Behind(nodesOf(gates))
	return lists.Except(gates, func(gate *graph.Gate) bool { return behind[gate.Node] })
}

func nodesOf(gates []*graph.Gate) []*graph.Node {
	return lists.Map(gates, func(gate *graph.Gate) *graph.Node { return gate.Node })
}
