package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/servers"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// unreachableObjects asks about the servers before a plan. A destroy makes none first.
func unreachableObjects(s *search, d *draft) error {
	q := s.question()
	if s.Mode == stage.Destroy && d.goal != guarding {
		q.Touched, q.Unrefreshed = s.inv.Destroys, d.goal == destroying && d.request.NoRefresh
	}
	_, err := servers.Ask(q)
	return err
}

// lostServers asks about the servers that a stage takes away, or found gone.
func lostServers(s *search, d *draft) (err error) {
	q := s.question()
	q.Plan = d.Plan
	d.servers, err = servers.Ask(q)
	return err
}

// lostLookups asks about the servers that data sources name. A preview does not read those of other roots.
func lostLookups(s *search, d *draft) error {
	if s.IsPreview {
		return nil
	}
	return servers.AskOfLookups(s.question(), d.Draft)
}

// guessThatDeletes lets nothing be lost for a stage that may not help.
func guessThatDeletes(s *search, d *draft) error {
	cause := guess(s)
	if cause == nil || len(s.Upstream) > 0 {
		return nil
	}
	lost := lists.Where(d.Plan.Effective(), func(c tfplan.Change) bool { return loses(s.Graph.Resource(c.Address), c) })
	if len(lost) == 0 {
		return nil
	}
	addresses := tfplan.AddressesOf(lost)
	refusal := stage.Refuse(stage.GuessDeletes, "a stage might cure that error, but it would delete or replace %s, "+
		"and nothing is deleted on a guess.", addr.Listed(addresses)).
		Advise("If that is meant, apply it first:", stage.Targeting("apply", addresses))
	refusal.After = d.failure(*cause)
	return refusal
}

// loses reports whether a change deletes anything. A script that is only run again does not.
func loses(node *graph.Node, change tfplan.Change) bool {
	return change.Deletes() && (node == nil || !node.IsScript() || !change.Creates())
}

// servesOthers keeps a server while another root has objects on it. A user who targets it is taken to know.
func servesOthers(s *search, d *draft) error {
	if len(s.Served) == 0 || len(s.Targets) > 0 || s.Mode != stage.Normal {
		return nil
	}
	if d.goal != whole || slices.ContainsFunc(d.Plan.Changes, tfplan.Change.Deletes) { // else nothing can go
		if err := s.loadState(); err != nil {
			return err
		}
	}
	q := s.question()
	q.Plan = d.Plan
	for _, served := range s.Served {
		what, withdraws := servers.Withdraws(q, served)
		if !withdraws {
			continue
		}
		objects, err := served.Objects()
		if err != nil {
			return stage.Refuse(stage.ServesOthers, "%s, and whether root %s has objects there cannot be told: %v.", what,
				served.Root, err)
		}
		if len(objects) > 0 {
			refusal := stage.Refuse(stage.ServesOthers,
				"%s, while root %s has %s there. Its %s takes its server from the output %q.",
				what, served.Root, addr.Listed(objects), served.Provider, served.Output).
				Advise("Destroy them first. A later apply of that root creates again what is still configured:",
					stage.Targeting("destroy", objects)).
				Advise("If they may simply go with the server, forget them instead:",
					stage.Forgetting(objects))
			refusal.Spell = served.Spell
			return refusal
		}
	}
	return nil
}

// protectedUsers refuses a stage that would get round the prevent_destroy of a deferred resource. Terraform has
// checked that of one which is only held back.
func protectedUsers(s *search, d *draft) error {
	users := deferredUsers(s, false)
	for _, change := range lists.Where(d.Plan.Effective(), tfplan.Change.Deletes) {
		unplanned := lists.Except(users[change.Address.Block().String()], s.heldBack.Has)
		if user, found := lists.Find(unplanned, s.inv.IsProtected); found {
			return stage.Refuse(stage.Protected, "%s must be %s before %s can be planned. That resource refers to it "+
				"and has prevent_destroy (%s), which cannot be checked until it is too late.",
				change.Address, change.Participle(), user, user.Place())
		}
	}
	return nil
}

// noProgress is why a run ends: each stage but the last must change something new.
func noProgress(s *search, d *draft) error {
	isNew := func(c tfplan.Change) bool { return !s.Applied[c.Address.String()] }
	switch {
	case !d.narrowed || len(s.Upstream) > 0 || slices.ContainsFunc(d.Plan.Effective(), isNew):
		return nil
	case d.goal == destroying:
		return stage.Refuse(stage.NoProgress, "no stage gets any further: a targeted destroy plans nothing.")
	case guess(s) != nil:
		return d.failure(*guess(s))
	}
	return stage.Refuse(stage.NoProgress, "no stage gets any further: %s\nNothing that can be targeted now changes that. "+
		"If it is in a module whose keys are not known yet, or is left out by -target or -exclude, "+
		"apply it by its full address first.", s.deferrals[0].reason)
}
