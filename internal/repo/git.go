package repo

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// git runs a command whose output is split at NULs.
func (r *Repo) git(dir, stdin string, args ...string) ([]string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(r.options.Context, "git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %s: %w", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), nil
}

// gitIgnored returns the folders all of whose code git ignores.
func (r *Repo) gitIgnored(dir string, folders []string) map[string]bool {
	var files []string
	left := map[string]int{}
	for _, folder := range folders {
		names := source.CodeFiles(folder)
		left[folder] = len(names)
		for _, name := range names {
			files = append(files, disk.Relative(dir, filepath.Join(folder, name)))
		}
	}
	// It fails outside a repository, and when nothing is ignored.
	matches, _ := r.git(dir, strings.Join(files, "\x00"), "check-ignore", "-z", "--stdin")
	ignored := map[string]bool{}
	for _, file := range matches {
		folder := filepath.Dir(filepath.Join(dir, file))
		left[folder]--
		ignored[folder] = left[folder] == 0
	}
	return ignored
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

// changedSince returns the roots that a commit's successors and uncommitted edits touch.
func (r *Repo) changedSince(ref string) ([]*Root, error) {
	top, ref, err := r.commit("-changed-since", ref)
	if err != nil {
		return nil, err
	}
	edited, err := r.git(top, "", "diff", "--name-only", "--no-renames", "-z", ref, "--")
	if err != nil {
		return nil, err
	}
	added, err := r.git(top, "", "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return nil, err
	}
	users, folders := r.users()
	readers, realTop := r.readers(), source.RealPath(top, ".")
	var touched []*Root
	deleted := map[string]bool{}
	for i, name := range slices.Concat(edited, added) {
		path := filepath.Join(realTop, name)
		if isWorkingData(name, i >= len(edited)) {
			continue
		}
		if filepath.Base(path) == settings.FileName && filepath.Dir(path) == source.RealPath(r.Settings.Dir, ".") {
			r.MayHaveLostRoots = true
			touched = append(touched, r.changedEntries(top, ref, name)...)
			continue
		}
		touched = append(touched, users[path]...)
		for pattern, roots := range readers {
			if doublestar.MatchUnvalidated(pattern, filepath.ToSlash(path)) {
				touched = append(touched, roots...)
			}
		}
		dir := filepath.Dir(path)
		if tfconfig.IsCode(name) && len(source.CodeFiles(dir)) == 0 && !r.isExcluded(dir) {
			deleted[disk.Relative(source.RealPath(r.Dir, "."), dir)] = true
			continue
		}
		// A file belongs to the nearest folder of code above it.
		for folders[dir] == nil && dir != realTop && len(source.CodeFiles(dir)) == 0 {
			dir = filepath.Dir(dir)
		}
		if users[path] == nil {
			touched = append(touched, folders[dir]...)
		}
	}
	for _, dir := range lists.Keys(deleted) {
		if !strings.HasPrefix(dir, "..") {
			r.noteDeleted("The code in " + dir + " has been deleted. If it was a root, its objects may live on.")
		}
	}
	return touched, nil
}

var stateFile = regexp.MustCompile(`\.tfstate((\.\d+)?\.backup|\.lock\.info)?$`)

// isWorkingData recognises what running Terraform leaves where git does not ignore it.
func isWorkingData(name string, untracked bool) bool {
	return strings.Contains("/"+name, "/.terraform/") || stateFile.MatchString(name) ||
		(untracked && strings.HasSuffix(name, ".terraform.lock.hcl"))
}

// users maps each file that a root names, and each module's folder, to the roots that use it.
// A link counts both as itself and as what it leads to.
func (r *Repo) users() (files, folders map[string][]*Root) {
	files, folders = map[string][]*Root{}, map[string][]*Root{}
	for _, member := range r.Roots {
		own := source.RealPath(member.Dir, ".")
		if member.Graph == nil {
			folders[own] = append(folders[own], member)
			continue
		}
		names := slices.Concat(member.VarFiles, member.BackendConfig, member.FilesRead(), source.AutomaticFiles(own))
		for _, module := range member.Graph.Modules() {
			dir := source.RealPath(own, module.Dir)
			folders[dir] = append(folders[dir], member)
			names = append(names, lists.Map(module.Files, func(file *tfconfig.File) string { return file.Name })...)
		}
		for _, variable := range member.Variables {
			names = append(names, variable.File)
		}
		for _, name := range names {
			for _, path := range []string{source.Resolve(own, name), source.RealPath(own, name)} {
				files[path] = append(files[path], member)
			}
		}
	}
	return files, folders
}

// readers maps each pattern of files that functions read to the roots that have it.
func (r *Repo) readers() map[string][]*Root {
	readers := map[string][]*Root{}
	for _, member := range r.parsed() {
		for _, pattern := range member.FilePatterns() {
			base, rest := doublestar.SplitPattern(pattern)
			pattern = settings.Quote(filepath.ToSlash(source.RealPath(member.Dir, base))) + "/" + rest
			readers[pattern] = append(readers[pattern], member)
		}
	}
	return readers
}

// changedEntries returns the roots whose settings differ from those at a commit.
func (r *Repo) changedEntries(top, commit, name string) []*Root {
	text, err := r.git(top, "", "show", commit+":"+name)
	if err != nil {
		return r.Roots
	}
	before, err := settings.Parse([]byte(strings.Join(text, "")), name)
	if err != nil || before.Summary() != r.Settings.Summary() {
		return r.Roots
	}
	if len(before.Roots)+len(r.Settings.Roots) == 0 {
		before.Roots = r.given
	}
	entries, err := before.Resolve(before.Roots)
	if err != nil || (len(before.Rules) > 0 && !r.isDescribed()) {
		return r.Roots
	}
	summaries := map[string]string{}
	for _, entry := range entries {
		summaries[entry.Name.Value] = entry.Summary()
		if r.byName[entry.Name.Value] == nil {
			r.noteDeleted(fmt.Sprintf("The root %s has been deleted from %s. Its objects may live on.", entry.Name.Value, name))
		}
	}
	return lists.Except(r.Roots, func(l *Root) bool { return l.Entry == nil || summaries[l.Name] == l.Entry.Summary() })
}
