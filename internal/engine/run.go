package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// maxRestarts bounds how often a stage is planned again because of other runs.
const maxRestarts = 10

// errReplan says that a stage changed nothing, and must be planned again.
var errReplan = errors.New("other runs keep changing the state, so no plan lasts until it is applied")

// A reviewer returns nil for a stage that may be applied. It is given the changes not approved so far.
type reviewer func(s *stage.Stage, unapproved []tfplan.Change) error

// run is one pass through a root's stages.
type run struct {
	*Job
	tf          *terraform.Client
	review      reviewer
	stopsAtPlan bool
	execution   planner.Execution
	recovery    recovery
	// asks is set when a person answers for each stage.
	asks bool
	// isForeign is set for a plan of plain Terraform's, whose flags are not known.
	isForeign bool
	// ready has the servers that have passed their ready_command.
	ready []string
	// outside names the backend, for a run on a private state.
	outside string
	// keepsBackend is set for the part of a destroy that comes before the state is taken out.
	keepsBackend bool
	owed         replacements
	drafts       *drafts
	sawVersion   bool
	isMinimal    func() bool
}

func newRun(j *Job, tf *terraform.Client, review reviewer) *run {
	r := &run{Job: j, tf: tf, review: review, drafts: newDrafts(j, tf), owed: newReplacements(j, tf)}
	r.drafts.before, r.asks = r.awaitCommands, !j.AutoApprove && j.earlier == nil
	r.isMinimal = sync.OnceValue(tf.HasMinimalRefresh)
	switch {
	case j.Root.IsRemote():
		r.execution = planner.Remotely
	case len(j.Invokes) > 0:
		r.execution = planner.Invoking
	case j.AutoApprove && j.earlier == nil && j.StageCheck == "" && !j.Reported && !j.JSON && tf == j.TF &&
		j.Root.Settings.Retry.Attempts == 0:
		r.execution = planner.InOneProcess
	}
	return r
}

// loop is the lifecycle. The first stage is given, or nil if it is still to be planned.
func (r *run) loop(s *stage.Stage) (err error) {
	defer func() {
		if err != nil && !r.stopsAtPlan {
			r.owed.remind()
		}
	}()
	for restarts := 0; ; s = nil {
		if s == nil {
			s, err = r.next()
		}
		if err == nil {
			err = r.carryOut(s)
		}
		if tfdiag.FailureIn(err) != nil && (s == nil || s.PlanFile != "") {
			if err = r.recoverFrom(err, s); err == nil {
				continue
			}
		}
		switch {
		case errors.Is(err, errReplan) && restarts < maxRestarts:
			restarts, err = restarts+1, nil
		case err != nil || s.Final || r.stopsAtPlan || s.Kind == stage.Bootstrap:
			return err
		case r.tf.Host.Stopped():
			return runner.ErrInterrupted
		default:
			restarts = 0
		}
	}
}

// next has the planner find a stage.
func (r *run) next() (s *stage.Stage, err error) {
	started, activity := time.Now(), "Planning"
	loginAge := terraform.FreshLogin
	if r.History.Stages > 0 {
		activity, loginAge = fmt.Sprintf("Planning stage %d", r.History.Stages+1), 0
	}
	if err := r.drafts.checkFiles(); err != nil { // or an init could take them in
		return nil, r.complete(err)
	}
	if err := r.tf.Login(loginAge); err != nil {
		return nil, err
	}
	plan := func() error {
		if err := r.owed.inherit(r.drafts); err != nil {
			return err
		}
		r.Console.Working(activity)
		s, err = planner.Next(r.snapshot(), r.drafts)
		return err
	}
	if r.AsTyped != nil && r.execution == planner.Remotely { // init is left to the user, as all else is
		err = plan()
	} else {
		err = r.tf.WithInit(plan)
	}
	if failure := tfdiag.FailureIn(err); failure != nil {
		r.hideSecrets(failure.Trailer)
	}
	if r.drafts.finish(err == nil); err != nil {
		return nil, r.complete(err)
	}
	r.hideSecrets(s.Rendering)
	r.keepQuiet(s.Quiet)
	s.Owed, s.Duration = slices.Concat(r.owed.Replacements, s.Owed), time.Since(started)
	if WithMoves(s, r.Preview.Moves); r.Preview.Note != "" {
		s.Notes = slices.Insert(s.Notes, 0, r.Preview.Note)
	}
	return s, nil
}

