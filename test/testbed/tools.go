// Package testbed builds tfstage and the stand-in providers, finds Terraform, and
// makes sandboxes to run them in. The tests, the demo and the benchmark share it.
package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"tfstage.internal/tfstage/internal/binary"
	"tfstage.internal/tfstage/internal/environ"
)

// Platform names this machine's folder in a provider mirror.
const Platform = runtime.GOOS + "_" + runtime.GOARCH

// Tools are the programs under test.
type Tools struct {
	// Repo is the top of this repository.
	Repo      string
	Tfstage   string
	Terraform binary.Program
	// Mirror is a filesystem mirror with the stand-in providers.
	Mirror string
	// Env is added to every sandbox's environment.
	Env environ.Env
}

// Build makes the tools in dir. TFSTAGE_TERRAFORM picks the program to drive, and
// TFSTAGE_TEST_BINARY a tfstage that is already built.
func Build(dir string) (*Tools, error) {
	ctx, packages := context.Background(), []string{"./test/standin"}
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	t := &Tools{
		Repo: filepath.Dir(string(goMod)), Tfstage: os.Getenv("TFSTAGE_TEST_BINARY"), Mirror: filepath.Join(dir, "mirror"),
	}
	if t.Tfstage == "" {
		t.Tfstage, packages = filepath.Join(dir, "tfstage"), append(packages, "./cmd/tfstage")
	}
	build := exec.CommandContext(ctx, "go", append([]string{"build", "-ldflags=-s -w", "-o", dir + "/"}, packages...)...)
	build.Dir, build.Stderr = t.Repo, os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("go build: %w", err)
	}
	for _, source := range []string{
		"vmware/vmc", "vmware/nsxt", "example/local", "telmate/proxmox", "example/hook", "example/aws",
	} {
		if err := t.AddProvider(source, "9.9.9", filepath.Join(dir, "standin")); err != nil {
			return nil, err
		}
	}
	env := environ.Env(os.Environ())
	finder := binary.Finder{Installer: binary.NewInstaller(env, func(text string) { fmt.Fprintln(os.Stderr, text) })}
	t.Terraform, err = finder.Find(ctx, dir, binary.Need{
		Env: env, Named: env.Get("TFSTAGE_TERRAFORM"), NamedBy: "TFSTAGE_TERRAFORM",
	})
	return t, err
}

// AddProvider puts a provider's binary in the mirror, for both programs' default hosts.
func (t *Tools) AddProvider(source, version, path string) error {
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		dir := filepath.Join(t.Mirror, host, source, version, Platform)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		if err := os.Symlink(path, filepath.Join(dir, "terraform-provider-"+filepath.Base(source)+"_v"+version)); err != nil {
			return err
		}
	}
	return nil
}

// With builds the tools in a temporary folder, calls use, and removes them.
func With(use func(*Tools) error) error {
	dir, err := os.MkdirTemp("", "tfstage-tools-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	tools, err := Build(dir)
	if err != nil {
		return err
	}
	return use(tools)
}

// Main is With for a TestMain or a main. It returns the exit status.
func Main(use func(*Tools) int) int {
	status := 1
	if err := With(func(tools *Tools) error { status = use(tools); return nil }); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return status
}

// AddRealProvider takes a provider from the mirror that TFSTAGE_TEST_PROVIDERS names, and reports whether it is there.
func (t *Tools) AddRealProvider(source string) bool {
	found, _ := filepath.Glob(filepath.Join(os.Getenv("TFSTAGE_TEST_PROVIDERS"), "*", "*", filepath.Base(source), "*",
		Platform, "terraform-provider-*"))
	return len(found) > 0 && t.AddProvider(source, filepath.Base(filepath.Dir(filepath.Dir(found[0]))), found[0]) == nil
}
