package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// A wait for a server starts short and doubles up to a bound. So does that between retries.
const firstWait, longestWait, longestRetryWait = time.Second, 15 * time.Second, 5 * time.Minute

// recovery is what is known of a stage that has not gone through yet.
type recovery struct {
	// shown is the stage that was approved, left what remains of it, and made what does not.
	shown *stage.Stage
	left  review.Approval
	made  []tfplan.Change
	// parted has the changes that a failure has parted from their actions.
	parted []tfplan.Change
	tried  map[planner.RemedyKind]int
	// waitingSince is when each server first failed to answer.
	waitingSince map[string]time.Time
}

// end credits the stage that was shown with the plan that finished it.
func (c *recovery) end(last *stage.Stage) {
	if c.shown != nil && c.shown != last {
		c.shown.Applied, c.shown.Final = true, last.Final
	}
	*c = recovery{}
}

// remember notes what a reviewer has approved, so that a new plan can be held to it.
func (c *recovery) remember(s *stage.Stage) {
	c.shown, c.made = s, nil
	c.left = review.Approval{Shown: s.Plan.Effective(), Deferred: s.Deferred(), Repeats: s.Repeats}
}

// noteFailure takes what a failed apply did make out of the approval: nothing may happen twice.
func (r *run) noteFailure(s *stage.Stage, done planner.Completions) {
	// A plan that is made again is held to this one's values. Without them, it is admitted to nothing.
	if s.Plan.IsOutline && r.recovery.shown == s {
		if whole, err := r.tf.Inspect(s.PlanFile); err == nil {
			s.Plan = whole
			r.recovery.remember(s)
		}
	}
	c := &r.recovery
	made := lists.Where(s.Plan.Effective(), func(c tfplan.Change) bool { return c.Alters() && done.Has(c) })
	if s.Kind == stage.Ordinary {
		r.History.RecordChanges(made)
	}
	c.made, c.parted = append(c.made, made...), lists.Where(s.Plan.Effective(), done.Parts)
	past := tfplan.Of(made...)
	c.left.Shown = lists.Except(c.left.Shown, func(change tfplan.Change) bool { return past.At(change.Address) != nil })
}

// admit shows a stage and has it reviewed, unless it is what is left of one that has been.
func (r *run) admit(s *stage.Stage) error {
	c, unapproved := &r.recovery, s.Plan.Effective()
	var unlisted []tfplan.Change
	if c.shown != nil {
		if unapproved, unlisted = c.left.Unshown(s.Plan); len(unapproved) == 0 {
			s.Number = c.shown.Number
			return r.check(s)
		}
		// What the earlier plan made stays on record as a stage of its own.
		c.shown.Plan, c.shown.Applied, c.shown.Final = tfplan.Of(c.made...), true, false
		if len(c.made) == 0 {
			r.Outcome.Stages = r.Outcome.Stages[:c.shown.Number-1]
		}
	}
	if r.show(s); len(unlisted) > 0 && !r.asks {
		return fmt.Errorf("the plan had to be made again, and the one above was not applied. "+
			"These changes were not approved, or have been made once already:\n\n%s\n\nTo go on, plan again",
			"  "+strings.Join(lists.Map(unlisted, tfplan.Change.String), "\n  "))
	}
	c.remember(s)
	return r.review(s, unapproved)
}

