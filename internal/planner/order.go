package planner

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/servers"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Terraform passes create_before_destroy on to all that a resource depends on, but not from a resource that the
// targets leave out. A replacement then deletes first, or forms a cycle with objects that the state orders as before.

// passOrderOn plans such a stage again, from a copy in which the setting is written where Terraform would put it.
func passOrderOn(s *search, d *draft) error {
	if !mayLoseOrder(d) || s.losesOrder || (d.goal == guarding && !d.Failed) || s.MayNeedTunnel || needsTunnel(s, d) ||
		slices.ContainsFunc(d.Errors(), (*tfdiag.Diagnostic).MayBeCurable) {
		return nil
	}
	// What goes with its server has nothing to gain, and two servers of one name can seldom exist together.
	all := creatingFirst(s)
	heirs, allowed := heirsOf(lists.Except(all, behindLostServers(s, d).Has)), graph.Untied(all...)
	if d.Failed { // a cycle needs all that the state has
		heirs = allowed
	}
	if len(deletedFirst(s, d.Plan, heirs)) == 0 {
		return nil
	}
	// The calls of a module share its code, so the copy may give the setting to more than Terraform would.
	own := d.Plan
	describe := func(c tfplan.Change) string {
		if c.Actions.Replace() && allowed[s.Graph.Resource(c.Address)] {
			return c.Address.String()
		}
		return c.String()
	}
	d.request.CreateFirst = lists.Except(heirs.Managed(), s.deferred.Has)
	switch err := makePlan(s, d); {
	case err == nil && !d.Failed && haveSameActions(own, d.Plan, describe):
		return unsettledProviders(s, d)
	case err != nil && !errors.Is(err, stage.ErrNoStandIn) && tfdiag.FailureIn(err) == nil:
		return err
	}
	s.losesOrder = true // the real code has the last word
	return errAgain
}

// noteLostOrder tells where a replacement still deletes first only because of the targets.
func noteLostOrder(s *search, d *draft) error {
	if !mayLoseOrder(d) {
		return nil
	}
	from := creatingFirst(s)
	for _, change := range deletedFirst(s, d.Plan, heirsOf(from)) {
		node := s.Graph.Resource(change.Address)
		user, _ := lists.Find(from, graph.Downstream(node).Has)
		d.warn("%s is deleted before it is created again, because %s is not in this stage and cannot pass on its "+
			"create_before_destroy. To keep that order, set it on %s too.", change.Address, user, node.WithPlace())
	}
	return nil
}

// mayLoseOrder spares most stages the walks of the graph.
func mayLoseOrder(d *draft) bool {
	return d.narrowed && slices.ContainsFunc(d.Plan.Effective(), deletesFirst)
}

// creatingFirst lists the resources of the run that set create_before_destroy.
func creatingFirst(s *search) []*graph.Node {
	return lists.Where(s.Graph.Managed(), func(node *graph.Node) bool {
		value, _ := tfconfig.Constant(node.Block.Lifecycle("create_before_destroy"), cty.Bool)
		return value == cty.True && s.inv.Includes(node)
	})
}

// heirsOf returns what some resources rely on to be created first. Terraform goes further, to no purpose: to what
// their providers read, and to a file, whose successor is then deleted in its place.
func heirsOf(resources []*graph.Node) graph.Set {
	return graph.SetOf(lists.Except(graph.UpTo(resources, graph.Provider).Managed(), (*graph.Node).IsFile)...)
}

func deletesFirst(c tfplan.Change) bool { return c.Actions.DestroyBeforeCreate() }

func deletedFirst(s *search, plan *tfplan.Plan, among graph.Set) []tfplan.Change {
	return lists.Where(plan.Effective(), func(c tfplan.Change) bool {
		return deletesFirst(c) && among[s.Graph.Resource(c.Address)]
	})
}

func behindLostServers(s *search, d *draft) graph.Set {
	lost := lists.Where(s.inv.Gates, func(gate *graph.Gate) bool { return servers.LosesServer(gate, d.Plan) })
	return graph.Downstream(nodesOf(lost)...)
}
