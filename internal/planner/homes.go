package planner

import (
	"fmt"
	"maps"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// housedIn returns the states that a home of this root holds. One that another root
// makes for itself only has the same name.
func housedIn(s *search, home homes.Home) []stage.Housed {
	return lists.Where(s.Homes[home], func(h stage.Housed) bool { return h.Maker == "" || h.Maker == s.Name })
}

// holdsHome asks the state, since a resource that has left the code is about to be deleted.
func holdsHome(s *search) bool {
	if !s.MayHoldHome {
		return false
	}
	state, err := s.tf.State()
	if err != nil {
		return true
	}
	wanted := slices.Collect(maps.Keys(s.Homes))
	held := homes.SortsOf(maps.Keys(s.Homes)).Held(s.Graph, s.Values, state)
	return slices.ContainsFunc(held, func(home homes.Home) bool {
		if sketch.IsExact(home.Name) {
			return len(housedIn(s, home)) > 0
		}
		return slices.ContainsFunc(wanted, func(known homes.Home) bool {
			return known.Kind == home.Kind && sketch.Overlap(known.Name, home.Name)
		})
	})
}

// whyKept ends a sentence about another root's state, unless that state may go.
func whyKept(s *search, housed stage.Housed, advice string) string {
	if empty, err := housed.IsEmpty(); err != nil {
		return fmt.Sprintf("the state of root %s, which cannot be read: %v.", housed.Root, err)
	} else if !empty && (s.Mode != stage.Destroy || s.Applies) { // a plan comes before that root's destroy
		return fmt.Sprintf("the state of root %s, which is not empty. %s", housed.Root, advice)
	} else if s.Applies && housed.RunsBeside != nil && housed.RunsBeside(s.Name) {
		return fmt.Sprintf("the state of root %s, which this run may store at the same time. "+
			"Give one of the two roots `depends_on` the other, or run with -jobs=1.", housed.Root)
	}
	return ""
}

// whyKeptForStray does the same for a root's other workspaces. No run empties them, so a plan is refused too.
func whyKeptForStray(housed stage.Housed) string {
	if housed.StrayWorkspace == nil {
		return ""
	}
	switch name, err := housed.StrayWorkspace(); {
	case err != nil:
		return fmt.Sprintf("the other workspaces of root %s, which cannot be read: %v.", housed.Root, err)
	case name != "":
		return fmt.Sprintf("the workspace %q of root %s, which is not empty. "+
			"Destroy what it holds first, or move its state to another backend.", name, housed.Root)
	}
	return ""
}

// deletesHome keeps the place that holds a state.
func deletesHome(s *search, d *draft) error {
	cleared := map[string]bool{} // a root's bucket and lock table go together, and asking starts Terraform
	for _, change := range d.Plan.Effective() {
		home, deleted := homes.Deleted(change)
		if !deleted {
			continue
		}
		what := fmt.Sprintf("%s would be %s, and that %s", change.Address, change.Participle(), home)
		for _, housed := range lists.Except(housedIn(s, home), func(h stage.Housed) bool { return cleared[h.Root] }) {
			why := ""
			if housed.Root != s.Name {
				why = whyKept(s, housed, "Destroy that root first, or move its state to another backend.")
			} else if s.Outside == "" {
				return stage.Refuse(stage.HoldsState, "%s serves this root's own state.", what).
					Advise("To destroy everything, with the state taken out first:", []string{"destroy", "-bootstrap"}).
					Advise("To keep the rest, move the state to another backend first:", []string{"init", "-migrate-state"})
			}
			if why == "" {
				why = whyKeptForStray(housed)
			}
			if why != "" {
				return stage.Refuse(stage.HoldsState, "%s serves %s", what, why)
			}
			cleared[housed.Root] = true
		}
	}
	return nil
}

// erasesState keeps a state from a change that only looks harmless.
func erasesState(s *search, d *draft) error {
	for _, change := range d.Plan.Effective() {
		for _, erased := range homes.Erased(change) {
			if housed := housedIn(s, erased.Key); len(housed) > 0 {
				return stage.Refuse(stage.HoldsState, "%s would erase the %s, which holds the state of root %s. "+
					"Give it `lifecycle { ignore_changes = [%s] }`, or use consul_keys, which leaves other keys alone.",
					change.Address, erased.Key, housed[0].Root, erased.Argument)
			}
		}
	}
	return nil
}

// overwritesState keeps a state from a resource that manages its very object.
func overwritesState(s *search, d *draft) error {
	const advice = "The backend needs no such resource. Put a `removed` block with `destroy = false` in its place, " +
		"or take it out of both the code and the state."
	for _, change := range d.Plan.Effective() {
		for _, object := range homes.Overwritten(change) {
			for _, housed := range housedIn(s, object) {
				why := ""
				// Terraform stores its own state last, but only if it differs. It does once the resource comes or goes.
				if housed.Root == s.Name && (change.Creates() == change.Deletes() || object.IsStoredOnlyIfUntouched()) {
					why = "this root's own state. " + advice
				} else if housed.Root != s.Name {
					why = whyKept(s, housed, advice)
				}
				if why != "" {
					return stage.Refuse(stage.HoldsState, "%s would be %s, and that %s holds %s", change.Address,
						change.Participle(), object, why)
				}
			}
		}
	}
	return nil
}

// lostHome does not make a home again unasked: the roots in it would start from nothing.
func lostHome(s *search, d *draft) error {
	for _, change := range lists.Where(d.Plan.Effective(), tfplan.Change.Creates) {
		home, _ := homes.Of(change.Address.Type, change.After)
		housed := housedIn(s, home)
		if len(housed) > 0 && !s.MayBootstrap && slices.ContainsFunc(s.vanished, change.Address.Equal) {
			return stage.Refuse(stage.HoldsState, "%s has vanished, and that %s served the state of root %s, which may be lost.",
				change.Address, home, housed[0].Root).
				Advise("To make it again, empty:", []string{"apply", "-bootstrap"})
		}
	}
	return nil
}

// makesNoHome is for a name that the files did not settle, and that turns out to be another.
func makesNoHome(s *search, d *draft) error {
	if s.Outside == "" {
		return nil
	}
	state, err := s.tf.State()
	if err != nil {
		return err
	}
	made := slices.Collect(maps.Keys(homes.In(state)))
	for _, change := range d.Plan.Changes {
		if home, makes := homes.Of(change.Address.Type, change.After); makes {
			made = append(made, home)
		}
	}
	if slices.ContainsFunc(made, func(home homes.Home) bool {
		return home.Kind != homes.LockTable && (home.Name == "" || len(housedIn(s, home)) > 0)
	}) {
		return nil
	}
	return stage.Refuse(stage.HoldsState, "no resource here turns out to make the place of the state %s.", s.Outside)
}

// noteBootstrap turns the last stage on a private state into the one before the move.
func noteBootstrap(s *search, d *draft) error {
	if s.Outside == "" {
		return nil
	}
	d.narrowed = true
	d.next.Kind, d.next.Final, d.next.HasChanges, d.next.Rendering = stage.Bootstrap, false, true, nil
	if d.HasChanges {
		d.next.Rendering = d.rendering()
	}
	rest := lists.Except(lists.Except(s.Graph.Managed(), s.inv.Includes), s.inv.IsSwitchedOff)
	d.next.Waits = []stage.Wait{{Deferred: graph.AddressesOf(rest), Reason: fmt.Sprintf(
		"This stage makes the backend, on a private state. That state then moves to %s.", s.Outside)}}
	d.next.Unevaluated = lists.Keys(s.Graph.Root.Outputs)
	return nil
}

// noteBackendLast turns the last stage in the backend into the one before the state is taken out.
func noteBackendLast(s *search, d *draft) error {
	if next := &d.next; s.KeepsBackend && next.Final {
		next.Final, next.Kind, next.Rendering = false, stage.Bootstrap, tfdiag.AllWithout(next.Rendering, tfdiag.Targeting)
		next.Waits = append(next.Waits, stage.Wait{Reason: "The backend goes last, once the state has been taken out of it."})
	}
	return nil
}

// BackendTargets names what a backend needs. Of a block with many buckets it names only the backend's,
// although a fitting that refers to the block brings them all.
func BackendTargets(g *graph.Graph, values *eval.Module, made []homes.Made) []addr.Address {
	inv := &inventory.Inventory{Graph: g, Values: values}
	inv.Load(&tfstate.State{})
	return narrow(targetsFor(inv, graph.SetOf(homes.Needed(g, made)...), nil, nil),
		lists.Map(made, func(m homes.Made) addr.Address { return m.Address }))
}
