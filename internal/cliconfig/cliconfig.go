// Package cliconfig reads what tfstage must know of Terraform's or OpenTofu's CLI configuration.
package cliconfig

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hashicorp/hcl"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Config is the merged content of the files.
type Config struct {
	PluginCacheDir string
	// Overridden has the full addresses of the providers under dev_overrides.
	Overridden []string
}

// Read leaves a file that cannot be read for Terraform to report, which it does at every start.
func Read(getenv func(string) string, tofu bool) Config {
	var config Config
	for _, name := range files(getenv, tofu) {
		var file struct {
			PluginCacheDir string           `hcl:"plugin_cache_dir"`
			Installation   []map[string]any `hcl:"provider_installation"`
		}
		if text, err := os.ReadFile(name); err != nil || hcl.Unmarshal(text, &file) != nil {
			continue
		}
		config.PluginCacheDir = cmp.Or(config.PluginCacheDir, os.Expand(file.PluginCacheDir, getenv))
		for _, installation := range file.Installation {
			blocks, _ := installation["dev_overrides"].([]map[string]any)
			for _, overrides := range blocks {
				for source := range overrides {
					config.Overridden = append(config.Overridden, tfconfig.ParseSource(source).Full(tofu))
				}
			}
		}
	}
	return config
}

func files(getenv func(string) string, tofu bool) []string {
	if name := cmp.Or(getenv("TF_CLI_CONFIG_FILE"), getenv("TERRAFORM_CONFIG")); name != "" {
		return []string{name}
	}
	home, xdg := getenv("HOME"), filepath.Join(getenv("XDG_CONFIG_HOME"), "opentofu")
	mains := []string{filepath.Join(home, ".tofurc"), filepath.Join(home, ".terraformrc"), filepath.Join(xdg, "tofurc")}
	folders := []string{filepath.Join(home, ".terraform.d"), xdg}
	if runtime.GOOS == "windows" {
		data := getenv("APPDATA")
		mains = []string{filepath.Join(data, "tofu.rc"), filepath.Join(data, "terraform.rc")}
		folders = []string{filepath.Join(data, "terraform.d")}
	}
	if !tofu {
		mains, folders = mains[1:2], folders[:1]
	}
	names := firstExisting(mains)
	for _, folder := range firstExisting(folders) {
		matches, _ := fs.Glob(os.DirFS(folder), "*.tfrc*") // the pattern is valid
		for _, name := range matches {
			if strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tfrc") {
				names = append(names, filepath.Join(folder, name))
			}
		}
	}
	return names
}

func firstExisting(paths []string) []string {
	for _, path := range paths {
		if disk.Exists(path) {
			return []string{path}
		}
	}
	return nil
}
