package cliconfig

import (
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestRead(t *testing.T) {
	home := fixture.Dir(t, `-- .terraformrc --
# plugin_cache_dir = "commented out"
plugin_cache_dir = "$HOME/cache"
-- .tofurc --
provider_installation {
  dev_overrides { "Acme/Own" = "/build" }
  direct {}
}
-- .terraform.d/more.tfrc --
provider_installation {
  dev_overrides {
    "example.com/a/b" = "/build"
  }
}
`)
	getenv := func(name string) string { return map[string]string{"HOME": home}[name] }
	fixture.Equal(t, Read(getenv, false), Config{home + "/cache", []string{"example.com/a/b"}})
	fixture.Equal(t, Read(getenv, true), Config{"", []string{"registry.opentofu.org/acme/own", "example.com/a/b"}})
}
