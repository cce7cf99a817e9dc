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
	"tfstage.internal/tfstage/internal/stage"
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
	const named = `"metadata": [{"namespace": "n", "name": "s"}]`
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
		{`kubernetes_secret.s delete "before": {` + named + `}`, `[object "kubernetes:n/s"]`},
		{`kubernetes_secret_v1.s create "after": {` + named + `}`, `[]`},
		{`kubernetes_secret_v1.s update "before": {` + named + `}, "after": {"type": "t", ` + named + `}`, `[]`},
		{`kubernetes_secret_v1.s update "before": {` + named + `}, "after": {"data": {"a": "1"}, ` + named + `}`,
			`[object "kubernetes:n/s"]`},
		{`kubernetes_secret_v1.s update "before": {"metadata": [{"name": "s", "labels": {"tfstate": "true"}}]}, ` +
			`"after": {"metadata": [{"name": "s"}]}`, `[object "kubernetes:default/s"]`},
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

func TestOverwrittenKeys(t *testing.T) {
	const a, changed = `{"path": "/a", "value": "1"}`, `{"path": "a", "value": "2"}`
	const owned = `{"path": "b", "delete": true}`
	for _, c := range []struct{ actions, before, after, want string }{
		{"create", "", a + "," + owned, `[object "consul:a" object "consul:b"]`},
		{"delete", a + "," + owned, "", `[object "consul:b"]`},
		{"delete,create", a, a, `[object "consul:a"]`},
		{"update", a + "," + owned, changed + "," + owned, `[object "consul:a"]`},
		{"update", a + "," + owned, a, `[object "consul:b"]`},
		{"update", a + "," + owned, owned, `[]`},
		{"forget", owned, "", `[]`},
	} {
		plan := sample.Plan(fmt.Sprintf(`consul_keys.k %s "before": {"key": [%s]}, "after": {"key": [%s]}`,
			c.actions, c.before, c.after))
		fixture.Equal(t, fmt.Sprint(c, Overwritten(plan.Changes[0])), fmt.Sprint(c)+" "+c.want)
	}
}

func TestErased(t *testing.T) {
	for _, c := range []struct{ prefix, before, after, want string }{
		{"", `"subkeys": {"s/app": "x"}`, `"subkeys": {}`, `[{Consul key "s/app" subkeys}]`},
		{"s/", `"subkeys": {}`, `"subkeys": {"app": "x"}`, `[{Consul key "s/app" subkeys}]`},
		{"s/", `"subkeys": {"app": "x"}`, `"subkeys": {"app": "x", "b": "x"}`,
			`[{Consul key "s/app" subkeys} {Consul key "s/b" subkeys}]`},
		{"s/", `"subkeys": {"app": "x"}`, `"subkeys": {"app": "x"}, "subkey": [{"path": "b"}]`,
			`[{Consul key "s/b" subkey}]`},
		{"s/", `"subkey": [{"path": "app"}]`, `"subkey": []`, `[{Consul key "s/app" subkey}]`},
	} {
		plan := sample.Plan(fmt.Sprintf(`consul_key_prefix.p update "before": {"path_prefix": %q, %s}, "after": {%s}`,
			c.prefix, c.before, c.after))
		fixture.Equal(t, fmt.Sprint(Erased(plan.Changes[0])), c.want)
	}
}

func TestObjectsInBlocks(t *testing.T) {
	keys := func(body string) string { return "resource \"consul_keys\" \"k\" {\n" + body + "\n}" }
	for _, c := range []struct{ code, want string }{
		{keys("key { path = \"a\" }\nkey { path = \"/b\" }"), `[object "consul:a" object "consul:b"]`},
		{keys("dynamic \"key\" {\nfor_each = [1]\ncontent { path = key.value }\n}"), `[object "consul:*"]`},
		{"-- a.tf.json --\n" + `{"resource": {"consul_keys": {"k": {"key": {"path": "a"}}}}}`, `[object "consul:*"]`},
		{"resource \"kubernetes_secret\" \"s\" {\nmetadata { name = \"s\" }\n}", `[object "kubernetes:default/s"]`},
	} {
		inv := sample.Inventory(t, c.code, "", stage.Selection{})
		fixture.Equal(t, fmt.Sprint(everySort.Held(inv.Graph, inv.Values, inv.State)), c.want)
	}
}

func TestAnObjectHasItsProvider(t *testing.T) {
	state, _ := ObjectAt("kubernetes", "default/tfstate-default-app")
	fixture.Equal(t, lists.Where([]string{"aws", "consul", "kubernetes"}, state.IsMadeBy), []string{"kubernetes"})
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
