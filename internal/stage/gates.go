package stage

import (
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
)

// closedWithoutPlan returns the block for a provider that reads a changing output
// of another root, or a resource that is surely about to be created.
func (w *world) closedWithoutPlan(gate *graph.Gate) (block, bool) {
	if reason, waits := w.awaitsUpstream(gate, tfplan.DiffersAt); waits {
		return block{node: gate.Node, reason: reason}, true
	}
	for _, read := range gate.Sources() {
		instance, exact := read.Instance()
		if exact && read.Role != graph.Blurs && len(w.covered(read)) == 0 && len(read.Node.Imports) == 0 && w.presenceOf(instance, false) == configured {
			return block{node: gate.Node, reason: reasonFor(gate, read, instance.String(), "created", true), needs: []*graph.Node{read.Node}}, true
		}
	}
	return block{}, false
}

// closedBy returns the block for a provider whose settings a plan leaves unsettled.
func (w *world) closedBy(gate *graph.Gate, plan *tfplan.Plan) (closed block, isClosed bool, err error) {
	for _, read := range gate.Sources() {
		for _, change := range plan.For(read.Node.Address) {
			if !change.Alters() || change.Deposed || !read.Covers(change.Address) || !touches(change, read) {
				continue
			}
			unknown := read.Role == graph.Postpones || (read.Role != graph.Precedes && !read.SizeOnly && tfplan.UnknownAt(change.Change, read.Path))
			applied := w.applied[change.Address.String()]
			if unknown && (applied || isReplacedEveryRun(read.Node, change)) {
				return closed, false, neverSettles(gate, read, change)
			}
			if applied {
				continue
			}
			if !isClosed {
				closed, isClosed = block{node: gate.Node, reason: reasonFor(gate, read, change.Address.String(), verb(change), unknown)}, true
			}
			closed.needs = append(closed.needs, read.Node)
		}
	}
	if isClosed {
		return closed, true, nil
	}
	// The plan itself may show a data source put off for a reason not foreseen.
	for _, read := range gate.Reads {
		if read.Node.Kind == graph.Data && slices.ContainsFunc(plan.For(read.Node.Address), func(c tfplan.Change) bool { return c.Actions.Read() && read.Covers(c.Address) }) {
			reason := fmt.Sprintf("%s reads %s, which cannot be read until what it depends on is applied.", gate, read)
			return block{node: gate.Node, reason: reason, needs: pendingAbove(read.Node, plan)}, true, nil
		}
	}
	return closed, false, nil
}

// touches reports whether a change reaches the part of its resource that is read.
// A known new value counts: the server does not have a rotated password yet.
func touches(change tfplan.Change, read graph.Read) bool {
	switch {
	case read.SizeOnly:
		return !change.Actions.Update() && !change.Actions.Replace()
	case read.Role == graph.Blurs:
		return tfplan.UnknownAt(change.Change, read.Path)
	case read.Role >= graph.Postpones || !change.Actions.Update():
		return true
	}
	return tfplan.DiffersAt(change.Change, read.Path)
}

// isReplacedEveryRun reports whether an argument that is new on every run forces the change.
func isReplacedEveryRun(node *graph.Node, change tfplan.Change) bool {
	if len(change.ReplacePaths) == 0 {
		return false
	}
	fresh := node.FreshArguments()
	return slices.ContainsFunc(change.ReplacePaths, func(path any) bool {
		steps, _ := path.([]any)
		return len(steps) == 1 && slices.Contains(fresh, fmt.Sprint(steps[0]))
	})
}

// pendingAbove returns the resources that a node depends on and a plan changes.
func pendingAbove(node *graph.Node, plan *tfplan.Plan) []*graph.Node {
	return slices.DeleteFunc(graph.Upstream(node.Deps...).Sorted(), func(above *graph.Node) bool {
		return above.Kind != graph.Managed || !slices.ContainsFunc(plan.For(above.Address), tfplan.Change.Alters)
	})
}

