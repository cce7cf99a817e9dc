package repo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/sketch"
)

// Maker is a resource that makes a home, and the root that has it.
type Maker struct {
	homes.Made
	Root *Root
}

func (m Maker) String() string { return fmt.Sprintf("%s (%s)", m.Address, m.Root.place(m.Node)) }

// leastKnown is how many letters of a name must be known for it to be taken for a backend's.
const leastKnown = 4

// linkHomes puts a root after those that make its backend. Where one of them already
// comes after it, the place must be there by other means, and that order stands.
func (r *Repo) linkHomes() {
	exact, partly := map[homes.Home][]Maker{}, []Maker{}
	wanted := lists.Map(r.Roots, (*Root).Homes)
	sorts := homes.SortsOf(slices.Values(slices.Concat(wanted...)))
	for _, member := range r.parsed() {
		for _, made := range homes.MadeBy(member.Graph, member.Values, sorts) {
			if sketch.IsExact(made.Name) {
				exact[made.Home] = append(exact[made.Home], Maker{made, member})
			} else if len(strings.ReplaceAll(made.Name, sketch.Any, "")) >= leastKnown && made.Kind != homes.Container {
				partly = append(partly, Maker{made, member})
			}
		}
	}
	for i, member := range r.Roots {
		member.Makers = nil
		for _, home := range wanted[i] {
			if _, seen := exact[home]; !seen {
				exact[home] = lists.Where(partly, func(m Maker) bool {
					return m.Kind == home.Kind && sketch.Overlap(m.Name, home.Name)
				})
			}
			member.house(home, exact[home])
		}
	}
}

func (l *Root) house(home homes.Home, makers []Maker) {
	roots := nearest(l, slices.Compact(lists.Map(makers, func(m Maker) *Root { return m.Root })))
	if slices.Contains(roots, l) {
		roots = []*Root{l}
	}
	if len(roots) != 1 {
		return
	}
	maker := makers[slices.IndexFunc(makers, func(m Maker) bool { return m.Root == roots[0] })]
	maker.Home = home
	// A Consul prefix that is known in part fits many homes of one path.
	linked := slices.ContainsFunc(l.Makers, func(m Maker) bool { return m.Root == maker.Root && m.Node == maker.Node })
	if l.Makers = append(l.Makers, maker); !linked && !graph.Reach(roots, (*Root).before)[l] {
		l.Edges = append(l.Edges, Edge{
			From: maker.Root, Houses: true, Reason: fmt.Sprintf("%s makes the %s of its backend", maker, home),
		})
	}
}

// linkObjects puts a root after those that manage its state's object, so that a placeholder comes before
// the state. It takes exact names only, since destroy -with-dependents follows the order. Any other order stands.
func (r *Repo) linkObjects() {
	housed := map[homes.Home][]*Root{}
	for _, member := range lists.Where(r.Roots, func(l *Root) bool { return l.Location != nil }) {
		if object, known := homes.ObjectAt(member.Location.Type, member.Location.Key); known {
			housed[object] = append(housed[object], member)
		}
	}
	if len(housed) == 0 {
		return
	}
	sorts := homes.SortsOf(maps.Keys(housed))
	for _, writer := range r.parsed() {
		states := lists.Where(homes.WrittenBy(writer.Graph, writer.Values, sorts), func(m homes.Made) bool {
			return housed[m.Home] != nil
		})
		if len(states) == 0 {
			continue
		}
		earlier := graph.Reach([]*Root{writer}, (*Root).before)
		for _, written := range states {
			for _, member := range lists.Except(housed[written.Home], func(l *Root) bool { return earlier[l] }) {
				member.Edges = append(member.Edges, Edge{
					From: writer, Houses: true, Writer: written.Node,
					Reason: fmt.Sprintf("%s manages the %s of its state", Maker{written, writer}, written.Home),
				})
			}
		}
	}
}

// warnOfMove is for the commands that only read files. A run is refused where it needs the state.
func (r *Repo) warnOfMove(member *Root) {
	if r.options.Runs {
		return
	}
	if err := member.CheckSettled(); err != nil {
		r.Warn("", "", "Root %s: %v", member.Name, err)
	}
}

// Housing lists the edges from the roots that give this one's backend its place. An object is none:
// it does not explain a missing bucket.
func (l *Root) Housing() []Edge {
	return lists.Where(l.Edges, func(e Edge) bool { return e.Houses && e.Writer == nil })
}

// checkBackendInputs refuses a state that could only be found by reading it.
func (r *Repo) checkBackendInputs() error {
	housing := func(l *Root) []*Root { return origins(l.Housing()) }
	for _, member := range r.Roots {
		if inputs := member.BackendInputs; len(inputs) > 0 && graph.Reach(housing(member), housing)[member] {
			return inputs[0].Variable.Errorf("the backend of root %s needs an output that only its own state leads to",
				member.Name)
		}
	}
	return nil
}
