package backend

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/fixture"
)

// config reads "TYPE WORKSPACE {settings}", in which the name unknown is unknown.
func config(text string) (Config, string) {
	fields := strings.SplitN(text, " ", 3)
	expr, _ := hclsyntax.ParseExpression([]byte(fields[2]), "", hcl.InitialPos)
	value, _ := expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{"unknown": cty.DynamicVal}})
	return Config{fields[0], value.AsValueMap()}, fields[1]
}

func noEnvironment(string) string { return "" }

func locate(text string) (Location, error) {
	c, workspace := config(text)
	return c.Locate(workspace, "/repo/root", noEnvironment)
}

func TestSameState(t *testing.T) {
	for _, c := range []struct {
		writer, reader string
		same           bool
	}{
		{`local default {}`, `local default {path="../root/terraform.tfstate"}`, true},
		{`local prod {}`, `local default {path="terraform.tfstate.d/prod/terraform.tfstate"}`, true},
		{`local prod {}`, `local default {}`, false},
		{`local default {path="~/a.tfstate"}`, `local default {path="../root/~/a.tfstate"}`, true},
		{`s3 prod {bucket="b",key="k"}`, `s3 default {bucket="b",key="env:/prod/k",access_key=unknown}`, true},
		{`s3 prod {bucket="b",key="k",workspace_key_prefix="w"}`, `s3 prod {bucket="b",key="k"}`, false},
		{`s3 default {bucket="b",key="k",endpoints={s3="http://a"}}`, `s3 default {bucket="b",key="k",endpoint="http://b"}`,
			false},
		{`gcs default {bucket="b",prefix="p/"}`, `gcs default {bucket="b",prefix="p"}`, true},
		{`gcs default {bucket="b",prefix="p"}`, `s3 default {bucket="b",key="p/default.tfstate"}`, false},
		{`azurerm prod {storage_account_name="a",container_name="c",key="k"}`,
			`azurerm default {storage_account_name="a",container_name="c",key="kenv:prod"}`, true},
		{`consul prod {path="p",address="localhost:8500"}`,
			`consul default {path="p-env:prod",address="http://127.0.0.1:8500"}`, true},
		{`pg default {conn_str="postgres://a:secret@db/x"}`, `pg default {conn_str="host=db dbname=x user=b"}`, true},
		{`pg default {conn_str="postgres://db/x"}`, `pg default {conn_str="postgres://db/y"}`, false},
		{`pg default {conn_str="postgres://db/x",schema_name="s"}`, `pg default {conn_str=unknown,schema_name="s"}`, true},
		{`http default {address="https://u:secret@h/state/a/"}`, `http default {address="https://H/state/a"}`, true},
		{`kubernetes default {secret_suffix="s"}`, `kubernetes default {secret_suffix="s",namespace="other"}`, false},
		{`s3 prod {bucket="b",key="k",workspace_key_prefix=""}`, `s3 default {bucket="b",key="prod/k"}`, true},
		{`s3 default {bucket="b",key="k",endpoint="s3.eu-west-1.amazonaws.com"}`,
			`s3 default {bucket="b",key="k",endpoint="s3.amazonaws.com"}`, true},
		{`gcs default {bucket="b",storage_custom_endpoint="http://a/v1"}`,
			`gcs default {bucket="b",storage_custom_endpoint="http://b/v1"}`, false},
		{`azurerm default {storage_account_name="a",container_name="c",key="k",environment="china"}`,
			`azurerm default {storage_account_name="a",container_name="c",key="k",environment="usgovernment"}`, false},
		{`oss default {bucket="b",prefix="./p/"}`, `oss default {bucket="b",prefix="p",key="terraform.tfstate"}`, true},
		{`oss prod {bucket="b",key="k"}`, `oss default {bucket="b",prefix="env:/prod",key="k"}`, true},
		{`cos prod {bucket="b",prefix="p/"}`, `cos default {bucket="b",prefix="p",key="prod/terraform.tfstate"}`, true},
		{`oci prod {namespace="n",bucket="b"}`,
			`oci default {namespace="n",bucket="b",key="tf-state-env/prod/terraform.tfstate"}`, true},
		{`oci prod {namespace="n",bucket="b",workspace_key_prefix="a"}`, `oci prod {namespace="n",bucket="b"}`, false},
		{`oci default {namespace="n",bucket="b",region="a"}`, `oci default {namespace="n",bucket="b",region="b"}`, false},
		{`consul default {path="p",datacenter="a"}`, `consul default {path="p",datacenter="b"}`, false},
		{`consul default {path="p",datacenter="a"}`, `consul default {path="p"}`, true},
		{`pg default {conn_str="postgres:///x?host=db"}`,
			`pg default {conn_str="host = db password='secret dbname=y' dbname=x"}`, true},
		{`http default {address="https://h/s?key=a&password=secret"}`,
			`http default {address="https://h/s?api_key=secret2&key=a"}`, true},
		{`http default {address="https://h/s?key=a&p=secret"}`, `http default {address="https://h/s?key=b&p=secret"}`, false},
		{`kubernetes default {secret_suffix="s",config_path="a"}`, `kubernetes default {secret_suffix="s",config_path="b"}`,
			false},
		{`cloud default {organization="o",workspaces={name="app-prod"}}`,
			`remote app-prod {organization="o",workspaces={prefix="app-"}}`, true},
		{`cloud default {organization="o",workspaces={name="app-prod"}}`,
			`remote prod {organization="o",workspaces={prefix="app-"}}`, true},
	} {
		writer, reader := fixture.Must(locate(c.writer)), fixture.Must(locate(c.reader))
		if writer.MayBe(reader) != c.same || strings.Contains(writer.String(), "secret") {
			t.Errorf("%s and %s: want the same state to be %v, and no secret", writer, reader, c.same)
		}
	}
	_, err := locate(`s3 default {bucket="b",key=unknown}`)
	fixture.Error(t, err, "key is not known")
}

