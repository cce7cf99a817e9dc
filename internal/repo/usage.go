package repo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// usage tells which roots use what is on disk.
type usage struct {
	// paths has each file that a root names and each folder on the way there, since git names a submodule,
	// or a link to a folder, as one path. A link counts both as itself and as what it leads to.
	paths map[string][]*Root
	// modules has their folders, and patterns what functions and providers read.
	modules  map[string][]*Root
	patterns map[filePattern][]*Root
}

type filePattern struct{ folder, glob string }

func (r *Repo) usage(top string) usage {
	u := usage{map[string][]*Root{}, map[string][]*Root{}, map[filePattern][]*Root{}}
	for _, member := range r.Roots {
		own := source.RealPath(member.Dir, ".")
		folders, names := member.code()
		for _, folder := range folders {
			dir := source.RealPath(own, folder)
			u.modules[dir] = append(u.modules[dir], member)
		}
		names = slices.Concat(names, folders, member.VarFiles, member.BackendConfig, source.AutomaticFiles(own),
			member.Signs.VersionFiles, lists.Map(member.Variables, func(v source.Assignment) string { return v.File }))
		if member.Graph != nil {
			names = append(names, member.FilesRead()...)
			for _, text := range slices.Concat(member.FilePatterns(), patternsNamed(own, top, member.TextsGiven())) {
				base, glob := doublestar.SplitPattern(text)
				pattern := filePattern{source.RealPath(own, base), glob}
				u.patterns[pattern], names = append(u.patterns[pattern], member), append(names, base)
			}
		}
		seen := map[string]bool{}
		for _, name := range names {
			for _, path := range []string{source.Resolve(own, name), source.RealPath(own, name)} {
				for ; !seen[path]; path = filepath.Dir(path) {
					seen[path], u.paths[path] = true, append(u.paths[path], member)
				}
			}
		}
	}
	return u
}

// patternsNamed covers what the texts name in the repository, if they are paths. One in the root's own folder
// counts too, since another root may name it as well, or it may hold code.
func patternsNamed(own, top string, texts []string) (patterns []string) {
	for _, text := range texts {
		info, missing := os.Stat(source.Resolve(own, text))
		if missing != nil && filepath.IsLocal(text) {
			continue // as most do, it names nothing
		}
		target := source.RealPath(own, text)
		if !disk.Holds(top, target) || target == own || (missing != nil && disk.Holds(own, target)) {
			continue
		}
		for _, path := range []string{source.Resolve(own, text), target} {
			name := disk.Relative(own, path)
			quoted := sketch.Show(settings.Quote(name))
			switch {
			case missing != nil: // it is deleted, or known in part, or a pattern for the provider
				patterns = append(patterns, quoted, quoted+"/**", sketch.Show(name), sketch.Show(name)+"/**")
			case info.IsDir():
				patterns = append(patterns, quoted+"/**")
			default:
				patterns = append(patterns, quoted)
			}
		}
	}
	return lists.Distinct(patterns)
}

// code lists the folders of a root's modules, and their files. Where one of them cannot be read,
// that is as far as the calls can be followed.
func (l *Root) code() (folders, files []string) {
	if l.Graph != nil {
		for _, module := range l.Graph.Modules() {
			folders = append(folders, module.Dir)
			files = append(files, lists.Map(module.Files, func(file *tfconfig.File) string { return file.Name })...)
		}
		return folders, files
	}
	called := func(dir string) []string { return readCandidate(source.RealPath(dir, ".")).calls } // links may loop
	for dir := range graph.Reach([]string{l.Dir}, called) {
		folders = append(folders, dir)
		files = append(files, lists.Map(source.CodeFiles(dir), func(name string) string {
			return filepath.Join(dir, name)
		})...)
	}
	return folders, files
}

// users returns the roots that name a path, or read it through a pattern.
func (u usage) users(path string) []*Root {
	roots := slices.Clone(u.paths[path])
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	if isFolder { // other links may lead through this one
		roots = append(roots, u.paths[source.RealPath(path, ".")]...)
	}
	for pattern, readers := range u.patterns {
		if name, isUnder := strings.CutPrefix(path, pattern.folder+string(filepath.Separator)); isUnder &&
			(isFolder || doublestar.MatchUnvalidated(pattern.glob, filepath.ToSlash(name))) {
			roots = append(roots, readers...)
		}
	}
	return roots
}
