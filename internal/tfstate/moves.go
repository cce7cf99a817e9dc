package tfstate

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
)

// FollowMoves sets each object's Address as the next plan will, also that of a data source.
func (s *State) FollowMoves(g *graph.Graph) {
	written, stored := g.Moves(), lists.Map(s.Objects, func(o *Object) addr.Address { return o.Stored })
	for i, address := range addr.Follow(slices.Concat(written, s.implied(g, written)), stored) {
		s.Objects[i].Address = address
	}
}

// implied lists the moves to and from index 0 that a count brings by being added or taken away.
// They are only for what is stored under the block's own name, and that no moved block mentions.
func (s *State) implied(g *graph.Graph, written []addr.Move) (moves []addr.Move) {
	seen := map[string]bool{}
	add := func(from, to addr.Address) {
		if !seen[from.String()] && !slices.ContainsFunc(written, func(m addr.Move) bool { return m.Mentions(from) }) {
			moves = append(moves, addr.Move{From: from, To: to})
		}
		seen[from.String()] = true
	}
	for _, object := range s.Objects {
		to := object.Stored
		if node := g.Resource(to); node != nil && rekey(&to.Key, node) {
			add(object.Stored, to)
		}
		if scope := g.ScopeOf(to.Module); s.MovesModules && scope != nil && scope.Call != nil {
			if path := slices.Clone(to.Module); rekey(&path[len(path)-1].Key, scope.Call) {
				add(addr.Address{Module: to.Module}, addr.Address{Module: path})
			}
		}
	}
	return moves
}

// rekey turns a single instance's key into the one that its block gives it, and reports whether that is another.
func rekey(key *addr.Key, block *graph.Node) bool {
	switch by := block.RepeatedBy(); {
	case by == "" && *key == addr.IntKey(0):
		*key = addr.NoKey
	case by == "count" && *key == addr.NoKey:
		*key = addr.IntKey(0)
	default:
		return false
	}
	return true
}
