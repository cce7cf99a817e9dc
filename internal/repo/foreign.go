package repo

import (
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
)

// ForeignFile is one that a root's provider reads, and another root writes.
type ForeignFile struct {
	Provider *graph.Node
	Path     string
	// Writers are those whose file the provider may be meant to read. IsShared is set where the path has several.
	Writers  []FileWriter
	IsShared bool
	// Via is the output that gives the path, if one does.
	Via *Use
}

// FileWriter is a resource that writes a file.
type FileWriter struct {
	Root *Root
	Node *graph.Node
}

// ForeignFiles finds them where the files settle the path.
func (r *Repo) ForeignFiles() map[*Root][]ForeignFile {
	writers, found := map[string][]FileWriter{}, map[*Root][]ForeignFile{}
	parsed := r.parsed()
	for _, member := range parsed {
		for path, node := range member.FilesWritten((*graph.Node).IsFile) {
			writers[path] = append(writers[path], FileWriter{member, node})
		}
	}
	if len(writers) == 0 {
		return nil
	}
	for _, member := range parsed {
		for _, provider := range member.Graph.Providers() {
			if !provider.Policy.Infers() || len(provider.Users) == 0 {
				continue
			}
			for _, file := range slices.Concat(r.filesByOutput(member, provider), member.filesByPath(provider, writers)) {
				all := writers[file.Path]
				if !slices.ContainsFunc(all, func(w FileWriter) bool { return w.Root == member }) {
					file.Provider, file.IsShared = provider, len(all) > 1
					found[member] = append(found[member], file)
				}
			}
		}
	}
	return found
}

func (r *Repo) filesByOutput(member *Root, provider *graph.Node) (files []ForeignFile) {
	uses := lists.FlatMap(provider.Gates()[0].Reads, func(read graph.Read) []Use { return r.Uses(member, read) })
	for _, use := range uses {
		for _, origin := range r.Origins(use) {
			for _, read := range origin.Trace().Sources() {
				if read.Role != graph.Flows || !slices.Equal(read.Path, graph.Path{"filename"}) {
					continue
				}
				written := origin.From.FilesWritten(func(n *graph.Node) bool { return n == read.Node })
				for _, path := range lists.Keys(written) {
					files = append(files, ForeignFile{Path: path, Writers: []FileWriter{{origin.From, read.Node}}, Via: &use})
				}
			}
		}
	}
	return files
}

func (l *Root) filesByPath(provider *graph.Node, writers map[string][]FileWriter) (files []ForeignFile) {
	for _, path := range l.PathsGiven(provider) {
		if len(writers[path]) > 0 {
			files = append(files, ForeignFile{Path: path, Writers: l.likeliest(writers[path])})
		}
	}
	return files
}

// likeliest narrows them down to those that the root comes after, and then to those of its environment.
func (l *Root) likeliest(writers []FileWriter) []FileWriter {
	before := l.Earlier()
	roots := lists.Map(writers, func(w FileWriter) *Root { return w.Root })
	if earlier := lists.Where(roots, func(other *Root) bool { return before[other] }); len(earlier) > 0 {
		roots = earlier
	}
	kept := lists.Set(nearest(l, roots))
	return lists.Where(writers, func(w FileWriter) bool { return kept[w.Root] })
}
