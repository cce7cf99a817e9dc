// Package transfer works out what the moves in stages.yaml make of two states. It changes nothing.
package transfer

import (
	"cmp"
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Side is one root's code and state.
type Side struct {
	Name   string
	Values *eval.Module
	Graph  *graph.Graph
	State  *tfstate.State
}

// Move is one entry, and where it is written.
type Move struct {
	addr.Move
	Place string
}

// Result has both states as they are to be. The destination must be stored first.
type Result struct {
	From, To *tfstate.State
	// Leaving has all that the source gives up, also what a run that stopped has already copied.
	Leaving []tfstate.Arrival
}

// Of returns nil where nothing is left to move. A destination that does not exist yet gets the lineage.
func Of(from, to Side, moves []Move, lineage string) (*Result, error) {
	there, result := map[string][]*tfstate.Object{}, &Result{}
	for _, object := range to.State.Objects {
		for _, address := range slices.Compact([]string{object.Stored.String(), object.Address.String()}) {
			there[address] = append(there[address], object)
		}
	}
	var arriving []tfstate.Arrival
	entries, taken := map[string]*Move{}, map[string]addr.Address{}
	for _, m := range matches(from.State, moves, to.Graph) {
		object, address := m.Object, m.To
		others := there[address.String()]
		isCopied := slices.ContainsFunc(others, func(other *tfstate.Object) bool { return isSame(object, other) })
		switch first, isTaken := taken[address.String()]; {
		case m.isGuess && (len(others) > 0 || from.hasBlockFor(object.Address)):
			continue
		case m.isGuess:
			return nil, fmt.Errorf("%s: root %s would destroy %s, which a moved block of root %s gives as an earlier name "+
				"of %s. Nothing was moved.\nIf it is that object, add an entry from %[3]s to %[5]s", m.move.Place, from.Name,
				object.Stored, to.Name, address)
		case from.declares(m.name, m.move.From) && len(others) > 0 && !isCopied: // a new object has the old name
			continue
		case from.declares(m.name, m.move.From):
			return nil, fmt.Errorf("%s: %s is still in the code of root %s, which would create it again. Nothing was moved",
				m.move.Place, m.name, from.Name)
		case len(others) > 0 && !isCopied, isTaken && !first.Equal(object.Stored):
			return nil, fmt.Errorf("%s: root %s has another object at %s, so %s cannot move there. Nothing was moved.\n"+
				"If it is the same one and has changed since, `state rm` it in root %s. If this move was made long ago, "+
				"remove the entry", m.move.Place, to.Name, address, object.Stored, from.Name)
		case !isCopied:
			arriving = append(arriving, m.Arrival)
		}
		result.Leaving = append(result.Leaving, m.Arrival)
		entries[address.String()], taken[address.String()] = m.move, object.Stored
	}
	if len(result.Leaving) == 0 {
		return nil, nil
	}
	// The states show this whatever their names. Halves of a state that was split by hand may share its version.
	if from.State.Version() == to.State.Version() && from.State.SameObjects(to.State) {
		return nil, fmt.Errorf("%s: the roots %s and %s have one state, or one has a copy of the other's. Nothing was "+
			"moved.\nGive %[3]s a state of its own, without these objects", entries[result.Leaving[0].To.String()].Place,
			from.Name, to.Name)
	}
	var fromErr, toErr error
	leaving := lists.Map(result.Leaving, func(a tfstate.Arrival) *tfstate.Object { return a.Object })
	// The answers of data sources that went along would have the old root need their providers.
	idle := lists.Where(from.State.Objects, func(o *tfstate.Object) bool {
		return !o.IsManaged() && !from.hasBlockFor(o.Address) && to.hasBlockFor(o.Address)
	})
	result.From, fromErr = tfstate.Parse(from.State.Without(append(leaving, idle...)))
	result.To, toErr = tfstate.Parse(to.State.With(from.State, arriving, lineage))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	result.From.MovesModules, result.To.MovesModules = from.State.MovesModules, to.State.MovesModules
	result.From.FollowMoves(from.Graph)
	result.To.FollowMoves(to.Graph)
	if err := to.checkArrivals(result.To, entries); err != nil {
		return nil, err
	}
	return result, nil
}

// checkArrivals refuses an entry that leads to an address where the next plan would destroy the object.
func (s Side) checkArrivals(state *tfstate.State, entries map[string]*Move) error {
	const lacks = "%s: the code of root %s has no %s, so it would be destroyed there. Nothing was moved"
	type route struct {
		entry *Move
		block *graph.Node
	}
	checked := map[route]bool{}
	for _, object := range state.Objects {
		switch r := (route{entries[object.Stored.String()], s.Graph.Resource(object.Address)}); {
		case r.entry == nil:
		case r.block == nil:
			return fmt.Errorf(lacks, r.entry.Place, s.Name, object.Address.Block())
		case !checked[r] && object.Address.Equal(object.Stored): // else the code has its own word on the address
			checked[r] = true
			// Only the keys that the entry chooses count. One that an object keeps may be on its way out.
			back := addr.Move{From: r.entry.To, To: r.entry.From}
			fits := func(instance addr.Address) bool { _, applies := back.Apply(instance); return applies }
			if declared, exact := s.instances(r.block); exact && len(declared) > 0 && !slices.ContainsFunc(declared, fits) {
				return fmt.Errorf(lacks+".\nIts instances include %s", r.entry.Place, s.Name, object.Address, declared[0])
			}
		}
	}
	return nil
}

// match is an object that an entry names.
type match struct {
	tfstate.Arrival
	move *Move
	// name is the object's address as the entry has it.
	name addr.Address
	// isGuess is set where only the moved blocks of the destination lead from the object to the entry.
	isGuess bool
}

// matches also finds an object whose state has yet to follow a moved block.
func matches(source *tfstate.State, moves []Move, dest *graph.Graph) []match {
	var renames []addr.Move
	if dest != nil { // code that does not parse stops only a move that is due
		renames = dest.Moves()
	}
	renamed := addr.Renaming(renames)
	return lists.FlatMap(source.Managed(), func(object *tfstate.Object) []match {
		for _, name := range []addr.Address{object.Stored, object.Address} {
			for i, move := range moves {
				if address, applies := move.Apply(name); applies {
					return []match{{Arrival: tfstate.Arrival{Object: object, To: address}, move: &moves[i], name: name}}
				}
			}
		}
		later := renamed(object.Stored)
		move, found := lists.Find(moves, func(move Move) bool { return move.To.Contains(later) })
		if !found || later.Equal(object.Stored) {
			return nil
		}
		return []match{{Arrival: tfstate.Arrival{Object: object, To: later}, move: &move, isGuess: true}}
	})
}

// HasLeft reports whether a source has nothing for the moves, so that the destination's state need not be read.
func HasLeft(source *tfstate.State, moves []Move, dest *graph.Graph) bool {
	return len(matches(source, moves, dest)) == 0
}

// isSame also knows an object that one side has refreshed since it was copied. A wrong yes drops the object from
// both states, and an id may be only a name: texts that differ, such as a namespace or a bucket, may mean two objects.
func isSame(a, b *tfstate.Object) bool {
	first, _ := a.Values().(map[string]any)
	second, _ := b.Values().(map[string]any)
	for name, value := range first {
		one, _ := value.(string)
		if other, _ := second[name].(string); one != "" && other != "" && one != other {
			return false
		}
	}
	return a.Identity() == b.Identity()
}

func (s Side) hasBlockFor(address addr.Address) bool { return s.Graph.Resource(address) != nil }

// declares takes an entry's word that one instance of a block has left, unless the files show otherwise.
func (s Side) declares(instance, entry addr.Address) bool {
	node := s.Graph.Resource(instance)
	if node == nil || entry.Equal(entry.Block()) {
		return node != nil
	}
	declared, _ := s.instances(node)
	return slices.ContainsFunc(declared, instance.Equal)
}

// instances lists those of a block. Where the files settle no keys, one stands for all.
func (s Side) instances(node *graph.Node) (addresses []addr.Address, exact bool) {
	exact = s.Values.Each(node, func(module *eval.Module, each eval.Instance) {
		addresses = append(addresses, module.Address(node, each))
	})
	return addresses, exact
}

// HasArrived reports whether a destination has something for each move, and all that it declares
// there, so that the source need not be read.
func HasArrived(dest Side, moves []Move) bool {
	held := map[string]bool{}
	for _, object := range dest.State.Objects { // where the files settle no keys, any instance will do
		inAnyModule := object.Address.Block()
		inAnyModule.Key = object.Address.Key
		for _, address := range []addr.Address{object.Address, inAnyModule} {
			held[address.String()], held[address.Resource().String()] = true, true
		}
	}
	return !slices.ContainsFunc(moves, func(move Move) bool {
		lacks := !slices.ContainsFunc(dest.State.Objects, func(o *tfstate.Object) bool { return move.To.Contains(o.Stored) })
		for _, node := range lists.Where(dest.Graph.Select(move.To), (*graph.Node).IsManaged) {
			declared, _ := dest.instances(node)
			lacks = lacks || slices.ContainsFunc(declared,
				func(address addr.Address) bool { return move.To.Contains(address) && !held[address.String()] })
		}
		return lacks
	})
}
