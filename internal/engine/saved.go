package engine

import (
	"encoding/json"
	"errors"
	"maps"

	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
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

// ApplySaved applies a saved stage as it is, and then later ones as far as the
// saved plan and permit allow.
func (j *Job) ApplySaved(saved *planfile.Root, permit review.Permit) error {
	j.Selection, j.Minimal = saved.Selection, saved.Minimal
	var first *stage.Stage
	variables := saved.Variables
	if saved.Kind == stage.Exact {
		var err error
		if first, err = j.unpack(saved); err != nil {
			return err
		}
		variables = first.Plan.Variables
	} else {
		for _, owed := range saved.Stage.Owed {
			if owed.Trigger == nil {
				j.Replaces = append(j.Replaces, owed.Address)
			}
		}
	}
	if err := j.restore(variables); err != nil {
		return err
	}
	r := newRun(j, j.TF, func(s *stage.Stage, unapproved []tfplan.Change) error {
		if s != first {
			if err := saved.Approval().Admit(tfplan.Of(unapproved...), permit); err != nil {
				return err
			}
		}
		return j.check(s)
	})
	if r.asks, r.isForeign = false, saved.Stage == nil; r.execution == planner.InOneProcess {
		r.execution = planner.FromFile // each plan must be admitted
	}
	if first == nil {
		return r.loop(nil)
	}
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