func TestOmits(t *testing.T) {
	for text, want := range map[string]string{
		`local - {}`: "path", `local - {path="x"}`: "", `s3 - {bucket="b"}`: "key", `s3 - {key="k"}`: "bucket",
		`s3 - {bucket="b",key="k"}`: "",
		`gcs - {bucket="b"}`:        "prefix", `pg - {schema_name="s"}`: "conn_str", `http - {}`: "address",
		`remote - {organization="o"}`: "workspaces",
		`oss - {}`:                    "bucket", `oss - {bucket="b"}`: "prefix", `cos - {bucket="b",key="k"}`: "",
		`oci - {namespace="n",bucket="b"}`: "key", `other - {}`: "path",
	} {
		c, _ := config(text)
		if got := c.Omits(noEnvironment); got != want {
			t.Errorf("%s omits %q, want %q", text, got, want)
		}
	}
	everyVariable := func(string) string { return "x" }
	gcs, _ := config(`gcs - {bucket="b"}`)
	pg, _ := config(`pg - {}`)
	fixture.Equal(t, []string{gcs.Omits(everyVariable), pg.Omits(everyVariable)}, []string{"prefix", ""})
}

func TestPublicServiceIsAServerOfItsOwn(t *testing.T) {
	public, own := fixture.Must(locate(`s3 default {bucket="b",key="k"}`)),
		fixture.Must(locate(`s3 default {bucket="b",key="k",endpoint="minio"}`))
	fixture.Equal(t, []bool{public.Is(own), public.MayBe(own), public.Is(public)}, []bool{false, true, true})
}

func TestKubeconfig(t *testing.T) {
	dir := fixture.Dir(t, `-- a --
current-context: east
contexts: [{name: east, context: {cluster: e}}, {name: west, context: {cluster: w}}]
clusters: [{name: e, cluster: {server: "https://east:6443"}}]
-- b --
current-context: west
clusters: [{name: e, cluster: {server: "https://ignored"}}, {name: w, cluster: {server: "https://proxy/k8s/w"}}]
`)
	for settings, want := range map[string]string{
		`config_path="a"`: "east:6443", `config_paths=["a","b"]`: "east:6443",
		`config_paths=["a","b"],config_context="west"`: "proxy/k8s/w",
		`config_path="a",host="other"`:                 "other",
	} {
		c, _ := config(`kubernetes - {secret_suffix="s",` + settings + "}")
		fixture.Equal(t, fixture.Must(c.Locate(DefaultWorkspace, dir, noEnvironment)).Server, want)
	}
}

func TestFirstReleaseNames(t *testing.T) {
	for text, want := range map[string]string{
		`s3 prod {bucket="b",key="k",workspace_key_prefix=""}`:      "s3:b/env:/prod/k",
		`oss default {bucket="b",prefix="p"}`:                       "oss:b/p/default",
		`http default {address="https://h/s?token=t&n=1"}`:          "http:h/s?n=1",
		`kubernetes default {secret_suffix="s",config_context="c"}`: "kubernetes:default/tfstate-default-s on c",
	} {
		c, workspace := config(text)
		fixture.Equal(t, c.LocateAsFirstRelease(workspace, ".", noEnvironment).String(), want)
	}
}

func TestHomes(t *testing.T) {
	for text, want := range map[string]string{
		`s3 - {bucket="b",dynamodb_table="t"}`:                    `[S3 bucket "b" lock table "t"]`,
		`s3 - {bucket=unknown}`:                                   `[]`,
		`gcs - {bucket="b"}`:                                      `[GCS bucket "b"]`,
		`azurerm - {storage_account_name="a",container_name="c"}`: `[storage account "a" storage container "a/c"]`,
		`pg - {conn_str="postgres://db/x"}`:                       `[database "x" schema "x/terraform_remote_state"]`,
		`kubernetes - {namespace="n"}`:                            `[namespace "n"]`,
		`consul - {path="a/bc"}`: `[Consul prefix "/" Consul prefix "a" Consul prefix "a/" Consul prefix "a/b" ` +
			`Consul prefix "a/bc" Consul key "a/bc"]`,
		`consul - {path=unknown}`: `[]`,
	} {
		c, _ := config(text)
		fixture.Equal(t, fmt.Sprint(c.Homes(noEnvironment)), want)
	}
}
