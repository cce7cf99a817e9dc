package planner

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/naming"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// A destroy behind a closed gate, and the emptying of a server, use the providers' settings
// as the state has them. The rules here first renew the parts of those that do not last.

// storedGates returns the providers that are about to be used that way.
func storedGates(s *search) []*graph.Gate {
	var objects []*tfstate.Object
	if s.toEmpty != nil {
		objects = s.toEmpty.Objects
	} else if destroysAsStored(s) {
		objects = lists.Where(s.inv.State.Objects, s.inv.Destroys)
	}
	return lists.Where(s.inv.Gates, func(gate *graph.Gate) bool {
		return slices.ContainsFunc(objects, s.inv.ServedBy(gate))
	})
}

// planRestoring asks for the files that such a provider reads, if they are missing or cannot be vouched for.
func planRestoring(s *search) *draft {
	d := &draft{goal: restoring, narrowed: true}
	for _, gate := range storedGates(s) {
		d.files = append(d.files, lists.Where(gate.Sources(), func(read graph.Read) bool {
			stored := len(s.inv.Covered(read))
			isMissing := s.unguarded || len(s.question().Live(read)) < stored || (stored == 0 && s.inv.MayExist(read))
			return read.Node.IsFile() && isMissing && (!s.unguarded || !s.RestoredFiles)
		})...)
	}
	if len(d.files) == 0 {
		return nil
	}
	wanted := graph.SetOf(graph.NodesOf(d.files)...)
	d.request.Selection = stage.Selection{Mode: stage.Normal, Targets: targetsFor(s.inv, wanted, s.deferred.nodes, nil)}
	return d
}

// restoresAmiss lets the stage write missing files, and change nothing else.
func restoresAmiss(s *search, d *draft) error {
	why := "is no longer configured"
	if changes := d.Plan.Effective(); s.RestoredFiles {
		why = "does not stay when it is written"
	} else if i := slices.IndexFunc(changes, func(c tfplan.Change) bool {
		node := s.Graph.Resource(c.Address)
		return node == nil || !node.IsFile() || !c.Actions.Create()
	}); i >= 0 {
		why = fmt.Sprintf("cannot be written again unless %s is %s", changes[i].Address, changes[i].Participle())
	} else if len(changes) > 0 || s.unguarded {
		return nil
	}
	files := graph.AddressesOf(graph.NodesOf(d.files))
	return stage.Refuse(stage.MissingFile, "A provider reads the file of %s, which is missing or altered, and %s. "+
		"Without it the provider could delete from a fallback server.", addr.Listed(files), why).
		Advise("Run this first, with the configuration and variables as they were last applied:",
			append([]string{"apply"}, addr.Flags("-target", files)...))
}

func noteRestoring(s *search, d *draft, next *stage.Stage) error {
	next.Kind = stage.Restoring
	next.Notes = append(next.Notes, fmt.Sprintf(
		"A provider needs the file of %s to delete its objects. This stage writes it first.",
		addr.Listed(graph.AddressesOf(graph.NodesOf(d.files)))))
	s.deferred.list, s.deferred.nodes = nil, graph.Set{}
	deferEverything(s, "It is planned once the file is there.")
	return nil
}

// planRenewal asks for the data sources that give such a provider its credentials to be read again.
func planRenewal(s *search) *draft {
	d := &draft{goal: renewing, narrowed: true}
	for _, gate := range storedGates(s) {
		for _, read := range lists.Except(gate.Lookups(), graph.Read.Locates) {
			d.tokens = append(d.tokens, lists.Except(s.inv.Objects[read.Node],
				func(o *tfstate.Object) bool { return slices.Contains(d.tokens, o) })...)
		}
	}
	if len(d.tokens) == 0 || !s.Applies || s.RenewedTokens || s.NoRefresh || len(s.inv.Moving()) > 0 {
		return nil
	}
	return d
}

func noteRenewal(_ *search, d *draft, next *stage.Stage) error {
	next.Renews = d.tokens
	return nil
}

// Perishables returns the reads of data sources that the providers of a plan's changes
// log in with, or connect through.
func Perishables(g *graph.Graph, plan *tfplan.Plan) []graph.Read {
	used := graph.Set{}
	for _, change := range plan.Effective() {
		if node := g.Resource(change.Address); node != nil {
			used[node.Provider] = true
		} else { // only its type tells which provider an orphan has
			maps.Copy(used, graph.SetOf(lists.Where(g.Providers(),
				func(p *graph.Node) bool { return path.Base(change.Provider) == p.Source.Type })...))
		}
	}
	var reads []graph.Read
	for _, gate := range g.ProviderGates() {
		if used[gate.Node] {
			reads = append(reads, lists.Where(gate.Lookups(),
				func(read graph.Read) bool { return !read.Locates() || isTunnel(read) })...)
		}
	}
	return reads
}

func isTunnel(read graph.Read) bool { return read.Locates() && naming.IsTunnel(read.Node.Address.Type) }

func noteTunnel(s *search, d *draft, next *stage.Stage) error {
	next.InOneProcess = slices.ContainsFunc(Perishables(s.Graph, d.Plan), isTunnel)
	return nil
}
