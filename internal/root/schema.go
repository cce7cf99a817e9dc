package root

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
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

	tf := *r.TF // it starts in the root's folder, by which a version manager's shim answers
	tf.Chdir, tf.Env = dir, tf.Env.Without("TF_DATA_DIR=").Without("TF_WORKSPACE=")
	init := []string{"init", "-input=false"}
	if r.hasInstalled(full, locked.version) {
		init = append(init, "-plugin-dir="+filepath.Join(r.DataPath(), "providers"))
	}
	if !slices.Contains(r.Host.CLIConfig(tf.Tofu).Overridden, full) {
		if _, err := tf.Capture("", init...); err != nil {
			return nil, fmt.Errorf("provider %s could not be installed", full)
		}
	}
	var schemas tfjson.ProviderSchemas
	document, err := tf.Capture("", "providers", "schema", "-json")
	if err != nil || json.Unmarshal(document, &schemas) != nil || schemas.Schemas[full] == nil {
		return nil, fmt.Errorf("provider %s gave no schema", full)
	}
	return schemas.Schemas[full], nil
}

// HasSettings reports whether a provider takes any setting, or may. One that takes
// none has no server, and so no fallback.
func (r *Root) HasSettings(source tfconfig.Source) bool {
	schema, err := r.Schema(source)
	if err != nil || schema.ConfigSchema == nil || schema.ConfigSchema.Block == nil {
		return err != nil
	}
	return len(schema.ConfigSchema.Block.Attributes)+len(schema.ConfigSchema.Block.NestedBlocks) > 0
}