// awaitsUpstream says why a gate waits for another root, if test holds for what it reads.
func (w *world) awaitsUpstream(gate *graph.Gate, test func(*tfjson.Change, graph.Path) bool) (string, bool) {
	for _, read := range gate.Reads {
		for _, upstream := range w.Upstream {
			if upstream.Meets(read, test) {
				return fmt.Sprintf("%s reads the output %q of root %s, which is settled once that root is applied.", gate, upstream.Output, upstream.Root), true
			}
		}
	}
	return "", false
}

func verb(change tfplan.Change) string {
	switch {
	case change.Creates() && len(change.Actions) > 1:
		return "replaced"
	case change.Creates():
		return "created"
	case change.Deletes():
		return "deleted"
	case change.Actions.Update():
		return "updated"
	}
	return "forgotten"
}

func reasonFor(gate *graph.Gate, read graph.Read, instance, verb string, unknown bool) string {
	relay := slices.IndexFunc(read.Via, func(n *graph.Node) bool { return n.Kind == graph.Data || n.Kind == graph.Ephemeral })
	switch {
	case relay >= 0:
		return fmt.Sprintf("%s reads %s, which cannot be read until %s is %s.", gate, read.Via[relay], instance, verb)
	case read.Role == graph.Precedes:
		return fmt.Sprintf("%s waits, as stages.yaml asks, until %s is %s.", gate, instance, verb)
	case unknown:
		return fmt.Sprintf("%s reads %s, which is known once %s is %s.", gate, read, instance, verb)
	}
	return fmt.Sprintf("%s reads %s, which is settled once %s is %s.", gate, read, instance, verb)
}

func neverSettles(gate *graph.Gate, read graph.Read, change tfplan.Change) error {
	cause := "something in its arguments, or in what they read, differs in every plan"
	if fresh := read.Node.FreshArguments(); len(fresh) > 0 {
		cause = fmt.Sprintf("its argument %s is new on every run", fresh[0])
	}
	return fmt.Errorf("%s reads %s, which never settles: %s (%s) is %s again after every apply, because %s.\n"+
		"Give it stable arguments, or list the changing one under ignore_changes",
		gate, read, change.Address, tfconfig.Place(read.Node.Range()), verb(change), cause)
}

// closeGates adds a block for each provider that a plan shows to be unsettled.
func (r *round) closeGates(gates []*graph.Gate, plan *tfplan.Plan) (bool, error) {
	r.vanished = append(r.vanished, plan.Vanished...)
	var blocks []block
	for _, gate := range gates {
		if r.blocked[gate.Node] {
			continue
		}
		closed, isClosed, err := r.closedBy(gate, plan)
		if err != nil {
			return false, err
		}
		if isClosed {
			blocks = append(blocks, closed)
		}
	}
	return r.add(blocks...), nil
}

// waitsInVain reports whether a provider waits for a change that a refreshed plan
// does not hold, because it has been made outside Terraform.
func (r *round) waitsInVain(plan *tfplan.Plan) bool {
	return slices.ContainsFunc(r.blocks, func(b block) bool {
		return b.node.Kind == graph.Provider && len(b.needs) > 0 && !slices.ContainsFunc(b.needs, func(source *graph.Node) bool {
			return r.blocked[source] || slices.ContainsFunc(plan.For(source.Address), tfplan.Change.Alters)
		})
	})
}

// foremost returns the gates that lie behind none of the others, so that their
// sources can be planned without configuring a provider that may have to wait.
func foremost(gates []*graph.Gate) []*graph.Gate {
	var users []*graph.Node
	for _, gate := range gates {
		users = append(users, gate.Node.Users...)
	}
	behind := graph.Downstream(users...)
	return slices.DeleteFunc(slices.Clone(gates), func(gate *graph.Gate) bool { return behind[gate.Node] })
}

func providersOf(gates []*graph.Gate) []*graph.Node {
	providers := make([]*graph.Node, len(gates))
	for i, gate := range gates {
		providers[i] = gate.Node
	}
	return providers
}
