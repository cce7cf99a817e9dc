package repo

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// changedSince returns the roots that a commit's successors and uncommitted edits touch.
func (r *Repo) changedSince(ref string) ([]*Root, error) {
	top, ref, err := r.commit("-changed-since", ref)
	if err != nil {
		return nil, err
	}
	r.warnIfBehind(top, ref)
	edited, err := r.git(top, "", "diff", "--name-only", "--no-renames", "--ignore-submodules=untracked", "-z", ref, "--")
	if err != nil {
		return nil, err
	}
	added, err := r.git(top, "", "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return nil, err
	}
	realTop := source.RealPath(top, ".")
	used, settingsFiles := r.usage(realTop), r.settingsSought()
	var touched []*Root
	deleted := map[string]bool{}
	for i, name := range slices.Concat(edited, added) {
		path := filepath.Join(realTop, name)
		if isWorkingData(name, i >= len(edited)) {
			continue
		}
		touched = append(append(touched, used.users(path)...), r.unpinned(top, ref, name)...)
		// The path may be a link to the settings, or their submodule. Git has no settings at either, so all roots count.
		leadsTo := source.RealPath(path, ".")
		if slices.ContainsFunc(settingsFiles, func(file string) bool { return disk.Holds(leadsTo, file) }) {
			r.MayHaveLostRoots = true
			touched = append(touched, r.changedEntries(top, ref, name)...)
			continue
		}
		dir := filepath.Dir(path)
		if tfconfig.IsCode(name) && len(source.CodeFiles(dir)) == 0 && !r.isExcluded(dir) {
			deleted[disk.Relative(source.RealPath(r.Dir, "."), dir)] = true
			touched = append(touched, used.modules[dir]...)
			continue
		}
		// A file belongs to the nearest folder of code above it.
		for used.modules[dir] == nil && dir != realTop && len(source.CodeFiles(dir)) == 0 {
			dir = filepath.Dir(dir)
		}
		if used.paths[path] == nil {
			touched = append(touched, used.modules[dir]...)
		}
	}
	for _, dir := range lists.Keys(deleted) {
		if filepath.IsLocal(dir) && !r.hidden()[dir] {
			r.noteDeleted("The code in " + dir + " has been deleted. If it was a root, its objects may live on.")
		}
	}
	return touched, nil
}

// settingsSought lists the settings' file, and the nearer places where one may have been deleted.
func (r *Repo) settingsSought() (files []string) {
	for _, dir := range disk.Above(r.Dir, ".git") {
		if files = append(files, source.RealPath(dir, settings.FileName)); dir == r.Settings.Dir {
			break
		}
	}
	return files
}

// unpinned returns the roots whose program a list of tools may have chosen at a commit. Now it may be gone.
func (r *Repo) unpinned(top, commit, name string) []*Root {
	if !source.MayListTools(name) {
		return nil
	}
	path := filepath.Join(top, name)
	roots := lists.Where(r.Roots, func(l *Root) bool { return l.Signs.LookedFor(path, l.Env.Get) })
	if len(roots) == 0 {
		return nil
	}
	text, _ := r.textAt(top, commit, name) // a new file was not there
	if !source.NamesProgram(name, text) {
		return nil
	}
	return roots
}

// warnIfBehind cannot tell an outdated branch from one that was forced back, where those roots have really gone.
func (r *Repo) warnIfBehind(top, commit string) {
	// It fails where a shallow clone lacks the history.
	if base, err := r.git(top, "", "merge-base", commit, "HEAD"); err == nil && strings.TrimSpace(base[0]) != commit {
		r.Warn("", "", "-changed-since: %s has commits that this checkout lacks. What they change counts as changed, and "+
			"a root that they add as deleted. For this branch's own changes, name the commit that `git merge-base` gives: %.12s",
			r.options.ChangedSince, base[0])
	}
}

var stateFile = regexp.MustCompile(`\.tfstate((\.\d+)?\.backup|\.lock\.info)?$`)

// isWorkingData recognises what running Terraform leaves where git does not ignore it.
func isWorkingData(name string, untracked bool) bool {
	return strings.Contains("/"+name, "/.terraform/") || stateFile.MatchString(name) ||
		(untracked && strings.HasSuffix(name, ".terraform.lock.hcl"))
}

// changedEntries returns the roots whose settings differ from those at a commit.
func (r *Repo) changedEntries(top, commit, name string) []*Root {
	text, err := r.textAt(top, commit, name)
	if err != nil {
		return r.Roots
	}
	before, err := settings.Parse(text, name)
	if err != nil || before.Summary() != r.Settings.Summary() ||
		(len(before.Roots)+len(before.Rules) > 0 && !r.isDescribed()) {
		return r.Roots
	}
	if len(before.Roots)+len(r.Settings.Roots) == 0 {
		before.Roots = r.given
	}
	entries, err := before.Resolve(before.Roots)
	if err != nil {
		return r.Roots
	}
	summaries := map[string]string{}
	for _, entry := range entries {
		summaries[entry.Name.Value] = entry.Summary()
		if r.byName[entry.Name.Value] == nil {
			r.noteDeleted(fmt.Sprintf("The root %s has been deleted from %s. Its objects may live on.", entry.Name.Value, name))
		}
	}
	return append(r.newlyMoving(before), lists.Where(r.Roots, func(l *Root) bool {
		wasExcluded := len(r.Settings.Roots) == 0 && before.Excludes(disk.Relative(r.Settings.Dir, l.Dir))
		return wasExcluded || (l.Entry != nil && summaries[l.Name] != l.Entry.Summary())
	})...)
}

// newlyMoving returns the ends of the moves that an earlier file lacks.
func (r *Repo) newlyMoving(before *settings.File) (roots []*Root) {
	had := lists.Set(lists.Map(before.Moves, settings.Move.String))
	for _, transfer := range r.Transfers {
		if slices.ContainsFunc(transfer.Moves, func(move settings.Move) bool { return !had[move.String()] }) {
			roots = append(roots, transfer.From, transfer.To)
		}
	}
	return roots
}
