package planner

import (
	"slices"

	"tfstage.internal/tfstage/internal/tfdiag"
)

// A goal is what one plan is for. Each rule names the goals that it holds for.
type goal uint16

const (
	guarding   goal = 1 << iota // shows whether the sources of some gates change; never applied
	whole                       // all that the user asked for
	partial                     // all that is not deferred
	destroying                  // a destroy
	refreshing                  // a -refresh-only run
	recording                   // only the pending moves
	emptying                    // the objects of a server that is about to go
	restoring                   // the files that providers read, before their objects are destroyed
	renewing                    // nothing: tokens are fetched anew
	unplanned                   // nothing: the apply makes its own plan
	rechecking                  // nothing: another run made the plan, and other roots may have changed since

	changing = whole | partial
	always   = ^goal(0)
	planned  = always &^ (renewing | unplanned | rechecking)
)

// A rule returns nil to let a draft pass, errAgain to ask for another, and any other error to end the run.
// One that asks for another defers more, or takes a step that it can take only once, so the search ends.
type rule struct {
	on    goal
	apply func(*search, *draft) error
}

// judgement is all that happens to a draft that may be planned, in order.
var judgement = slices.Concat(
	[]rule{{destroying, destroyLooseUnseen}, {planned, makePlan}},
	deferRules, holdRules, reviseRules, refuseToApply, precedeRules, notes)

// goals say what to plan next. The first that has anything wins, and the default is planReady.
var goals = []func(*search) *draft{
	planGuard,     // before anything configures a provider that may have to wait
	planNothing,   // where there is no plan to be had, or no rule needs one
	planRestoring, // before objects are destroyed through the settings in the state
	planRenewal,   // likewise
	planDestroy,
	planRefresh,
	planMoves,    // Terraform plans nothing that leaves a pending move out
	planEmptying, // asked for by emptyServerFirst
	planDrifted,  // asked for by refreshChanged
}

// refuseToPlan ends a run before a plan that could itself do harm.
var refuseToPlan = []rule{
	{always &^ recording, unreachableObjects},
	{destroying, siblingWithoutServer},
	{recording, unreachableMoves},
	{refreshing, refreshesDeferredMove},
	{unplanned, waitingAction},
	{partial, actionBehindItsGate},
}

// deferRules find what a plan shows to be behind a gate, and make up for what targets cannot say.
var deferRules = []rule{
	// First, since a provider that was given unknown settings makes even the errors mean nothing.
	{guarding | changing, unsettledProviders},
	{refreshing, sourcelessProviders},
	{guarding | partial, gatesBeyondTargets},
	{guarding | changing, passOrderOn}, // before the errors are judged, since it may cure a cycle
	{guarding | changing, failedAtGates},
}

// holdRules keep back what could be applied now, but not apart from what is deferred.
var holdRules = []rule{
	{partial, takeAlong}, // first, since what it takes is not held
	{partial, holding(
		triggersDeferred, // a trigger fires only in its own plan
		deletesReferred,  // create_before_destroy must keep its order
		deletesOnGuess,   // the run may yet fail for good
		changesEveryRun,  // it must happen once
		notNeeded,        // with -scope=minimal
	)},
}

// reviseRules have the same goal planned in another way.
var reviseRules = []rule{
	{partial, waitsInVain},
	{destroying, destroyPastGates},
	{destroying, looseHaveVanished},
}

// refuseToApply ends a run whose plan cannot be a stage.
var refuseToApply = []rule{
	{recording, unrecordedMoves},
	{destroying, undroppedLookups},
	{planned, planFailed},
	{partial, lostServers},
	{planned &^ guarding, lostLookups},
	{changing | rechecking, servesOthers},
	{changing | destroying | emptying | rechecking, deletesHome},
	{changing | rechecking, erasesState},
	{changing | destroying | emptying | rechecking, overwritesState},
	{rechecking, alteredFile},
	{changing, lostHome},
	{whole, makesNoHome},
	{restoring, restoresAmiss},
	{partial, guessThatDeletes},
	{partial, falseConditions},
	{partial, protectedUsers},
	{emptying, emptiesAmiss},
	{partial | destroying, noProgress},
}

// precedeRules put another plan before one that has passed.
var precedeRules = []rule{
	{guarding, func(*search, *draft) error { return errAgain }},
	{changing, refreshChanged},
	{partial, emptyServerFirst},
	{destroying, destroyLooseFirst},
}

// notes say of a stage what Terraform's rendering cannot.
var notes = []rule{
	{always, describe}, // first, since the others add to it
	{recording, noteMoves},
	{emptying, noteEmptying},
	{restoring, noteRestoring},
	{partial | recording | emptying | restoring | refreshing, noteDeferred},
	{changing | destroying, noteTunnel},
	{partial, noteUnheld},
	{changing, noteLostOrder},
	{whole, noteRepeated},
	{whole, noteBootstrap},
	{changing, noteRefresh},
	{destroying, noteDestroy},
	{planned, noteStop}, // after those that defer, empty or owe
	{unplanned, noteRemoteGates},
	{always, noteBackendLast}, // last, since it needs to know whether the stage would be final
}

// remedies say what may help with an error of a plan or an apply. The first that fits decides.
var remedies = []func(Trouble, *tfdiag.Diagnostic) *Remedy{
	expiredToken,   // before all else, since a server that rejects its caller is not waited for
	closedTunnel,   // before waiting, since no wait opens it again
	serverStarting, // only a server that this run has made or changed
	passingFailure, // only where stages.yaml asks for retries
}
