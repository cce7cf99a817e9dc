//go:build unix

package binary

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/source"
)

func program(name, version string) string {
	return fmt.Sprintf("#!/bin/sh\nif [ \"$2\" = -json ]; then echo '{\"terraform_version\": \"%[2]s\"}'; else echo "+
		"'%[1]s v%[2]s'; fi\n", name, version)
}

func TestFind(t *testing.T) {
	const tofuLock = "-- .terraform.lock.hcl --\n# This file is maintained automatically by \"tofu init\".\n"
	both := map[string]string{"terraform": "Terraform", "tofu": "OpenTofu"}
	for name, c := range map[string]struct {
		files, named string
		onPath       map[string]string
		want, err    string
	}{
		"no sign":           {"", "", both, "terraform", ""},
		"only tofu":         {"", "", map[string]string{"tofu": "OpenTofu"}, "tofu", ""},
		"tofu file":         {"-- a.tofu --", "", both, "tofu", ""},
		"lock file":         {tofuLock, "", both, "tofu", ""},
		"tool versions":     {"-- .tool-versions --\nnodejs 20\nopentofu 1.11.0\n", "", both, "tofu", ""},
		"tofu as terraform": {tofuLock, "", map[string]string{"terraform": "OpenTofu"}, "terraform", ""},
		"never Terraform":   {tofuLock, "", map[string]string{"terraform": "Terraform"}, "", "uses OpenTofu"},
		"conflict": {
			tofuLock + "-- .terraform-version --\nlatest\n", "", both, "", "and .terraform-version that it uses Terraform",
		},
		"named settles it":   {tofuLock, "terraform", both, "terraform", ""},
		"named ignores code": {"-- a.tofu --", "terraform", both, "", "would ignore a.tofu"},
		"pinned, as typed":   {"-- .terraform-version --\n\ufeffv1.11.0\r\n", "", both, "terraform", ""},
		"pinned to another":  {"-- .terraform-version --\n1.9.0\n", "", both, "", `.terraform-version asks for "1.9.0"`},
		"commented out":      {"-- .tool-versions --\n# terraform 1.9.0\n", "", both, "terraform", ""},
		"with a comment":     {"-- .terraform-version --\n# was 1.9.0\n1.11.0 # now\n", "", both, "terraform", ""},
		"a fallback fits":    {"-- .tool-versions --\nterraform 1.9.0 1.11.0\n", "", both, "terraform", ""},
		"any will do":        {"-- .tool-versions --\nterraform 1.9.0 system\n", "", both, "terraform", ""},
		"a prerelease":       {"-- .terraform-version --\n1.11.0-rc1\n", "", both, "", `asks for "1.11.0-rc1"`},
		"a minor release":    {"-- mise.toml --\ntools.opentofu = '1.11'\n", "", both, "tofu", ""},
		"another minor":      {"-- mise.toml --\ntools.terraform = '1.1'\n", "", both, "", `mise.toml asks for "~> 1.1.0"`},
		"a broken file":      {"-- mise.toml --\n[tools\n", "", both, "", "cannot be told"},
		"named despite it":   {"-- mise.toml --\n[tools\n", "tofu", both, "tofu", ""},
		"a shim's reason":    {"", "", map[string]string{"terraform": "error\nnot trusted"}, "", "not trusted"},
		"some other program": {"", "", map[string]string{"terraform": "Other"}, "", "neither Terraform nor OpenTofu"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, bin := fixture.Dir(t, c.files+"\n-- .git --"), t.TempDir()
			for command, product := range c.onPath {
				fixture.Error(t, os.WriteFile(filepath.Join(bin, command), []byte(program(product, "1.11.0")), 0o700), "")
			}
			finder, env := Finder{Installer: Installer{Offline: true}}, environ.Env{"PATH=" + bin}
			found, err := finder.Find(t.Context(), dir, Need{Named: c.named, Env: env, Signs: source.ReadSigns(dir, env.Get)})
			if fixture.Error(t, err, c.err); err == nil {
				fixture.Equal(t, filepath.Base(found.Path), c.want)
			}
		})
	}
}

func TestShimAnswersByFolder(t *testing.T) {
	dir := fixture.Dir(t, "-- old/mise.toml --\n-- new/main.tf --\n-- .git --")
	const shim = "#!/bin/sh\nif [ -f mise.toml ]; then echo Terraform v1.5.7; else echo Terraform v1.11.0; fi\n"
	fixture.Error(t, os.WriteFile(filepath.Join(dir, "terraform"), []byte(shim), 0o700), "")
	finder, need := Finder{}, Need{Env: environ.Env{"PATH=" + dir}}
	for folder, want := range map[string]string{"old": "1.5.7", "new": "1.11.0"} {
		fixture.Equal(t, fixture.Must(finder.Find(t.Context(), filepath.Join(dir, folder), need)).Version.String(), want)
	}
}

