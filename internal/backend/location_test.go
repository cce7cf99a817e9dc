package backend

import (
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
		{`s3 prod {bucket="b",key="k"}`, `s3 default {bucket="b",key="env:/prod/k",access_key=unknown}`, true},
		{`s3 prod {bucket="b",key="k",workspace_key_prefix="w"}`, `s3 prod {bucket="b",key="k"}`, false},
		{`s3 default {bucket="b",key="k",endpoints={s3="http://a"}}`, `s3 default {bucket="b",key="k",endpoint="http://b"}`, false},
		{`gcs default {bucket="b",prefix="p/"}`, `gcs default {bucket="b",prefix="p"}`, true},
		{`gcs default {bucket="b",prefix="p"}`, `s3 default {bucket="b",key="p/default.tfstate"}`, false},
		{`azurerm prod {storage_account_name="a",container_name="c",key="k"}`, `azurerm default {storage_account_name="a",container_name="c",key="kenv:prod"}`, true},
		{`consul prod {path="p",address="localhost:8500"}`, `consul default {path="p-env:prod",address="http://127.0.0.1:8500"}`, true},
		{`pg default {conn_str="postgres://a:secret@db/x"}`, `pg default {conn_str="host=db dbname=x user=b"}`, true},
		{`pg default {conn_str="postgres://db/x"}`, `pg default {conn_str="postgres://db/y"}`, false},
		{`pg default {conn_str="postgres://db/x",schema_name="s"}`, `pg default {conn_str=unknown,schema_name="s"}`, true},
		{`http default {address="https://u:secret@h/state/a/"}`, `http default {address="https://H/state/a"}`, true},
		{`kubernetes default {secret_suffix="s"}`, `kubernetes default {secret_suffix="s",namespace="other"}`, false},
		{`cloud default {organization="o",workspaces={name="app-prod"}}`, `remote prod {organization="o",workspaces={prefix="app-"}}`, true},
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
		`local - {}`: "path", `local - {path="x"}`: "", `s3 - {bucket="b"}`: "key", `s3 - {key="k"}`: "bucket", `s3 - {bucket="b",key="k"}`: "",
		`gcs - {bucket="b"}`: "prefix", `pg - {schema_name="s"}`: "conn_str", `http - {}`: "address", `remote - {organization="o"}`: "workspaces", `oss - {}`: "path",
	} {
		c, _ := config(text)
		if got := c.Omits(noEnvironment); got != want {
			t.Errorf("%s omits %q, want %q", text, got, want)
		}
	}
}
