package orchestrate

import (
	"cmp"
	"crypto/rand"
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
	"tfstage.internal/tfstage/internal/transfer"
)

// pendingMoves is what a transfer has still to do.
type pendingMoves struct {
	*transfer.Result
	from, to     *task
	source, dest *tfstate.State
}

// pendingIn reads the source only if it is in the run, or the destination lacks something.
func (r *Run) pendingIn(entry *repo.Transfer, involved map[*repo.Root]bool) (*pendingMoves, error) {
	p := &pendingMoves{from: r.tasks[entry.From], to: r.tasks[entry.To]}
	defer p.from.Console.Working("")
	defer p.to.Console.Working("")
	moves := lists.Map(entry.Moves, func(m settings.Move) transfer.Move {
		return transfer.Move{Move: addr.Move{From: m.From.Address, To: m.To.Address}, Place: m.Place}
	})
	side := func(l *repo.Root, state *tfstate.State) transfer.Side {
		return transfer.Side{Name: l.Name, Values: l.Values, Graph: l.Graph, State: state}
	}
	var err error
	if !involved[entry.From] {
		if p.dest, err = p.to.currentState(); err != nil || transfer.HasArrived(side(entry.To, p.dest), moves) {
			return nil, err
		}
	}
	if p.source, err = p.from.currentState(); err != nil && !involved[entry.From] {
		p.to.Console.Notice(fmt.Sprintf("%s: the state of root %s is needed, since objects may have yet to move from it. "+
			"If that move was made long ago, remove the entry.", moves[0].Place, entry.From.Name))
	}
	if err != nil || transfer.HasLeft(p.source, moves, entry.To.Graph) {
		return nil, err
	}
	if p.dest, err = p.to.currentState(); err != nil {
		return nil, err
	}
	if p.Result, err = transfer.Of(side(entry.From, p.source), side(entry.To, p.dest), moves,
		rand.Text()); p.Result == nil {
		return nil, err
	}
	return p, p.check(entry)
}

func (p *pendingMoves) check(entry *repo.Transfer) error {
	var why string
	switch from, to := entry.From, entry.To; {
	case from.IsEncrypted() || to.IsEncrypted():
		why = "a backup of an encrypted state would not be encrypted"
	case from.IsRemote() || to.IsRemote():
		why = "one of them uses remote execution"
	case p.from.homeless || p.to.homeless:
		why = "the backend of one of them has yet to be made"
	case from.Fault+to.Fault != "":
		why = cmp.Or(from.Fault, to.Fault)
	case from.Workspace+to.Workspace == "" && from.CurrentWorkspace() != to.CurrentWorkspace():
		why = fmt.Sprintf("they are in the workspaces %q and %q. Select the same in both", from.CurrentWorkspace(),
			to.CurrentWorkspace())
	default:
		return nil
	}
	return fmt.Errorf("%s: nothing was moved from root %s to root %s: %s", entry.Moves[0].Place, entry.From.Name,
		entry.To.Name, why)
}

// changesIn describes the moves as one of the two roots sees them.
func (p *pendingMoves) changesIn(t *task) []tfplan.Change {
	return lists.Map(p.Leaving, func(a tfstate.Arrival) tfplan.Change {
		change := tfplan.Outlined(a.To, tfjson.ActionNoop)
		change.Moved, change.From = true, p.from.root.Name+":"+a.Stored.String()
		if t == p.from {
			change.Address, change.From, change.Leaves = a.Stored, p.to.root.Name+":"+a.To.String(), true
		}
		return change
	})
}

// eachTransfer calls do, before any root runs, for those that have something left to move.
func (r *Run) eachTransfer(involved map[*repo.Root]bool, do func(p *pendingMoves, owner *task) error) error {
	for _, entry := range r.repo.Transfers {
		owner := r.tasks[entry.From]
		if !involved[entry.From] {
			owner = r.tasks[entry.To]
		}
		if !involved[owner.root] {
			continue
		}
		p, err := r.pendingIn(entry, involved)
		if err == nil && p != nil {
			err = do(p, owner)
		}
		if err != nil {
			owner.End(err)
			return ErrShown
		}
	}
	return nil
}

// foreseeMoves gives roots the states that they are going to have.
func (r *Run) foreseeMoves() error {
	return r.eachTransfer(r.involved, func(p *pendingMoves, _ *task) error {
		for t, state := range map[*task]*tfstate.State{p.from: p.From, p.to: p.To} {
			t.unmoved, t.state = cmp.Or(t.unmoved, t.state), state
			t.Preview.Moves = append(t.Preview.Moves, p.changesIn(t)...)
		}
		return nil
	})
}

// makeMoves copies, and then removes, so that each object is always in at least one state.
func (r *Run) makeMoves(involved map[*repo.Root]bool) error {
	return r.eachTransfer(involved, func(p *pendingMoves, owner *task) error {
		defer p.from.forgetState()
		defer p.to.forgetState()
		return owner.Transfer(p.changesIn(owner), func() error {
			flags := r.options.Flags
			err := p.from.TF.CheckUnchanged(p.source, flags) // before there is a copy
			if err == nil {
				err = p.to.Store(p.dest, p.To, flags)
			}
			if err == nil {
				err = p.from.Store(p.source, p.From, flags)
			}
			return err
		})
	})
}

// creatorOf finds another root that is creating an address in this run.
func (t *task) creatorOf(address addr.Address) string {
	for _, other := range t.run.selected() {
		if other == t || other.root.Environment() != t.root.Environment() || other.declared.Resource(address) == nil {
			continue
		}
		if other.ended.Load() && !t.OnlyPlans {
			if other.History.Applied[address.String()] {
				return other.root.Name
			}
		} else if state, err := other.currentState(); err == nil && tfstate.FingerprintAt(state.Objects, address) == "" {
			return other.root.Name
		}
	}
	return ""
}
