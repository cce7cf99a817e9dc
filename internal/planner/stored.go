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
		objects = s.inv.Destroyed()
	}
	return gatesOf(s, objects)
}

func gatesOf(s *search, objects []*tfstate.Object) []*graph.Gate {
	return lists.Where(s.inv.Gates, func(gate *graph.Gate) bool {
		return slices.ContainsFunc(objects, s.inv.ServedBy(gate))
	})
}

// planRestoring asks for the files that such a provider reads, if they are missing or cannot be vouched for.
func planRestoring(s *search) *draft {
	reads := lists.FlatMap(storedGates(s), (*graph.Gate).Files)
	files := graph.NodesOf(lists.Where(reads, func(read graph.Read) bool {
		return s.unguarded || s.question().Lacks(read)
	}))
	if len(files) == 0 || (s.unguarded && s.RestoredFiles) {
		return nil
	} else if len(s.inv.Moving()) > 0 { // its targets would have to name them
		s.movesFirst = true
		return planMoves(s)
	}
	d := narrowedTo(restoring, stage.Normal, targetsFor(s.inv, graph.SetOf(files...), s.deferred, nil))
	d.files = graph.AddressesOf(files)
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
	return stage.Refuse(stage.MissingFile, "A provider reads the file of %s, which is missing or altered, and %s. "+
		"Without it the provider could delete from a fallback server.", addr.Listed(d.files), why).
		Advise("Run this first, with the configuration and variables as they were last applied:",
			stage.Targeting("apply", d.files))
}

func noteRestoring(s *search, d *draft) error {
	d.next.Kind = stage.Restoring
	d.note("A provider needs the file of %s to delete its objects. This stage writes it first.", addr.Listed(d.files))
	s.deferrals, s.deferred = nil, graph.Set{}
	deferEverything(s, "It is planned once the file is there.")
	return nil
}

// planRenewal asks for the data sources that give such a provider its credentials to be read again.
func planRenewal(s *search) *draft {
	reads := lists.Except(lists.FlatMap(storedGates(s), (*graph.Gate).Lookups), graph.Read.Locates)
	tokens := lists.FlatMap(graph.NodesOf(reads), func(node *graph.Node) []*tfstate.Object { return s.inv.Objects[node] })
	if len(tokens) == 0 || !s.Applies || s.RenewedTokens || s.NoRefresh || len(s.inv.Moving()) > 0 {
		return nil
	}
	return &draft{goal: renewing, narrowed: true, tokens: tokens}
}

// Perishables returns the reads of data sources that the providers of a plan's changes and actions
// log in with, or connect through.
func Perishables(g *graph.Graph, plan *tfplan.Plan) []graph.Read {
	return lists.Where(lists.FlatMap(gatesUsed(g, plan), (*graph.Gate).Lookups), func(read graph.Read) bool {
		return !read.Locates() || isTunnel(read)
	})
}

// alteredFile refuses a saved plan that would be carried out on whatever server a file now names.
func alteredFile(s *search, d *draft) error {
	reads := lists.FlatMap(gatesUsed(s.Graph, d.Plan), (*graph.Gate).Files)
	file, found := lists.Find(graph.NodesOf(reads), d.isAltered)
	if !found {
		return nil
	}
	return stage.Refuse(stage.MissingFile, "A provider reads the file of %s, which is missing or altered since "+
		"the plan was made. It could reach another server.", file.WithPlace()).
		Advise("Plan again. If another root writes that file too, give each a path of its own.")
}

func gatesUsed(g *graph.Graph, plan *tfplan.Plan) []*graph.Gate {
	used := graph.Set{}
	for _, change := range plan.Effective() {
		for _, action := range lists.FlatMap(change.Invokes, g.Select) {
			used[action.Provider] = true
		}
		if node := g.Resource(change.Address); node != nil {
			used[node.Provider] = true
		} else { // only its type tells which provider an orphan has
			maps.Copy(used, graph.SetOf(lists.Where(g.Providers(),
				func(p *graph.Node) bool { return path.Base(change.Provider) == p.Source.Type })...))
		}
	}
	return lists.Where(g.ProviderGates(), func(gate *graph.Gate) bool { return used[gate.Node] })
}

func isTunnel(read graph.Read) bool { return read.Locates() && naming.IsTunnel(read.Node.Address.Type) }

func needsTunnel(s *search, d *draft) bool {
	return slices.ContainsFunc(Perishables(s.Graph, d.Plan), isTunnel)
}

func noteTunnel(s *search, d *draft) error {
	d.next.InOneProcess = needsTunnel(s, d)
	return nil
}
