package source

import (
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/fixture"
)

// The order of the files is the one that `mise config ls` prints.
func TestToolLists(t *testing.T) {
	tools := func(name, lines string) string { return "-- " + name + " --\n[tools]\n" + lines + "\n" }
	const old, tofu = `terraform = "1.5.7"`, `opentofu = "1.11.5"`
	const asdf = "-- .tool-versions --\nterraform 1.9.0\n"
	const tofuLock = "-- a/.terraform.lock.hcl --\n# This file is maintained automatically by \"tofu init\".\n"
	for name, c := range map[string]struct{ files, miseEnv, terraform, tofu, pinned, err string }{
		"OpenTofu":     {files: tools("mise.toml", tofu), tofu: "mise.toml", pinned: "1.11.5"},
		"other tools":  {files: tools("a/mise.toml", `terraform-docs = "0.20.0"`)},
		"not a tool":   {files: "-- mise.toml --\n[tasks]\nterraform = \"1.5.7\"\n"},
		"a minor":      {files: tools("mise.toml", `terraform = "1.9"`), terraform: "mise.toml", pinned: "~> 1.9.0"},
		"any release":  {files: tools("a/mise.toml", `terraform = "latest"`) + asdf, terraform: "mise.toml"},
		"over asdf":    {files: tools(".config/mise.toml", old) + asdf, terraform: ".config/mise.toml", pinned: "1.5.7"},
		"the nearest":  {files: tools("a/mise.toml", tofu) + tools("mise.toml", old), tofu: "mise.toml", pinned: "1.11.5"},
		"both tools":   {files: tools("a/mise.toml", old+"\n"+tofu) + asdf, terraform: ".tool-versions"},
		"with a lock":  {files: tools("mise.toml", old+"\n"+tofu) + tofuLock, tofu: ".terraform.lock.hcl", pinned: "1.11.5"},
		"giving way":   {files: tools("mise.toml", old) + tofuLock, tofu: ".terraform.lock.hcl"},
		"a bad syntax": {files: tools("mise.toml", "opentofu = 1.11.5") + asdf, err: "mise.toml: toml: line 2"},
		"as saved on Windows": {
			files: "-- mise.toml --\n\ufeff[tools]\r\n" + old + "\r\n", terraform: "mise.toml", pinned: "1.5.7",
		},
		"an origin, a list and a table": {
			files:     tools(".mise.toml", `"aqua:hashicorp/terraform" = ["1.5.7", { version = "1.9.0" }]`),
			terraform: ".mise.toml", pinned: "1.5.7, 1.9.0",
		},
		"a local file": {
			files:     tools("mise.toml", tofu) + tools("mise.local.toml", old) + tools("mise.ci.toml", tofu),
			terraform: "mise.local.toml", pinned: "1.5.7",
		},
		"the last environment": {
			files:   tools("mise.local.toml", old) + tools("mise.dev.toml", old) + tools("mise.ci.toml", tofu),
			miseEnv: "dev,ci", tofu: "mise.ci.toml", pinned: "1.11.5",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := fixture.Dir(t, c.files+"-- a/main.tf --\n-- .git --")
			signs := ReadSigns(filepath.Join(dir, "a"), environ.Env{"MISE_ENV=" + c.miseEnv}.Get)
			fixture.Error(t, signs.Unreadable, c.err)
			fixture.Equal(t, []string{signs.Terraform, signs.Tofu, strings.Join(signs.Pinned, ", ")},
				[]string{c.terraform, c.tofu, c.pinned})
		})
	}
}
