package planner

import (
	"maps"
	"slices"
	"sync"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/servers"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfstate"
)

// search is the state of the way to one stage.
type search struct {
	Snapshot
	tf  Terraform
	inv *inventory.Inventory
	// hasState is false while a root with no provider gate is planned like plain Terraform.
	hasState bool
	// refreshGuards is set once a guard plan without a refresh has misled.
	refreshGuards bool
	// sparesRefresh is set by either -refresh flag, whatever this stage makes of it.
	sparesRefresh bool
	// quiet has the digests of this search's guard plans that found nothing to do, or were known to.
	quiet []string
	// drifted has the targets of a stage that must be planned with a refresh after all.
	drifted []addr.Address
	// repeating gives the resources that change on every run.
	repeating func() graph.Set
	progress
}

// progress is what the plans so far have shown.
type progress struct {
	deferrals []deferral
	// deferred has their nodes, and all that depends on those.
	deferred graph.Set
	// heldBack has those of them that were planned before they were deferred.
	heldBack graph.Set
	// along has the resources that must change with a deletion that the deferrals need, or to finish a stage.
	along []*graph.Node
	// unsettled has the provider gates that no guard plan has looked at yet.
	unsettled []*graph.Gate
	// unguarded is set when a guard plan gave no answer.
	unguarded bool
	// losesOrder is set when no copy could pass create_before_destroy on.
	losesOrder bool
	// vanished has the instances that a refresh found gone.
	vanished []addr.Address
	// narrowed is set once the stage holds only what the deferrals need, and tooLong
	// when that is for the length of its targets.
	narrowed, tooLong bool
	// movesFirst and toEmpty ask for a stage before the one that the gates need.
	movesFirst bool
	toEmpty    *servers.Case
	// A destroy that meets a gate leaves out the refresh, and then names its objects.
	destroyUnrefreshed, destroyByName bool
	// destroyFirst has the objects that must go before what their providers need.
	destroyFirst []*tfstate.Object
}

// deferral is one reason why a node, and all that depends on it, waits.
type deferral struct {
	node   *graph.Node
	reason string
	// needs has the resources that must be applied for it to end.
	needs []*graph.Node
	// guess is the error that a stage is only hoped to cure.
	guess *tfdiag.Message
}

// draft is one plan, from its request to its verdict.
type draft struct {
	goal    goal
	request stage.Request
	// narrowed is set when the targets are tfstage's choice.
	narrowed bool
	// gates are those that a guard plan settles.
	gates  []*graph.Gate
	digest string
	// files are those that it restores, and tokens those that it renews.
	files  []addr.Address
	tokens []*tfstate.Object
	// isAltered says of a saved plan whether a resource's file is no longer as it was.
	isAltered func(*graph.Node) bool
	*stage.Draft
	servers servers.Answer
	// next is the stage that it becomes.
	next stage.Stage
}

// narrowedTo makes a draft whose targets are tfstage's choice.
func narrowedTo(goal goal, mode stage.Mode, targets []addr.Address) *draft {
	return &draft{goal: goal, narrowed: true,
		request: stage.Request{Selection: stage.Selection{Mode: mode, Targets: targets}}}
}

// asAsked makes one of all that the user asked for.
func asAsked(s *search, goal goal) *draft {
	return &draft{goal: goal, request: stage.Request{Selection: s.Selection}}
}

func withoutState(snapshot Snapshot, tf Terraform) *search {
	s := &search{Snapshot: snapshot, tf: tf, repeating: sync.OnceValue(snapshot.Graph.ChangingEveryRun)}
	s.inv = &inventory.Inventory{Selection: s.Selection, Graph: s.Graph, Values: s.Values, Console: tf.Console}
	s.inv.Load(&tfstate.State{})
	return s
}

func newSearch(snapshot Snapshot, tf Terraform) (*search, error) {
	s := withoutState(snapshot, tf)
	s.sparesRefresh = s.NoRefresh || s.Refresh != Everything
	if s.Mode != stage.Normal || s.Execution > InOneProcess || (s.sparesRefresh && hasChangedServer(s)) {
		s.Refresh = Everything
	}
	s.refreshGuards = s.Refresh != Everything
	if s.Stages > 0 || len(s.Graph.ProviderGates()) > 0 || s.HasIdleProvider {
		// A remote run may be allowed more than this machine is, and reports its own errors.
		if err := s.loadState(); err != nil && (s.Execution != Remotely || tfdiag.FailureIn(err) == nil) {
			return nil, err
		}
	}
	s.begin()
	return s, nil
}

