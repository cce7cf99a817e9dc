package job

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"tfstage.internal/tfstage/internal/planfile"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfargs"
)

// Verify refuses a saved plan that no longer fits the root. It changes nothing.
func (j *Job) Verify(saved *planfile.Root) error {
	if saved.Stage == nil {
		return nil // Terraform's own file, which Terraform checks
	}
	if err := errors.Join(saved.VerifySetting(j.Root), saved.VerifyFiles(j.Root)); err != nil {
		return err
	}
	j.Root.FollowState(saved.StatePath)
	return nil
}

// ApplySaved applies a saved stage as it is, and then later ones as far as the
// saved plan and permit allow.
func (j *Job) ApplySaved(saved *planfile.Root, permit tfargs.Permit) error {
	options := &j.Options
	options.Mode, options.Targets, options.Excludes = saved.Options.Mode, saved.Options.Targets, saved.Options.Excludes
	options.NoRefresh, options.Minimal, options.Replaces = saved.Options.NoRefresh, saved.Options.Minimal, nil
	var first *stage.Stage
	variables := saved.Variables
	if saved.Kind == planfile.Exact {
		var err error
		if first, err = j.unpack(saved); err != nil {
			return err
		}
		variables = first.Plan.Variables
	} else {
		for _, debt := range saved.Stage.Owed {
			if debt.Trigger == nil {
				options.Replaces = append(options.Replaces, debt.Address)
			}
		}
	}
	if first == nil || !first.Final {
		if err := j.restore(variables); err != nil {
			return err
		}
	}
	return j.run(first, func(s *stage.Stage) error {
		if s != first {
			if err := saved.Admit(s.Plan, permit); err != nil {
				return err
			}
		}
		return j.check(s)
	})
}

// restore gives later stages the plan's variables. Ephemeral ones were never saved.
func (j *Job) restore(variables map[string]json.RawMessage) error {
	declared := j.Root.Graph.Root.Module.Variables
	variables = maps.Clone(variables)
	maps.DeleteFunc(variables, func(name string, _ json.RawMessage) bool {
		return declared[name] == nil || declared[name].Flag("ephemeral")
	})
	return j.Root.Hand(variables)
}

func (j *Job) unpack(saved *planfile.Root) (*stage.Stage, error) {
	first := &stage.Stage{Kind: stage.Ordinary, Final: true}
	if saved.Stage != nil {
		*first = *saved.Stage
	}
	var err error
	if first.PlanFile, err = j.Root.Host.Scratch.Write("plan-*", saved.Plan); err != nil {
		return nil, err
	}
	err = j.Root.WithInit(j.Console, func() (err error) {
		first.Plan, err = j.Root.Inspect(first.PlanFile)
		return err
	})
	if err != nil {
		return nil, err
	}
	if saved.Stage == nil {
		first.HasChanges = first.Plan.Acts
	}
	first.Saved = true
	first.ApplyFlags, err = j.Root.SavedPlanFlags(first.Plan.Variables)
	return first, err
}

// Open returns a root's saved stage for showing: with its rendering, or else with
// its plan as JSON.
func (j *Job) Open(saved *planfile.Root, asJSON bool) (*stage.Stage, json.RawMessage, error) {
	first, text := *saved.Stage, saved.Rendering
	first.Number, first.Plan = 1, saved.Preview()
	if saved.Kind == planfile.Exact {
		if err := j.Root.Prepare(j.Console); err != nil {
			return nil, nil, err
		}
		unpacked, err := j.unpack(saved)
		if err != nil {
			return nil, nil, err
		}
		if first.Plan = unpacked.Plan; !asJSON {
			rendered, err := j.Root.Render(unpacked.PlanFile)
			if err != nil {
				return nil, nil, err
			}
			text = string(rendered)
		}
	}
	for line := range strings.Lines(text) {
		first.Rendering = append(first.Rendering, runner.Message{Text: strings.TrimRight(line, "\n")})
	}
	return &first, first.Plan.JSON, nil
}
