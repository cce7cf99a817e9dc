package repo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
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
	options.Chdir, options.Variables = dir, source.Anchored(r.Dir, options.Variables)
	past, err := Open(options)
	if err != nil {
		return nil, fmt.Errorf("at %s: %w", ref, err)
	}
	past.Today = r
	relocated := false
	for _, member := range past.Roots {
		member.Outdated = r.byName[member.Name] != nil
		member.Ref, member.DirToday = ref, filepath.Join(r.Dir, disk.Relative(dir, member.Dir))
		linked, err := member.useCurrentState(base)
		if err != nil {
			return nil, err
		}
		relocated = relocated || linked
	}
	if relocated {
		return past, past.Link()
	}
	return past, nil
}

// useCurrentState links the working tree's local state over the commit's, which may be long out of date.
func (l *Root) useCurrentState(checkout string) (linked bool, err error) {
	if l.Location == nil || l.Location.Type != backend.Local {
		return false, nil
	}
	committed := l.Location.Key // a real path, so one that is linked already lies outside
	current := filepath.Join(l.DirToday, disk.Relative(source.RealPath(l.Dir, "."), committed))
	if !disk.Holds(source.RealPath(checkout, "."), committed) || !disk.Exists(current) {
		return false, nil
	}
	_ = os.Remove(committed) // it may have been committed only later
	return true, errors.Join(os.MkdirAll(filepath.Dir(committed), 0o700), os.Symlink(current, committed))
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