func (s *search) loadState() error {
	if s.hasState {
		return nil
	}
	state, err := s.tf.State()
	if s.hasState = err == nil; s.hasState {
		s.inv.Load(state)
	}
	return err
}

func (s *search) begin() {
	s.progress = progress{deferred: graph.Set{}, heldBack: graph.Set{}}
	s.along = lists.FlatMap(s.Unfinished, s.Graph.Select)
	// A destroy refreshes whenever the state has anything, if only an output.
	refreshesFirst := s.Mode == stage.Destroy && len(s.inv.State.Objects)+len(s.inv.State.Outputs) > 0
	if s.Execution != Remotely && (s.Mode == stage.Normal || refreshesFirst) {
		s.unsettled = slices.Clone(s.inv.Gates)
	} else if s.Execution != Remotely && s.Mode == stage.RefreshOnly { // the state cannot vouch for a file
		s.unsettled = lists.Where(s.inv.Gates, func(gate *graph.Gate) bool { return len(gate.Files()) > 0 })
	}
	for _, read := range lists.FlatMap(s.unsettled, (*graph.Gate).Sources) {
		instance, _ := read.Instance() // a module's key is of use without the resource's
		s.inv.See(instance)
	}
}

// makePlan asks Terraform, and takes in what the plan shows, whatever becomes of it.
func makePlan(s *search, d *draft) (err error) {
	d.request.Awaits, d.request.Suffices = awaitedBy(s, d), outlineFor(s, d)
	if d.Draft, err = s.tf.Plan(d.request); err != nil {
		return err
	}
	s.vanished = append(s.vanished, d.Plan.Vanished...)
	if hasDriftedSource(d) {
		s.Refresh = Everything
	}
	if !d.Failed {
		s.settle(d.gates)
		if !d.HasChanges && d.digest != "" {
			s.quiet = append(s.quiet, d.digest)
		}
	} else if slices.ContainsFunc(d.Errors(), (*tfdiag.Diagnostic).MayBeCurable) {
		err = s.loadState()
		for _, change := range d.Plan.Changes {
			s.inv.See(change.Address)
		}
	}
	return err
}

func (s *search) settle(gates []*graph.Gate) {
	s.unsettled = slices.DeleteFunc(s.unsettled, func(gate *graph.Gate) bool {
		return s.deferred[gate.Node] || slices.Contains(gates, gate)
	})
}

// add takes in deferrals, and reports whether any of them defers something new.
func (s *search) add(found ...deferral) bool {
	taken := graph.Set{}
	for _, d := range found {
		if !s.deferred[d.node] && !taken[d.node] {
			s.deferrals, taken[d.node] = append(s.deferrals, d), true
		}
	}
	maps.Copy(s.deferred, s.inv.Downstream(taken.Sorted()...))
	return len(taken) > 0
}

func (s *search) deferAll(nodes []*graph.Node, reason string) {
	s.add(lists.Map(nodes, func(node *graph.Node) deferral { return deferral{node: node, reason: reason} })...)
}

func (s *search) question() servers.Question {
	return servers.Question{
		Inventory: s.inv, Waiting: s.deferred, Vanished: s.vanished, Withdrawn: s.Withdrawn,
		HasSettings: s.tf.HasSettings,
	}
}

// rendering is what Terraform printed, without what it says of tfstage's own targets.
func (d *draft) rendering() []tfdiag.Message {
	output := d.Output
	if d.narrowed {
		output = tfdiag.AllWithout(output, tfdiag.Targeting)
	}
	return slices.Concat(output, d.Trailer)
}

// failure is the error for a plan that no stage can cure.
func (d *draft) failure(messages ...tfdiag.Message) error {
	return tfdiag.Result{Status: d.Status, Trailer: messages}.Err("plan")
}
