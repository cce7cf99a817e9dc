package repo

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfconfig"
)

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
		if _, err := r.gitWith([]string{"GIT_INDEX_FILE=" + index}, top, "", args...); err != nil {
			return err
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
