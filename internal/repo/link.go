package repo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/suggest"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// StateRead is one instance of a terraform_remote_state, and what it reads.
type StateRead struct {
	Node     *graph.Node
	Module   *eval.Module
	Instance eval.Instance
	// From is nil for a state outside the repository, and when Unresolved says why
	// it cannot be told.
	From       *Root
	Unresolved string
}

// Address names the instance.
func (r StateRead) Address() addr.Address {
	address := r.Node.Address
	address.Module, address.Key = r.Module.Path, r.Instance.Key
	return address
}

func (l *Root) place(node *graph.Node) string {
	return path.Join(l.Path, tfconfig.Place(node.Range()))
}

// Link works out which root reads which, and puts them in apply order. Its error is
// a mistake in stages.yaml. Faults in the code are left for Check.
func (r *Repo) Link() error {
	index := stateIndex{writers: map[string][]*Root{}, unlocated: map[string]*Root{}}
	byName := map[string]*Root{}
	r.faults = nil
	for _, member := range r.Roots {
		member.Edges, member.Reads, member.downstream, byName[member.Name] = nil, nil, nil, member
		// What a root that cannot be read writes or reads is not known, so it concerns all.
		if r.blame(member.broken, r.Roots...); member.broken == nil {
			r.index(index, member)
		}
	}
	var problems []error
	for _, member := range r.Roots {
		if member.broken != nil {
			continue
		}
		for _, node := range member.Graph.Nodes {
			if node.Kind == graph.Data && node.Address.Type == "terraform_remote_state" {
				r.linkReads(member, node, index)
			}
		}
		if member.Entry != nil {
			problems = append(problems, linkDeclared(member, byName))
		}
		for _, upstream := range member.Upstream() {
			upstream.downstream = append(upstream.downstream, member)
		}
	}
	ordered, err := order(r.Roots)
	if r.blame(err, r.Roots...); err == nil {
		r.Roots = ordered
	}
	return errors.Join(problems...)
}

// stateIndex finds the root that writes a state.
type stateIndex struct {
	writers map[string][]*Root
	// unlocated has, by backend type, a root whose state the files do not locate.
	unlocated map[string]*Root
}

func (r *Repo) index(x stateIndex, member *Root) {
	location, err := member.Root.Location()
	if member.Location = nil; err != nil {
		x.unlocated[location.Type] = member // it matters only to a root that may read it
		return
	}
	member.Location = &location
	id := location.Type + ":" + location.Key
	for _, other := range x.writers[id] {
		if other.Location.Is(location) {
			r.blame(fmt.Errorf("the roots %s (%s) and %s (%s) both write the state %s, "+
				"so each would destroy what the other creates",
				other.Name, other.backendPlace(), member.Name, member.backendPlace(), location), r.Roots...)
			return
		}
	}
	x.writers[id] = append(x.writers[id], member)
}

func (l *Root) backendPlace() string {
	switch block := l.Graph.Root.Module.Backend; {
	case l.Entry != nil:
		return l.Entry.Name.Place
	case block != nil:
		return path.Join(l.Path, tfconfig.Place(block.Header))
	}
	return l.Path
}

func (r *Repo) linkReads(member *Root, node *graph.Node, index stateIndex) {
	modules, _ := member.Values.Descend(node.Scope)
	for _, module := range modules {
		instances, known := module.Instances(node)
		if !known {
			instances = []eval.Instance{{}} // the address may not depend on the key
		}
		for _, instance := range instances {
			read := StateRead{Node: node, Module: module, Instance: instance}
			if location, err := locate(member, read); err != nil {
				read.Unresolved = err.Error()
			} else {
				r.match(member, &read, location, index)
			}
			if read.From == member {
				read.From = nil // its own last state, which orders nothing
			}
			if member.Reads = append(member.Reads, read); read.From != nil {
				member.Edges = append(member.Edges, Edge{
					From: read.From, Reason: fmt.Sprintf("%s (%s) reads its state", read.Address(), member.place(node)),
				})
			}
		}
	}
}

func locate(member *Root, read StateRead) (backend.Location, error) {
	block := read.Node.Block
	kind, known := eval.Text(read.Module.ValueIn(read.Instance, block.Expr("backend")))
	if !known {
		return backend.Location{}, errors.New("its backend is not known from the files")
	}
	workspace := read.Module.ValueIn(read.Instance, block.Expr("workspace"))
	config := read.Module.ValueIn(read.Instance, block.Expr("config"))
	switch {
	case !workspace.IsKnown():
		return backend.Location{}, errors.New("its workspace is not known from the files")
	case !config.IsKnown() || (!config.IsNull() && !config.Type().IsObjectType() && !config.Type().IsMapType()):
		return backend.Location{}, errors.New("its config is not known from the files")
	}
	settings := backend.Config{Type: kind}
	if !config.IsNull() {
		settings.Settings = config.AsValueMap()
	}
	name, _ := eval.Text(workspace)
	return settings.Locate(cmp.Or(name, backend.DefaultWorkspace), member.Dir, member.Env.Get)
}

