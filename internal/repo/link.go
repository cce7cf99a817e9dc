package repo

import (
	"errors"
	"fmt"
	"path"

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

	// sketched is the state as far as it is known, where From is only the one root that fits.
	sketched string
	location backend.Location
}

// Address names the instance.
func (r StateRead) Address() addr.Address {
	return r.Module.Address(r.Node, r.Instance)
}

func (l *Root) place(node *graph.Node) string {
	return path.Join(l.Path, node.Place())
}

// Link works out which root reads which, and puts them in apply order. Its error is
// a mistake in stages.yaml. Faults in the code are left for Check.
func (r *Repo) Link() error {
	r.faults, r.byName = nil, map[string]*Root{}
	for _, member := range r.Roots {
		member.Edges, member.Reads, member.lookups, member.downstream, r.byName[member.Name] = nil, nil, nil, nil, member
	}
	r.index = r.indexStates()
	r.findSharers()
	var problems []error
	for _, member := range r.parsed() {
		r.linkStates(member)
	}
	for _, member := range r.Roots {
		problems = append(problems, r.linkDeclared(member))
	}
	r.linkStores()
	r.linkHomes()
	problems = append(problems, r.checkBackendInputs(), r.linkMoves())
	r.linkObjects()
	r.order()
	return errors.Join(problems...)
}

// Relink is Link for one root whose files have changed during a run. The order of the roots in that
// run stands, so it refuses a root that no longer fits there.
func (r *Repo) Relink(member *Root, inRun map[*Root]bool) error {
	if r.index == nil { // it is run with no regard to others
		return nil
	}
	r.relinking.Lock()
	defer r.relinking.Unlock()
	earlier := graph.Reach(member.before(), (*Root).Upstream)
	member.Reads, member.lookups = nil, nil
	if r.linkStates(member); len(inRun) == 1 {
		return nil
	}
	const changed = "the files of root %s have changed since the roots were put in order, " +
		"so nothing was changed there.\n%s"
	if now, unknown := member.Root.Location(); unknown == nil && member.Location != nil && !member.Location.Is(now) {
		return fmt.Errorf(changed, member.Name, "They now name the state "+now.String()+". If that is right, run again")
	}
	for _, edge := range member.Edges {
		if inRun[edge.From] && !earlier[edge.From] {
			return fmt.Errorf(changed, member.Name, fmt.Sprintf("It now needs root %s: %s. Add that root to its depends_on",
				edge.From.Name, edge.Reason))
		}
	}
	for _, f := range r.readFaults(member, len(r.Selection()), false) {
		if f.stops() {
			return fmt.Errorf(changed, member.Name, f.text)
		}
	}
	return nil
}

const remoteState = "terraform_remote_state"

func (r *Repo) linkStates(member *Root) {
	for _, node := range member.Graph.Nodes {
		if node.Kind == graph.Data && node.Address.Type == remoteState {
			member.Reads = append(member.Reads, r.linkReads(member, node)...)
		} else if node.Kind != graph.Managed && node.Address.Type == "tfe_outputs" {
			member.lookups = append(member.lookups, r.linkReads(member, node)...)
		}
	}
}

func (r *Repo) linkReads(member *Root, node *graph.Node) (reads []StateRead) {
	member.Values.Each(node, func(module *eval.Module, instance eval.Instance) {
		read := StateRead{Node: node, Module: module, Instance: instance}
		if location, err := locate(member, read); err != nil {
			read.Unresolved = err.Error()
		} else {
			r.match(member, &read, location)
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

func (r *Repo) linkDeclared(member *Root) error {
	var problems []error
	link := func(name string, at settings.Text, edge Edge, reason string, args ...any) *Root {
		if edge.From = r.byName[name]; edge.From == nil {
			problems = append(problems, at.Errorf("%w", noRoot(name, Names(r.Roots))))
		} else {
			edge.Reason = fmt.Sprintf(reason, args...) + " (" + at.Place + ")"
			member.Edges = append(member.Edges, edge)
		}
		return edge.From
	}
	for _, name := range member.Described().DependsOn {
		link(name.Value, name, Edge{Declared: true}, "depends_on")
	}
	for _, input := range member.Described().Inputs {
		from := link(input.Root, input.Variable, Edge{}, "var.%s takes its output %s", input.Variable.Value, input.Output)
		problems = append(problems, checkInput(member, from, input, false))
	}
	for _, input := range member.Described().BackendInputs {
		from := link(input.Root, input.Variable, Edge{Houses: true}, "its output %s is the backend's %s", input.Output,
			input.Variable.Value)
		problems = append(problems, checkInput(member, from, input, true))
	}
	return errors.Join(problems...)
}

func checkInput(to, from *Root, input settings.Input, forBackend bool) error {
	if from == nil || from.Graph == nil || to.Graph == nil { // that is reported by itself
		return nil
	}
	variables, outputs, name := to.Graph.Root.Variables, from.Graph.Root.Outputs, input.Variable.Value
	switch {
	case outputs[input.Output] == nil:
		return input.Variable.Errorf("root %s has no output %q.%s", from.Name, input.Output,
			suggest.Nearest(input.Output, lists.Keys(outputs)))
	case forBackend && (to.Graph.Root.Backend == nil || to.BackendType() == "cloud"):
		return input.Variable.Errorf("root %s has no backend block to take %q", to.Name, name)
	case forBackend:
	case variables[name] == nil:
		return input.Variable.Errorf("root %s has no variable %q.%s", to.Name, name,
			suggest.Nearest(name, lists.Keys(variables)))
	case outputs[input.Output].Flag("sensitive") && !variables[name].Flag("sensitive"):
		return input.Variable.Errorf("%s.%s is sensitive, and plans would print it: add sensitive = true to variable %q (%s)",
			from.Name, input.Output, name, path.Join(to.Path, tfconfig.Place(variables[name].Header)))
	}
	return nil
}
