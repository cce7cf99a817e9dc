package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tfstage.internal/tfstage/internal/comment"
	"tfstage.internal/tfstage/internal/forge"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/orchestrate"
	"tfstage.internal/tfstage/internal/record"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/tfargs"
)

// reviews is a run's dealings with records and pull requests.
type reviews struct {
	*app
	args   *tfargs.Args
	roots  *repo.Repo
	run    *orchestrate.Run
	thread *comment.Thread
}

// begin finds the request before anything is planned, and holds an apply to its review.
func (r *reviews) begin(roots *repo.Repo, run *orchestrate.Run) (err error) {
	r.roots, r.run = roots, run
	var reviewed record.Record
	switch {
	case r.args.Reviewed != "":
		reviewed, err = record.Read(r.path(r.args.Reviewed))
	case r.args.PullRequest && r.args.OnlyPlans:
		return r.unlessHarmless(r.findThread(comment.OfOpen))
	case r.args.PullRequest && len(roots.Selection()) > 0:
		if err = r.findThread(comment.OfMerged); err == nil {
			reviewed, err = r.thread.Reviewed(r.host.Context)
		}
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return run.HoldTo(reviewed, r.args.Unreviewed)
}

func (r *reviews) findThread(of func(context.Context, forge.Forge) (*comment.Thread, error)) error {
	f, err := forge.Find(r.env)
	if err != nil {
		return err
	}
	thread, err := of(r.host.Context, f)
	if err == nil {
		r.thread = thread
	}
	return err
}

// unlessHarmless lets a plan succeed where it is not its part to write the comment.
func (r *reviews) unlessHarmless(err error) error {
	if !errors.Is(err, forge.ErrFork) && !errors.Is(err, comment.ErrSuperseded) {
		return err
	}
	r.console.Warn("No comment is written, so this plan approves nothing: " + err.Error() + ".")
	return nil
}

// terms tells a reviewer what becomes of deferred work.
func (r *reviews) terms() string {
	switch permit := r.args.KeptPermit; {
	case permit == nil:
		return ""
	case len(permit) == 0:
		return "The apply stops before what is deferred, which needs another review."
	default:
		return fmt.Sprintf("The apply may %s what is deferred, with no further review.", strings.Join(permit, " and "))
	}
}

// keep saves a plan's record, or an apply's result.
func (r *reviews) keep(run *report.Report) error {
	if r.run == nil || r.host.Stopped() || (r.args.Record == "" && r.thread == nil) {
		return nil
	}
	if !r.args.OnlyPlans {
		if err := r.thread.AddResults(r.host.Context, r.withIDs(run).Roots); err != nil {
			r.console.Warn("The result could not be added to the comment: " + err.Error())
		}
		return nil
	}
	reviewed := r.run.Record(r.args.KeptPermit)
	if r.args.Record != "" {
		if err := r.writeJSON(r.args.Record, reviewed); err != nil {
			return err
		}
	}
	if r.thread == nil {
		return nil
	}
	return r.unlessHarmless(r.thread.Publish(r.host.Context, r.withIDs(run).Sections(), reviewed))
}

// withIDs names each root from the top of the repository, since jobs in other folders share the comment.
func (r *reviews) withIDs(run *report.Report) *report.Report {
	named := *run
	named.Roots = lists.Map(run.Roots, func(root report.Root) report.Root {
		for _, member := range lists.Where(r.roots.Selection(), func(l *repo.Root) bool { return l.Name == root.Name }) {
			root.Name = r.roots.ID(member)
		}
		return root
	})
	return &named
}
