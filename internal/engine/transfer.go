package engine

import (
	"fmt"
	"net/url"
	"path/filepath"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// WithMoves adds to a stage the objects that change roots before it.
func WithMoves(s *stage.Stage, moves []tfplan.Change) {
	if len(moves) == 0 {
		return
	}
	text := "\nThese objects change roots. None of them is touched:\n\n"
	for _, move := range moves {
		text += fmt.Sprintf("  %s moves %s %s\n", move.Address, map[bool]string{true: "to", false: "here from"}[move.Leaves],
			move.From)
	}
	s.Plan, s.HasChanges = s.Plan.With(moves), true
	s.Rendering = append(tfdiag.Lines(text), s.Rendering...)
}

// Transfer has the moves between this root and another approved, as a stage of their own, and then calls store.
func (j *Job) Transfer(moves []tfplan.Change, store func() error) error {
	s := &stage.Stage{Kind: stage.Transfer, Plan: tfplan.Of()}
	WithMoves(s, moves)
	newRun(j, j.TF, nil).show(s)
	err := j.approve(s, moves)
	if j.Console.Reviewed(); err == nil {
		err = store()
	}
	s.Applied = err == nil
	j.Console.Working("")
	return err
}

// Store backs a state up, and writes the one that follows it. Terraform does that under the state's
// lock, and refuses if anyone else has written since.
func (j *Job) Store(before, after *tfstate.State, flags terraform.Flags) error {
	if err := j.TF.Login(terraform.FreshLogin); err != nil {
		return err
	}
	if err := j.TF.EnsureWorkspace(); err != nil {
		return err
	}
	if len(before.Objects) > 0 {
		name := fmt.Sprintf("before-move-%s-%d.tfstate", url.PathEscape(before.Lineage), before.Serial)
		backup := filepath.Join(j.Root.DataPath(), "tfstage", name)
		if err := disk.Publish(backup, before.Raw, disk.Private); err != nil {
			return err
		}
	}
	if err := j.TF.Push(after.Raw, flags); err != nil {
		return err
	}
	j.changed = true
	stored, err := j.TF.State()
	if err == nil && !stored.SameObjects(after) {
		err = fmt.Errorf("the state of root %s is not the one that was just stored. The same command goes on", j.Root.Name)
	}
	return err
}

// warnOfRebuilding tells where an object is deleted whose address another root of the run is creating.
func (j *Job) warnOfRebuilding(s *stage.Stage) {
	if j.Creator == nil || j.Mode != stage.Normal {
		return
	}
	seen := map[string]bool{}
	for _, change := range s.Plan.Effective() {
		resource := change.Address.Resource()
		if !change.Actions.Delete() || j.Root.Graph.Resource(resource) != nil || seen[resource.String()] {
			continue
		}
		seen[resource.String()] = true
		if other := j.Creator(change.Address); other != "" {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s is destroyed here, and created in root %s. To move it instead, "+
				"add this under moves in stages.yaml: %s", resource, other, settings.Move{
				From: settings.End{Root: j.Root.Name, Address: resource}, To: settings.End{Root: other, Address: resource},
			}))
		}
	}
}
