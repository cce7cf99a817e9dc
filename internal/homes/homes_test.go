package homes

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/sketch"
)

func TestOf(t *testing.T) {
	for _, c := range []struct{ resourceType, values, want string }{
		{"aws_s3_bucket", `{"bucket": "b"}`, `S3 bucket "b"`},
		{"kubernetes_namespace_v1", `{"metadata": [{"name": "n"}]}`, `namespace "n"`},
		{"azurerm_storage_container", `{"name": "c", "storage_account_id": "/x/accounts/a"}`, `storage container "a/c"`},
		{"postgresql_schema", `{"name": "s", "database": "d"}`, `schema "d/s"`},
		{"google_storage_bucket", `null`, `GCS bucket ""`},
		{"consul_key_prefix", `{"path_prefix": "/a/"}`, `Consul prefix "a/"`},
		{"consul_key_prefix", `{"path_prefix": "/"}`, `Consul prefix "/"`},
		{"consul_key_prefix", `{"path_prefix": ""}`, `Consul prefix "/"`},
	} {
		if home, is := Of(c.resourceType, json.RawMessage(c.values)); !is || home.String() != c.want {
			t.Errorf("%s: got %s, want %s", c.resourceType, home, c.want)
		}
	}
	if home, is := Of("aws_s3_object", json.RawMessage(`{"bucket": "b"}`)); is {
		t.Errorf("an object is taken for %s", home)
	}
}

func TestOverwritten(t *testing.T) {
	const key, other = `{"bucket": "b", "key": "k"}`, `{"bucket": "b", "key": "new"}`
	const blob = `{"url": "https://account.blob.core.windows.net/c/dir/k"}`
	for _, c := range []struct{ change, want string }{
		{`aws_s3_object.o create "after": ` + key, `[object "s3:b/k"]`},
		{`aws_s3_object.o create "after": {"bucket": "b", "key": "/k"}`, `[object "s3:b/k"]`},
		{`aws_s3_object.o create "after": {"bucket": "b", "key": "k/"}`, `[object "s3:b/k/"]`},
		{`aws_s3_object.o create "after": {"bucket": "b", "key": "./a//k"}`, `[object "s3:b/a/k"]`},
		{`google_storage_bucket_object.o create "after": {"bucket": "b", "name": "/k"}`, `[object "gcs:b//k"]`},
		{`aws_s3_bucket_object.o delete "before": ` + key, `[object "s3:b/k"]`},
		{`aws_s3_object.o delete,create "before": ` + key + `, "after": ` + other, `[object "s3:b/k" object "s3:b/new"]`},
		{`aws_s3_object.o forget "before": ` + key, `[]`},
		{`aws_s3_object.o update "before": ` + key + `, "after": ` + key, `[]`},
		{`aws_s3_object.o update "after": ` + key + `, "after_unknown": {"version_id": true}`, `[object "s3:b/k"]`},
		{`google_storage_bucket_object.o update "after": {"bucket": "b", "name": "k", "content": "x"}`, `[object "gcs:b/k"]`},
		{`aws_s3_object_copy.o delete "before": ` + key, `[object "s3:b/k"]`},
		{`aws_s3_object_copy.o update "before": ` + key + `, "after": {"bucket": "b", "key": "k", "acl": "private"}`,
			`[object "s3:b/k"]`},
		{`azurerm_storage_blob.o delete "before": ` + blob, `[object "azurerm:account/c/dir/k"]`},
		{`azurerm_storage_blob.o update "after": ` + blob, `[]`},
		{`aws_s3_bucket.b delete "before": ` + key, `[]`},
	} {
		fixture.Equal(t, fmt.Sprint(Overwritten(sample.Plan(c.change).Changes[0])), c.want)
	}
}

func TestSpellingsOfAnObject(t *testing.T) {
	const gap = sketch.Any
	for _, c := range []struct {
		state, written string
		fits           bool
	}{
		{"b/a/k", "b/a//k", true},
		{"b/a//k", "b/a/k", true},
		{"b/./k", "b//k", true},
		{"b/a/k", "b/a/" + gap + "/k", true},
		{"b/a/k", "b/" + gap + "/" + gap + "/a/k", true},
		{"b/a/x/y/k", "b/a/" + gap + "/k", true},
		{"b/a/k", "b/x/" + gap + "/k", false},
		{"b/a/k", "b/a/k/", false},
	} {
		state, _ := ObjectAt("s3", c.state)
		if got := sketch.Overlap(state.Name, objectNamed("s3", c.written).Name); got != c.fits {
			t.Errorf("%q and %q: got %t", c.state, c.written, got)
		}
	}
}

func TestErasedUnderTheEmptyPrefix(t *testing.T) {
	change := sample.Plan(`consul_key_prefix.p update "before": {"path_prefix": "", "subkeys": {"s/app": "x"}}, ` +
		`"after": {"path_prefix": "", "subkeys": {}}`).Changes[0]
	fixture.Equal(t, fmt.Sprint(Erased(change)), `[Consul key "s/app"]`)
}

func TestMakingPrefersAnExactName(t *testing.T) {
	exact, partly := Made{Home: Home{S3Bucket, "a-state"}}, Made{Home: Home{S3Bucket, sketch.Any + "-state"}}
	for name, want := range map[string][]Home{"a-state": {exact.Home}, "b-state": {partly.Home}, "logs": {}} {
		found := Making([]Made{partly, exact, {Home: Home{GCSBucket, name}}}, []Home{{S3Bucket, name}})
		if got := lists.Map(found, func(m Made) Home { return m.Home }); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
