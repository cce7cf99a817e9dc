package planfile

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/tfplan"
)

func zipOf(namesAndContents ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i := 0; i < len(namesAndContents); i += 2 {
		fixture.Must(fixture.Must(archive.Create(namesAndContents[i])).Write([]byte(namesAndContents[i+1])))
	}
	fixture.Must(0, archive.Close())
	return out.Bytes()
}

// version1 has every field of format version 1. It must open, whole, in every later release.
const version1 = `{"format_version":1,"layered":true,"unreviewed":["create"],"roots":[
{"name":"a","path":"x/a","kind":"exact","workspace":"prod","backend":{"type":"pg","server":"db:5432/x","key":"s/prod"},"state_path":"own.tfstate",
"lineage":"l","serial":3,"files":{"main.tf":"00"},"options":{"mode":"normal","targets":["a.b"],"excludes":["a.c"],"no_refresh":true,"minimal":true},
"stage":{"kind":"ordinary","final":false,"has_changes":true,"waits":[{"reason":"r","deferred":["module.m.a.d"]}],"notes":["n"],"warnings":["w"],
"repeats":["a.e"],"owed":[{"address":"a.f[0]","trigger":"a.g","before":"11"}]}},
{"name":"b","path":"b","kind":"preview","workspace":"default","backend":{"type":"local","key":"terraform.tfstate"},"options":{"mode":"normal"},
"stage":{"kind":"ordinary","final":true,"has_changes":true},"variables":{"n":12345678901234567890},
"shown":[{"address":"a.h","mode":"managed","type":"a","name":"h","verbs":["create"],"change":{"actions":["create"],"before":null,"after":{"n":12345678901234567890}}}],"rendering":"text"}]}`

func TestVersion1OpensWhole(t *testing.T) {
	file := fixture.Must(Decode(zipOf(manifestEntry, version1, "roots/0.tfplan", "plan of a")))
	file = fixture.Must(Decode(fixture.Must(file.Encode())))
	var want bytes.Buffer
	fixture.Error(t, json.Compact(&want, []byte(version1)), "")
	fixture.Equal(t, string(fixture.Must(json.Marshal(file))), want.String())
	fixture.Equal(t, string(file.Roots[0].Plan), "plan of a")
}

func TestOneRootStaysTerraformsFile(t *testing.T) {
	for _, native := range [][]byte{zipOf(nativeEntry, "its own"), []byte(`{"encrypted_data":"its own"}`)} {
		fixture.Equal(t, fixture.Must(Decode(native)).Foreign, true)
		encoded := fixture.Must((&File{Roots: []*Root{{Name: "a", Kind: Exact, Stage: &stage.Stage{}, Plan: native}}}).Encode())
		file := fixture.Must(Decode(encoded))
		fixture.Equal(t, []any{file.Foreign, file.Roots[0].Name, file.Roots[0].Plan}, []any{false, "a", encoded})
	}
}

func TestDecodeRefuses(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	fixture.Must(archive.CreateRaw(&zip.FileHeader{Name: manifestEntry, UncompressedSize64: 1 << 40}))
	fixture.Must(0, archive.Close())
	for want, content := range map[string][]byte{
		"not a valid zip": []byte("text"), "neither a zip": []byte("{}"), "no plan in it": zipOf("other", ""), "more than the limit": bomb.Bytes(),
		"format version is 2": zipOf(manifestEntry, `{"format_version":2,"roots":7}`), "damaged": zipOf(manifestEntry, "{"),
		"incomplete": zipOf(manifestEntry, `{"format_version":1,"roots":[null]}`), "plan of root a is missing": zipOf(manifestEntry, version1),
	} {
		_, err := Decode(content)
		fixture.Error(t, err, want)
	}
}

// FuzzDecode tries its input as a whole file and as a manifest. What opens must be safe to use.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(version1))
	f.Add(zipOf(nativeEntry, ""))
	f.Add([]byte(`{"encrypted_data":1,"tfstage":{"format_version":1,"roots":[{"kind":"exact","stage":{}}]}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, content := range [][]byte{content, zipOf(manifestEntry, string(content), "roots/0.tfplan", "")} {
			if file, err := Decode(content); err == nil && !file.Foreign {
				for _, root := range file.Roots {
					_ = root.Admit(root.Preview(), file.Unreviewed)
					if root.Admit(planOf(`"never.listed"`, `["delete"]`, ""), tfargs.DefaultPermit()) == nil && !bytes.Contains(content, []byte("never")) {
						t.Fatal("an unlisted deletion was admitted")
					}
				}
			}
		}
	})
}

func planOf(address, actions, values string) *tfplan.Plan {
	return fixture.Must(tfplan.Parse(fmt.Appendf(nil, `{"resource_changes":[{"address":%s,"change":{"actions":%s%s}}]}`, address, actions, values)))
}

func TestAdmit(t *testing.T) {
	const replace = `["delete","create"]`
	root := &Root{
		Stage: &stage.Stage{Waits: []stage.Wait{{Deferred: []addr.Address{fixture.Must(addr.Parse("module.m.a.later"))}}}},
		Shown: Show(planOf(`"a.shown"`, replace, `,"after":{"name":"x","secret":"hunter2","set":[{"n":1},{"n":2}]},`+
			`"after_unknown":{"id":true,"set":[{"id":true},{}]},"after_sensitive":{"secret":true},"before":{"unmarked":["a hunter2"]}`), tfplan.Secrets{}.With("hunter2")),
	}
	fixture.Equal(t, bytes.Contains(fixture.Must(json.Marshal(root)), []byte("hunter2")), false)
	const later, fitting = `"module.m[0].a.later[\"k\"]"`, `,"after":{"id":"1","name":"x","secret":"s","set":[{"n":2},{"n":1,"id":"9"}]}`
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
		"other value":         {`"a.shown"`, replace, `,"after":{"name":"y","set":[{"n":1},{"n":2}]}`, "create", "differs from the preview"},
		"one more member":     {`"a.shown"`, replace, `,"after":{"name":"x","set":[{"n":1},{"n":2},{"n":3}]}`, "create", "differs from the preview"},
		"none stops previews": {`"a.shown"`, replace, fitting, "none", "not permitted"},
	} {
		t.Run(name, func(t *testing.T) {
			fixture.Error(t, root.Admit(planOf(c.address, c.actions, c.values), fixture.Must(tfargs.ParsePermit(c.permit))), c.want)
		})
	}
}
