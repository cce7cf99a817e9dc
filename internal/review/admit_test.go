package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/tfplan"
)

func planOf(address, actions, values string) *tfplan.Plan {
	return fixture.Must(tfplan.Parse(fmt.Appendf(nil, `{"resource_changes":[{"address":%s,"change":{"actions":%s%s}}]}`,
		address, actions, values)))
}

func TestAdmit(t *testing.T) {
	const replace = `["delete","create"]`
	approval := Approval{
		Deferred: []addr.Address{fixture.Must(addr.Parse("module.m.a.later"))},
		Shown: WithoutSecrets(planOf(`"a.shown"`, replace,
			`,"after":{"name":"x","secret":"hunter2","set":[{"n":1},{"n":2}]},`+
				`"after_unknown":{"id":true,"set":[{"id":true},{}]},"after_sensitive":{"secret":true},"before":{"unmarked":["a `+
				`hunter2"]}`), tfplan.Secrets{}.With("hunter2")),
	}
	fixture.Equal(t, bytes.Contains(fixture.Must(json.Marshal(approval)), []byte("hunter2")), false)
	const later, fitting = `"module.m[0].a.later[\"k\"]"`,
		`,"after":{"id":"1","name":"x","secret":"s","set":[{"n":2},{"n":1,"id":"9"}]}`
	for name, c := range map[string]struct{ address, actions, values, permit, want string }{
		"deferred create":     {later, `["create"]`, "", "create", ""},
		"deferred update":     {later, `["update"]`, "", "create", "pass -unreviewed=create,update."},
		"replacing deletes":   {later, replace, "", "create,update", "-unreviewed=create,update,delete"},
		"forgetting deletes":  {later, `["forget"]`, "", "create,update", "not permitted"},
		"importing creates":   {later, `["no-op"]`, `,"importing":{"id":"x"}`, "update", "not permitted"},
		"nothing to do":       {`"a.other"`, `["no-op"]`, "", "none", ""},
		"unlisted":            {`"a.other"`, `["create"]`, "", "create,update,delete", "neither shown nor listed"},
		"as previewed":        {`"a.shown"`, replace, fitting, "create", ""},
		"less than previewed": {`"a.shown"`, `["update"]`, fitting, "create", ""},
		"other action":        {`"a.shown"`, `["delete"]`, "", "create,update,delete", "differs from the preview"},
		"other value": {
			`"a.shown"`, replace, `,"after":{"name":"y","set":[{"n":1},{"n":2}]}`, "create", "differs from the preview",
		},
		"one more member": {
			`"a.shown"`, replace, `,"after":{"name":"x","set":[{"n":1},{"n":2},{"n":3}]}`, "create", "differs from the preview",
		},
		"none stops previews": {`"a.shown"`, replace, fitting, "none", "not permitted"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planOf(c.address, c.actions, c.values)
			fixture.Error(t, approval.Admit(plan, fixture.Must(ParsePermit(c.permit)), nil), c.want)
		})
	}
}

// A review is held against a change in the same way, whether it has the values or only their digests.
func TestWhatGoesBeyondAReview(t *testing.T) {
	document := func(entry, change, invocations string) string {
		return fmt.Sprintf(`{"resource_changes": [{"address": "a.b", %s "change": {%s}}], "action_invocations": [%s]}`,
			entry, change, invocations)
	}
	creating := func(values string) string { return document("", `"actions": ["create"], `+values, "") }
	deleting := func(entry string) string { return document(entry, `"actions": ["delete"]`, "") }
	importing := func(name string) string {
		return document("", fmt.Sprintf(`"actions": ["no-op"], "importing": {"identity": {"name": %q}}, `+
			`"before": {"name": %[1]q}, "after": {"name": %[1]q}`, name), "")
	}
	updating := func(event, config string) string {
		invocation := fmt.Sprintf(`{"address": "action.a.run", %s, "lifecycle_action_trigger": `+
			`{"triggering_resource_address": "a.b", "action_trigger_event": %q}}`, config, event)
		if event == "" {
			invocation = ""
		}
		return document("", `"actions": ["update"], "before": {"n": 1}, "after": {"n": 2}`, invocation)
	}
	const deposed, stop, wipe = `"deposed": "0a",`, `"config_values": {"do": "stop"}`, `"config_values": {"do": "wipe"}`
	partly := creating(`"after": {"o": {"a": null}}, "after_unknown": {"o": {"id": true}}`)
	wholly := creating(`"after": {"o": {}}, "after_unknown": {"o": {"id": true, "a": true}}`)
	unsettled := creating(`"after": {}, "after_unknown": {"n": true}`)
	for name, c := range map[string]struct {
		shown, made string
		admitted    bool
	}{
		"the same action":   {updating("AfterUpdate", stop), updating("AfterUpdate", stop), true},
		"a new action":      {updating("", ""), updating("AfterUpdate", `"config_values": {}`), false},
		"at another time":   {updating("AfterUpdate", stop), updating("BeforeUpdate", stop), false},
		"with other values": {updating("AfterUpdate", stop), updating("AfterUpdate", wipe), false},
		"with values that were unknown": {
			updating("AfterUpdate", `"config_values": {}, "config_unknown": {"do": true}`), updating("AfterUpdate", wipe), true,
		},
		"the same identity":     {importing("x"), importing("x"), true},
		"another identity":      {importing("x"), importing("y"), false},
		"the deposed object":    {deleting(deposed), deleting(deposed), true},
		"the object in use":     {deleting(deposed), deleting(""), false},
		"null, now unknown":     {creating(`"after": {"n": null}`), unsettled, false},
		"empty, now unknown":    {creating(`"after": {"n": []}`), unsettled, false},
		"unknown as it was":     {partly, partly, true},
		"beside an unknown one": {partly, wholly, false},
	} {
		t.Run(name, func(t *testing.T) {
			shown, made := fixture.Must(tfplan.Parse([]byte(c.shown))), fixture.Must(tfplan.Parse([]byte(c.made)))
			for _, approval := range []Approval{
				{Shown: WithoutSecrets(shown, nil)}, {Sealed: []Sealed{Seal(shown.Changes[0], nil)}, IsRecord: true},
			} {
				fixture.Equal(t, approval.Admit(made, DefaultPermit(), nil) == nil, c.admitted)
			}
		})
	}
}

func TestOnlyWhatHasBeenAppliedRepeats(t *testing.T) {
	approval := Approval{IsRecord: true, Repeats: []addr.Address{fixture.Must(addr.Parse("a.b"))}}
	again := planOf(`"a.b[0]"`, `["delete","create"]`, "")
	fixture.Error(t, approval.Admit(again, nil, map[string]bool{"a.b": true, "a.b[0]": true}), "")
	fixture.Error(t, approval.Admit(again, nil, map[string]bool{"a.b": true, "a.b[1]": true}), "neither shown")
}
