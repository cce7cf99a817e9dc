package planner

import (
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// describe makes a stage of a draft.
func describe(s *search, d *draft) error {
	d.next = stage.Stage{
		Kind: stage.Ordinary, Final: !d.narrowed, Selection: d.request.Selection, Plan: tfplan.Of(), Quiet: s.quiet,
		Renews: d.tokens,
	}
	if d.Draft != nil {
		d.next.PlanFile, d.next.Plan, d.next.HasChanges = d.File, d.Plan, d.HasChanges
		if d.HasChanges || d.next.Final { // an early stage that says "No changes" would be telling half the truth
			d.next.Rendering = d.rendering()
		}
	}
	return nil
}

func (d *draft) note(format string, args ...any) {
	d.next.Notes = append(d.next.Notes, fmt.Sprintf(format, args...))
}

func (d *draft) warn(format string, args ...any) {
	d.next.Warnings = append(d.next.Warnings, fmt.Sprintf(format, args...))
}

// deferEverything is for a stage that comes before the one that the gates need.
func deferEverything(s *search, reason string) {
	s.narrowed = true
	s.deferAll(s.inv.Resources(), reason)
}

func noteDeferred(s *search, d *draft) error {
	if d.next.Waits = waits(s); d.goal == refreshing {
		d.next.Final = true // nothing is created for what waits
		return nil
	}
	if d.next.Unevaluated = unevaluated(s); s.tooLong && d.goal == partial {
		d.note("There are too many separate resources to name on a command line, " +
			"so this stage holds only what the waiting ones need.")
	}
	return nil
}

// noteUnheld tells of the changes that a gate needs, so that no rule could hold them.
func noteUnheld(s *search, d *draft) (err error) {
	d.next.Warnings = d.servers.Warnings
	stillUsed := deferredUse(s, d.Plan)
	for _, change := range d.Plan.Effective() {
		block := change.Address.Block()
		if change.Alters() && !change.Actions.Delete() && s.repeating()[s.Graph.Resource(block)] {
			d.next.Repeats = append(d.next.Repeats, block)
			d.warn("%s changes in every plan, and deferred work depends on it, so it runs in each stage.", change.Address)
		}
		if use := stillUsed(change); use != "" {
			d.warn("%s is %s now, while %s and can only be planned afterwards.", change.Address, change.Participle(), use)
		}
	}
	d.next.Repeats = addr.Distinct(d.next.Repeats)
	d.next.Owed, err = triggered(s, d.Plan)
	for _, owed := range d.next.Owed {
		d.note("%s will be replaced in a later stage, triggered by %s.", owed.Address, owed.Trigger)
	}
	return err
}

// deferredUse gives the words for the deferred resources that use what a change deletes, or none.
func deferredUse(s *search, plan *tfplan.Plan) func(tfplan.Change) string {
	direct, indirect := deferredUsers(s, false), usersThroughChanges(s, plan)
	return func(change tfplan.Change) string {
		node := s.Graph.Resource(change.Address)
		switch users := direct[change.Address.Block().String()]; {
		case !loses(node, change):
		case len(users) > 0:
			verb := map[bool]string{true: "refers", false: "refer"}[len(users) == 1]
			return fmt.Sprintf("%s still %s to it", addr.Listed(graph.AddressesOf(users)), verb)
		case indirect[node] != nil:
			return fmt.Sprintf("%s still depends on it", indirect[node])
		}
		return ""
	}
}

// usersThroughChanges maps each node to a deferred resource that may hold its old value. That passes through a
// resource only if the plan changes it. One that the plan deletes has a warning of its own.
func usersThroughChanges(s *search, plan *tfplan.Plan) map[*graph.Node]*graph.Node {
	users := map[*graph.Node]*graph.Node{}
	for _, user := range deferredExisting(s) {
		graph.Reach(user.Deps, func(node *graph.Node) []*graph.Node {
			if users[node] != nil || node.Kind == graph.Provider {
				return nil
			}
			users[node] = user
			passes := func(c tfplan.Change) bool { return c.Alters() && !loses(node, c) }
			if node.IsManaged() && !slices.ContainsFunc(plan.For(node.Address), passes) {
				return nil
			}
			return node.Deps
		})
	}
	return users
}

func noteRepeated(s *search, d *draft) error {
	for _, change := range d.Plan.Effective() {
		if change.Alters() && s.Applied[change.Address.String()] {
			d.warn("%s was applied in an earlier stage, and changes again: it differs in every plan.", change.Address)
		}
	}
	return nil
}

// noteStop tells where a later stage is known to delete or replace something, and will not be let.
func noteStop(s *search, d *draft) error {
	if s.KeptPermit == nil {
		return nil
	}
	deferred := lists.Set(addr.Strings(d.next.Deferred()))
	isWaiting := func(instance addr.Address) bool {
		return deferred[instance.Block().String()] && tfstate.FingerprintAt(s.inv.State.Objects, instance) != ""
	}
	needed, empties := s.KeptPermit, d.goal == emptying
	if empties || (s.Mode == stage.Destroy && len(deferred) > 0) {
		needed = needed.With(review.Delete)
	}
	replaced := slices.Concat(s.Replaces, stage.Replaced(d.next.Owed))
	if (empties && s.toEmpty.IsRebuilt()) || slices.ContainsFunc(replaced, isWaiting) {
		needed = needed.With(review.Create).With(review.Delete)
	}
	if len(needed) > len(s.KeptPermit) {
		d.warn("A later stage deletes or replaces something. Without -unreviewed=%s, "+
			"the apply stops there, half done, and the rest needs another review.", needed)
	}
	return nil
}

func noteRemoteGates(s *search, d *draft) error {
	if s.Execution != Remotely {
		return nil
	}
	if gates := s.Graph.Forecast().Gates; len(gates) > 0 {
		d.note("This root uses remote execution, so the command is passed through "+
			"without stages, although %s reads %s. `tfstage explain` shows what to -target first.", gates[0].Gate,
			gates[0].Causes[0])
	}
	return nil
}

// waits lists each deferred resource once, under the first reason that reaches it.
func waits(s *search) []stage.Wait {
	reasonOf := func(b deferral) string { return b.reason }
	byReason := lists.Group(s.deferrals, reasonOf)
	var all []stage.Wait
	listed := graph.Set{}
	for _, reason := range lists.Distinct(lists.Map(s.deferrals, reasonOf)) {
		wait := stage.Wait{Reason: reason}
		nodes := lists.Map(byReason[reason], func(b deferral) *graph.Node { return b.node })
		for _, node := range s.inv.Downstream(nodes...).Sorted() {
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
	covered := ready(s)
	if s.narrowed {
		covered = needed(s)
	}
	var names []string
	for _, name := range lists.Keys(s.Graph.Root.Outputs) {
		node := s.Graph.Root.Node("output." + name)
		resources := lists.Where(graph.Upstream(node).Sorted(), (*graph.Node).IsTargetable)
		if s.deferred[node] || len(resources) == 0 || !lists.All(resources, covered.Has) {
			names = append(names, name)
		}
	}
	return names
}
