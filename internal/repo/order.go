package repo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/lists"
)

// order sorts the roots by their depth, and then by name. The members of a cycle have no
// order among themselves, and each comes after all that any of them reads.
func (r *Repo) order() {
	slices.SortFunc(r.Roots, func(a, b *Root) int { return strings.Compare(a.Name, b.Name) })
	depths := map[*Root]int{}
	for _, group := range components(r.Roots) {
		var upstream []*Root
		depth, seen := 1, map[*Root]bool{}
		for _, member := range group {
			for _, edge := range member.Edges {
				if depths[edge.From] > 0 && !seen[edge.From] {
					seen[edge.From], upstream, depth = true, append(upstream, edge.From), max(depth, depths[edge.From]+1)
				}
			}
		}
		for _, member := range group {
			member.upstream, depths[member] = upstream, depth
			for _, from := range upstream {
				from.downstream = append(from.downstream, member)
			}
		}
		if len(group) > 1 || slices.ContainsFunc(group[0].Edges, func(e Edge) bool { return e.From == group[0] }) {
			r.faults = append(r.faults, fault{note{text: cycleText(group)}, group, func() bool {
				selected := len(lists.Where(group, isSelected))
				return selected >= min(2, len(group)) || (selected > 0 && r.options.Destroys)
			}})
		}
	}
	slices.SortStableFunc(r.Roots, func(a, b *Root) int { return cmp.Compare(depths[a], depths[b]) })
}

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
	for ; at[member] == 0; member = nextIn(group, member).From {
		edge := nextIn(group, member)
		lines = append(lines, fmt.Sprintf("  %s needs %s: %s", member.Name, edge.From.Name, edge.Reason))
		at[member] = len(lines)
	}
	if lines = lines[at[member]-1:]; len(lines) < len(group) {
		lines = append(lines, fmt.Sprintf("  %d roots in all reach each other: %s", len(group),
			Some(lists.Map(group, nameOf))))
	}
	return "these roots form a cycle, so none can go first. Each can be run by itself:\n\n" + strings.Join(lines, "\n")
}

func nextIn(group []*Root, member *Root) Edge {
	return member.Edges[slices.IndexFunc(member.Edges, func(e Edge) bool { return slices.Contains(group, e.From) })]
}
