package engine

import (
	"encoding/json"
	"errors"
	"maps"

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
	if err := errors.Join(saved.VerifySetting(j.TF.Root), saved.VerifyFiles(j.TF.Root)); err != nil {
		return err
	}
	j.TF.StatePath = saved.StatePath
	return nil
}

// Resume takes up the selection and the variables of a preview, which is then planned again.
func (j *Job) Resume(saved *planfile.Root) error {
	j.Selection, j.Minimal = saved.Selection, saved.Minimal
	for _, owed := range saved.Stage.Owed {
		if owed.Trigger == nil {
			j.Replaces = append(j.Replaces, owed.Address)
		}
	}
	return j.restore(saved.Variables)
}

// ApplySaved applies an exact stage as it is, and then later ones as far as the
// review that the job is held to allows.
func (j *Job) ApplySaved(saved *planfile.Root) error {
	j.Selection, j.Minimal = saved.Selection, saved.Minimal
	first, err := j.unpack(saved)
	if err == nil {
		err = j.restore(first.Plan.Variables)
	}
	if err != nil {
		return err
	}
	r := newRun(j, j.TF, j.approve)
	r.isForeign = saved.Stage == nil
	if err := planner.Recheck(r.snapshot(), first); err != nil {
		return err
	}
	next, err := r.refreshed(first)
	if err != nil {
		return err
	}
	return r.loop(next)
}

// restore gives later stages the plan's variables. Ephemeral ones were never saved.
func (j *Job) restore(variables map[string]json.RawMessage) error {
	declared := j.TF.Root.Graph.Root.Module.Variables
	variables = maps.Clone(variables)
	maps.DeleteFunc(variables, func(name string, _ json.RawMessage) bool {
		return declared[name] == nil || declared[name].Flag("ephemeral")
	})
	return j.TF.Root.Hand(variables)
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
	first, text := *saved.Stage, saved.Rendering
	first.Number, first.Plan = 1, saved.Preview()
	if saved.Kind == stage.Exact {
		if err := j.TF.Prepare(); err != nil {
			return nil, err
		}
		unpacked, err := j.unpack(saved)
		if err != nil {
			return nil, err
		}
		if first.Plan = unpacked.Plan; !asJSON {
			rendered, err := j.TF.Render(unpacked.PlanFile)
			if err != nil {
				return nil, err
			}
			text = string(rendered)
		}
	}
	first.Rendering = tfdiag.Lines(text)
	return &first, nil
}