// recoverFrom takes the planner's remedy for a failure, if it has one, and then returns nil.
// The stage is nil where a plan failed.
func (r *run) recoverFrom(failure error, s *stage.Stage) error {
	c, retry := &r.recovery, r.Root.Settings.Retry
	remedy := planner.Cure(planner.Trouble{
		Snapshot: r.snapshot(), Errors: tfdiag.FailureIn(failure).Errors(), Applying: s,
		Tried: c.tried, Attempts: retry.Attempts, Patterns: retry.Errors,
	})
	if remedy == nil || r.isForeign {
		return failure
	}
	for _, change := range c.parted {
		r.Console.Notice(fmt.Sprintf("The stage is not tried again: a new plan would drop or repeat the actions of %s (%s). "+
			"`%s` runs one that is left.", change.Address, addr.Listed(addr.Distinct(change.Invokes)),
			r.Root.Command("apply", "-invoke=ADDRESS")))
	}
	if len(c.parted) > 0 {
		return failure
	}
	if c.tried == nil {
		c.tried, c.waitingSince = map[planner.RemedyKind]int{}, map[string]time.Time{}
	}
	tries := c.tried[remedy.Kind]
	c.tried[remedy.Kind]++
	var wait time.Duration
	var reason string
	switch remedy.Kind {
	case planner.Await:
		if c.waitingSince[remedy.Server].IsZero() {
			c.waitingSince[remedy.Server] = time.Now()
		}
		var err error
		if wait, err = nextWait(remedy.Awaited, c.waitingSince[remedy.Server], tries); err != nil {
			r.Console.Notice(err.Error() + ".")
			return fmt.Errorf("%w: %w", err, failure)
		}
		reason = fmt.Sprintf("Waiting for %s to answer (%s)", remedy.Server, remedy.Cause)
	case planner.Retry:
		wait = min(retry.Wait<<min(tries, 16), max(retry.Wait, longestRetryWait))
		reason = fmt.Sprintf("Trying again after a passing failure (%s), attempt %d of %d", remedy.Cause, tries+2,
			retry.Attempts)
	case planner.NewToken:
		r.History.RenewedTokens, reason = false, fmt.Sprintf("Planning again for a new token (%s)", remedy.Cause)
	case planner.OneProcess:
		reason = fmt.Sprintf("Planning and applying in one process, in case the address is a tunnel (%s)", remedy.Cause)
	}
	return r.pause(remedy.Kind, reason, wait)
}

func nextWait(server stage.Awaited, since time.Time, tries int) (time.Duration, error) {
	timeout := server.Provider.Policy.ReadyTimeout
	if left := timeout - time.Since(since); left > 0 {
		return min(firstWait<<min(tries, 16), longestWait, left), nil
	}
	return 0, fmt.Errorf("%s did not answer within %s, the ready_timeout of provider %q", server.Server, timeout,
		server.Provider.ShortName())
}

// pause says why the run is held up, once for each reason, and puts it in the report.
func (r *run) pause(kind planner.RemedyKind, reason string, wait time.Duration) error {
	if n := len(r.Outcome.Retries); n == 0 || r.Outcome.Retries[n-1].Reason != reason {
		r.Console.Notice(reason + ".")
	}
	number := len(r.Outcome.Stages) + 1
	if r.recovery.shown != nil {
		number = r.recovery.shown.Number
	}
	r.Outcome.Retries = append(r.Outcome.Retries, Retry{number, kind, reason, wait})
	r.Console.Working(reason)
	select {
	case <-time.After(wait):
		return nil
	case <-r.tf.Host.Context.Done():
		return runner.ErrInterrupted
	}
}

// awaitCommands runs each new server's ready_command until it succeeds.
func (r *run) awaitCommands(servers []stage.Awaited) error {
	for _, server := range servers {
		line, id := server.Provider.Policy.ReadyCommand, server.Provider.String()+server.Server
		for since, tries := time.Now(), 0; line != "" && !slices.Contains(r.ready, id); tries++ {
			limit := max(server.Provider.Policy.ReadyTimeout-time.Since(since), firstWait)
			output, status, err := r.tf.Host.Hear(limit, runner.Shell(r.Root.Dir, r.tf.Env(), line))
			if err == nil && status == 0 {
				r.ready = append(r.ready, id)
				r.Console.Working("Planning")
				break
			}
			wait, late := nextWait(server, since, tries)
			if late != nil {
				r.relay(output)
			}
			if err = cmp.Or(err, late); err == nil {
				err = r.pause(planner.Await, fmt.Sprintf("Waiting for %s to pass its ready_command", server.Server), wait)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
