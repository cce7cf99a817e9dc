package terraform

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/tfstate"
)

func field(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

// first is a number in field 1, which holds a plan's version and a change's action.
func first(value byte) string { return string([]byte{1 << 3, value}) }

func TestIdle(t *testing.T) {
	version, noOp := first(3), field(9, field(2, "value"))
	for name, c := range map[string]struct {
		plan string
		want bool
	}{
		"nothing":             {version, true},
		"no-ops":              {version + field(3, field(13, "a.b"), field(14, "a.b"), noOp) + field(4, field(2)), true},
		"a create":            {version + field(3, field(9, first(1))), false},
		"a move":              {version + field(3, field(13, "a.b"), field(14, "a.c"), noOp), false},
		"an import":           {version + field(3, field(9, field(5))), false},
		"an output":           {version + field(4, field(2, first(3))), false},
		"an action":           {version + field(30), false},
		"a later field":       {version + field(99), false},
		"a later version":     {first(4), false},
		"cut short":           {version + field(3, noOp)[:4], false},
		"a change is lacking": {version + field(3), false},
	} {
		fixture.Equal(t, []any{name, isIdle(decode([]byte(c.plan)))}, []any{name, c.want})
	}
}

func TestKeeps(t *testing.T) {
	const state = `{"lineage": "l", "serial": 2, "terraform_version": "1", "resources": [{"provider": "east"}]}`
	glance := Glance{Idle: true, refreshed: parseSnapshot([]byte(state))}
	for stored, want := range map[string]bool{
		strings.Replace(state, `"1"`, `"2"`, 1): true, strings.Replace(state, "east", "west", 1): false, "": false,
	} {
		fixture.Equal(t, glance.Keeps([]byte(stored)), want)
	}
	fixture.Equal(t, glance.refreshed.Version, tfstate.Version{Lineage: "l", Serial: 2})
	missing := GlanceAt("missing")
	fixture.Equal(t, []bool{missing.Start != nil, missing.Idle}, []bool{false, false})
}
