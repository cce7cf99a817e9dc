package engine

import (
	"bytes"
	"errors"
	"fmt"

	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// ErrDeclined ends a run whose user did not say yes.
var ErrDeclined = errors.New("the stage was not approved")

type earlierReview struct {
	approval review.Approval
	permit   review.Permit
}

// HoldTo has the job apply, unasked, only what an earlier review admits.
func (j *Job) HoldTo(approval review.Approval, permit review.Permit) {
	j.earlier = &earlierReview{approval, permit}
}

func (j *Job) approve(s *stage.Stage, unapproved []tfplan.Change) error {
	if j.earlier != nil && !s.Saved {
		if err := j.earlier.approval.Admit(tfplan.Of(unapproved...), j.earlier.permit, j.History.Applied); err != nil {
			return err
		}
	}
	if err := j.check(s); err != nil || j.AutoApprove || j.earlier != nil || !s.HasChanges {
		return err
	}
	approved, err := j.Console.Approve(j.question(s))
	if err == nil && !approved {
		return ErrDeclined
	}
	return err
}

func (j *Job) question(s *stage.Stage) string {
	question := "Do you want to perform these actions"
	switch {
	case s.Kind == stage.Transfer:
		question = "Do you want to move these objects"
	case j.Mode == stage.Destroy && s.Kind != stage.Restoring:
		question = "Do you really want to destroy all resources"
	case j.Mode == stage.RefreshOnly || s.Kind == stage.Moves:
		question = "Would you like to update the state to reflect these detected changes"
	}
	if workspace := j.Root.CurrentWorkspace(); workspace != "default" {
		question += fmt.Sprintf(" in workspace %q", workspace)
	}
	return question + "?"
}

// check lets the -stage-check command veto a stage.
func (j *Job) check(s *stage.Stage) error {
	if j.StageCheck == "" || s.Plan.JSON == nil {
		return nil
	}
	cmd := runner.Shell("", j.TF.Env().With("TFSTAGE_STAGE", fmt.Sprint(s.Number)), j.StageCheck)
	cmd.Stdin = bytes.NewReader(s.Plan.JSON)
	output, status, err := j.TF.Host.Hear(0, cmd)
	j.relay(output)
	if err == nil && status != 0 {
		err = fmt.Errorf("the -stage-check command refused stage %d with status %d, so it was not applied", s.Number, status)
	}
	return err
}

// relay shows what a user's command printed.
func (j *Job) relay(output string) {
	for _, message := range tfdiag.Lines(output) {
		message.Stderr = true
		j.Console.Output(message)
	}
}

func (j *Job) output(messages []tfdiag.Message) {
	for _, message := range messages {
		j.Console.Output(message)
	}
}
