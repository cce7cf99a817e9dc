package engine

import (
	"errors"
	"fmt"
	"maps"
	"reflect"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// renew asks some data sources again what they were last asked, and stores the answers.
// Where that fails the stored ones may still be good, so the run goes on.
func (r *run) renew(objects []*tfstate.Object) error {
	r.History.RenewedTokens = true
	addresses := tfstate.AddressesOf(objects)
	r.Console.Working("Renewing " + addr.Listed(addresses))
	err := r.readAgain(objects, addresses)
	if errors.Is(err, runner.ErrInterrupted) {
		return err
	} else if err != nil {
		r.Console.Notice(fmt.Sprintf("%s could not be read again (%v), so what the state holds is used.",
			addr.Listed(addresses), err))
	}
	return nil
}

func (r *run) readAgain(objects []*tfstate.Object, addresses []addr.Address) error {
	state, err := r.tf.State()
	if err != nil {
		return err
	}
	changes, err := shadow.AsStored(r.Root.Graph, objects, state)
	if err != nil {
		return err
	}
	twin, remove, err := r.tf.InCopy(changes)
	if err != nil {
		return err
	}
	defer remove()
	flags := terraform.Flags{NoLock: r.NoLock, Shared: r.Shared, Backup: "-"}
	draft, err := twin.Plan(stage.Request{Selection: stage.Selection{Mode: stage.RefreshOnly, Targets: addresses}}, flags,
		true)
	switch {
	case err != nil:
		return err
	case draft.Failed:
		return draft.Err("plan")
	case len(draft.Plan.Vanished) > 0 || r.StateOut != "":
		return errors.New("that would change more of the state")
	}
	_, err = twin.Apply(&stage.Stage{PlanFile: draft.File}, flags, func(tfdiag.Message) {})
	return err
}

// refreshed returns the stage to apply for a saved one: itself, or if a provider's token has changed
// since, a new plan that admit then holds to it. That plan also packs an altered archive again.
func (r *run) refreshed(saved *stage.Stage) (*stage.Stage, error) {
	if r.isForeign {
		return saved, nil
	}
	tokens := append(planner.Perishables(r.Root.Graph, saved.Plan), r.alteredArchives(saved.Plan)...)
	if len(tokens) == 0 {
		return saved, nil
	}
	state, err := r.tf.State()
	if err != nil {
		return nil, err
	}
	if start := terraform.GlanceAt(saved.PlanFile).Start; start != nil && !state.IsEmpty() && *start != state.Version() {
		return saved, nil // it is stale, and Terraform says so
	}
	r.owed.Replacements = lists.Where(saved.Owed, stage.Replacement.IsCertain)
	fresh, err := r.next()
	if err == nil && fresh.Renews != nil {
		if err = r.renew(fresh.Renews); err == nil {
			fresh, err = r.next()
		}
	}
	if err != nil || (!r.History.RenewedTokens && !fresh.InOneProcess && hasSameAnswers(saved.Plan, fresh.Plan, tokens)) {
		return saved, err
	}
	// It is the reviewed changes or none, so not even deferred work may come along.
	r.show(saved)
	r.recovery.remember(saved)
	r.recovery.left.Deferred = nil
	return fresh, r.pause(planner.NewToken,
		fmt.Sprintf("The saved plan holds an old answer of %s, so it is made again", tokens[0].Node), 0)
}

func hasSameAnswers(before, after *tfplan.Plan, reads []graph.Read) bool {
	return lists.All(reads, func(read graph.Read) bool {
		return maps.EqualFunc(before.Answers(read.Node.Address), after.Answers(read.Node.Address), func(a, b any) bool {
			return reflect.DeepEqual(tfplan.Select(a, read.Path), tfplan.Select(b, read.Path))
		})
	})
}
