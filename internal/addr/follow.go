package addr

import (
	"slices"

	"tfstage.internal/tfstage/internal/lists"
)

// Follow returns where Terraform's plan puts each instance of a state. It takes one move at a time, and
// leaves where it is whatever would land on a module, a resource or an instance that is there already.
func Follow(moves []Move, stored []Address) []Address {
	if len(moves) == 0 {
		return stored
	}
	instances, held := slices.Clone(stored), map[string]int{}
	hold := func(instance Address, count int) {
		for _, place := range places(instance) {
			held[place] += count
		}
	}
	for _, instance := range instances {
		hold(instance, 1)
	}
	for _, move := range inOrder(moves) {
		arrivals := map[int]Address{}
		for i, instance := range instances {
			if to, applies := move.Apply(instance); applies && held[places(to)[move.extent()]] == 0 {
				arrivals[i] = to
			}
		}
		for i, to := range arrivals {
			hold(instances[i], -1)
			hold(to, 1)
			instances[i] = to
		}
	}
	return instances
}

// Renaming returns Follow for one instance of another state, where no place counts as taken.
func Renaming(moves []Move) func(Address) Address {
	ordered := inOrder(moves)
	return func(instance Address) Address {
		for _, move := range ordered {
			instance, _ = move.Apply(instance)
		}
		return instance
	}
}

// extent is how much a move takes at once.
type extent int

const (
	aModule extent = iota
	aResource
	anInstance
)

func (m Move) extent() extent {
	switch {
	case m.From.IsModule():
		return aModule
	case m.keepsKeys():
		return aResource
	}
	return anInstance
}

// places names what an instance takes up at each extent.
func places(instance Address) [3]string {
	module, resource := Address{Module: instance.Module}.String(), instance.Resource().String()
	return [...]string{aModule: module, aResource: resource, anInstance: resource + " " + instance.Key.String()}
}

// inOrder puts each move after those that it waits for. Terraform rejects a cycle.
func inOrder(moves []Move) (ordered []Move) {
	ends, seen := lists.Map(moves, Move.ends), make([]bool, len(moves))
	var visit func(i int)
	visit = func(i int) {
		seen[i] = true
		for j := range moves {
			if !seen[j] && ends[i].waitFor(ends[j]) {
				visit(j)
			}
		}
		ordered = append(ordered, moves[i])
	}
	for i := range moves {
		if !seen[i] {
			visit(i)
		}
	}
	return ordered
}

// ends are those of a move, from the root. A resource is one more step, whose name has a dot.
type ends struct {
	from, to []Step
	// depth is that of the module that holds the block, and rekeys is set where a module only changes keys.
	depth  int
	rekeys bool
}

// anyKey stands in an end for all the keys of a step.
var anyKey = Key{text: "any"}

func (m Move) ends() ends {
	steps := func(end Address) []Step {
		all := append(lists.Map(m.In, func(step Step) Step { return Step{step.Name, anyKey} }), end.Module...)
		if !end.IsModule() {
			all = append(all, Step{end.LocalName(), end.Key})
		}
		if m.keepsKeys() {
			all[len(all)-1].Key = anyKey
		}
		return all
	}
	return ends{steps(m.From), steps(m.To), len(m.In), m.From.IsModule() && m.From.Block().Equal(m.To.Block())}
}

// waitFor holds for a move that takes on what the other one brings, or that has an end inside
// where the other arrives, or that starts from around the other's start.
func (e ends) waitFor(other ends) bool {
	if e.rekeys && e.depth < other.depth { // the moves within the module are inside both its ends, and come after it
		return isWithin(e.from, other.to) && isWithin(other.to, e.from)
	}
	isInside := func(inner, outer []Step) bool { return isWithin(inner, outer) && !isWithin(outer, inner) }
	return isWithin(e.from, other.to) || isWithin(other.to, e.from) ||
		isInside(e.to, other.to) || isInside(other.from, e.from)
}

func isWithin(inner, outer []Step) bool {
	if len(inner) < len(outer) {
		return false
	}
	for i, step := range outer {
		mayBeThat := inner[i].Key == anyKey && i < len(inner)-1
		if step.Name != inner[i].Name || (step.Key != inner[i].Key && step.Key != anyKey && !mayBeThat) {
			return false
		}
	}
	return true
}

// Mentions reports whether an end of the move is a resource, with any key. For an instance of
// a module, an end may be that or a resource directly in it.
func (m Move) Mentions(a Address) bool {
	wanted, both := Move{From: a, To: a}.ends().from, m.ends()
	wanted[len(wanted)-1].Key = a.lastKey()
	return slices.ContainsFunc([][]Step{both.from, both.to}, func(end []Step) bool {
		if !m.From.IsModule() && a.IsModule() {
			end = end[:len(end)-1]
		} else if !m.From.IsModule() {
			end[len(end)-1].Key = anyKey
		}
		return len(end) == len(wanted) && isWithin(wanted, end)
	})
}
