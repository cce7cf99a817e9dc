package planner

import (
	"cmp"
	"slices"

	"tfstage.internal/tfstage/internal/diff"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// With -refresh=changed, guard plans refresh what the gates read, and the stage is planned without a
// refresh. That plan stands if a refresh of just what it changes finds nothing. In doubt, all is refreshed.

// hasChangedServer reports whether this run has changed what a provider reads. The state
// may then have objects that went with the old server, and nothing else would show it.
func hasChangedServer(s *search) bool {
	return slices.ContainsFunc(graph.NodesOf(lists.FlatMap(s.Graph.ProviderGates(), (*graph.Gate).Sources)), s.wasApplied)
}

// hasDriftedSource reports whether a guard plan found a server gone, or other than the state has it.
func hasDriftedSource(d *draft) bool {
	return len(d.gates) > 0 && len(d.Plan.Vanished) > 0 || slices.ContainsFunc(d.gates, func(gate *graph.Gate) bool {
		return slices.ContainsFunc(gate.Sources(), func(read graph.Read) bool {
			return slices.ContainsFunc(d.Plan.Drift, func(c tfplan.Change) bool {
				return c.Address.Block().Equal(read.Node.Address) && tfplan.DiffersAt(c.Change, read.Path)
			})
		})
	})
}

// planDrifted plans, with a refresh, what changes and what uses the objects that have drifted.
func planDrifted(s *search) *draft {
	if s.drifted == nil || len(s.deferrals) > 0 {
		return nil
	}
	d := narrowedTo(whole, stage.Normal, s.drifted)
	d.request.Replaces = s.Replaces
	return d
}

// refreshChanged asks for another plan unless what this one changes is as the state has it.
func refreshChanged(s *search, d *draft) error {
	existing := tfplan.AddressesOf(lists.Except(d.Plan.Effective(),
		func(c tfplan.Change) bool { return c.Actions.Create() }))
	if s.Refresh != Changed || len(existing) == 0 {
		return nil
	}
	s.Refresh = Everything
	if isTooLong(existing) {
		return errAgain
	}
	found, err := s.tf.Plan(stage.Request{
		Selection: stage.Selection{Mode: stage.RefreshOnly, Targets: existing}, Guard: true, Aside: true,
		Suffices: func(outline *tfplan.Plan) bool { return !outline.Drifted },
	})
	if tfdiag.FailureIn(err) != nil || (err == nil && found.Failed) {
		return errAgain // it may be for the targets, as with a move: the full plan will tell
	} else if err != nil {
		return err
	}
	drifted := tfplan.AddressesOf(lists.Where(found.Plan.Drift, diff.IsDrift))
	if len(drifted) == 0 {
		s.Refresh = Changed
		return nil
	}
	// A stage of its own is not worth it after another, and would run twice what changes in every plan.
	if d.goal != whole || s.Stages > 0 || s.IsLimited() ||
		len(s.repeating()) > 0 || slices.ContainsFunc(s.Graph.Managed(), (*graph.Node).IsTriggeredByData) {
		return errAgain
	}
	err = s.loadState()
	users := graph.Behind(lists.FlatMap(drifted, s.Graph.Select))
	targets := slices.Concat(tfplan.AddressesOf(d.Plan.Effective()), targetsFor(s.inv, users, nil, s.inv.Moving()))
	if targets = lists.Except(targets, stage.Nothing.Equal); !isTooLong(targets) {
		s.drifted = targets
	}
	return cmp.Or(err, errAgain)
}

func noteRefresh(s *search, d *draft) error {
	if s.sparesRefresh && len(d.servers.Warnings) > 0 {
		d.warn("Only a full refresh shows what went with that server. After -refresh=false, or a run that stops, " +
			"apply again without -refresh.")
	}
	if d.goal == whole && d.narrowed && s.drifted != nil {
		d.next.Waits = []stage.Wait{
			{Reason: "Something that is about to change has drifted, so this stage is limited to it."},
		}
		d.next.Unevaluated = lists.Keys(s.Graph.Root.Outputs)
	} else if s.Refresh == Everything {
		return nil
	}
	d.note("Only what is about to change, and what providers read, was refreshed. Drift elsewhere was not looked for.")
	return nil
}
