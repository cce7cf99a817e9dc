package repo

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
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

	// sketched is the state as far as it is known, where From is only the one root that fits.
	sketched string
	location backend.Location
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
	r.faults, r.byName = nil, map[string]*Root{}
	for _, member := range r.Roots {
		member.Edges, member.Reads, member.lookups, member.downstream, r.byName[member.Name] = nil, nil, nil, nil, member
	}
	index := r.indexStates()
	var problems []error
	for _, member := range r.Roots {
		for _, node := range member.nodes() {
			if node.Kind == graph.Data && node.Address.Type == remoteState {
				member.Reads = append(member.Reads, r.linkReads(member, node, index)...)
			} else if node.Kind != graph.Managed && node.Address.Type == "tfe_outputs" {
				member.lookups = append(member.lookups, r.linkReads(member, node, index)...)
			}
		}
		if member.Entry != nil {
			problems = append(problems, linkDeclared(member, r.byName))
		}
	}
	r.linkStores()
	r.linkHomes()
	problems = append(problems, r.checkBackendInputs(), r.linkMoves())
	r.order()
	return errors.Join(problems...)
}

const remoteState = "terraform_remote_state"

func (l *Root) nodes() []*graph.Node {
	if l.Graph == nil {
		return nil
	}
	return l.Graph.Nodes
}

func (r *Repo) linkReads(member *Root, node *graph.Node, index *stateIndex) (reads []StateRead) {
	member.Values.Each(node, func(module *eval.Module, instance eval.Instance) {
		read := StateRead{Node: node, Module: module, Instance: instance}
		if location, err := locate(member, read); err != nil {
			read.Unresolved = err.Error()
		} else {
			read.location = location
			r.match(member, &read, location, index)
		}
		if read.From == member {
			read.From = nil // its own last state, which orders nothing
		}
		if reads = append(reads, read); read.From == nil {
			return
		}
		reason := fmt.Sprintf("%s (%s) reads its state", read.Address(), member.place(node))
		if read.sketched != "" {
			reason += ", the only one that fits " + read.sketched
		}
		member.Edges = append(member.Edges, Edge{From: read.From, Reason: reason, Declared: node.Address.Type != remoteState})
	})
	return reads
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
			member.Edges = append(member.Edges, Edge{From: from, Reason: "depends_on (" + name.Place + ")", Declared: true})
		}
	}
	for _, input := range member.Entry.Inputs {
		if from := find(input.Root, input.Variable); from != nil {
			problems = append(problems, checkInput(member, from, input, false))
			member.Edges = append(member.Edges, Edge{
				From: from, Reason: fmt.Sprintf("var.%s takes its output %s (%s)", input.Variable.Value, input.Output,
					input.Variable.Place),
			})
		}
	}
	for _, input := range member.Entry.BackendInputs {
		if from := find(input.Root, input.Variable); from != nil {
			problems = append(problems, checkInput(member, from, input, true))
			member.Edges = append(member.Edges, Edge{From: from, Houses: true, Reason: fmt.Sprintf(
				"its output %s is the backend's %s (%s)", input.Output, input.Variable.Value, input.Variable.Place)})
		}
	}
	return errors.Join(problems...)
}

func checkInput(to, from *Root, input settings.Input, forBackend bool) error {
	if from.Graph == nil || to.Graph == nil { // it has a fault of its own
		return nil
	}
	variables, outputs, name := to.Graph.Root.Module.Variables, from.Graph.Root.Module.Outputs, input.Variable.Value
	switch {
	case outputs[input.Output] == nil:
		return input.Variable.Errorf("root %s has no output %q.%s", from.Name, input.Output,
			suggest.Nearest(input.Output, slices.Collect(maps.Keys(outputs))))
	case forBackend && (to.Graph.Root.Module.Backend == nil || to.BackendType() == "cloud"):
		return input.Variable.Errorf("root %s has no backend block to take %q", to.Name, name)
	case forBackend:
	case variables[name] == nil:
		return input.Variable.Errorf("root %s has no variable %q.%s", to.Name, name,
			suggest.Nearest(name, slices.Collect(maps.Keys(variables))))
	case outputs[input.Output].Flag("sensitive") && !variables[name].Flag("sensitive"):
		return input.Variable.Errorf("%s.%s is sensitive, and plans would print it: add sensitive = true to variable %q (%s)",
			from.Name, input.Output, name, path.Join(to.Path, tfconfig.Place(variables[name].Header)))
	}
	return nil
}
