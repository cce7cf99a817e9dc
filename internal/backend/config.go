package backend

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfstage.internal/tfstage/internal/eval"
)

// Declared reads a root's backend block and adds -backend-config values to it,
// each of which is name=value or a file.
func Declared(root *eval.Module, dir string, extra []string) (Config, error) {
	block := root.Scope.Module.Backend
	if block == nil {
		return Config{Type: Local}, nil
	}
	config := Config{block.Name, eval.BodyValues(block.Body, root.Value)}
	for _, item := range extra {
		if name, value, isPair := strings.Cut(item, "="); isPair {
			config.Settings[strings.TrimSpace(name)] = cty.StringVal(value)
			continue
		}
		inFile, err := eval.ReadValues(dir, item)
		if err != nil {
			return config, err
		}
		maps.Copy(config.Settings, inFile)
	}
	return config, nil
}

// Initialised reads the backend that `init` recorded in a data folder, or nil.
func Initialised(dataDir string) (*Config, error) {
	name := filepath.Join(dataDir, "terraform.tfstate")
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(text) == 0) {
		return nil, nil
	}
	var record struct {
		Backend struct {
			Type   string
			Config map[string]ctyjson.SimpleJSONValue
		}
	}
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	if record.Backend.Type == "" {
		return nil, nil
	}
	config := &Config{record.Backend.Type, map[string]cty.Value{}}
	for name, value := range record.Backend.Config {
		config.Settings[name] = value.Value
	}
	return config, nil
}