// complete gives a refusal what only the run knows.
func (r *run) complete(err error) error {
	if refusal, is := errors.AsType[*stage.Refusal](err); is {
		refusal.Late = r.History.Stages+len(r.History.Applied) > 0
		if refusal.Spell == nil {
			refusal.Spell = r.Root.Command
		}
	}
	return err
}

func (r *run) snapshot() planner.Snapshot {
	snapshot := planner.Snapshot{
		Graph: r.Root.Graph, Values: r.Root.Values, Selection: r.Selection, Minimal: r.Minimal, Execution: r.execution,
		Neighbours: r.Neighbours, History: r.History, Applies: !r.OnlyPlans, HasIdleProvider: r.tf.HasIdleProvider(),
		Name: r.Root.Name, MayHoldHome: r.mayHoldHome(), MayBootstrap: r.Bootstrap, Outside: r.outside,
		KeepsBackend: r.keepsBackend, Quiet: r.readQuiet(), Setting: r.tf.Setting(),
		TakesOutline: !r.OnlyPlans && !r.Reported && r.earlier == nil && r.recovery.shown == nil && r.tf == r.TF,
		KeptPermit:   r.KeptPermit, Unfinished: tfplan.AddressesOf(r.recovery.left.Shown),
		MayNeedTunnel: r.recovery.tried[planner.OneProcess] > 0, OnlyLooks: r.onlyLooks, IsPreview: r.Preview.Note != "",
	}
	if r.RefreshChanged && r.isMinimal() {
		snapshot.Refresh = planner.ChangedByTerraform
	} else if r.RefreshChanged {
		snapshot.Refresh = planner.Changed
	}
	snapshot.Replaces = stage.Replaced(r.owed.Replacements)
	if r.execution == planner.Invoking {
		snapshot.Targets = r.Invokes
	} else if r.execution == planner.InOneProcess && r.owed.inherited {
		snapshot.Execution = planner.FromFile
	}
	return snapshot
}

func (r *run) hideSecrets(messages []tfdiag.Message) {
	for i := range messages {
		messages[i].Text = r.Preview.Secrets.Hide(messages[i].Text)
	}
}

// carryOut picks the strategy for a stage.
func (r *run) carryOut(s *stage.Stage) error {
	switch {
	case s.Renews != nil:
		return r.renew(s.Renews)
	case s.PlanFile == "" && r.execution == planner.InOneProcess:
		if err := r.drafts.checkFiles(); err != nil {
			return r.complete(err)
		}
		return r.inOneProcess(s)
	case s.PlanFile == "":
		return r.unstaged(s)
	}
	err := r.admit(s)
	if r.Console.Reviewed(); err != nil || r.stopsAtPlan {
		return err
	}
	if err := r.tf.Login(terraform.FreshLogin); err != nil { // a review may have taken long
		return err
	}
	return r.fromFile(s)
}

// show makes a stage the run's next, also one that another run planned.
func (r *run) show(s *stage.Stage) {
	r.Outcome.Stages = append(r.Outcome.Stages, s)
	s.Number = len(r.Outcome.Stages)
	r.noteSecrets(s.Plan)
	r.warnOfRebuilding(s)
	s.Rendering = slices.DeleteFunc(s.Rendering, r.isRepeatedVersion)
	r.Console.Show(s)
}

// isRepeatedVersion keeps -json output to the one version line that opens it.
func (r *run) isRepeatedVersion(message tfdiag.Message) bool {
	repeated := r.sawVersion && message.Event == tfdiag.Version
	r.sawVersion = r.sawVersion || message.Event == tfdiag.Version
	return repeated
}

// showTrailer shows what a failure does not carry. After an interrupt it is all
// that tells what was left undone.
func (r *run) showTrailer(result tfdiag.Result, err error) {
	if tfdiag.FailureIn(err) == nil || r.tf.Host.Stopped() {
		r.output(result.Trailer)
	}
}
