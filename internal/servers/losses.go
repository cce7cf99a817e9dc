package servers

import (
	"fmt"
	"maps"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// lost finds the servers that the plan deletes or replaces while objects live on them.
func lost(q Question) []*Case {
	var cases []*Case
	sharers := map[*tfstate.Object]map[*tfstate.Object]bool{}
	for _, gate := range q.Gates {
		if !q.Waiting[gate.Node] {
			continue
		}
		objects, seen := q.ObjectsOn(gate), map[*tfstate.Object]bool{}
		for _, read := range gate.Servers() {
			for _, server := range q.Covered(read) {
				change, isLost := lists.Find(q.Plan.At(server.Address), isLossOf(read))
				if !isLost || seen[server] || len(objects) == 0 {
					continue
				}
				if seen[server] = true; sharers[server] == nil {
					sharers[server] = map[*tfstate.Object]bool{}
				}
				maps.Copy(sharers[server], lists.Set(objects))
				cases = append(cases, &Case{
					Objects: objects, Server: change.Address.String(), Fate: change.Participle(), gate: gate, sharers: sharers[server],
					now: reachOf(q, gate, server), after: futureOf(gate, change, q.Plan),
					objects: prospectOf(q, objects, !change.Creates()),
				})
			}
		}
	}
	return cases
}

// isLossOf leaves out a resource that is made anew on every run: that is a login step, not a server.
func isLossOf(read graph.Read) func(tfplan.Change) bool {
	return func(c tfplan.Change) bool {
		return c.Deletes() && !c.Deposed && !c.IsForcedBy(read.Node.FreshArguments)
	}
}

// LosesServer reports whether a plan deletes or replaces a server that a provider may use.
func LosesServer(gate *graph.Gate, plan *tfplan.Plan) bool {
	return slices.ContainsFunc(gate.Servers(), func(read graph.Read) bool {
		return slices.ContainsFunc(plan.Covered(read), isLossOf(read))
	})
}

func futureOf(gate *graph.Gate, change tfplan.Change, plan *tfplan.Plan) future {
	switch {
	case change.Creates() && gate.Node.Policy.EmptyFirst:
		return rebuilt
	case change.Creates():
		return replaced
	case hasSuccessor(gate, plan):
		return succeeded
	}
	return deleted
}

// prospectOf asks the console only if it matters whether the objects stay.
func prospectOf(q Question, objects []*tfstate.Object, ask bool) prospect {
	switch {
	case slices.ContainsFunc(objects, q.isProtected):
		return protected
	case slices.ContainsFunc(objects, q.IsForgotten):
		return forgotten
	}
	switch len(stayers(q, objects, ask)) {
	case 0:
		return leaving
	case len(objects):
		return staying
	}
	return mixed
}

func (q Question) isProtected(object *tfstate.Object) bool { return q.IsProtected(q.NodeOf[object]) }

func stayers(q Question, objects []*tfstate.Object, ask bool) []*tfstate.Object {
	return lists.Where(objects, func(o *tfstate.Object) bool { return q.PresenceOf(o.Address, ask) != inventory.Dropped })
}

// predecessors finds the servers that got another name or key without a moved block. No provider
// reads them any more, and their deletion may come only in the last stage.
func predecessors(q Question) []*Case {
	var cases []*Case
	for _, gate := range q.Gates {
		if !hasSuccessor(gate, q.Plan) {
			continue
		}
		objects, servers := q.ObjectsOn(gate), gate.Servers()
		if len(objects) == 0 {
			continue
		}
		shared := lastDependencies(q, gate, objects)
		going := lists.Where(q.State.Managed(), func(o *tfstate.Object) bool {
			isRead := func(read graph.Read) bool { return read.Node == q.NodeOf[o] && read.Covers(o.Address) }
			return (shared[o.Stored.Block().String()] || shared[o.Address.Block().String()]) &&
				!slices.ContainsFunc(servers, isRead) && isGoing(q, o)
		})
		byBlock := lists.Group(going, func(o *tfstate.Object) *graph.Node { return q.NodeOf[o] })
		for _, block := range q.NodesOf(going).Sorted() {
			heir, hasHeir := lists.Find(servers, func(read graph.Read) bool {
				return read.Node.Address.Type == block.Address.Type && len(q.Covered(read)) == 0
			})
			if hasHeir {
				server, rename := renameOf(block, byBlock[block], heir)
				cases = append(cases, &Case{
					Objects: objects, Server: server, Fate: "deleted", gate: gate, rename: rename,
					now: own, after: renamed, objects: prospectOf(q, objects, false),
				})
			}
		}
	}
	return cases
}

// lastDependencies returns the blocks that all of a provider's objects last depended on, and those that
// its files did: the objects have no dependency on a file that only its path ties them to.
func lastDependencies(q Question, gate *graph.Gate, objects []*tfstate.Object) map[string]bool {
	blocks := sharedDependencies(objects)
	for _, read := range gate.Sources() {
		if read.Node.IsFile() {
			blocks = append(blocks, sharedDependencies(q.Covered(read))...)
		}
	}
	return lists.Set(blocks)
}

// renameOf names a server that goes. Of several instances, the state does not tell which one the objects are on.
func renameOf(block *graph.Node, going []*tfstate.Object, heir graph.Read) (server string, rename addr.Move) {
	switch instance, exact := heir.Instance(); {
	case exact && len(going) == 1:
		return going[0].Address.String(), addr.Move{From: going[0].Address, To: instance}
	case block.IsOrphan():
		return block.String(), addr.Move{From: block.Address, To: heir.Node.Address}
	}
	return "An instance of " + block.String(), addr.Move{From: block.Address}
}

// isGoing reports whether this stage or a later one deletes an object for good.
func isGoing(q Question, object *tfstate.Object) bool {
	deletes := func(c tfplan.Change) bool { return c.Actions.Delete() && !c.Deposed }
	return !object.Deposed && (isDeleted(q, object, false) || slices.ContainsFunc(q.Plan.At(object.Address), deletes))
}

// hasSuccessor reports whether a plan creates a server that a provider may use.
func hasSuccessor(gate *graph.Gate, plan *tfplan.Plan) bool {
	return slices.ContainsFunc(gate.Servers(), func(read graph.Read) bool {
		return slices.ContainsFunc(plan.Covered(read), func(c tfplan.Change) bool { return c.Actions.Create() })
	})
}

// losingAccess finds the objects that are deleted along with the last of something that
// their provider is tied to. Terraform would not order the two.
func losingAccess(q Question) []*Case {
	var cases []*Case
	for _, gate := range q.Gates {
		for _, read := range gate.Reads {
			if read.Tie == nil {
				continue
			}
			changes := q.Plan.For(read.Node.Address)
			if len(changes) == 0 || slices.ContainsFunc(changes, func(c tfplan.Change) bool { return !c.Actions.Delete() }) {
				continue
			}
			objects := lists.Where(q.ObjectsOn(gate), func(o *tfstate.Object) bool { return isDeleted(q, o, true) })
			if len(objects) > 0 {
				cases = append(cases, &Case{
					Objects: objects, Server: read.Node.String(), Fate: "deleted", gate: gate,
					now: reachOf(q, gate, nil), after: cutOff, objects: leaving,
				})
			}
		}
	}
	return cases
}

// IsAccess reports whether what goes is no server, but the provider's way in.
func (c *Case) IsAccess() bool { return c.after == cutOff }

// IsRebuilt reports whether the server is emptied to be made again.
func (c *Case) IsRebuilt() bool { return c.after == rebuilt }

// Withdraws returns what a plan takes away from under an output that serves another root.
func Withdraws(q Question, served stage.Served) (what string, withdraws bool) {
	plan := q.Plan
	if output := q.Graph.Root.Node("output." + served.Output); output != nil {
		for _, read := range output.TraceAt(served.Path).Servers() {
			for _, change := range lists.Where(plan.Covered(read), isLossOf(read)) {
				if !read.Chosen || isPartOf(plan.Outputs[served.Output], change, read) {
					return fmt.Sprintf("%s would be %s", change.Address, change.Participle()), true
				}
			}
			if old, isLost := formerServer(q, read, served); isLost {
				return fmt.Sprintf("%s has no moved block and would be deleted", old.Address), true
			}
		}
	}
	planned, isPlanned := plan.Outputs[served.Output]
	if isPlanned && !isEmptyAt(planned.Before, served.Path) && isEmptyAt(planned.After, served.Path) &&
		!tfplan.UnknownAt(planned.Change, served.Path) {
		return fmt.Sprintf("The output %q would be withdrawn", served.Output), true
	}
	return "", false
}

// formerServer finds the object that gave an output the part which it now reads from another, if that object goes.
func formerServer(q Question, read graph.Read, served stage.Served) (*tfstate.Object, bool) {
	address := tfplan.Leaves(tfplan.Select(tfplan.Decoded(q.State.Outputs[served.Output].Value), served.Path))
	gaveIt := func(o *tfstate.Object) bool { return holdsWord(address, tfplan.Select(o.Values(), read.Path)) }
	if slices.ContainsFunc(q.Covered(read), gaveIt) {
		return nil, false
	}
	return lists.Find(q.State.Managed(), func(o *tfstate.Object) bool {
		return o.Address.Type == read.Node.Address.Type && isGoing(q, o) && gaveIt(o)
	})
}

// isPartOf reports whether an output came from the instance that changes, or may have.
func isPartOf(output tfplan.Output, change tfplan.Change, read graph.Read) bool {
	return output.Change == nil || holdsWord(tfplan.Leaves(output.Before), tfplan.Select(change.Before, read.Path))
}
