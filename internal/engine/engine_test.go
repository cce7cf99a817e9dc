package engine

import (
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/owed"
	"tfstage.internal/tfstage/internal/planner"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfplan"
)

// creating is a stage that creates some instances and defers others.
func creating(created, deferred string) *stage.Stage {
	changes := lists.Map(sample.Addresses(created), func(a addr.Address) tfplan.Change {
		return tfplan.Outlined(a, tfjson.ActionCreate)
	})
	return &stage.Stage{
		Kind: stage.Ordinary, Plan: tfplan.Of(changes...), HasChanges: true,
		Waits: []stage.Wait{{Deferred: sample.Addresses(deferred)}},
	}
}

// blind shows nothing. Its other methods are not to be called.
type blind struct{ Console }

func (blind) Show(*stage.Stage) {}

// A stage creates a.x and a.y and defers a.later. Its apply makes a.x, and fails.
func TestPlanMadeAgainAfterAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		again    string
		asks     bool
		reviewed string
		refusal  string
	}{
		"what is left goes on unasked":           {"a.y", true, "", ""},
		"deferred work is reviewed":              {"a.y a.later", false, "a.later", ""},
		"nothing happens twice unasked":          {"a.x a.y", false, "", "a.x"},
		"nothing new happens unasked":            {"a.y a.new", false, "", "a.new"},
		"a person may approve either, once more": {"a.x a.y a.new", true, "a.new a.x", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var reviewed []addr.Address
			r := &run{Job: &Job{Console: blind{}}, asks: c.asks}
			r.review = func(_ *stage.Stage, unapproved []tfplan.Change) error {
				reviewed = addr.Distinct(tfplan.AddressesOf(unapproved))
				return nil
			}
			first := creating("a.x a.y", "a.later")
			fixture.Error(t, r.admit(first), "")
			r.noteFailure(first, planner.Completions{{Address: "a.x", Action: tfjson.ActionCreate}: 1})

			reviewed = nil
			fixture.Error(t, r.admit(creating(c.again, "")), c.refusal)
			fixture.Equal(t, strings.Join(addr.Strings(reviewed), " "), c.reviewed)
		})
	}
}

// a.asked is from -replace. a.made and a.inherited are owed by an earlier run.
func TestReplacementsStayOwedUntilTheyAreSurelyOver(t *testing.T) {
	for name, c := range map[string]struct {
		final, saved bool
		targets      string
		left         string
	}{
		"an early stage":        {false, false, "", "a.asked a.inherited"},
		"the last stage":        {true, false, "", ""},
		"a targeted last stage": {true, false, "a.made", "a.inherited"},
		"a saved last stage":    {true, true, "", "a.inherited"},
	} {
		t.Run(name, func(t *testing.T) {
			j := &Job{}
			j.Targets, j.Replaces = sample.Addresses(c.targets), sample.Addresses("a.asked")
			all := stage.Replacing(sample.Addresses("a.asked a.made a.inherited"))
			o := replacements{job: j, List: owed.List{Replacements: all}}
			s := creating("a.made", "")
			s.Final, s.Saved = c.final, c.saved
			o.settle(s)
			fixture.Equal(t, strings.Join(addr.Strings(stage.Replaced(o.Replacements)), " "), c.left)
		})
	}
}

func TestQuestionNamesWhatTheStageDoes(t *testing.T) {
	for _, c := range []struct {
		mode            stage.Mode
		kind            stage.Kind
		workspace, want string
	}{
		{stage.Normal, stage.Ordinary, "default", "Do you want to perform these actions?"},
		{stage.Normal, stage.Emptying, "prod", `Do you want to perform these actions in workspace "prod"?`},
		{stage.Normal, stage.Moves, "default", "Would you like to update the state to reflect these detected changes?"},
		{stage.Destroy, stage.Ordinary, "default", "Do you really want to destroy all resources?"},
		{stage.Destroy, stage.Restoring, "default", "Do you want to perform these actions?"},
		{stage.Destroy, stage.Transfer, "default", "Do you want to move these objects?"},
	} {
		r := &root.Root{Spec: root.Spec{Dir: t.TempDir(), Env: []string{"TF_WORKSPACE=" + c.workspace}}}
		j := New(&terraform.Host{}, r, Options{Selection: stage.Selection{Mode: c.mode}}, blind{})
		fixture.Equal(t, j.question(&stage.Stage{Kind: c.kind}), c.want)
	}
}
