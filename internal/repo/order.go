package repo

import (
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
)

// order sorts the roots by their depth, and then by name. The members of a cycle have no
// order among themselves, and each comes after all that any of them reads.
func (r *Repo) order() {
	slices.SortFunc(r.Roots, func(a, b *Root) int { return strings.Compare(a.Name, b.Name) })
	depths := map[*Root]int{}
	for _, group := range components(r.Roots) {
		// Those in the group itself have no depth yet.
		upstream := lists.Where(lists.Distinct(lists.FlatMap(group, (*Root).before)),
			func(l *Root) bool { return depths[l] > 0 })
		depth := 1
		for _, from := range upstream {
			depth, from.downstream = max(depth, depths[from]+1), append(from.downstream, group...)
		}
		for _, member := range group {
			member.upstream, depths[member] = upstream, depth
		}
		if len(group) > 1 || slices.Contains(group[0].before(), group[0]) {
			r.faults = append(r.faults, fault{note{text: cycleText(group)}, group, func() bool {
				selected := len(lists.Where(group, isSelected))
				return selected >= min(2, len(group)) || (selected > 0 && r.options.Destroys)
			}})
		}
	}
	slices.SortStableFunc(r.Roots, func(a, b *Root) int { return depths[a] - depths[b] })
}

func (l *Root) before() []*Root { return origins(l.Edges) }

// Earlier has the roots that always end before this one starts.
func (l *Root) Earlier() map[*Root]bool { return graph.Reach(l.upstream, (*Root).Upstream) }

// IsOrderedWith reports whether one of two roots always ends before the other starts.
func (l *Root) IsOrderedWith(other *Root) bool { return l.Earlier()[other] || other.Earlier()[l] }

func origins(edges []Edge) []*Root { return lists.Map(edges, func(e Edge) *Root { return e.From }) }

// components groups the roots that reach each other, upstream groups first, by Tarjan's method.
func components(roots []*Root) [][]*Root {
	var groups [][]*Root
	var open []*Root
	place, closed := map[*Root]int{}, map[*Root]bool{}
	var visit func(*Root) int
	visit = func(member *Root) int {
		if at, seen := place[member]; seen {
			return at
		}
		place[member], open = len(open), append(open, member)
		lowest := place[member]
		for _, edge := range member.Edges {
			if reached := visit(edge.From); !closed[edge.From] {
				lowest = min(lowest, reached)
			}
		}
		if lowest == place[member] {
			groups = append(groups, slices.Clone(open[lowest:]))
			for _, done := range open[lowest:] {
				closed[done] = true
			}
			open = open[:lowest]
		}
		return lowest
	}
	for _, member := range roots {
		visit(member)
	}
	return groups
}

// cycleText follows edges within a group until it comes round.
func cycleText(group []*Root) string {
	var lines []string
	at, member := map[*Root]int{}, group[0]
	for at[member] == 0 {
		edge, _ := lists.Find(member.Edges, func(e Edge) bool { return slices.Contains(group, e.From) })
		lines = append(lines, fmt.Sprintf("  %s needs %s: %s", member.Name, edge.From.Name, edge.Reason))
		at[member], member = len(lines), edge.From
	}
	if lines = lines[at[member]-1:]; len(lines) < len(group) {
		lines = append(lines, fmt.Sprintf("  %d roots in all reach each other: %s", len(group), lists.Some(Names(group))))
	}
	return "these roots form a cycle, so none can go first. Each can be run by itself:\n\n" + strings.Join(lines, "\n")
}
