package diff

import (
	"encoding/json"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/tfplan"
)

func TestLines(t *testing.T) {
	for name, c := range map[string]struct{ change, want string }{
		"replaced": {
			`"before": {"a": 1, "b": "x", "id": "i"}, "after": {"a": 2, "b": "x"}, "after_unknown": {"id": true},
			 "replace_paths": [["a"]]`, `! a = 1 -> 2  # forces replacement|! id = "i" -> (known after apply)`,
		},
		"created":    {`"after": {"tags": {"a b": "c"}, "none": null, "empty": []}`, `+ tags["a b"] = "c"`},
		"deleted":    {`"before": {"name": "n"}`, `- name = "n"`},
		"list grows": {`"before": {"l": [1, 3]}, "after": {"l": [1, 2, 3]}`, `+ l[1] = 2`},
		"reordered":  {`"before": {"l": [1, 2]}, "after": {"l": [2, 1]}`, `! l[0] = 1 -> 2|! l[1] = 2 -> 1`},
		"policy": {`"before": {"p": "{\"Effect\":\"Deny\"}"}, "after": {"p": "{\"Effect\":\"Allow\"}"}`,
			`! p.Effect = "Deny" -> "Allow"`},
		"script": {`"before": {"s": "a\nb\n"}, "after": {"s": "a\nc\n"}`, `- s:2 = "b\n"|+ s:2 = "c\n"`},
		"marked": {`"after": {"m": {"key": "v"}}, "after_sensitive": {"m": true}`, `+ m = (sensitive value)`},
		"old unmarked": {`"before": {"p": "old"}, "after": {"p": "x hunter22"}`,
			`! p = (sensitive value) -> (sensitive value)`},
		"type changes": {
			`"before": {"v": "s"}, "after": {"v": ["k"]}, "after_sensitive": {"v": [true]}`,
			`! v = (sensitive value) -> (sensitive value)`,
		},
	} {
		var change tfjson.Change
		fixture.Error(t, json.Unmarshal([]byte("{"+c.change+"}"), &change), "")
		if got := strings.Join(Lines("", &change, tfplan.Secrets{"hunter22"}), "|"); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
