package tfplan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
)

func text(value any) string { return string(fixture.Must(json.Marshal(value))) }

func TestSelect(t *testing.T) {
	value := Decoded([]byte(`{"list": [{"n": 12345678901234567890}, {"n": 2}], "map": {"0": "zero"}, "none": null}`))
	for path, want := range map[string]string{
		"list.0.n": "[12345678901234567890]", "list.2.n": "[null]", "list.-1": "[null]", "map.0": `["zero"]`,
		"none.deeper": "[null]", "list.all.n": "[12345678901234567890,2]",
	} {
		fixture.Equal(t, text(Select(value, strings.Split(path, "."))), want)
	}
}

func TestUnion(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a": true}`, `{"b": [true]}`, `{"a":true,"b":[true]}`},
		{`[false, true]`, `[true, false, {"x": true}]`, `[true,true,{"x":true}]`},
		{`[false, true]`, `false`, `[false,true]`},
		{`{"a": true}`, `true`, `true`},
		{`true`, `{"a": false}`, `true`},
	} {
		fixture.Equal(t, text(Union(Decoded([]byte(c[0])), Decoded([]byte(c[1])))), c[2])
	}
}

func randomValue(random *rand.Rand, depth int) any {
	list, object := []any{}, map[string]any{}
	for i := range random.IntN(depth + 1) {
		list, object[fmt.Sprint(i)] = append(list, randomValue(random, depth-1)), randomValue(random, depth-1)
	}
	return []any{list, object, list, object, "has hunter2 in it", "plain", json.Number("1"), true, nil}[random.IntN(9)]
}

func TestAMaskPartsSecretsFromAllElse(t *testing.T) {
	random, secrets, withSecrets := rand.New(rand.NewPCG(1, 2)), Secrets{}.With("hunter2"), 0
	for range 500 {
		value := randomValue(random, 4)
		mask := secrets.Mask(value)
		shown, hidden := Leaves(Filled(value, mask, nil)), Leaves(masked(value, mask))
		isSecret := func(leaf string) bool { return strings.Contains(leaf, "hunter2") }
		if slices.ContainsFunc(shown, isSecret) || len(lists.Except(hidden, isSecret)) > 0 ||
			len(shown)+len(hidden) != len(Leaves(value)) || Flagged(mask) != (len(hidden) > 0) {
			t.Fatalf("%s is masked by %s", text(value), text(mask))
		}
		withSecrets += min(len(hidden), 1)
	}
	fixture.Equal(t, withSecrets > 50, true)
}

func TestChangesAreFoundByBlockAndByInstance(t *testing.T) {
	change := func(address string, actions ...tfjson.Action) Change {
		return Outlined(fixture.Must(addr.Parse(address)), actions...)
	}
	first, second := change("module.m[0].a.b[0]", "delete", "create"), change("module.m[1].a.b[0]", "no-op")
	before := Of(second)
	plan := before.With([]Change{first})
	fixture.Equal(t, fmt.Sprint(plan.For(first.Address.Block()), plan.At(second.Address), plan.Effective(),
		before.Changes),
		"[module.m[0].a.b[0] (delete, create) module.m[1].a.b[0] ()] [module.m[1].a.b[0] ()] "+
			"[module.m[0].a.b[0] (delete, create)] [module.m[1].a.b[0] ()]")
}
