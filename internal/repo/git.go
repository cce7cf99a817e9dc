package repo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// git runs a command whose output is split at NULs.
func git(ctx context.Context, dir, stdin string, args ...string) ([]string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %s: %w", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), nil
}

// gitIgnored returns the folders all of whose code git ignores.
func gitIgnored(ctx context.Context, dir string, folders []string) map[string]bool {
	var files []string
	left := map[string]int{}
	for _, folder := range folders {
		names := source.CodeFiles(folder)
		left[folder] = len(names)
		for _, name := range names {
			files = append(files, relative(dir, filepath.Join(folder, name)))
		}
	}
	// It fails outside a repository, and when nothing is ignored.
	matches, _ := git(ctx, dir, strings.Join(files, "\x00"), "check-ignore", "-z", "--stdin")
	ignored := map[string]bool{}
	for _, file := range matches {
		folder := filepath.Dir(filepath.Join(dir, file))
		left[folder]--
		ignored[folder] = left[folder] == 0
	}
	return ignored
}

// Top returns the top of the git repository, as a path from Dir.
func (r *Repo) Top() (string, error) {
	up, err := git(r.ctx, r.Dir, "", "rev-parse", "--show-cdup")
	return filepath.Join(r.Dir, strings.TrimSpace(strings.Join(up, ""))), err
}

// changedSince returns the roots that a commit's successors and uncommitted edits touch.
func (r *Repo) changedSince(ref string) ([]*Root, error) {
	top, err := r.Top()
	if err != nil {
		return nil, fmt.Errorf("-changed-since needs a git repository: %w", err)
	}
	ctx := r.ctx
	commit, err := git(ctx, top, "", "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("-changed-since: git knows no commit %q; in a shallow clone, fetch it first", ref)
	}
	ref = strings.TrimSpace(commit[0])
	edited, err := git(ctx, top, "", "diff", "--name-only", "--no-renames", "-z", ref, "--")
	if err != nil {
		return nil, err
	}
	added, err := git(ctx, top, "", "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return nil, err
	}
	users, folders := r.users()
	var touched []*Root
	deleted := map[string]bool{}
	for i, name := range slices.Concat(edited, added) {
		path := filepath.Join(top, name)
		if isWorkingData(name, i >= len(edited)) {
			continue
		}
		if filepath.Base(path) == settings.FileName && filepath.Dir(path) == r.Settings.Dir {
			touched = append(touched, r.changedEntries(top, ref, name)...)
			continue
		}
		touched = append(touched, users[path]...)
		dir := filepath.Dir(path)
		if remaining := source.CodeFiles(dir); tfconfig.IsCode(name) && len(remaining) == 0 && !r.isExcluded(dir) {
			deleted[dir] = true
			continue
		}
		// A file belongs to the nearest folder of code above it.
		for ; folders[dir] == nil && dir != top; dir = filepath.Dir(dir) {
			if names := source.CodeFiles(dir); len(names) > 0 {
				break
			}
		}
		if users[path] == nil {
			touched = append(touched, folders[dir]...)
		}
	}
	for dir := range deleted {
		if !strings.HasPrefix(relative(r.Dir, dir), "..") {
			r.warnings = append(r.warnings, fmt.Sprintf("The code in %s has been deleted. If it was a root, its resources "+
				"still exist: destroy them from a checkout that has it.", relative(r.Dir, dir)))
		}
	}
	slices.Sort(r.warnings)
	return touched, nil
}

// isWorkingData recognises what running Terraform leaves where git does not ignore it.
func isWorkingData(name string, untracked bool) bool {
	return strings.Contains("/"+name, "/.terraform/") || strings.Contains(name, ".tfstate") ||
		(untracked && strings.HasSuffix(name, ".terraform.lock.hcl"))
}

// users maps each var file and file read by a function, and each module's folder, to the roots that use it.
func (r *Repo) users() (files, folders map[string][]*Root) {
	files, folders = map[string][]*Root{}, map[string][]*Root{}
	for _, member := range r.Roots {
		if member.broken != nil {
			folders[member.Dir] = append(folders[member.Dir], member)
			continue
		}
		for _, module := range member.Graph.Modules() {
			dir := source.Resolve(member.Dir, module.Dir)
			folders[dir] = append(folders[dir], member)
			for _, file := range module.Files {
				if info, err := os.Lstat(source.Resolve(member.Dir, file.Name)); err == nil && info.Mode()&os.ModeSymlink != 0 {
					target, _ := os.Readlink(source.Resolve(member.Dir, file.Name)) // it has just been read
					files[source.Resolve(dir, target)] = append(files[source.Resolve(dir, target)], member)
				}
			}
		}
		names := slices.Concat(member.VarFiles, member.BackendConfig, member.FilesRead())
		for _, variable := range member.Variables {
			names = append(names, variable.File)
		}
		for _, name := range names {
			files[source.Resolve(member.Dir, name)] = append(files[source.Resolve(member.Dir, name)], member)
		}
	}
	// A file that is one root's var file may still be read unasked by its neighbours.
	for path := range files {
		if name := strings.TrimSuffix(filepath.Base(path), ".json"); name == "terraform.tfvars" ||
			strings.HasSuffix(name, ".auto.tfvars") {
			files[path] = append(files[path], folders[filepath.Dir(path)]...)
		}
	}
	return files, folders
}

// changedEntries returns the roots whose settings differ from those at a commit.
func (r *Repo) changedEntries(top, commit, name string) []*Root {
	text, err := git(r.ctx, top, "", "show", commit+":"+name)
	if err != nil {
		return r.Roots
	}
	before, err := settings.Parse([]byte(strings.Join(text, "")), name)
	if err != nil || before.Summary() != r.Settings.Summary() {
		return r.Roots
	}
	summaries := map[string]string{}
	for _, entry := range before.Roots {
		summaries[entry.Name.Value] = entry.Summary()
		if !slices.ContainsFunc(r.Roots, func(l *Root) bool { return l.Name == entry.Name.Value }) {
			r.warnings = append(r.warnings, fmt.Sprintf("The root %s has been deleted from %s. Its resources still exist: "+
				"destroy them from a checkout that has it.", entry.Name.Value, name))
		}
	}
	return lists.Except(r.Roots, func(l *Root) bool { return l.Entry == nil || summaries[l.Name] == l.Entry.Summary() })
}
