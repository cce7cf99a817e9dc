package root

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/tfconfig"
)

// Schema returns one provider's schema. It asks in an empty scratch root, so it
// needs no valid configuration, contacts no backend and writes nothing here.
func (r *Root) Schema(source tfconfig.Source) (*tfjson.ProviderSchema, error) {
	if err := r.Start(); err != nil {
		return nil, err
	}
	dir, err := r.Host.Scratch.Mkdir("schema-*")
	if err != nil {
		return nil, err
	}
	full := source.Full(r.TF.Tofu)
	requirement := map[string]cty.Value{"source": cty.StringVal(full)}
	if constraints := r.providersToInstall()[full]; len(constraints) > 0 {
		requirement["version"] = cty.StringVal(strings.Join(constraints, ", "))
	}
	config := hclwrite.NewEmptyFile()
	config.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("required_providers", nil).Body().SetAttributeValue(source.Type(), cty.ObjectVal(requirement))
	locked := readLock(r.Dir)[full]
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "main.tf"), config.Bytes(), 0o600), os.WriteFile(filepath.Join(dir, lockFileName), []byte(locked.text+"\n"), 0o600)); err != nil {
		return nil, err
	}

	tf, err := tfexec.NewTerraform(dir, r.TF.Path)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	for _, entry := range r.TF.Env.Without("TF_DATA_DIR=") {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	if err := tf.SetEnv(tfexec.CleanEnv(env)); err != nil {
		return nil, err
	}
	var options []tfexec.InitOption
	if r.hasInstalled(full, locked.version) {
		options = append(options, tfexec.PluginDir(filepath.Join(r.DataPath(), "providers")))
	}
	if err := tf.Init(r.Host.Context, options...); err != nil {
		return nil, fmt.Errorf("provider %s could not be installed", full)
	}
	schemas, err := tf.ProvidersSchema(r.Host.Context)
	if err != nil || schemas.Schemas[full] == nil {
		return nil, fmt.Errorf("provider %s gave no schema", full)
	}
	return schemas.Schemas[full], nil
}
