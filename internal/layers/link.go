package layers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/preview"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/suggest"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// stateRead is one instance of a terraform_remote_state, and what it reads.
type stateRead struct {
	preview.StateRead
	// from is nil for a state outside the repository, and when unresolved says why
	// it cannot be told.
	from       *Layer
	unresolved string
}

func (l *Layer) place(node *graph.Node) string {
	return path.Join(l.Path, tfconfig.Place(node.Range()))
}

// Link works out which root reads which, and puts them in apply order.
func (r *Repo) Link() error {
	index := stateIndex{writers: map[string][]*Layer{}, unlocated: map[string]*Layer{}}
	byName := map[string]*Layer{}
	var problems []error
	for _, layer := range r.Layers {
		layer.Edges, layer.reads, layer.downstream, byName[layer.Name] = nil, nil, nil, layer
		problems = append(problems, index.add(layer))
	}
	for _, layer := range r.Layers {
		for _, node := range layer.Graph.Nodes {
			if node.Kind == graph.Data && node.Address.Type == "terraform_remote_state" {
				r.linkReads(layer, node, index)
			}
		}
		if layer.Entry != nil {
			problems = append(problems, linkDeclared(layer, byName))
		}
		for _, upstream := range layer.Upstream() {
			upstream.downstream = append(upstream.downstream, layer)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	ordered, err := order(r.Layers)
	if err == nil {
		r.Layers = ordered
	}
	return err
}

// stateIndex finds the root that writes a state.
type stateIndex struct {
	writers map[string][]*Layer
	// unlocated has, by backend type, a root whose state the files do not locate.
	unlocated map[string]*Layer
}

func (x stateIndex) add(layer *Layer) error {
	location, err := layer.Root.Location()
	if layer.Location = nil; err != nil {
		x.unlocated[location.Type] = layer
		return nil //nolint:nilerr // it matters only to a root that may read it
	}
	layer.Location = &location
	id := location.Type + ":" + location.Key
	for _, other := range x.writers[id] {
		if other.Location.Is(location) {
			return fmt.Errorf("the roots %s (%s) and %s (%s) both write the state %s, so each would destroy what the other creates",
				other.Name, other.backendPlace(), layer.Name, layer.backendPlace(), location)
		}
	}
	x.writers[id] = append(x.writers[id], layer)
	return nil
}

func (l *Layer) backendPlace() string {
	switch block := l.Graph.Root.Module.Backend; {
	case l.Entry != nil:
		return l.Entry.Name.Place
	case block != nil:
		return path.Join(l.Path, tfconfig.Place(block.Header))
	}
	return l.Path
}

func (r *Repo) linkReads(layer *Layer, node *graph.Node, index stateIndex) {
	modules, _ := layer.Values.Descend(node.Scope)
	for _, module := range modules {
		instances, known := module.Instances(node)
		if !known {
			instances = []eval.Instance{{}} // the address may not depend on the key
		}
		for _, instance := range instances {
			read := stateRead{StateRead: preview.StateRead{Node: node, Module: module, Instance: instance}}
			if location, err := locate(layer, read.StateRead); err != nil {
				read.unresolved = err.Error()
			} else {
				r.match(layer, &read, location, index)
			}
			if read.from == layer {
				read.from = nil // its own last state, which orders nothing
			}
			if layer.reads = append(layer.reads, read); read.from != nil {
				layer.Edges = append(layer.Edges, Edge{From: read.from, Reason: fmt.Sprintf("%s (%s) reads its state", read.Address(), layer.place(node))})
			}
		}
	}
}

func locate(layer *Layer, read preview.StateRead) (backend.Location, error) {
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
	return settings.Locate(cmp.Or(name, backend.DefaultWorkspace), layer.Dir, layer.Env().Get)
}

func (r *Repo) match(layer *Layer, read *stateRead, location backend.Location, index stateIndex) {
	sameKey := index.writers[location.Type+":"+location.Key]
	matches := slices.DeleteFunc(slices.Clone(sameKey), func(writer *Layer) bool { return !writer.Location.MayBe(location) })
	if exact := slices.DeleteFunc(slices.Clone(matches), func(writer *Layer) bool { return !writer.Location.Is(location) }); len(exact) == 1 {
		matches = exact
	}
	switch unlocated := index.unlocated[location.Type]; {
	case len(matches) == 1:
		read.from = matches[0]
	case len(matches) > 1:
		read.unresolved = fmt.Sprintf("it names no server, and both %s and %s write such a state", matches[0].Name, matches[1].Name)
	case unlocated != nil && unlocated != layer:
		read.unresolved = fmt.Sprintf("it may be that of root %s, whose backend is left to -backend-config (set backend_config for it)", unlocated.Name)
	case len(sameKey) > 0:
		r.warn(fmt.Sprintf("%s: %s reads %s, and root %s writes %s. They are taken for different states; if they are one, add depends_on: [%s].",
			layer.place(read.Node), read.Address(), location, sameKey[0].Name, sameKey[0].Location, sameKey[0].Name))
	}
}

func (r *Repo) warn(text string) {
	if !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

func linkDeclared(layer *Layer, byName map[string]*Layer) error {
	var problems []error
	find := func(name string, at settings.Text) *Layer {
		if byName[name] == nil {
			problems = append(problems, at.Errorf("there is no root %q.%s", name, suggest.Nearest(name, slices.Collect(maps.Keys(byName)))))
		}
		return byName[name]
	}
	for _, name := range layer.Entry.DependsOn {
		if from := find(name.Value, name); from != nil {
			layer.Edges = append(layer.Edges, Edge{from, "depends_on (" + name.Place + ")", true})
		}
	}
	for _, input := range layer.Entry.Inputs {
		if from := find(input.Root, input.Variable); from != nil {
			problems = append(problems, checkInput(layer, from, input))
			layer.Edges = append(layer.Edges, Edge{From: from, Reason: fmt.Sprintf("var.%s takes its output %s (%s)", input.Variable.Value, input.Output, input.Variable.Place)})
		}
	}
	return errors.Join(problems...)
}

func checkInput(to, from *Layer, input settings.Input) error {
	variables, outputs, name := to.Graph.Root.Module.Variables, from.Graph.Root.Module.Outputs, input.Variable.Value
	switch {
	case outputs[input.Output] == nil:
		return input.Variable.Errorf("root %s has no output %q.%s", from.Name, input.Output, suggest.Nearest(input.Output, slices.Collect(maps.Keys(outputs))))
	case variables[name] == nil:
		return input.Variable.Errorf("root %s has no variable %q.%s", to.Name, name, suggest.Nearest(name, slices.Collect(maps.Keys(variables))))
	case outputs[input.Output].Flag("sensitive") && !variables[name].Flag("sensitive"):
		return input.Variable.Errorf("%s.%s is sensitive, and plans would print it: add sensitive = true to variable %q (%s)",
			from.Name, input.Output, name, path.Join(to.Path, tfconfig.Place(variables[name].Header)))
	}
	return nil
}

// order sorts roots by their depth, and then by name.
func order(layers []*Layer) ([]*Layer, error) {
	layers = slices.SortedFunc(slices.Values(layers), func(a, b *Layer) int { return strings.Compare(a.Name, b.Name) })
	const visiting = -1
	depths := map[*Layer]int{}
	var trail []Edge
	var visit func(*Layer) error
	visit = func(layer *Layer) error {
		if depths[layer] == visiting {
			return cycleError(layer, trail)
		} else if depths[layer] > 0 {
			return nil
		}
		depths[layer] = visiting
		depth := 1
		for _, edge := range layer.Edges {
			trail = append(trail, edge)
			if err := visit(edge.From); err != nil {
				return err
			}
			trail, depth = trail[:len(trail)-1], max(depth, depths[edge.From]+1)
		}
		depths[layer] = depth
		return nil
	}
	for _, layer := range layers {
		if err := visit(layer); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(layers, func(a, b *Layer) int { return depths[a] - depths[b] })
	return layers, nil
}

// cycleError describes the end of a trail that has come back to start.
func cycleError(start *Layer, trail []Edge) error {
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
