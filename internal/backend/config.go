package backend

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/source"
)

// Declared reads a root's backend block.
func Declared(root *eval.Module) Config {
	block := root.Scope.Backend
	if block == nil {
		return Config{Type: Local}
	}
	return Config{block.Name, eval.BodyValues(block.Body, root.Value)}
}

// Overrides reads -backend-config values, each of which is name=value or a file.
func Overrides(dir string, items []string) (map[string]cty.Value, error) {
	settings := map[string]cty.Value{}
	for _, item := range items {
		if name, value, isPair := strings.Cut(item, "="); isPair {
			settings[strings.TrimSpace(name)] = cty.StringVal(value)
			continue
		}
		inFile, err := source.ReadValues(dir, item)
		if err != nil {
			return nil, err
		}
		maps.Copy(settings, inFile)
	}
	return settings, nil
}

// Initialised reads the backend that `init` recorded in a data folder, or nil.
func Initialised(dataDir string) (*Config, error) {
	name := filepath.Join(dataDir, "terraform.tfstate")
	text, err := disk.ReadIfAny(name)
	var record struct {
		Backend struct {
			Type   string
			Config json.RawMessage
		}
	}
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &record)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	if record.Backend.Type == "" {
		return nil, nil
	}
	return &Config{record.Backend.Type, eval.Members(eval.FromJSON(record.Backend.Config))}, nil
}