func (r *Repo) match(member *Root, read *StateRead, location backend.Location, index stateIndex) {
	sameKey := index.writers[location.Type+":"+location.Key]
	matches := lists.Where(sameKey, func(writer *Root) bool { return writer.Location.MayBe(location) })
	if exact := lists.Where(matches, func(writer *Root) bool { return writer.Location.Is(location) }); len(exact) == 1 {
		matches = exact
	}
	switch unlocated := index.unlocated[location.Type]; {
	case len(matches) == 1:
		read.From = matches[0]
	case len(matches) > 1:
		read.Unresolved = fmt.Sprintf("it names no server, and both %s and %s write such a state", matches[0].Name,
			matches[1].Name)
	case unlocated != nil && unlocated != member:
		read.Unresolved = fmt.Sprintf(
			"it may be that of root %s, whose backend is left to -backend-config (set backend_config for it)", unlocated.Name)
	case len(sameKey) > 0:
		r.warn(fmt.Sprintf("%s: %s reads %s, and root %s writes %s. They are taken for different states; if they are one, "+
			"add depends_on: [%s].",
			member.place(read.Node), read.Address(), location, sameKey[0].Name, sameKey[0].Location, sameKey[0].Name))
	}
}

func (r *Repo) warn(text string) {
	if !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

func linkDeclared(member *Root, byName map[string]*Root) error {
	var problems []error
	find := func(name string, at settings.Text) *Root {
		if byName[name] == nil {
			problems = append(problems, at.Errorf("there is no root %q.%s", name,
				suggest.Nearest(name, slices.Collect(maps.Keys(byName)))))
		}
		return byName[name]
	}
	for _, name := range member.Entry.DependsOn {
		if from := find(name.Value, name); from != nil {
			member.Edges = append(member.Edges, Edge{from, "depends_on (" + name.Place + ")", true})
		}
	}
	for _, input := range member.Entry.Inputs {
		if from := find(input.Root, input.Variable); from != nil {
			problems = append(problems, checkInput(member, from, input))
			member.Edges = append(member.Edges, Edge{
				From: from, Reason: fmt.Sprintf("var.%s takes its output %s (%s)", input.Variable.Value, input.Output,
					input.Variable.Place),
			})
		}
	}
	return errors.Join(problems...)
}

func checkInput(to, from *Root, input settings.Input) error {
	if from.Graph == nil { // it has a fault of its own
		return nil
	}
	variables, outputs, name := to.Graph.Root.Module.Variables, from.Graph.Root.Module.Outputs, input.Variable.Value
	switch {
	case outputs[input.Output] == nil:
		return input.Variable.Errorf("root %s has no output %q.%s", from.Name, input.Output,
			suggest.Nearest(input.Output, slices.Collect(maps.Keys(outputs))))
	case variables[name] == nil:
		return input.Variable.Errorf("root %s has no variable %q.%s", to.Name, name,
			suggest.Nearest(name, slices.Collect(maps.Keys(variables))))
	case outputs[input.Output].Flag("sensitive") && !variables[name].Flag("sensitive"):
		return input.Variable.Errorf("%s.%s is sensitive, and plans would print it: add sensitive = true to variable %q (%s)",
			from.Name, input.Output, name, path.Join(to.Path, tfconfig.Place(variables[name].Header)))
	}
	return nil
}

// order sorts roots by their depth, and then by name.
func order(roots []*Root) ([]*Root, error) {
	roots = slices.SortedFunc(slices.Values(roots), func(a, b *Root) int { return strings.Compare(a.Name, b.Name) })
	const visiting = -1
	depths := map[*Root]int{}
	var trail []Edge
	var visit func(*Root) error
	visit = func(member *Root) error {
		if depths[member] == visiting {
			return cycleError(member, trail)
		} else if depths[member] > 0 {
			return nil
		}
		depths[member] = visiting
		depth := 1
		for _, edge := range member.Edges {
			trail = append(trail, edge)
			if err := visit(edge.From); err != nil {
				return err
			}
			trail, depth = trail[:len(trail)-1], max(depth, depths[edge.From]+1)
		}
		depths[member] = depth
		return nil
	}
	for _, member := range roots {
		if err := visit(member); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(roots, func(a, b *Root) int { return depths[a] - depths[b] })
	return roots, nil
}

// cycleError describes the end of a trail that has come back to start.
func cycleError(start *Root, trail []Edge) error {
	if i := slices.IndexFunc(trail[:len(trail)-1], func(edge Edge) bool { return edge.From == start }); i >= 0 {
		trail = trail[i+1:]
	}
	lines, reader := "", start
	for _, edge := range trail {
		lines += fmt.Sprintf("\n  %s needs %s: %s", reader.Name, edge.From.Name, edge.Reason)
		reader = edge.From
	}
	return fmt.Errorf("these roots form a cycle, so none can go first:\n%s", lines)
}
