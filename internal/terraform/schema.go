package terraform

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/plugins"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Schema returns one provider's schema. That of a locked provider is asked for once on a machine,
// and any other once in a run.
func (c *Client) Schema(source tfconfig.Source) (schema *tfjson.ProviderSchema, err error) {
	if err := c.Start(); err != nil {
		return nil, err
	}
	full, cache := source.Full(c.Program.Tofu), binary.CacheDir(c.Root.Env)
	if slices.Contains(c.overridden(), full) {
		return c.askSchema(source)
	}
	release := plugins.ReadLock(c.Root.Dir)[full].Text
	if cache == "" || !strings.Contains(release, "hashes") {
		cache = c.Host.Scratch.Path()
		release = fmt.Sprintln(release, full, lists.Sorted(c.providers().Wanted[full]), c.Root.Env.Get("TF_CLI_CONFIG_FILE"))
	}
	kept := filepath.Join(cache, "schemas", fmt.Sprintf("%x.json", sha256.Sum256([]byte(release))))
	if document, err := os.ReadFile(kept); err == nil && json.Unmarshal(document, &schema) == nil {
		return schema, nil
	}
	if schema, err = c.askSchema(source); err == nil {
		document, _ := json.Marshal(schema)            // it was decoded from JSON
		_ = disk.Publish(kept, document, disk.Private) // it only saves time
	}
	return schema, err
}

// askSchema uses an empty scratch root, so it needs no valid configuration, contacts no
// backend and writes nothing here.
func (c *Client) askSchema(source tfconfig.Source) (*tfjson.ProviderSchema, error) {
	dir, err := c.Host.Scratch.Mkdir("schema-*")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it may hold a whole provider, and the scratch folder goes anyway
	full := source.Full(c.Program.Tofu)
	requirement := map[string]cty.Value{"source": cty.StringVal(full)}
	if constraints := c.providers().Wanted[full]; len(constraints) > 0 {
		requirement["version"] = cty.StringVal(strings.Join(constraints, ", "))
	}
	config := fmt.Appendf(nil, "terraform {\nrequired_providers {\n%s = %s\n}\n}\n", source.Type,
		tfconfig.Literal(cty.ObjectVal(requirement)))
	locked := plugins.ReadLock(c.Root.Dir)[full]
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "main.tf"), config, 0o600),
		os.WriteFile(filepath.Join(dir, plugins.LockFile), []byte(locked.Text+"\n"), 0o600)); err != nil {
		return nil, err
	}

	// It starts in the root's folder, by which a version manager's shim answers.
	tf := c.with("TF_DATA_DIR=", "TF_WORKSPACE=")
	tf.chdir = dir
	if !slices.Contains(c.overridden(), full) {
		installed := when(locked.IsIn(c.providersDir(), full), "-plugin-dir="+c.providersDir())
		if _, err := tf.capture("init -input=false", nil, installed...); err != nil {
			return nil, fmt.Errorf("provider %s could not be installed", full)
		}
	}
	var schemas tfjson.ProviderSchemas
	document, err := tf.capture("providers schema -json", nil)
	if err != nil || json.Unmarshal(document, &schemas) != nil || schemas.Schemas[full] == nil {
		return nil, fmt.Errorf("provider %s gave no schema", full)
	}
	return schemas.Schemas[full], nil
}

// HasSettings reports whether a provider takes any setting, or may. One that takes
// none has no server, and so no fallback.
func (c *Client) HasSettings(source tfconfig.Source) bool {
	schema, err := c.Schema(source)
	if err != nil || schema.ConfigSchema == nil || schema.ConfigSchema.Block == nil {
		return err != nil
	}
	return len(schema.ConfigSchema.Block.Attributes)+len(schema.ConfigSchema.Block.NestedBlocks) > 0
}

// ResourceSchemas returns a lookup that asks each provider once.
func (c *Client) ResourceSchemas() func(resource *graph.Node) (*tfjson.SchemaBlock, error) {
	providers := map[tfconfig.Source]func() (*tfjson.ProviderSchema, error){}
	return func(resource *graph.Node) (*tfjson.SchemaBlock, error) {
		source := resource.Provider.Source
		if source == tfconfig.Builtin { // it marks nothing
			return nil, nil
		} else if providers[source] == nil {
			providers[source] = sync.OnceValues(func() (*tfjson.ProviderSchema, error) { return c.Schema(source) })
		}
		schema, err := providers[source]()
		if err != nil {
			return nil, err
		}
		types := schema.ResourceSchemas
		if resource.Kind == graph.Data {
			types = schema.DataSourceSchemas
		}
		return cmp.Or(types[resource.Address.Type], &tfjson.Schema{}).Block, nil
	}
}
