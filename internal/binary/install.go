package binary

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
	"github.com/hashicorp/terraform-exec/tfexec"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/environ"
)

// downloadTimeout replaces hc-install's 30 s, which a slow line cannot meet.
const downloadTimeout = 15 * time.Minute

// Installer keeps downloaded releases of Terraform, one folder a version.
type Installer struct {
	Dir string
	// Offline forbids downloads. Releases already in Dir are still used.
	Offline bool
	// BaseURL and PublicKeyFile replace HashiCorp's release site and signing key.
	BaseURL, PublicKeyFile string
	Announce               func(text string)
}

// CacheDir is where tfstage keeps what it downloads.
func CacheDir(env environ.Env) string {
	if dir := env.Get("TFSTAGE_CACHE_DIR"); dir != "" {
		absolute, _ := filepath.Abs(dir)
		return absolute
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "tfstage")
}

// NewInstaller reads the TFSTAGE_ variables that govern downloads.
func NewInstaller(env environ.Env, announce func(string)) Installer {
	installer := Installer{
		Offline: env.Get("TFSTAGE_NO_DOWNLOAD") != "", Announce: announce,
		BaseURL: env.Get("TFSTAGE_RELEASES_URL"), PublicKeyFile: env.Get("TFSTAGE_RELEASES_KEY"),
	}
	if cache := CacheDir(env); cache != "" {
		installer.Dir = filepath.Join(cache, "terraform")
	}
	return installer
}

// Ensure returns the newest installed release that fits, or downloads one.
func (i Installer) Ensure(ctx context.Context, constraints []Constraint) (Program, error) {
	if program, ok := i.cached(constraints); ok {
		return program, nil
	}
	if i.Offline {
		return Program{}, errors.New("TFSTAGE_NO_DOWNLOAD forbids a download")
	}
	if i.Dir == "" {
		return Program{}, errors.New("there is no cache folder to download into (set TFSTAGE_CACHE_DIR)")
	}
	if err := os.MkdirAll(i.Dir, 0o750); err != nil {
		return Program{}, err
	}
	lock := flock.New(filepath.Join(i.Dir, ".lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return Program{}, err
	}
	defer func() { _ = lock.Close() }()
	if program, ok := i.cached(constraints); ok {
		return program, nil // another run fetched it meanwhile
	}
	program, err := i.download(ctx, constraints)
	if err != nil {
		return program, fmt.Errorf("the download of Terraform failed: %w", err)
	}
	return program, nil
}

func (i Installer) program(release *version.Version) Program {
	return Program{Path: filepath.Join(i.Dir, release.String(), product.Terraform.BinaryName()), Version: release}
}

func (i Installer) cached(constraints []Constraint) (Program, bool) {
	entries, _ := os.ReadDir(i.Dir) // none before the first download
	var fitting []*version.Version
	for _, entry := range entries {
		release, err := version.NewVersion(entry.Name())
		if err == nil && fits(i.program(release), constraints) == nil && disk.Exists(i.program(release).Path) {
			fitting = append(fitting, release)
		}
	}
	if len(fitting) == 0 {
		return Program{}, false
	}
	return i.program(slices.MaxFunc(fitting, (*version.Version).Compare)), true
}

func (i Installer) download(ctx context.Context, constraints []Constraint) (Program, error) {
	texts, prerelease := []string{">= 1.5.0"}, false
	for _, constraint := range constraints {
		// No range takes in a prerelease, so one that is pinned is asked for alone.
		if pinned, err := version.NewVersion(constraint.Text); err == nil && pinned.Prerelease() != "" {
			texts, prerelease = []string{constraint.Text}, true
			break
		}
		texts = append(texts, constraint.Text)
	}
	wanted, err := version.NewConstraint(strings.Join(texts, ", "))
	if err != nil {
		return Program{}, err
	}
	// hc-install can report success after a failed checksum if the folder
	// already holds a binary. So the folder is new, and the binary has to run.
	fresh, err := os.MkdirTemp(i.Dir, ".download-*")
	if err != nil {
		return Program{}, err
	}
	defer func() { _ = os.RemoveAll(fresh) }()
	latest := &releases.LatestVersion{
		Product: product.Terraform, Constraints: wanted, IncludePrereleases: prerelease, InstallDir: fresh,
		Timeout: downloadTimeout, ApiBaseURL: i.BaseURL,
	}
	if i.PublicKeyFile != "" {
		key, err := os.ReadFile(i.PublicKeyFile)
		if err != nil {
			return Program{}, err
		}
		latest.ArmoredPublicKey = string(key)
	}
	i.Announce(fmt.Sprintf("Downloading Terraform (%s) into %s. TFSTAGE_NO_DOWNLOAD=1 forbids this.", wanted, i.Dir))
	path, err := latest.Install(ctx)
	if err != nil {
		return Program{}, fmt.Errorf("it could not be fetched and verified: %w", err)
	}
	release, err := installedVersion(ctx, fresh, path)
	if err != nil {
		return Program{}, fmt.Errorf("what arrived failed its checksum or does not run: %w", err)
	}
	program := i.program(release)
	if err := fits(program, constraints); err != nil {
		return program, err
	}
	dir := filepath.Dir(program.Path) // what cleans a cache may have left the folder
	return program, errors.Join(os.RemoveAll(dir), os.Rename(fresh, dir))
}

func installedVersion(ctx context.Context, dir, path string) (*version.Version, error) {
	tf, err := tfexec.NewTerraform(dir, path)
	if err != nil {
		return nil, err
	}
	if err := tf.SetEnv(map[string]string{"CHECKPOINT_DISABLE": "1"}); err != nil {
		return nil, err
	}
	release, _, err := tf.Version(ctx, true)
	return release, err
}
