package engine

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/owed"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

// replacements are those that a run has still to make. They are kept on disk while a
// stop could lose them.
type replacements struct {
	job  *Job
	path string
	owed.List
	// inherited is set when an earlier run left some.
	read, inherited bool
}

func newReplacements(j *Job) replacements {
	path := owed.Path(j.Root.DataPath(), j.Root.CurrentWorkspace(), j.TF.StatePath)
	return replacements{job: j, path: path, List: owed.List{Replacements: stage.Replacing(j.Replaces)}}
}

// inherit takes over what an earlier run left owing.
func (o *replacements) inherit(tf planner.Terraform) error {
	if o.read || o.job.Mode != stage.Normal {
		return nil
	}
	stored, err := owed.Read(o.path)
	if o.inherited = len(stored.Replacements) > 0; o.inherited {
		state, err := tf.State()
		if err != nil {
			return err
		}
		if due := stored.Due(state); len(due) > 0 {
			o.Replacements = append(o.Replacements, due...)
			o.job.Console.Notice("An earlier run stopped with these replacements owed, and this one makes them: " +
				replaceFlags(due))
		}
	}
	o.read = err == nil
	return err
}

func replaceFlags(list []stage.Replacement) string {
	return environ.ShellLine(addr.Flags("-replace", stage.Replaced(list)))
}

// begin takes on what a stage owes. It is written first, so that not even kill -9 loses any.
func (o *replacements) begin(s *stage.Stage, lineage string) error {
	if s.Saved { // the folder may owe what the plan knows nothing of
		stored, err := owed.Read(o.path)
		if err != nil {
			return err
		}
		s.Owed = append(s.Owed, stored.Replacements...)
	}
	if o.List, o.read = (owed.List{Lineage: lineage, Replacements: s.Owed}), true; s.Final {
		return nil
	}
	return o.save(s)
}

// save keeps nothing for a run of one stage, like plain Terraform.
func (o *replacements) save(s *stage.Stage) error {
	if o.job.Mode != stage.Normal || (s.IsOnly() && !o.inherited && !s.Saved) {
		return nil
	}
	return o.Write(o.path)
}

// made drops an instance's replacement, and reports whether there was one.
func (o *replacements) made(address string) bool {
	before := o.Replacements
	o.Replacements = lists.Except(before, func(r stage.Replacement) bool { return r.Address.String() == address })
	return len(o.Replacements) < len(before)
}

// settle drops what a stage has made. Its triggers have now surely fired.
func (o *replacements) settle(s *stage.Stage) {
	// A last stage that was planned with all of them ignores only what does not exist.
	limited := o.job.IsLimited() || s.Saved
	isOver := func(a addr.Address) bool {
		return (s.Final && (!limited || slices.ContainsFunc(o.job.Replaces, a.Equal))) ||
			slices.ContainsFunc(s.Plan.At(a), func(c tfplan.Change) bool { return !c.Deposed && (c.Creates() || c.Deletes()) })
	}
	o.Replacements = stage.Replacing(lists.Except(stage.Replaced(o.Replacements), isOver))
}

// remind says what is left for the next run.
func (o *replacements) remind() {
	stored, _ := owed.Read(o.path) // an error has been reported already
	left := stored.Replacements
	if len(lists.Except(left, stage.Replacement.IsCertain)) > 0 {
		if state, err := o.job.TF.State(); err == nil {
			left = stored.Due(state)
		}
	}
	if len(left) > 0 {
		o.job.Console.Notice("These replacements are still owed. The next apply in this folder makes them; " +
			"anywhere else, add: " + replaceFlags(left))
	}
}
