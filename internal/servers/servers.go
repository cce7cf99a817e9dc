// Package servers answers one question for each provider: which server does it reach
// now, which after this plan, and what does that mean for its objects?
//
// A server is a resource whose attribute flows into a provider's address. A provider
// that has no address turns to its fallback: whatever the environment names.
package servers

import (
	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Question is what the answer depends on.
type Question struct {
	*inventory.Inventory
	// Waiting has the nodes that are deferred.
	Waiting graph.Set
	// Vanished lists the instances that a refresh found gone.
	Vanished []addr.Address
	// Withdrawn has the outputs that a provider's address reads and their roots lack.
	Withdrawn []stage.Upstream
	// HasSettings tells whether a provider takes any. One that takes none has no server.
	HasSettings func(tfconfig.Source) bool

	// Plan is the stage to judge, if there is one yet.
	Plan *tfplan.Plan
	// Touched tests for the objects that are about to be reached with no server made first.
	Touched func(*tfstate.Object) bool
	// Unrefreshed is set when no data source will be read first, not even one that the state lacks.
	Unrefreshed bool
}

// Answer is what follows for a stage that is not refused.
type Answer struct {
	Warnings []string
	// EmptyFirst is a server whose objects must be destroyed before the stage.
	EmptyFirst *Case
}

// Case is one provider's objects, and what happens to their server.
type Case struct {
	Objects []*tfstate.Object
	// Server names it, and Fate says in a word what the plan does to it.
	Server, Fate string

	q       Question
	gate    *graph.Gate
	now     reach
	after   future
	objects prospect
	// sharers has the objects that all providers have on the server.
	sharers map[*tfstate.Object]bool
	// rename has both names of a server that was renamed. The new one is empty where it is not known.
	rename addr.Move
	// answer is for an outcome that is no refusal to add to.
	answer *Answer
}

// reach is where a provider points when its settings are taken from the state.
type reach uint16

const (
	own       reach = 1 << iota // the server in question
	sibling                     // another one in the state
	elsewhere                   // an address that no object in the state has
	unknown                     // null, or Terraform cannot tell
	gone                        // a server that is no longer there
	serverOff                   // nowhere: its server is switched off and has left the state
	withdrawn                   // nowhere: another root has taken back the address that it had
	blank                       // nowhere: a data source no longer gives the address that it gave
	noAddress                   // nowhere: its block, or its address, was deleted
)

// future is what becomes of the server.
type future uint16

const (
	asStored  future = 1 << iota // nothing is made first
	replaced                     // with on_replace: keep
	rebuilt                      // replaced, with on_replace: destroy
	deleted                      // and the provider gets no other
	succeeded                    // deleted, and the plan makes another that the provider may use
	renamed                      // without a moved block
	cutOff                       // it stays, and something that the provider needs to get in is deleted
)

// prospect is what the files hold for the objects.
type prospect uint16

const (
	staying   prospect = 1 << iota // all may still be configured
	leaving                        // none is
	mixed                          // some are
	forgotten                      // one is let go of by a removed block
	protected                      // one has prevent_destroy
)

// outcomes is read from the top, and the first row that fits decides. A zero fits all. Where
// none fits, the provider cannot be trusted to reach the server, and the run is refused.
var outcomes = []struct {
	after   future
	now     reach
	objects prospect
	outcome func(*Case) error
}{
	{asStored, noAddress, leaving, refuseWithoutAddress},
	{asStored, serverOff, leaving, refuseFallback},
	{asStored, withdrawn, 0, refuseFallback},
	{asStored, blank, 0, refuseBlank},
	{asStored, gone, 0, refuseGone},
	{asStored, elsewhere | unknown, 0, refuseDoubtful},
	{asStored, 0, 0, proceed},

	{cutOff, own, 0, emptyFirst},
	{cutOff, 0, 0, refuseAstray},

	{0, 0, protected, refuseProtected},
	{renamed, 0, 0, warnRenamed},
	{replaced | rebuilt, sibling, 0, proceed},
	{replaced, elsewhere, 0, proceed},
	{replaced, 0, 0, warnLost},
	{rebuilt, own, 0, emptyFirst},
	{rebuilt, 0, 0, refuseRebuild},

	{deleted | succeeded, sibling, 0, warnLost},
	{deleted | succeeded, 0, forgotten, refuseForgetting},
	{deleted | succeeded, own, leaving, emptyFirst},
	{succeeded, 0, staying, warnLost},
	{deleted, elsewhere, staying, warnLost},
	{deleted, own | unknown, staying | mixed, refuseHomeless},
}

// Ask judges every case, so that one server is not emptied only for the next to be refused.
func Ask(q Question) (Answer, error) {
	var answer Answer
	finders := []func(Question) []*Case{addressless, sourceless, touched}
	if q.Plan != nil {
		finders = append(finders, lost, losingAccess, predecessors)
	}
	for _, find := range finders {
		if err := judge(q, find(q), &answer); err != nil {
			return Answer{}, err
		}
	}
	return answer, nil
}

func judge(q Question, cases []*Case, answer *Answer) error {
	for _, c := range cases {
		c.q, c.answer = q, answer
		if err := outcomeOf(c)(c); err != nil {
			return err
		}
	}
	return nil
}

func outcomeOf(c *Case) func(*Case) error {
	for _, row := range outcomes {
		if fits(row.after, c.after) && fits(row.now, c.now) && fits(row.objects, c.objects) {
			return row.outcome
		}
	}
	return refuseAstray
}

func fits[T ~uint16](allowed, actual T) bool { return allowed == 0 || allowed&actual != 0 }
