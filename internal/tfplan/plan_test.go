package tfplan

import (
	"fmt"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestParse(t *testing.T) {
	change := func(members string) string { return `{"resource_changes": [{"address": "a.b", ` + members + "}]}" }
	for document, want := range map[string]string{
		change(`"change": {"actions": ["no-op"]}`):                                    "false false []",
		change(`"previous_address": "a.c", "change": {"actions": ["no-op"]}`):         "true false [move]",
		change(`"change": {"actions": ["update"], "importing": {}}`):                  "true false [import update]",
		`{"output_changes": {"o": {"actions": ["create"]}}}`:                          "true false []",
		`{"action_invocations": [{}]}`:                                                "true false []",
		`{"resource_drift": [{"address": "a.b", "change": {"actions": ["update"]}}]}`: "false true []",
	} {
		plan, verbs := fixture.Must(Parse([]byte(document))), []string{}
		for _, c := range plan.Effective() {
			verbs = c.Verbs()
		}
		fixture.Equal(t, fmt.Sprint(plan.Acts, plan.Drifted, verbs), want)
	}
	_, err := Parse([]byte(`{"resource_changes": [{"address": "nope"}]}`))
	fixture.Error(t, err, "cannot be read")
}

func TestOnlyReads(t *testing.T) {
	const read = `{"resource_changes": [{"address": "data.a.b", "change": {"actions": ["read"]}}`
	for document, want := range map[string]bool{
		`{}`: false, read + `]}`: true,
		read + `], "output_changes": {"o": {"actions": ["no-op"]}}}`:       true,
		read + `], "output_changes": {"o": {"actions": ["update"]}}}`:      false,
		read + `], "action_invocations": [{}]}`:                            false,
		read + `, {"address": "a.b", "change": {"actions": ["update"]}}]}`: false,
	} {
		fixture.Equal(t, fixture.Must(Parse([]byte(document))).OnlyReads(), want)
	}
}

func TestValues(t *testing.T) {
	change := fixture.Must(Parse([]byte(`{"output_changes": {"o": {"before": {"a": [1, 2], "b": "x"},
		"after": {"a": [1, 3], "b": "x"}, "after_unknown": {"c": true}}}}`))).Outputs["o"].Change
	for path, want := range map[string][2]bool{
		"a.0": {false, false}, "a.1": {true, false}, "b": {false, false}, "c.d": {true, true},
	} {
		fixture.Equal(t, [2]bool{DiffersAt(change, strings.Split(path, ".")), UnknownAt(change, strings.Split(path, "."))},
			want)
	}
	secrets := Secrets{}.With([]any{"hunter2\nsay \"please\"", "yes"})
	fixture.Equal(t, secrets.Hide(`hunter2, "say \"please\"", yes`), `(sensitive value), "(sensitive value)", yes`)
}
