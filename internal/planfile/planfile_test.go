package planfile

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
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
{"name":"a","path":"x/a","kind":"exact","workspace":"prod",
"backend":{"type":"pg","server":"db:5432/x","key":"s/prod"},"state_path":"own.tfstate",
"lineage":"l","serial":3,"files":{"main.tf":"00"},
"options":{"mode":"normal","targets":["a.b"],"excludes":["a.c"],"no_refresh":true,"minimal":true},
"stage":{"kind":"ordinary","final":false,"has_changes":true,
"waits":[{"reason":"r","deferred":["module.m.a.d"]}],"notes":["n"],"warnings":["w"],
"repeats":["a.e"],"owed":[{"address":"a.f[0]","trigger":"a.g","before":"11"}]}},
{"name":"b","path":"b","kind":"preview","workspace":"default",
"backend":{"type":"local","key":"terraform.tfstate"},"options":{"mode":"normal"},
"stage":{"kind":"ordinary","final":true,"has_changes":true},"variables":{"n":12345678901234567890},
"shown":[{"address":"a.h","mode":"managed","type":"a","name":"h","verbs":["create"],
"change":{"actions":["create"],"before":null,"after":{"n":12345678901234567890}}}],"rendering":"text"}]}`

func TestVersion1OpensWhole(t *testing.T) {
	file := fixture.Must(Decode(zipOf(manifestEntry, version1, "roots/0.tfplan", "plan of a")))
	file = fixture.Must(Decode(fixture.Must(file.Encode())))
	var want bytes.Buffer
	fixture.Error(t, json.Compact(&want, []byte(version1)), "")
	fixture.Equal(t, string(fixture.Must(json.Marshal(toV1(file)))), want.String())
	fixture.Equal(t, string(file.Roots[0].Plan), "plan of a")
}

func TestOneRootStaysTerraformsFile(t *testing.T) {
	for _, native := range [][]byte{zipOf(nativeEntry, "its own"), []byte(`{"encrypted_data":"its own"}`)} {
		fixture.Equal(t, fixture.Must(Decode(native)).Foreign, true)
		encoded := fixture.Must((&File{
			Roots: []*Root{{Name: "a", Kind: stage.Exact, Stage: &stage.Stage{}, Plan: native}},
		}).Encode())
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
		"not a valid zip": []byte("text"), "neither a zip": []byte("{}"), "no plan in it": zipOf("other", ""),
		"more than the limit": bomb.Bytes(),
		"format version is 2": zipOf(manifestEntry, `{"format_version":2,"roots":7}`), "damaged": zipOf(manifestEntry, "{"),
		"incomplete":                zipOf(manifestEntry, `{"format_version":1,"roots":[null]}`),
		"plan of root a is missing": zipOf(manifestEntry, version1),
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
					_ = root.Approval().Admit(root.Preview(), file.Unreviewed, nil)
					if root.Approval().Admit(sample.Plan("never.listed delete"), review.DefaultPermit(), nil) == nil &&
						!bytes.Contains(content, []byte("never")) {
						t.Fatal("an unlisted deletion was admitted")
					}
				}
			}
		}
	})
}

// TestFilesOfTheFirstRelease opens plans that it wrote, and finds every field of theirs kept.
func TestFilesOfTheFirstRelease(t *testing.T) {
	for _, name := range []string{"staged.plan", "roots.plan"} {
		path := filepath.Join("testdata", name)
		file, archive := fixture.Must(Read(path)), fixture.Must(zip.OpenReader(path))
		fixture.Equal(t, string(fixture.Must(json.Marshal(toV1(file)))),
			string(fixture.Must(fs.ReadFile(archive, manifestEntry))))
		fixture.Error(t, archive.Close(), "")
		fixture.Equal(t, addr.Strings(file.Roots[len(file.Roots)-1].Stage.Deferred()), []string{"terraform_data.each"})
		fixture.Equal(t, fixture.Must(Decode(file.Roots[0].Plan)).Roots[0].Kind, stage.Exact)
	}
}

func TestAPreviewOfADeposedObjectAdmitsNoOther(t *testing.T) {
	inUse, deposed := sample.Plan("a.b delete"), sample.Plan("a.b delete")
	deposed.Changes[0].Deposed = true
	saved := fixture.Must(Decode(fixture.Must((&File{Layered: true, Roots: []*Root{
		{Name: "a", Kind: stage.Preview, Stage: &stage.Stage{}, Shown: deposed.Changes},
	}}).Encode())))
	approval := saved.Roots[0].Approval()
	fixture.Error(t, approval.Admit(deposed, review.DefaultPermit(), nil), "")
	fixture.Error(t, approval.Admit(inUse, review.DefaultPermit(), nil), "differs from the preview")
}
