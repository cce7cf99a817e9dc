package engine

import (
	"errors"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// Verify refuses a saved plan that no longer fits the root. It changes nothing.
func (j *Job) Verify(saved *planfile.Root) error {
	if saved.Stage == nil {
		return nil // Terraform's own file, which Terraform checks
	}
	if err := errors.Join(saved.VerifySetting(j.Root), saved.VerifyFiles(j.Root)); err != nil {
		return err
	}
	j.TF.StatePath = saved.StatePath
	return nil
}

// Resume takes up the replacements and the variables of a preview, which is then planned again.
func (j *Job) Resume(saved *planfile.Root) error {
	j.Replaces = stage.Replaced(lists.Where(saved.Stage.Owed, stage.Replacement.IsCertain))
	return j.Root.Hand(j.Root.Lasting(saved.Variables))
}

// ApplySaved applies an exact stage as it is, and then later ones as far as the
// review that the job is held to allows.
func (j *Job) ApplySaved(saved *planfile.Root) error {
	first, err := j.unpack(saved)
	if err == nil {
		err = j.Root.Hand(j.Root.Lasting(first.Plan.Variables)) // for later stages
	}
	if err != nil {
		return err
	}
	r := newRun(j, j.TF, j.approve)
	r.isForeign = saved.Stage == nil
	err = planner.Recheck(r.snapshot(), r.drafts, first, func(file *graph.Node) bool {
		missing, altered := j.compareFiles(file, first.Plan)
		return missing || altered
	})
	if err != nil {
		return r.complete(err)
	}
	next, err := r.refreshed(first)
	if err != nil {
		return err
	}
	return r.loop(next)
}

func (j *Job) unpack(saved *planfile.Root) (*stage.Stage, error) {
	first := &stage.Stage{Kind: stage.Ordinary, Final: true}
	if saved.Stage != nil {
		*first = *saved.Stage
	}
	var err error
	if first.PlanFile, err = j.TF.Host.Scratch.Write("plan-*", saved.Plan); err != nil {
		return nil, err
	}
	err = j.TF.WithInit(func() (err error) {
		first.Plan, err = j.TF.Inspect(first.PlanFile)
		return err
	})
	if err != nil {
		return nil, err
	}
	if saved.Stage == nil {
		first.HasChanges = first.Plan.Acts
	}
	first.Saved = true
	return first, nil
}

// Open returns a root's saved stage for showing: with its rendering, or else with
// its plan as JSON.
func (j *Job) Open(saved *planfile.Root, asJSON bool) (*stage.Stage, error) {
	first, text := *saved.Stage, []byte(saved.Rendering)
	first.Number, first.Plan = 1, saved.Preview()
	if saved.Kind == stage.Exact {
		if err := j.TF.Prepare(); err != nil {
			return nil, err
		}
		unpacked, err := j.unpack(saved)
		if err == nil && !asJSON {
			text, err = j.TF.Render(unpacked.PlanFile)
		}
		if err != nil {
			return nil, err
		}
		first.Plan = unpacked.Plan
	}
	first.Rendering = tfdiag.Lines(string(text))
	return &first, nil
}
