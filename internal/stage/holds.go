package stage

import (
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// hold defers what could be planned now but would break one of Terraform's rules
// if it were applied apart from the deferred resources. It reports whether the
// stage must be planned again.
func (r *round) hold(plan *tfplan.Plan) (bool, error) {
	changed := false
	for {
		blocks, err := r.toHold(plan)
		if err != nil {
			return false, err
		}
		if !r.add(blocks...) {
			break
		}
		changed = true // and what is now deferred may hold more in its turn
	}
	if r.Minimal && !r.narrowed {
		changed = r.narrowTo("-scope=minimal leaves it for a later stage.", func(node *graph.Node) bool {
			return slices.ContainsFunc(plan.For(node.Address), func(c tfplan.Change) bool { return len(c.Verbs()) > 0 })
		}) || changed
	}
	return changed, nil
}

func (r *round) toHold(plan *tfplan.Plan) ([]block, error) {
	needed, users := r.needed(), r.deferredUsers(true)
	debts, err := r.triggered(plan)
	if err != nil {
		return nil, err
	}
	triggers := map[string]addr.Address{}
	for _, debt := range debts {
		triggers[debt.Trigger.Block().String()] = debt.Address
	}
	guessing := r.guess() != nil
	var blocks []block
	for _, node := range r.resources() {
		changes := plan.For(node.Address)
		if needed[node] || r.blocked[node] || !slices.ContainsFunc(changes, tfplan.Change.Alters) {
			continue
		}
		deletes := slices.ContainsFunc(changes, tfplan.Change.Deletes)
		replaced, fires := triggers[node.String()]
		var reason string
		switch referring := users[node.String()]; {
		case fires:
			reason = fmt.Sprintf("A change to %s replaces %s, which is deferred, so it waits too.", node, replaced)
		case deletes && len(referring) > 0:
			reason = fmt.Sprintf("%s is deleted or replaced, and waits with %s, which refers to it.", node, referring[0])
		case deletes && guessing:
			reason = "Nothing is deleted until every resource can be planned."
		case node.MayChangeEveryRun():
			reason = fmt.Sprintf("%s (%s) may change in every plan, and waits so that it runs only once.", node, tfconfig.Place(node.Range()))
		default:
			continue
		}
		blocks = append(blocks, block{node: node, reason: reason})
	}
	return blocks, nil
}

// deferredUsers maps each block to the deferred resources that exist and refer to
// it. With recorded set, references that only the state still has count too.
func (r *round) deferredUsers(recorded bool) map[string][]*graph.Node {
	users := map[string][]*graph.Node{}
	for _, node := range r.blocked.Sorted() {
		if node.Kind != graph.Managed || len(r.objects[node]) == 0 || !r.isWithin(node) {
			continue
		}
		blocks := addr.Strings(nodeAddresses(node.RefersTo()))
		for _, object := range r.objects[node] {
			if recorded {
				blocks = append(blocks, object.Dependencies...)
			}
		}
		slices.Sort(blocks)
		for _, used := range slices.Compact(blocks) {
			users[used] = append(users[used], node)
		}
	}
	return users
}

// guess returns an error that the stage is only hoped to cure, or nil.
func (r *round) guess() *runner.Message {
	for _, b := range r.blocks {
		if b.guess != nil {
			return b.guess
		}
	}
	return nil
}

// triggered returns the replacements that a plan's changes call for in deferred
// resources. Terraform would lose them, since a trigger fires only in its own plan.
func (r *round) triggered(plan *tfplan.Plan) ([]Debt, error) {
	var debts []Debt
	for _, node := range r.blocked.Sorted() {
		if node.Kind != graph.Managed || !r.isWithin(node) {
			continue
		}
		for _, trigger := range node.Triggers() {
			for _, object := range r.objects[node] {
				change, err := r.firing(trigger, object, plan)
				if err != nil {
					return nil, err
				}
				if change != nil && !r.blocked[trigger.Node] {
					debts = append(debts, Debt{Address: object.Address, Trigger: &change.Address, Before: fingerprint(r.objects[trigger.Node], change.Address)})
				}
			}
		}
	}
	return debts, nil
}

func (r *round) firing(trigger graph.Trigger, object *tfstate.Object, plan *tfplan.Plan) (*tfplan.Change, error) {
	watched := trigger.Node.Address
	watched.Module = object.Address.Module
	key, known := addr.NoKey, true
	if trigger.Key != nil {
		key, known = addr.KeyOf(r.values.At(watched.Module).ValueIn(eval.InstanceAt(object.Address.Key), trigger.Key))
	}
	for _, change := range plan.For(trigger.Node.Address) {
		switch {
		case !watched.Contains(change.Address) || (!change.Actions.Update() && !change.Actions.Replace()):
		case !known:
			return nil, fmt.Errorf("%s: %s is deferred, and which instance of %s triggers its replacement cannot be worked out",
				tfconfig.Place(trigger.Key.Range()), object.Address, trigger.Node)
		case key != addr.NoKey && key.Text() != change.Address.Key.Text():
		case len(trigger.Path) == 0 || tfplan.DiffersAt(change.Change, trigger.Path):
			return &change, nil
		}
	}
	return nil, nil
}

// annotate adds what the reviewer should know of the changes that could not be
// held, or refuses a stage that would get round prevent_destroy.
func (r *round) annotate(stage *Stage) error {
	users := r.deferredUsers(false)
	for _, change := range stage.Plan.Effective() {
		block := change.Address.Block()
		if node := r.graph.Resource(block); node != nil && change.Alters() && !change.Actions.Delete() && len(node.FreshArguments()) > 0 {
			stage.Repeats = append(stage.Repeats, block)
			stage.Warnings = append(stage.Warnings, fmt.Sprintf("%s changes in every plan, and deferred work depends on it, so it runs in each stage.", change.Address))
		}
		if referring := users[block.String()]; change.Deletes() && len(referring) > 0 {
			if i := slices.IndexFunc(referring, r.isProtected); i >= 0 {
				return refuse("%s must be %s before %s can be planned. That resource refers to it and has prevent_destroy (%s), "+
					"which cannot be checked until it is too late.", change.Address, verb(change), referring[i], tfconfig.Place(referring[i].Range()))
			}
			stage.Warnings = append(stage.Warnings, fmt.Sprintf("%s is %s now, while %s still refers to it and can only be planned afterwards.",
				change.Address, verb(change), listed(nodeAddresses(referring))))
		}
	}
	stage.Repeats = addr.Distinct(stage.Repeats)
	debts, err := r.triggered(stage.Plan)
	for _, debt := range debts {
		stage.Notes = append(stage.Notes, fmt.Sprintf("%s will be replaced in a later stage, triggered by %s.", debt.Address, debt.Trigger))
	}
	stage.Owed = append(stage.Owed, debts...)
	return err
}
