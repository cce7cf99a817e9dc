package stage

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfstate"
)

// block is one reason why a node, and all that depends on it, is deferred.
type block struct {
	node   *graph.Node
	reason string
	// needs has the resources that must be applied for it to end.
	needs []*graph.Node
	// guess is the error that a stage is only hoped to cure.
	guess *runner.Message
}

// round is the search for one stage. Blocks are only ever added, so it ends.
type round struct {
	*world
	blocks  []block
	blocked graph.Set
	// narrowed is set once the stage holds only what the blocks need.
	narrowed bool
	// vanished has the instances that a refresh found gone.
	vanished []addr.Address
	notes    []string
}

func newRound(w *world) *round { return &round{world: w, blocked: graph.Set{}} }

// add takes in blocks, and reports whether any of them defers something new.
func (r *round) add(blocks ...block) bool {
	var nodes []*graph.Node
	taken := graph.Set{}
	for _, b := range blocks {
		if !r.blocked[b.node] && !taken[b.node] {
			r.blocks, nodes, taken[b.node] = append(r.blocks, b), append(nodes, b.node), true
		}
	}
	for node := range r.downstream(nodes...) {
		r.blocked[node] = true
	}
	return len(nodes) > 0
}

// needed returns what the stage must hold for the run to get further: what the
// blocks need, what waiting providers read, and what is being moved.
func (r *round) needed() graph.Set {
	var nodes []*graph.Node
	for _, b := range r.blocks {
		nodes = append(nodes, b.needs...)
	}
	for _, gate := range r.gates {
		for _, source := range graph.NodesOf(gate.Sources()) {
			if r.blocked[gate.Node] && !r.wasApplied(source) {
				nodes = append(nodes, source)
			}
		}
	}
	for _, object := range r.moving() {
		nodes = append(nodes, r.nodeOf[object])
	}
	needed := graph.Upstream(nodes...)
	for node := range r.blocked {
		delete(needed, node)
	}
	return needed
}

// live returns the objects that a read concerns and no refresh has found gone.
func (r *round) live(read graph.Read) []*tfstate.Object {
	return slices.DeleteFunc(r.covered(read), func(object *tfstate.Object) bool { return slices.ContainsFunc(r.vanished, object.Address.Equal) })
}

func (w *world) wasApplied(node *graph.Node) bool { return w.applied[node.String()] }

// request returns the plan of everything that is not deferred.
func (r *round) request() runner.PlanRequest {
	request := runner.PlanRequest{Mode: r.Mode, Targets: r.Targets, Excludes: r.Excludes, NoRefresh: r.NoRefresh}
	if len(r.blocks) == 0 {
		return request
	}
	request.Excludes = nil // they cannot be mixed with targets, which leave them out
	if !r.narrowed {
		request.Targets = r.targetsFor(r.ready(), r.blocked, r.moving())
		if !isTooLong(request.Targets) {
			return request
		}
		r.notes = append(r.notes, "There are too many separate resources to name on a command line, so this stage holds only what the waiting ones need.")
		r.narrowTo("It is left for a later stage, to keep the list of targets short.", func(*graph.Node) bool { return true })
	}
	request.Targets = r.targetsFor(r.needed(), r.blocked, r.moving())
	return request
}

// ready returns the resources that can be planned now.
func (r *round) ready() graph.Set {
	var partly []*graph.Node
	for _, address := range r.Excludes {
		partly = append(partly, r.graph.Select(address)...)
	}
	excluded, ready := graph.Downstream(partly...), graph.Set{}
	for _, node := range r.resources() {
		if !r.blocked[node] && !excluded[node] {
			ready[node] = true
		}
	}
	return ready
}

// narrowTo defers every resource that no block needs and that may change.
func (r *round) narrowTo(reason string, mayChange func(*graph.Node) bool) bool {
	needed := r.needed()
	var blocks []block
	for _, node := range r.resources() {
		if node.Kind == graph.Managed && !needed[node] && mayChange(node) {
			blocks = append(blocks, block{node: node, reason: reason})
		}
	}
	r.narrowed = true
	return r.add(blocks...)
}

// waits lists each deferred resource once, under the first reason that reaches it.
func (r *round) waits() []Wait {
	var reasons []string
	nodes := map[string][]*graph.Node{}
	for _, b := range r.blocks {
		if nodes[b.reason] == nil {
			reasons = append(reasons, b.reason)
		}
		nodes[b.reason] = append(nodes[b.reason], b.node)
	}
	var waits []Wait
	listed := graph.Set{}
	for _, reason := range reasons {
		wait := Wait{Reason: reason, Deferred: []addr.Address{}}
		for _, node := range r.downstream(nodes[reason]...).Sorted() {
			if node.IsTargetable() && r.isWithin(node) && !listed[node] && !r.isSwitchedOff(node) {
				listed[node], wait.Deferred = true, append(wait.Deferred, node.Address)
			}
		}
		if len(wait.Deferred) > 0 || len(waits) == 0 {
			waits = append(waits, wait)
		}
	}
	return waits
}

// unevaluated lists the root outputs that a targeted plan leaves stale: those
// that depend on something left out, or on no resource at all.
func (r *round) unevaluated() []string {
	planned := r.ready()
	if r.narrowed {
		planned = r.needed()
	}
	var names []string
	for _, node := range r.graph.Root.Nodes {
		if node.Kind != graph.Output {
			continue
		}
		resources := slices.DeleteFunc(graph.Upstream(node).Sorted(), func(n *graph.Node) bool { return !n.IsTargetable() })
		if r.blocked[node] || len(resources) == 0 || slices.ContainsFunc(resources, func(n *graph.Node) bool { return !planned[n] }) {
			names = append(names, node.ShortName())
		}
	}
	return names
}
