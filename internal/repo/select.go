package repo

import (
	"fmt"
	"maps"
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/suggest"
)

// Named finds a root by its name, or else by a path that only it has.
func (r *Repo) Named(name string) (*Root, error) {
	var names []string
	var atPath []*Root
	for _, member := range r.Roots {
		if member.Name == name {
			return member, nil
		}
		if names = append(names, member.Name); member.Dir == source.Resolve(r.Dir, name) {
			atPath = append(atPath, member)
		}
	}
	if len(atPath) == 1 {
		return atPath[0], nil
	}
	return nil, fmt.Errorf("there is no root %q.%s", name, suggest.Nearest(name, names))
}

// choose marks the roots that the flags select.
func (r *Repo) choose(here *settings.Root) error {
	args := r.options
	chosen := lists.Except(r.Roots, func(l *Root) bool { return here != nil && l.Entry != here })
	if len(args.Names) > 0 {
		chosen = nil
	}
	for _, name := range args.Names {
		member, err := r.Named(name)
		if err != nil {
			return fmt.Errorf("-root: %w", err)
		}
		chosen = append(chosen, member)
	}
	if args.ChangedSince != "" {
		touched, err := r.changedSince(args.ChangedSince)
		if err != nil {
			return err
		}
		affected := graph.Reach(touched, (*Root).Downstream)
		chosen = slices.DeleteFunc(chosen, func(l *Root) bool { return !affected[l] })
	}
	selected := graph.Reach(chosen, func(*Root) []*Root { return nil })
	if args.WithDependencies {
		maps.Copy(selected, graph.Reach(chosen, (*Root).Upstream))
	}
	if args.WithDependents {
		maps.Copy(selected, graph.Reach(chosen, (*Root).Downstream))
	}
	for member := range selected {
		member.Selected = true
	}
	return nil
}
