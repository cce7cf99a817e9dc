package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/servers"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
)

// unreachableObjects asks about the servers before a plan. A destroy makes none first.
func unreachableObjects(s *search, d *draft) error {
	q := s.question()
	if d.goal == destroying {
		q.Touched = s.inv.Destroys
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

// guessThatDeletes lets nothing be lost for a stage that may not help.
func guessThatDeletes(s *search, d *draft) error {
	if cause := guess(s); cause != nil && len(s.Upstream) == 0 &&
		slices.ContainsFunc(d.Plan.Effective(), tfplan.Change.Deletes) {
		return d.failure(*cause)
	}
	return nil
}

// protectedUsers refuses a stage that would get round the prevent_destroy of a deferred resource.
func protectedUsers(s *search, d *draft) error {
	users := deferredUsers(s, false)
	for _, change := range d.Plan.Effective() {
		for _, user := range users[change.Address.Block().String()] {
			if change.Deletes() && s.inv.IsProtected(user) {
				return stage.Refuse(stage.Protected, "%s must be %s before %s can be planned. That resource refers to it "+
					"and has prevent_destroy (%s), which cannot be checked until it is too late.",
					change.Address, change.Participle(), user, tfconfig.Place(user.Range()))
			}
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
		"apply it by its full address first.", s.deferred.list[0].reason)
}
