package repo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// noteDeleted leaves it to a run to look into the state.
func (r *Repo) noteDeleted(text string) {
	if r.MayHaveLostRoots = true; !r.options.Runs {
		r.Warn("", "", "%s `tfstage plan -changed-since` tells, and `tfstage destroy -at` removes them.", text)
	}
}

// checkOut writes a commit's files into an empty folder, and returns what stands for Dir there.
// It leaves the repository alone. What git does not track, such as a local state or a
// file of secrets, is linked in.
func (r *Repo) checkOut(ref, base string) (string, error) {
	top, commit, err := r.commit("-at", ref)
	if err != nil {
		return "", err
	}
	into := filepath.Join(base, filepath.Base(top))
	err = r.writeTree(top, commit, into, filepath.Join(base, ".index"))
	// The search for stages.yaml ends at a .git.
	return filepath.Join(into, disk.Relative(top, r.Dir)), cmp.Or(err, os.MkdirAll(filepath.Join(into, ".git"), 0o700))
}

// writeTree does that for one repository, and then for each of its submodules.
func (r *Repo) writeTree(top, commit, into, index string) error {
	for _, args := range [][]string{{"read-tree", commit}, {"checkout-index", "--all", "--prefix=" + into + "/"}} {
		cmd := exec.CommandContext(r.options.Context, "git", args...)
		cmd.Dir, cmd.Env = top, append(os.Environ(), "GIT_INDEX_FILE="+index)
		if said, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %s: %w", args[0], bytes.TrimSpace(said), err)
		}
	}
	entries, treeErr := r.git(top, "", "ls-tree", "-r", "-d", "-z", commit)
	untracked, err := r.git(top, "", "ls-files", "--others", "--directory", "-z")
	for _, entry := range entries {
		if rest, isSubmodule := strings.CutPrefix(entry, "160000 commit "); isSubmodule {
			pinned, name, _ := strings.Cut(rest, "\t")
			// One that is not fetched stays empty, which is a fault of just the roots that use it.
			if _, missing := r.git(filepath.Join(top, name), "", "--git-dir=.git", "cat-file", "-e", pinned); missing == nil {
				err = cmp.Or(err, r.writeTree(filepath.Join(top, name), pinned, filepath.Join(into, name), index))
			}
		}
	}
	for _, name := range untracked {
		err = cmp.Or(err, linkIn(filepath.Join(top, name), filepath.Join(into, name)))
	}
	return cmp.Or(treeErr, err)
}

func linkIn(original, name string) error {
	base := filepath.Base(name)
	if !disk.Exists(filepath.Dir(name)) || base == ".terraform" || base == settings.FileName || tfconfig.IsCode(base) {
		return nil
	} else if _, err := os.Lstat(name); err != nil {
		return os.Symlink(original, name)
	}
	entries, _ := os.ReadDir(original) // a file has none
	var problems []error
	for _, entry := range entries {
		problems = append(problems, linkIn(filepath.Join(original, entry.Name()), filepath.Join(name, entry.Name())))
	}
	return errors.Join(problems...)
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
	for _, member := range r.Roots {
		if member.Location != nil && earlier.Location != nil && member.Location.Is(*earlier.Location) {
			return member
		}
	}
	return nil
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
func (r *Repo) CheckPast(past *Repo) error {
	for _, earlier := range past.Selection() {
		for _, member := range r.Roots {
			if edge, needs := lists.Find(member.Edges, func(e Edge) bool { return e.From.Name == earlier.Name }); needs {
				return fmt.Errorf("root %s still needs root %s: %s. Nothing was changed", member.Name, earlier.Name, edge.Reason)
			}
		}
		if earlier.Location == nil {
			continue
		} else if earlier.Location.Type == backend.Local && !disk.Exists(earlier.Location.Key) {
			return fmt.Errorf("root %s kept its state in a local file, which is no longer in %s", earlier.Name, earlier.Path)
		}
		if now := r.successor(earlier); now != nil && now.Name != earlier.Name {
			return fmt.Errorf("the state of root %s now belongs to root %s. Nothing was changed", earlier.Name, now.Name)
		}
		for _, member := range r.Roots {
			for _, read := range member.Reads {
				if read.location.Fits(*earlier.Location) && member.Name != earlier.Name {
					return fmt.Errorf("%s: root %s still reads the state of root %s. Nothing was changed",
						member.place(read.Node), member.Name, earlier.Name)
				}
			}
		}
	}
	return r.checkAllSeen(Names(past.Selection()))
}

// checkAllSeen weighs today's faults as for a destroy that selects none of today's roots. One that is
// destroyed from its earlier code need not be readable now.
func (r *Repo) checkAllSeen(destroyed []string) error {
	r.Roots = lists.Except(r.Roots, func(l *Root) bool { return slices.Contains(destroyed, l.Name) })
	for _, member := range r.Roots {
		member.Selected = false
	}
	for _, dir := range lists.Keys(r.hidden()) {
		path := filepath.Join(r.Dir, dir)
		if filepath.IsLocal(disk.Relative(cmp.Or(r.Settings.Dir, r.Dir), path)) && !r.isExcluded(path) {
			r.unlisted = append(r.unlisted, note{"hidden", dir, "This sparse checkout leaves out the code in " + dir + "."})
		}
	}
	r.options.Runs = true
	if err := r.check(len(destroyed) > 0); err != nil {
		return fmt.Errorf("whether one of today's roots uses that state cannot be told. Nothing was changed.\n%w", err)
	}
	return nil
}
