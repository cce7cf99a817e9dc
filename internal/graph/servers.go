package graph

import (
	"slices"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/naming"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Servers returns the reads of resources that say where a provider's server is.
// terraform_data may be a server, since its provisioners can start one.
func (t Trace) Servers() []Read {
	return lists.Where(t.Locators(), func(r Read) bool {
		return r.Node.Kind == Managed && (!IsLogical(r.Node.Provider.Source) || r.Node.Provider.Source == tfconfig.Builtin)
	})
}

// Locators returns the reads that make up a server's address, with those behind a resource that only
// keeps what it is given. A gate does not have the latter, since that resource changes when their values do.
func (t Trace) Locators() (found []Read) {
	behind := newTracer()
	for reads := t.Reads; len(reads) > 0; reads, behind.Reads = behind.Reads, nil {
		for _, read := range lists.Where(reads, Read.Locates) {
			if found = append(found, read); read.Node.Kind == Managed && IsLogical(read.Node.Provider.Source) {
				behind.kept(read)
			}
		}
	}
	return found
}

// kept follows the argument that gives a logical resource the part which is read. A file's name stands for its content.
func (t *tracer) kept(read Read) {
	name, rest := read.Path.split()
	names := []string{name}
	switch {
	case read.Node.IsFile() && name == "filename":
		names = FileContents
	case read.Node.Address.Type == "terraform_data" && name == "output":
		names = []string{"input"}
	}
	last, arguments := len(read.keys)-1, read.Node.ConfiguredArguments()
	p := position{manner: manner{Flows, read.Setting, read.Chosen, read.Loose}, scope: read.Node.Scope}
	p.keys = read.keys[:last]
	for _, name := range names {
		t.each(p.inside(read.Node, read.keys[last]), rest, arguments[name]...)
	}
}

// Locates reports whether the read is part of a server's address: it flows into a setting that is no
// credential. A file may hold both, so there the attribute's own name counts too.
func (r Read) Locates() bool {
	isCredentialInFile := len(r.Path) > 0 && slices.ContainsFunc(r.Via, (*Node).IsFile) &&
		naming.IsCredential(r.Path[len(r.Path)-1])
	return r.Role == Flows && !naming.IsCredential(r.Setting) && !isCredentialInFile
}

// IsLogical reports whether a provider's resources exist only in the state.
func IsLogical(source tfconfig.Source) bool {
	return source == tfconfig.Builtin || slices.Contains([]string{"random", "tls", "time", "local", "pool"}, source.Type)
}
