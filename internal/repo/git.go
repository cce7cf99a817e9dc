package repo

import (
	"bytes"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// git runs a command whose output is split at NULs.
func (r *Repo) git(dir, stdin string, args ...string) ([]string, error) {
	return r.gitWith(nil, dir, stdin, args...)
}

// gitWith is git, with more in its environment.
func (r *Repo) gitWith(env []string, dir, stdin string, args ...string) ([]string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(r.options.Context, "git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %s: %w", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), nil
}

// textAt returns a file as it was at a commit.
func (r *Repo) textAt(top, commit, name string) ([]byte, error) {
	parts, err := r.git(top, "", "show", commit+":"+name)
	return []byte(strings.Join(parts, "")), err
}

// gitIgnored returns the folders all of whose code git ignores.
func (r *Repo) gitIgnored(dir string, folders []string) map[string]bool {
	var files []string
	left := map[string]int{}
	for _, folder := range folders {
		names := source.CodeFiles(folder)
		left[folder] = len(names)
		for _, name := range names {
			files = append(files, "./"+disk.Relative(dir, filepath.Join(folder, name))) // a first colon would have a meaning
		}
	}
	// With the index, git would refuse the whole list for one path in a submodule.
	matches, err := r.git(dir, strings.Join(files, "\x00"), "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil { // outside a repository, and when nothing is ignored
		return nil
	}
	tracked, _ := r.git(dir, "", "ls-files", "--recurse-submodules", "-z") // it has just found the repository
	ignored, isTracked := map[string]bool{}, lists.Set(tracked)
	for _, file := range lists.Except(matches, func(file string) bool { return isTracked[path.Clean(file)] }) {
		folder := filepath.Dir(filepath.Join(dir, file))
		left[folder]--
		ignored[folder] = left[folder] == 0
	}
	return ignored
}

// Concealed returns those of some paths that git ignores, or passes through a filter such as git-crypt.
func (r *Repo) Concealed(paths []string) map[string]bool {
	input := strings.Join(paths, "\x00")
	ignored, _ := r.git(r.Dir, input, "check-ignore", "-z", "--stdin") // it fails where none is
	attributes, _ := r.git(r.Dir, input, "check-attr", "-z", "--stdin", "filter")
	concealed := lists.Set(ignored)
	for entry := range slices.Chunk(attributes, 3) { // path, attribute, value
		if value := entry[len(entry)-1]; value != "unspecified" && value != "unset" {
			concealed[entry[0]] = true
		}
	}
	return concealed
}

// worktreesUnder returns the real paths of the repository's other checkouts beneath a folder.
func (r *Repo) worktreesUnder(dir string) (paths []string) {
	listing, _ := r.git(dir, "", "worktree", "list", "--porcelain") // outside a repository there are none
	dir = source.RealPath(dir, ".")
	for line := range strings.SplitSeq(strings.Join(listing, ""), "\n") {
		if path, isPath := strings.CutPrefix(line, "worktree "); isPath && disk.Holds(dir, path) && !disk.Holds(path, dir) {
			paths = append(paths, path)
		}
	}
	return paths
}

// findHidden returns the folders, as paths from Dir, whose code a sparse checkout leaves out.
func (r *Repo) findHidden() map[string]bool {
	entries, _ := r.git(r.Dir, "", "ls-files", "-t", "-z", ":/") // git has just worked here
	hidden := map[string]bool{}
	for _, entry := range entries {
		if name, isSkipped := strings.CutPrefix(entry, "S "); isSkipped && tfconfig.IsCode(name) &&
			!disk.Exists(r.Dir, name) { // people also set that mark to keep an edit out of commits
			hidden[path.Dir(name)] = true
		}
	}
	return hidden
}

// Top returns the top of the git repository, as a path from Dir.
func (r *Repo) Top() (string, error) { return r.top() }

// ID names a root the same way wherever in the repository a command runs.
func (r *Repo) ID(member *Root) string {
	top, _ := r.Top() // outside git, this folder is taken for it
	if member.Entry != nil {
		return strings.TrimPrefix(disk.Relative(top, r.Settings.Dir)+"/", "./") + member.Name
	}
	return disk.Relative(top, member.Dir)
}

func (r *Repo) commit(flag, ref string) (top, commit string, err error) {
	if top, err = r.Top(); err != nil {
		return "", "", fmt.Errorf("%s needs a git repository: %w", flag, err)
	}
	found, err := r.git(top, "", "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return "", "", fmt.Errorf("%s: git knows no commit %q; in a shallow clone, fetch it first", flag, ref)
	}
	return top, strings.TrimSpace(found[0]), nil
}

func (r *Repo) findTop() (string, error) {
	up, err := r.git(r.Dir, "", "rev-parse", "--show-cdup")
	return filepath.Join(r.Dir, strings.TrimSpace(strings.Join(up, ""))), err
}
