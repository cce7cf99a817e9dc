package repo

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// An earlier commit knows nothing of what has been built on its roots since. Today's roots are asked that.

// CheckPast refuses to destroy an earlier root that one of today's needs, or whose state is another's or is gone.
// It changes r's roots, which serve only as the Today of past afterwards.
func (r *Repo) CheckPast(past *Repo) error {
	for _, member := range r.Roots {
		member.Selected, member.Makers = false, lists.Where(member.Makers, past.hadMaker)
	}
	r.linkLostStores(past)
	for _, earlier := range past.Selection() {
		for _, member := range r.Roots {
			if edge, needs := lists.Find(member.Edges, func(e Edge) bool { return e.From.Name == earlier.Name }); needs {
				return fmt.Errorf("root %s still needs root %s: %s. Nothing was changed", member.Name, earlier.Name, edge.Reason)
			}
		}
		if err := earlier.CheckAsLastUsed(); err != nil {
			return err
		}
		if earlier.Location != nil && earlier.Location.Type == backend.Local && !disk.Exists(earlier.Location.Key) {
			return fmt.Errorf("root %s kept its state in a local file, which is no longer in %s", earlier.Name, earlier.Path)
		}
		if now := r.successor(earlier); now != nil && now.Name != earlier.Name {
			return fmt.Errorf("the state of root %s now belongs to root %s. Nothing was changed", earlier.Name, now.Name)
		}
		if err := r.checkUnused(earlier, past); err != nil {
			return err
		}
	}
	return r.checkAllSeen(Names(past.Selection()))
}

// hadMaker reports whether a root made that home at the earlier commit too. If it did not, it may have imported
// the very one that is about to go.
func (r *Repo) hadMaker(maker Maker) bool {
	before := r.byName[maker.Root.Name]
	return before != nil && len(before.Making(maker.Home)) > 0
}

// linkLostStores gives a root an edge from each earlier one that wrote a value which it reads, and none writes now.
func (r *Repo) linkLostStores(past *Repo) {
	isToday := lists.Set(r.Roots)
	gone := lists.Where(past.parsed(), func(l *Root) bool { return l.Selected || !l.Outdated })
	eachStoreRead(slices.Concat(r.parsed(), gone), func(reader *Root, edges []Edge) {
		if isToday[reader] && !slices.ContainsFunc(edges, func(e Edge) bool { return isToday[e.From] }) {
			reader.Edges = append(reader.Edges, lists.Except(edges, func(e Edge) bool { return e.From.Name == reader.Name })...)
		}
	})
}

// Newer lists the roots of Today that are new, or name another state than they did.
func (r *Repo) Newer() []*Root {
	return lists.Where(r.Today.parsed(), func(l *Root) bool { return l.hasNewState(r.byName[l.Name]) })
}

// Heirs lists the roots of Today that may have taken over an earlier one's objects: the new ones, and those whose
// own code has changed. Another environment has objects of its own, often under the same ids.
func (r *Repo) Heirs(earlier *Root) []*Root {
	sameFile := func(a, b *tfconfig.File) bool { return bytes.Equal(a.Source, b.Source) }
	return lists.Where(r.Today.parsed(), func(l *Root) bool {
		before := r.byName[l.Name]
		if before == nil {
			return true
		}
		environments := slices.Compact(slices.Concat(l.Environments(), earlier.Environments()))
		return !before.Selected && len(environments) < 2 &&
			(before.Graph == nil || !slices.EqualFunc(before.Graph.Root.Files, l.Graph.Root.Files, sameFile))
	})
}

// checkUnused goes by as much of each state's name as the files give.
func (r *Repo) checkUnused(earlier *Root, past *Repo) error {
	if earlier.Graph == nil { // its own fault stops the run
		return nil
	}
	state := earlier.SketchedLocation()
	for _, member := range lists.Except(r.parsed(), func(l *Root) bool { return l.Name == earlier.Name }) {
		before := past.byName[member.Name]
		if (member.Location == nil || earlier.Location == nil) && member.SketchedLocation().Fits(state) &&
			member.hasNewState(before) {
			return fmt.Errorf("the state of root %s may now belong to root %s, whose own is %s. Nothing was changed",
				earlier.Name, member.Name, sketch.Show(member.SketchedLocation().String()))
		}
		// A read may seem to be another root's only because that is now the one root that fits.
		mayHaveRead := before == nil || slices.Contains(before.before(), earlier)
		for _, read := range slices.Concat(member.Reads, member.lookups) {
			isOthers := earlier.Location == nil && read.From != nil && (read.sketched == "" || !mayHaveRead)
			if read.location.Fits(state) && !isOthers {
				return fmt.Errorf("%s: root %s still reads the state of root %s. Nothing was changed",
					member.place(read.Node), member.Name, earlier.Name)
			}
		}
	}
	return nil
}

// hasNewState is given the root as it was before, if it was there. With the same settings then,
// it has kept its state.
func (l *Root) hasNewState(before *Root) bool {
	return before == nil || before.Graph == nil || before.SketchedLocation() != l.SketchedLocation() ||
		before.backendInputsText() != l.backendInputsText()
}

// checkAllSeen weighs today's faults as for a destroy that selects none of today's roots. One that is
// destroyed from its earlier code need not be readable now.
func (r *Repo) checkAllSeen(destroyed []string) error {
	defer func(all []*Root) { r.Roots = all }(r.Roots)
	r.Roots = lists.Except(r.Roots, func(l *Root) bool { return slices.Contains(destroyed, l.Name) })
	for _, dir := range lists.Keys(r.hidden()) {
		path := filepath.Join(r.Dir, dir)
		if disk.Holds(cmp.Or(r.Settings.Dir, r.Dir), path) && !r.isExcluded(path) {
			r.unlisted = append(r.unlisted, note{"hidden", dir, "This sparse checkout leaves out the code in " + dir + "."})
		}
	}
	r.options.Runs = true
	if err := r.check(len(destroyed) > 0); err != nil {
		return fmt.Errorf("whether one of today's roots uses that state cannot be told. Nothing was changed.\n%w", err)
	}
	return nil
}
