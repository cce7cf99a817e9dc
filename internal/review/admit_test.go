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
			fixture.Error(t, approval.Admit(planOf(c.address, c.actions, c.values), fixture.Must(ParsePermit(c.permit))), c.want)
		})
	}
}
