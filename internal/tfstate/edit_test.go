package tfstate

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
)

func TestEditsKeepWhatTfstageDoesNotKnow(t *testing.T) {
	from := fixture.Must(Parse([]byte(`{"version": 4, "lineage": "old", "serial": 7, "later": "field", "resources": [
		{"mode": "managed", "type": "a", "name": "b", "provider": "provider[\"x/y\"]", "instances": [
			{"index_key": 0, "private": "kept", "attributes": {"n": 12345678901234567890}, "dependencies": ["a.b"]},
			{"index_key": 1, "attributes": {}}]}]}`)))
	to := fixture.Must(addr.Parse(`module.m.a.c["k"]`))
	arrived := fixture.Must(Parse((&State{}).With(from, []Arrival{{from.Objects[0], to}}, "new")))
	left := fixture.Must(Parse(from.Without(from.Objects[:1])))

	fixture.Equal(t, []Version{arrived.Version(), left.Version()}, []Version{{"new", 1}, {"old", 8}})
	fixture.Equal(t, addr.Strings(AddressesOf(append(arrived.Objects, left.Objects...))), []string{"a.b[1]", to.String()})
	fixture.Equal(t, []any{arrived.Objects[0].Fingerprint(), arrived.Objects[0].Dependencies},
		[]any{from.Objects[0].Fingerprint(), []string{"module.m.a.c"}})
	fixture.Equal(t, []bool{
		strings.Contains(string(arrived.Raw), `"private":"kept"`), strings.Contains(string(left.Raw), `"later":"field"`),
		left.SameObjects(from), from.SameObjects(fixture.Must(Parse(from.Without(nil)))),
	}, []bool{true, true, false, true})

	emptied := fixture.Must(Parse(from.Emptied()))
	fixture.Equal(t, []any{emptied.IsEmpty(), emptied.Lineage, emptied.Serial}, []any{true, "old", uint64(8)})
}
