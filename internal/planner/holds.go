package planner

import (
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// stakes is what the hold rules weigh a change against.
type stakes struct {
	needed, repeating graph.Set
	// users and triggered have, by block, the deferred resources that refer to it or that it replaces.
	users     map[string][]*graph.Node
	triggered map[string]addr.Address
	// guessing is set when the stage is only hoped to cure an error.
	guessing, minimal bool
}

// A hold rule gives the reason why a resource's changes must wait, or none.
type hold func(at stakes, node *graph.Node, changes []tfplan.Change) string

func triggersDeferred(at stakes, node *graph.Node, _ []tfplan.Change) string {
	if replaced, fires := at.triggered[node.String()]; fires {
		return fmt.Sprintf("A change to %s replaces %s, which is deferred, so it waits too.", node, replaced)
	}
	return ""
}

func deletesReferred(at stakes, node *graph.Node, changes []tfplan.Change) string {
	if users := at.users[node.String()]; len(users) > 0 && slices.ContainsFunc(changes, tfplan.Change.Deletes) {
		return fmt.Sprintf("%s is deleted or replaced, and waits with %s, which refers to it.", node, users[0])
	}
	return ""
}

func deletesOnGuess(at stakes, node *graph.Node, changes []tfplan.Change) string {
	if at.guessing && slices.ContainsFunc(changes, func(c tfplan.Change) bool { return loses(node, c) }) {
		return "Nothing is deleted until every resource can be planned."
	}
	return ""
}

func changesEveryRun(at stakes, node *graph.Node, changes []tfplan.Change) string {
	if mayRepeat(at.repeating, node, changes) {
		return fmt.Sprintf("%s may change in every plan, and waits so that it runs only once.", node.WithPlace())
	}
	return ""
}

func mayRepeat(repeating graph.Set, node *graph.Node, changes []tfplan.Change) bool {
	return slices.ContainsFunc(changes, tfplan.Change.Alters) && (repeating[node] || node.IsTriggeredByData())
}

func notNeeded(at stakes, _ *graph.Node, _ []tfplan.Change) string {
	if at.minimal {
		return "-scope=minimal leaves it for a later stage."
	}
	return ""
}

// takeAlong keeps Terraform's order around a deletion that a gate needs: a cluster's nodes go before the
// cluster. What uses it is deleted first or, under create_before_destroy, also updated first.
func takeAlong(s *search, d *draft) error {
	for more := !d.Failed; more; {
		inStage, deleted, succeeded := needed(s), map[string]bool{}, map[string]bool{}
		for _, change := range d.Plan.Effective() {
			if node := s.Graph.Resource(change.Address); inStage[node] && loses(node, change) && !node.IsInert() {
				deleted[node.String()] = true
				succeeded[node.String()] = succeeded[node.String()] || change.Actions.CreateBeforeDestroy()
			}
		}
		if len(deleted) == 0 {
			return nil
		}
		rest := lists.Except(ready(s).Managed(), inStage.Has)
		onlyOnce := s.inv.Downstream(lists.Where(rest, func(node *graph.Node) bool {
			return mayRepeat(s.repeating(), node, d.Plan.For(node.Address))
		})...)
		found := lists.Where(lists.Except(rest, onlyOnce.Has), func(node *graph.Node) bool {
			return slices.ContainsFunc(d.Plan.For(node.Address), func(c tfplan.Change) bool {
				return (c.Deletes() || c.Actions.Update()) && slices.ContainsFunc(blocksUsedBy(s, node, true),
					func(used string) bool { return succeeded[used] || (deleted[used] && c.Deletes()) })
			})
		})
		s.along, more = append(s.along, found...), len(found) > 0
	}
	return nil
}

// holding applies the rules to each resource that changes and that no gate needs, until
// they hold no more: what is deferred may hold more in its turn.
func holding(rules ...hold) func(*search, *draft) error {
	return func(s *search, d *draft) error {
		before := len(s.deferrals)
		for more := !d.Failed; more; {
			owed, err := triggered(s, d.Plan)
			if err != nil {
				return err
			}
			at := stakes{
				needed(s), s.repeating(), deferredUsers(s, true), map[string]addr.Address{}, guess(s) != nil, s.Minimal,
			}
			for _, replacement := range owed {
				at.triggered[replacement.Trigger.Block().String()] = replacement.Address
			}
			var found []deferral
			for _, node := range lists.Except(s.inv.Resources(), at.needed.Has) {
				changes := d.Plan.For(node.Address)
				for _, rule := range rules {
					if reason := rule(at, node, changes); reason != "" && slices.ContainsFunc(changes, tfplan.Change.Acts) {
						found = append(found, deferral{node: node, reason: reason})
					}
				}
			}
			more = s.add(found...)
		}
		for _, node := range s.deferred.Managed() {
			s.heldBack[node] = s.heldBack[node] || (!d.Failed && len(d.Plan.For(node.Address)) > 0)
		}
		held := len(s.deferrals) > before
		s.narrowed = s.narrowed || (s.Minimal && held)
		return againIf(held)
	}
}

// deferredExisting lists the deferred resources that have objects.
func deferredExisting(s *search) []*graph.Node {
	return lists.Where(s.deferred.Managed(), func(n *graph.Node) bool {
		return len(s.inv.Objects[n]) > 0 && s.inv.Includes(n)
	})
}

// blocksUsedBy lists what a resource refers to. With recorded set, references that only the state still has count too.
func blocksUsedBy(s *search, node *graph.Node, recorded bool) []string {
	blocks := addr.Strings(graph.AddressesOf(node.RefersTo()))
	for _, object := range s.inv.Objects[node] {
		if recorded {
			blocks = append(blocks, object.Dependencies...)
		}
	}
	return lists.Distinct(blocks)
}

// deferredUsers maps each block to the deferred resources that exist and use it.
func deferredUsers(s *search, recorded bool) map[string][]*graph.Node {
	users := map[string][]*graph.Node{}
	for _, node := range deferredExisting(s) {
		for _, used := range blocksUsedBy(s, node, recorded) {
			users[used] = append(users[used], node)
		}
	}
	return users
}

// guess returns an error that the stage is only hoped to cure, or nil.
func guess(s *search) *tfdiag.Message {
	b, _ := lists.Find(s.deferrals, func(b deferral) bool { return b.guess != nil })
	return b.guess
}

// triggered returns the replacements that a plan's changes call for in deferred
// resources. Terraform would lose them, since a trigger fires only in its own plan.
func triggered(s *search, plan *tfplan.Plan) ([]stage.Replacement, error) {
	var owed []stage.Replacement
	for _, node := range deferredExisting(s) {
		for _, trigger := range node.Triggers() {
			for _, object := range s.inv.Objects[node] {
				change, err := firing(s, trigger, object, plan)
				if err != nil {
					return nil, err
				}
				if change != nil && !s.deferred[trigger.Node] {
					owed = append(owed, stage.Replacement{
						Address: object.Address, Trigger: &change.Address,
						Before: tfstate.FingerprintAt(s.inv.Objects[trigger.Node], change.Address),
					})
				}
			}
		}
	}
	return owed, nil
}

func firing(s *search, trigger graph.Trigger, object *tfstate.Object, plan *tfplan.Plan) (*tfplan.Change, error) {
	watched := trigger.Node.Address
	watched.Module = object.Address.Module
	key, known := addr.NoKey, true
	if trigger.Key != nil {
		key, known = addr.KeyOf(s.Values.At(watched.Module).ValueIn(eval.Instance{Key: object.Address.Key}, trigger.Key))
	}
	for _, change := range plan.For(trigger.Node.Address) {
		switch {
		case !watched.Contains(change.Address) || (!change.Actions.Update() && !change.Actions.Replace()):
		case !known:
			return nil, stage.Refuse(stage.UnknownTrigger, "%s: %s is deferred, "+
				"and which instance of %s triggers its replacement cannot be worked out.",
				tfconfig.Place(trigger.Key.Range()), object.Address, trigger.Node)
		case key != addr.NoKey && key.Text() != change.Address.Key.Text():
		case len(trigger.Path) == 0 || tfplan.DiffersAt(change.Change, trigger.Path):
			return &change, nil
		}
	}
	return nil, nil
}
