package engine

import (
	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/terraform"
)

// ForImport returns the Terraform to import a resource with. Terraform refuses while any
// provider has unknown settings, so that is a copy without what waits, if anything does.
func (j *Job) ForImport(resource addr.Address) (tf *terraform.Client, remove func()) {
	tf, remove = j.TF, func() {}
	g := j.Root.Graph
	if g == nil || j.TF.Start() != nil || j.Root.IsRemote() {
		return tf, remove
	}
	// Whatever stands in the way of a copy, Terraform reports it or does without.
	r := newRun(j, j.TF, nil)
	waiting, err := planner.Unusable(r.snapshot(), r.drafts)
	if err != nil || len(waiting) == 0 || waiting[g.Resource(resource)] {
		return tf, remove
	}
	state, err := r.drafts.State()
	if err != nil {
		return tf, remove
	}
	if changes, err := shadow.Without(g, waiting, state); err == nil {
		if twin, removeTwin, err := j.TF.InCopy(changes); err == nil {
			return twin, removeTwin
		}
	}
	return tf, remove
}
