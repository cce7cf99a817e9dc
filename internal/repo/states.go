package repo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/sketch"
)

// stateIndex finds the root that writes a state.
type stateIndex struct {
	writers map[string][]*Root
	// exact has the locations in writers, and likely those that roots may have besides.
	exact, likely []claim
	// unlocated has, by backend type, the roots of whose state the files say nothing certain.
	unlocated map[string][]*Root
	fitting   map[backend.Location][]*Root
}

type claim struct {
	backend.Location
	root *Root
}

func (r *Repo) indexStates() *stateIndex {
	x := &stateIndex{
		writers: map[string][]*Root{}, unlocated: map[string][]*Root{}, fitting: map[backend.Location][]*Root{},
	}
	for _, member := range r.Roots {
		if member.Location, member.state = nil, nil; member.Graph == nil {
			continue
		}
		if member.state = member.nameState(); member.state != nil && member.state.inputs == "" {
			member.Location = &member.state.Location
			id := member.Location.Type + ":" + member.Location.Key
			x.writers[id], x.exact = append(x.writers[id], member), append(x.exact, claim{*member.Location, member})
		}
		x.addLikely(member, member.Location != nil)
	}
	return x
}

// addLikely notes the states that a root may write once it is given a workspace or a backend file.
func (x *stateIndex) addLikely(member *Root, located bool) {
	config, _ := member.Backend() // a file that cannot be read is a fault of its own
	workspaces, configs := []string{member.CurrentWorkspace()}, []backend.Config{config}
	if named := config.NamedWorkspaces(filepath.Base(member.Dir)); workspaces[0] == backend.DefaultWorkspace &&
		named != nil {
		workspaces = named
	} else if located {
		return
	}
	if files := backendFiles(member); !located && len(files) > 0 {
		configs = lists.Map(files, config.With)
	}
	before := len(x.likely)
	for _, config := range configs {
		for _, workspace := range workspaces {
			if location := config.Sketch(workspace, member.Dir, member.Env.Get); !location.IsBlank() {
				x.likely = append(x.likely, claim{location, member})
			}
		}
	}
	if !located && (len(x.likely) == before || config.Type == "cloud") {
		kind := config.Sketch(workspaces[0], member.Dir, member.Env.Get).Type
		x.unlocated[kind] = append(x.unlocated[kind], member)
	}
}

func backendFiles(member *Root) []map[string]cty.Value {
	var all []map[string]cty.Value
	entries, _ := os.ReadDir(member.Dir) // it has just been read
	for _, entry := range entries {
		if backend.IsSettingsFile(entry.Name()) {
			if values, err := backend.Overrides(member.Dir, []string{entry.Name()}); err == nil {
				all = append(all, values)
			}
		}
	}
	return all
}

// locate sketches the state that a terraform_remote_state or a tfe_outputs reads.
func locate(member *Root, read StateRead) (backend.Location, error) {
	argument := func(name string) cty.Value { return read.Module.Sketch(read.Instance, read.Node.Block.Expr(name)) }
	workspace := read.Module.SketchText(read.Instance, read.Node.Block.Expr("workspace"))
	config := backend.Config{Type: "remote", Settings: map[string]cty.Value{"organization": argument("organization")}}
	if read.Node.Address.Type == remoteState {
		kind, known := eval.Text(read.Module.ValueIn(read.Instance, read.Node.Block.Expr("backend")))
		given := argument("config")
		switch config = (backend.Config{Type: kind, Settings: eval.Members(given)}); {
		case !known:
			return backend.Location{}, errors.New("its backend is not known from the files")
		case !given.IsKnown() || (!given.IsNull() && !eval.IsMap(given.Type())):
			return backend.Location{}, errors.New("its config is not known from the files")
		case workspace == sketch.Any: // it may be the default one, whose state is named in another way
			return backend.Location{}, errors.New("its workspace is not known from the files")
		}
	}
	location := config.Sketch(cmp.Or(workspace, backend.DefaultWorkspace), member.Dir, member.Env.Get)
	if location.IsBlank() {
		return location, errors.New("its key is not known from the files")
	}
	return location, nil
}

// fits returns the roots that may write a state, where none is known to.
func (x *stateIndex) fits(location backend.Location) []*Root {
	if _, seen := x.fitting[location]; !seen {
		var roots []*Root
		claims := [][]claim{x.likely}
		if !sketch.IsExact(location.Key) {
			claims = append(claims, x.exact)
		}
		for _, list := range claims {
			for _, c := range list {
				if c.Fits(location) {
					roots = append(roots, c.root)
				}
			}
		}
		x.fitting[location] = lists.Distinct(roots)
	}
	return x.fitting[location]
}

// nearest keeps the roots of the reader's environment, if there are any.
func nearest(reader *Root, roots []*Root) []*Root {
	if same := lists.Where(roots, func(l *Root) bool { return l.Environment() == reader.Environment() }); len(same) > 0 {
		return same
	}
	return roots
}

func (r *Repo) match(member *Root, read *StateRead, location backend.Location) {
	read.location = location
	sameKey := r.index.writers[location.Type+":"+location.Key]
	matches := lists.Where(sameKey, func(writer *Root) bool { return writer.Location.MayBe(location) })
	if exact := lists.Where(matches, func(writer *Root) bool { return writer.Location.Is(location) }); len(exact) == 1 {
		matches = exact
	}
	isOther := func(l *Root) bool { return l != member }
	if len(matches) == 0 {
		if matches = nearest(member, r.index.fits(location)); len(matches) > 1 {
			matches = lists.Where(matches, isOther)
		}
		read.sketched = sketch.Show(location.String())
	}
	switch unlocated := slices.IndexFunc(r.index.unlocated[location.Type], isOther); {
	case len(matches) == 1:
		read.From = matches[0]
	case len(matches) > 1:
		read.Unresolved = fmt.Sprintf("it names %s, and both %s and %s may write such a state",
			sketch.Show(location.String()), matches[0].Name, matches[1].Name)
	case unlocated >= 0:
		read.Unresolved = fmt.Sprintf("it may be that of root %s, whose own is left to -backend-config or a workspace "+
			"(set backend_config or workspace for it)", r.index.unlocated[location.Type][unlocated].Name)
	case len(sameKey) > 0:
		r.Warn("other server", member.place(read.Node), "%s: %s reads %s, and root %s writes %s. They are taken for "+
			"different states; if they are one, add depends_on: [%[4]s].",
			member.place(read.Node), read.Address(), location, sameKey[0].Name, sameKey[0].Location)
	}
}

// WrittenLocation sketches the state from the repository's files alone, so that it is the same on every machine.
func (l *Root) WrittenLocation() backend.Location {
	entry := l.Described()
	overrides, _ := backend.Overrides(l.Dir, settings.Values(entry.BackendConfig)) // else it is a fault of its own
	return backend.Declared(l.Values).With(overrides).Sketch(cmp.Or(l.Workspace, backend.DefaultWorkspace), l.Dir,
		func(name string) string { return entry.Export[name].Value })
}
