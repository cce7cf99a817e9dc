package repo

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/sketch"
)

// noteDeleted leaves it to a run to look into the state.
func (r *Repo) noteDeleted(text string) {
	if r.MayHaveLostRoots = true; !r.options.Runs {
		r.Warn("", "", "%s `tfstage plan -changed-since` tells, and `tfstage destroy -at` removes them.", text)
	}
}

// At opens the roots as they were at a commit, in the empty folder base.
func (r *Repo) At(ref, base string, options Options) (*Repo, error) {
	dir, err := r.checkOut(ref, base)
	if err != nil {
		return nil, err
	}
	options.Chdir, options.Variables = dir, r.fromAnywhere(options.Variables)
	past, err := Open(options)
	if err != nil {
		return nil, fmt.Errorf("at %s: %w", ref, err)
	}
	for _, member := range past.Roots {
		member.Outdated = r.byName[member.Name] != nil
	}
	return past, nil
}

// successor returns the root that now writes the state of an earlier one.
func (r *Repo) successor(earlier *Root) *Root {
	member, _ := lists.Find(r.Roots, earlier.sharesState)
	return member
}

// Deleted opens the roots at the commit of -changed-since, and selects those that have gone since.
// A root that was only renamed still has its state, and has not gone. Nor has one that is not checked out.
func (r *Repo) Deleted(base string) (*Repo, error) {
	options := r.options
	options.Selection, options.Variables, options.Runs = Selection{All: true}, nil, false
	past, err := r.At(r.options.ChangedSince, base, options)
	if err != nil {
		return nil, err
	}
	wanted := r.options.Environments
	for _, member := range past.Roots {
		member.Selected = member.Selected && !member.Outdated && r.successor(member) == nil &&
			!r.hidden()[disk.Relative(past.Dir, member.Dir)] &&
			(len(wanted) == 0 || slices.Contains(wanted, member.Environment()))
	}
	return past, nil
}

// CheckPast refuses to destroy an earlier root that one of today's needs, or whose state is another's or is gone.
// It makes r the Today of past, so r serves nothing else afterwards.
func (r *Repo) CheckPast(past *Repo) error {
	past.Today = r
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
	if r.Today == nil {
		return nil
	}
	return lists.Where(r.Today.parsed(), func(l *Root) bool { return l.hasNewState(r.byName[l.Name]) })
}

// checkUnused goes by as much of each state's name as the files give.
func (r *Repo) checkUnused(earlier *Root, past *Repo) error {
	if earlier.Graph == nil { // its own fault stops the run
		return nil
	}
	state := earlier.sketchedLocation()
	for _, member := range lists.Except(r.parsed(), func(l *Root) bool { return l.Name == earlier.Name }) {
		before := past.byName[member.Name]
		if (member.Location == nil || earlier.Location == nil) && member.sketchedLocation().Fits(state) &&
			member.hasNewState(before) {
			return fmt.Errorf("the state of root %s may now belong to root %s, whose own is %s. Nothing was changed",
				earlier.Name, member.Name, sketch.Show(member.sketchedLocation().String()))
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
	return before == nil || before.Graph == nil || before.sketchedLocation() != l.sketchedLocation() ||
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
