package tfstate_test

import (
	"fmt"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/tfstate"
)

const document = `{"version": 4, "lineage": "l", "serial": 7, "resources": [
  {"module": "module.m[\"k\"]", "mode": "managed", "type": "a", "name": "old",
   "provider": "module.m.provider[\"example.com/x/a\"].east", "instances": [{"index_key": 1}]},
  {"mode": "managed", "type": "a", "name": "counted",
"instances": [{"provider": "provider[\"example.com/x/a\"].p[\"k\"]"}]},
  {"mode": "data", "type": "a", "name": "d", "instances": [{}]}]}`

func TestParseAndFollowMoves(t *testing.T) {
	state := fixture.Must(tfstate.Parse([]byte(document)))
	state.FollowMoves(sample.Graph(t, `module "m" { source = "./m" }
resource "a" "counted" { count = 1 }
-- m/main.tf --
moved {
  from = a.old
  to   = a.new
}`))
	var got []string
	for _, o := range state.Objects {
		got = append(got, strings.TrimSpace(fmt.Sprint(o.Address, " ", o.Provider.Alias, o.Provider.Key)))
	}
	fixture.Equal(t, got, []string{`module.m["k"].a.new[1] east`, `a.counted[0] p["k"]`, "data.a.d"})

	data := fixture.Must(tfstate.Parse(state.Without(state.Managed())))
	fixture.Equal(t, []any{len(data.Objects), data.Version(), state.Version().Serial},
		[]any{1, tfstate.Version{}, uint64(7)})
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{" \n": "", "{": "cannot be read", `{"encrypted_data": "x"}`: "encrypted"} {
		_, err := tfstate.Parse([]byte(text))
		fixture.Error(t, err, want)
	}
}

func TestIdentity(t *testing.T) {
	identity := func(attributes string) string {
		return (&tfstate.Object{Attributes: []byte(attributes)}).Identity()
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"id": "vpc-1", "tags": {"root": "old"}}`, `{"id": "vpc-1", "tags": {"root": "new"}}`, true},
		{`{"id": "vpc-1"}`, `{"id": "vpc-2"}`, false},
		{`{"id": "admin", "arn": "account:1"}`, `{"id": "admin", "arn": "account:2"}`, false},
		{`{"id": "none", "result": "a"}`, `{"id": "none", "result": "b"}`, false},
		{`{"id": "consul", "key": ["a"]}`, `{"id":"consul","key":["a"]}`, true},
		{`{"id": "-", "result": ["a"]}`, `{"id": "-", "result": ["b"]}`, false},
		{`{"id": 9007199254740992}`, `{"id": 9007199254740993}`, false},
		{`{"id": "1"}`, `{"id": 1, "size": 2}`, true},
		{`{"id": ["a"]}`, `{"id": ["b"]}`, false},
		{`{"manifest": {"value": 1, "type": "number"}}`, `{"manifest": {"type": "number", "value": 1}}`, true},
		{`{"manifest": "a"}`, `{"manifest": "b"}`, false},
	} {
		fixture.Equal(t, []any{c.a, identity(c.a) == identity(c.b)}, []any{c.a, c.same})
	}
}
