package tfplan

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"tfstage.internal/tfstage/internal/fixture"
)

func field(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

func number(field protowire.Number, value uint64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value))
}

func TestIdle(t *testing.T) {
	version, noOp := number(1, 3), field(9, field(2, "value"))
	for name, c := range map[string]struct {
		plan string
		want bool
	}{
		"nothing":             {version, true},
		"no-ops":              {version + field(3, field(13, "a.b"), field(14, "a.b"), noOp) + field(4, field(2)), true},
		"a create":            {version + field(3, field(9, number(1, 1))), false},
		"a move":              {version + field(3, field(13, "a.b"), field(14, "a.c"), noOp), false},
		"an import":           {version + field(3, field(9, field(5))), false},
		"an output":           {version + field(4, field(2, number(1, 3))), false},
		"an action":           {version + field(30), false},
		"a later field":       {version + field(99), false},
		"a later version":     {number(1, 4), false},
		"cut short":           {version + field(3, noOp)[:4], false},
		"a change is lacking": {version + field(3), false},
	} {
		fixture.Equal(t, []any{name, isIdle([]byte(c.plan))}, []any{name, c.want})
	}
}

func TestKeeps(t *testing.T) {
	const state = `{"lineage": "l", "serial": 2, "terraform_version": "1", "resources": [{"provider": "east"}]}`
	glance := Glance{true, parseSnapshot([]byte(state))}
	for stored, want := range map[string]bool{
		strings.Replace(state, `"1"`, `"2"`, 1): true, strings.Replace(state, "east", "west", 1): false, "": false,
	} {
		fixture.Equal(t, glance.Keeps([]byte(stored)), want)
	}
	fixture.Equal(t, []bool{glance.StartsFrom("l", 2), glance.StartsFrom("l", 1), GlanceAt("missing").Idle}, []bool{true, false, false})
}
