package record

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/tfplan"
)

func change(actions, rest string) tfplan.Change {
	document := fmt.Sprintf(`{"resource_changes": [{"address": "a.b", "change": {"actions": ["%s"], %s}}]}`,
		strings.ReplaceAll(actions, ",", `","`), rest)
	return fixture.Must(tfplan.Parse([]byte(document))).Changes[0]
}

func recordOf(shown tfplan.Change) Record {
	return Record{{Approval: review.Approval{Sealed: []review.Sealed{review.Seal(shown, tfplan.Secrets{"hunter22"})}}}}
}

func admit(r Record, made tfplan.Change) error {
	var stored Record
	if err := json.Unmarshal(fixture.Must(json.Marshal(r)), &stored); err != nil {
		return err
	}
	return stored[0].Approval.Admit(tfplan.Of(made), nil, nil)
}

func TestAdmits(t *testing.T) {
	const one, raised = `"after": {"n": 1}`, `"before": {"n": 1, "m": 1}, "after": {"n": 2, "m": 1}`
	create, update, replace := change("create", one), change("update", raised), change("delete,create", raised)
	deleted := change("delete", `"before": {}`)
	deposed := deleted
	deposed.Deposed = true
	inSet := change("create", `"after": {"s": [{"k": "a"}, {"k": "b"}]}, "after_unknown": {"s": [{"id": true}, {}]}`)
	for name, c := range map[string]struct {
		shown, made tfplan.Change
		want        string
	}{
		"same":            {create, create, ""},
		"other value":     {create, change("create", `"after": {"n": 2}`), "in n"},
		"one more":        {create, change("create", `"after": {"n": 1, "m": 1}`), "in m"},
		"one fewer":       {create, change("create", `"after": {}`), "in n"},
		"now unknown":     {create, change("create", `"after": {}, "after_unknown": {"n": true}`), "in n"},
		"now known":       {change("create", `"after": {}, "after_unknown": {"n": true}`), create, ""},
		"set reordered":   {inSet, change("create", `"after": {"s": [{"k": "b"}, {"k": "a", "id": 1}]}`), ""},
		"set changed":     {inSet, change("create", `"after": {"s": [{"k": "b"}, {"k": "c", "id": 1}]}`), "in s"},
		"rest has moved":  {update, change("update", `"before": {"n": 1, "m": 5}, "after": {"n": 2, "m": 5}`), ""},
		"undoes drift":    {update, change("update", `"before": {"n": 1, "m": 5}, "after": {"n": 2, "m": 1}`), "in m"},
		"now replaced":    {update, replace, "reviewed as update"},
		"only updated":    {replace, update, ""},
		"only deleted":    {replace, deleted, "reviewed as delete, create"},
		"not the deposed": {deposed, deleted, "only for a deposed object"},
		"other order":     {replace, change("create,delete", raised), "reviewed as"},
		"other import": {
			change("no-op", `"importing": {"id": "x"}`), change("no-op", `"importing": {"id": "y"}`), "ID to import",
		},
	} {
		t.Run(name, func(t *testing.T) {
			fixture.Error(t, admit(recordOf(c.shown), c.made), c.want)
			fixture.Equal(t, admit(recordOf(c.shown).Pooled(), c.made) == nil, c.want == "")
		})
	}
}

// TestSecretsLeaveNoTrace finds the record the same whatever a secret is, so it holds no digest of one.
func TestSecretsLeaveNoTrace(t *testing.T) {
	for seed := range uint64(300) {
		var records []string
		for _, secret := range []string{"first", "second"} {
			value, mask := tree(rand.New(rand.NewPCG(seed, 0)), 3, secret)
			shown := tfplan.Change{Address: addr.Address{Type: "a", Name: "b"}, Change: &tfjson.Change{
				Actions: tfjson.Actions{"create"}, After: map[string]any{"v": value}, AfterSensitive: map[string]any{"v": mask},
			}}
			fixture.Error(t, admit(recordOf(shown), shown), "")
			records = append(records, string(fixture.Must(json.Marshal(recordOf(shown)))))
		}
		fixture.Equal(t, records[0], records[1])
	}
}

func tree(random *rand.Rand, depth int, secret string) (value, mask any) {
	switch kind := random.IntN(3 + 2*min(depth, 1)); kind {
	case 0:
		return secret, true
	case 1:
		return "hunter22" + secret, false
	case 2:
		return "plain", false
	default:
		a, aMask := tree(random, depth-1, secret)
		b, bMask := tree(random, depth-1, secret)
		if kind == 3 {
			return []any{a, b}, []any{aMask, bMask}
		}
		return map[string]any{"a": a, "b": b}, map[string]any{"a": aMask, "b": bMask}
	}
}

func TestRead(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff{\"format_version\": 1,\r\n\"reviewed_roots\": []}": "", `{"format_version": 2}`: "version is 2",
		`{"format_version": 1, "roots": []}`: "did not write it", "PK": "not a usable record",
	} {
		_, err := Read(filepath.Join(fixture.Dir(t, "-- r --\n"+text), "r"))
		fixture.Error(t, err, want)
	}
}

// TestVersion1 holds a change to a stored record.
func TestVersion1(t *testing.T) {
	stored := fixture.Must(Read("testdata/v1.json"))[0].Approval
	fixture.Error(t, stored.Admit(tfplan.Of(change("create", `"after": {"n": 1, "id": "any"}`)), nil, nil), "")
	fixture.Error(t, stored.Admit(tfplan.Of(change("create", `"after": {"n": 2}`)), nil, nil),
		"differs from the review in n")
}