func TestShimAnswersByEnvironment(t *testing.T) {
	dir := fixture.Dir(t, "-- .terraform-version --\n1.9.0\n-- .git --")
	const shim = "#!/bin/sh\necho >>asked\necho Terraform v${TFENV_TERRAFORM_VERSION:-1.9.0}\n"
	fixture.Error(t, os.WriteFile(filepath.Join(dir, "terraform"), []byte(shim), 0o700), "")
	finder := Finder{Installer: Installer{Offline: true}}
	for _, c := range []struct {
		entry, want, err string
		asked            int
	}{
		{"TFSTAGE_ROOT=a", "1.9.0", "", 1},
		{"TF_WORKSPACE=b", "1.9.0", "", 1},
		{"TFENV_TERRAFORM_VERSION=1.11.0", "1.11.0", "", 2},
		{"TOFUENV_TOFU_VERSION=1.10.0", "1.9.0", "", 3},
		{"MISE_TERRAFORM_VERSION=1.8.0", "", `MISE_TERRAFORM_VERSION asks for "1.8.0"`, 4},
		{"ASDF_TERRAFORM_VERSION=1.8.0 1.9.0", "1.9.0", "", 5},
	} {
		env := environ.Env{"PATH=" + dir, c.entry}
		found, err := finder.Find(t.Context(), dir, Need{Env: env, Signs: source.ReadSigns(dir, env.Get)})
		if fixture.Error(t, err, c.err); err == nil {
			fixture.Equal(t, found.Version.String(), c.want)
		}
		fixture.Equal(t, len(fixture.Must(os.ReadFile(filepath.Join(dir, "asked")))), c.asked)
	}
}

// releaseSite serves signed releases on loopback.
type releaseSite struct {
	installer Installer
	files     map[string][]byte
	downloads atomic.Int32
	announced atomic.Int32
}

func archiveOf(content string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	fixture.Must(fixture.Must(archive.Create("terraform")).Write([]byte(content)))
	fixture.Must(0, archive.Close())
	return out.Bytes()
}

func zipName(version string) string {
	return fmt.Sprintf("terraform_%s_%s_%s.zip", version, runtime.GOOS, runtime.GOARCH)
}

func newReleaseSite(t *testing.T) *releaseSite {
	site := &releaseSite{files: map[string][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := filepath.Base(r.URL.Path)
		if w.Header().Set("Content-Type", "application/json"); strings.HasSuffix(name, ".zip") {
			site.downloads.Add(1)
			w.Header().Set("Content-Type", "application/zip")
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(site.files[name])))
		_, _ = w.Write(site.files[name])
	}))
	t.Cleanup(server.Close)
	key := fixture.Must(openpgp.NewEntity("test", "", "test@example.com", nil))
	var public bytes.Buffer
	armored := fixture.Must(armor.Encode(&public, openpgp.PublicKeyType, nil))
	fixture.Error(t, errors.Join(key.Serialize(armored), armored.Close()), "")

	var index []string
	for _, version := range []string{"1.9.8", "1.11.4"} {
		name, sums := zipName(version), "terraform_"+version+"_SHA256SUMS"
		site.files[name] = archiveOf(program("Terraform", version))
		site.files[sums] = fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(site.files[name]), name)
		var signature bytes.Buffer
		fixture.Error(t, openpgp.DetachSign(&signature, key, bytes.NewReader(site.files[sums]), nil), "")
		site.files[sums+".sig"] = signature.Bytes()
		index = append(index, fmt.Sprintf(`%q: {"name": "terraform", "version": %[1]q,
"shasums": %q, "shasums_signature": "%[2]s.sig",
"builds": [{"name": "terraform", "version": %[1]q, "os": %[3]q, "arch": %q,
"filename": %q, "url": "%s/%[5]s"}]}`, version, sums, runtime.GOOS, runtime.GOARCH, name, server.URL))
	}
	site.files["index.json"] = []byte(`{"name": "terraform", "versions": {` + strings.Join(index, ",") + "}}")
	keyFile := filepath.Join(fixture.Dir(t, "-- key --\n"+public.String()), "key")
	site.installer = NewInstaller(environ.Env{
		"TFSTAGE_CACHE_DIR=" + t.TempDir(), "TFSTAGE_RELEASES_URL=" + server.URL, "TFSTAGE_RELEASES_KEY=" + keyFile,
	},
		func(string) { site.announced.Add(1) })
	return site
}

func TestDownloadsOnceWhatIsAskedFor(t *testing.T) {
	site := newReleaseSite(t)
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			finder := Finder{Installer: site.installer}
			found, err := finder.Find(t.Context(), ".", Need{Required: []Constraint{{Text: "~> 1.9.0"}}})
			if err != nil || found.Version.String() != "1.9.8" {
				t.Errorf("got %v, %v", found, err)
			}
		})
	}
	runs.Wait()
	fixture.Equal(t, []int32{site.downloads.Load(), site.announced.Load()}, []int32{1, 1})

	site.installer.Offline = true
	fixture.Equal(t, fixture.Must(site.installer.Ensure(t.Context(), nil)).Version.String(), "1.9.8")
	_, err := site.installer.Ensure(t.Context(), []Constraint{{Text: ">= 1.10"}})
	fixture.Error(t, err, "TFSTAGE_NO_DOWNLOAD")
}

func TestDownloadsAgainWhatHasLeftItsFolder(t *testing.T) {
	site := newReleaseSite(t)
	for range 2 {
		fixture.Equal(t, os.Remove(fixture.Must(site.installer.Ensure(t.Context(), nil)).Path), nil)
	}
	fixture.Equal(t, site.downloads.Load(), int32(2))
}

func TestTamperedDownloadIsNotKept(t *testing.T) {
	for name, content := range map[string][]byte{
		zipName("1.11.4"):             archiveOf(program("Terraform", "1.11.4") + "# tampered"),
		"terraform_1.11.4_SHA256SUMS": []byte("00  other\n"),
	} {
		site := newReleaseSite(t)
		site.files[name] = content
		_, err := site.installer.Ensure(t.Context(), nil)
		fixture.Error(t, err, "the download of Terraform failed")
		kept, _ := filepath.Glob(filepath.Join(site.installer.Dir, "*", "*"))
		fixture.Equal(t, kept, nil)
	}
}
