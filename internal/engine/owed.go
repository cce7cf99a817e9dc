package engine

import (
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/owed"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// replacements are those that a run has still to make. They are kept on disk while a
// stop could lose them.
type replacements struct {
	job  *Job
	tf   *terraform.Client
	path string
	owed.List
	// before is what the file held until the present stage.
	before owed.List
	// inherited is set when an earlier run left some, and begun once the stage has started on a change.
	read, inherited, begun bool
}

func newReplacements(j *Job, tf *terraform.Client) replacements {
	path := owed.Path(j.Root.DataPath(), j.Root.CurrentWorkspace(), j.TF.StatePath)
	return replacements{job: j, tf: tf, path: path, List: owed.List{Replacements: stage.Replacing(j.Replaces)}}
}

// inherit takes over what an earlier run left owing.
func (o *replacements) inherit(tf planner.Terraform) error {
	if o.read || o.job.Mode != stage.Normal {
		return nil
	}
	stored, err := owed.Read(o.path)
	if err != nil {
		return err
	}
	due, err := o.dueOf(stored, tf.State)
	if o.Replacements, o.read = append(o.Replacements, due...), err == nil; len(due) > 0 {
		o.job.Console.Notice("An earlier run stopped with these replacements owed, and this one makes them: " +
			replaceFlags(due) + "\nTo drop them, remove " + o.path)
	}
	return err
}

// dueOf returns what still stands of an earlier run's replacements, and tells of those that have lapsed.
func (o *replacements) dueOf(stored owed.List, read func() (*tfstate.State, error)) ([]stage.Replacement, error) {
	if o.inherited = len(stored.Replacements) > 0; !o.inherited {
		return nil, nil
	}
	state, err := read()
	if err != nil {
		return nil, err
	}
	due, lapsed := stored.Due(state)
	isAsked := func(r stage.Replacement) bool { return slices.ContainsFunc(o.job.Replaces, r.Address.Equal) }
	if lapsed = lists.Except(lapsed, isAsked); len(lapsed) > 0 {
		o.job.Console.Notice("An earlier run stopped with replacements owed, but these objects have changed since, and " +
			"are kept. Unless they have been replaced, add: " + replaceFlags(lapsed))
	}
	return due, nil
}

func replaceFlags(list []stage.Replacement) string {
	return environ.ShellLine(addr.Flags("-replace", stage.Replaced(list)))
}

// begin takes on what a stage owes. It is written first, so that not even kill -9 loses any.
func (o *replacements) begin(s *stage.Stage, lineage string) (err error) {
	if o.begun = false; o.job.Mode != stage.Normal {
		return nil
	}
	if o.before, err = owed.Read(o.path); err != nil {
		return err
	}
	if s.Saved { // the folder may owe what the plan knows nothing of
		due, err := o.dueOf(o.before, o.tf.State)
		if err != nil {
			return err
		}
		s.Owed = append(s.Owed, due...)
	}
	o.Lineage, o.Replacements, o.read = lineage, s.Owed, true
	if o.look(s); s.Final {
		return nil
	}
	return o.save(s)
}

// keeps is false for a run of one stage, which forgets as plain Terraform does.
func (o *replacements) keeps(s *stage.Stage) bool {
	return o.job.Mode == stage.Normal && (!s.IsOnly() || o.inherited)
}

// look notes the objects as they are now. After an interrupt Terraform does not start, and the last look stands.
func (o *replacements) look(s *stage.Stage) {
	if len(o.Replacements) > 0 && o.keeps(s) {
		if state, err := o.tf.State(); err == nil {
			o.Leave(state)
		}
	}
}

func (o *replacements) save(s *stage.Stage) error {
	if !o.keeps(s) {
		return nil
	}
	return o.Write(o.path)
}

// end stores what a stage leaves. One that failed before its first change, such as a stale plan, adds nothing.
func (o *replacements) end(s *stage.Stage) error {
	switch {
	case !o.keeps(s):
		return nil
	case !s.Applied && !o.begun:
		return o.before.Write(o.path)
	}
	o.look(s)
	return o.save(s)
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
	if len(left) > 0 {
		if state, err := o.job.TF.State(); err == nil {
			left, _ = stored.Due(state)
		}
	}
	if len(left) > 0 {
		o.job.Console.Notice("These replacements are still owed. The next apply in this folder makes them; " +
			"anywhere else, add: " + replaceFlags(left))
	}
}
