package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/diff"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Drift finds what has changed outside Terraform, and then shows the code that is not applied
// yet, planned against the state alone. Where all is well, that takes one plan.
func (j *Job) Drift() error {
	if j.Root.IsRemote() {
		return errors.New("drift needs a plan file, which remote execution does not give")
	}
	look := func(mode stage.Mode, noRefresh bool) (*stage.Stage, error) {
		options := j.Options
		options.Mode, options.NoRefresh, options.onlyLooks = mode, noRefresh, mode == stage.RefreshOnly
		return j.unseen(options)
	}
	whole, err := look(stage.Normal, false)
	if errors.Is(err, runner.ErrInterrupted) {
		return err
	} else if err == nil && !isUnapplied(whole) {
		j.Console.Notice("No drift, and no code that is not applied.")
		return nil
	}
	refreshed := whole
	if err != nil || !whole.Final { // only a refresh reaches what waits behind a gate
		all, refreshErr := look(stage.RefreshOnly, false)
		needsApply := errors.Is(refreshErr, stage.ErrNoStandIn) ||
			tfdiag.Says(refreshErr, tfdiag.UnknownCount, tfdiag.UnknownForEach, tfdiag.UnknownEnabled)
		switch {
		case refreshErr == nil:
			refreshed = all
			if len(all.Plan.Vanished) > 0 { // what waits for anything else is still to be made
				for _, wait := range all.Waits {
					j.Console.Notice("Not checked for drift: " + wait.Reason)
				}
			}
		case !needsApply:
			return refreshErr
		case err != nil:
			return err
		default:
			j.Console.Notice("What is deferred was not checked for drift: it cannot be refreshed until the code is applied.")
		}
		whole = nil
	}
	j.noteSecrets(refreshed.Plan)
	j.Outcome.Drift = lists.Where(refreshed.Plan.Drift, func(c tfplan.Change) bool { return matters(c, whole) })
	for _, change := range j.Outcome.Drift {
		lines := []string{fmt.Sprintf("%s has been %s outside Terraform.", change.Address, change.Participle())}
		if !change.Deletes() {
			lines = append(lines, diff.Lines("", change.Change, j.Outcome.Secrets)...)
		}
		j.output(tfdiag.Lines(strings.Join(lines, "\n  ")))
	}
	if whole == nil || len(j.Outcome.Drift) > 0 {
		whole, err = look(stage.Normal, true)
		// A file's guard refreshes all the same.
		if stage.IsRefused(err, stage.ServerGone, stage.UnrecordedMove) && len(j.Outcome.Drift) > 0 {
			j.Console.Notice("The code was not compared with the state, since a provider lacks its server or its file.")
			return nil
		} else if err != nil {
			return err
		}
	}
	if isUnapplied(whole) {
		whole.Notes = append(whole.Notes, "This code is not applied yet.")
		j.Outcome.Kind = stage.Exact
		newRun(j, j.TF, nil).show(whole)
	}
	return nil
}

func isUnapplied(s *stage.Stage) bool { return !s.Final || (s.HasChanges && !s.Plan.OnlyReads()) }

// matters leaves out the differences that a whole plan, if there is one, has no use for.
// Providers report those on a state that has settled.
func matters(drift tfplan.Change, whole *stage.Stage) bool {
	return drift.Alters() && diff.IsDrift(drift) && (drift.Deletes() || whole == nil ||
		slices.Contains(whole.Plan.Relevant, drift.Address.String()) ||
		slices.ContainsFunc(whole.Plan.At(drift.Address), tfplan.Change.Alters))
}
