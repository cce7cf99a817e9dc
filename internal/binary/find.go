package binary

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// probeVariable is set while a binary is asked for its version. A tfstage that
// finds it set is being taken for Terraform, perhaps through a wrapper script.
const probeVariable = "TFSTAGE_PROBING"

// IsProbed reports whether this process is only being asked what it is.
func IsProbed(env environ.Env) bool { return env.Get(probeVariable) != "" }

// Finder picks binaries, asking each for its version once.
type Finder struct {
	Installer Installer

	mu       sync.Mutex
	programs map[string]Program
}

// Find returns the program to start in dir.
func (f *Finder) Find(ctx context.Context, dir string, need Need) (Program, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if need.Named != "" {
		return f.named(ctx, dir, need)
	}
	if need.Unreadable != nil {
		return Program{}, fmt.Errorf("which program this root uses cannot be told: %w", need.Unreadable)
	}
	if need.Terraform != "" && need.Tofu != "" {
		return Program{}, fmt.Errorf("%s says that this root uses OpenTofu, and %s that it uses Terraform. "+
			"Name the program in TFSTAGE_TERRAFORM, or as terraform.binary in stages.yaml", need.Tofu, need.Terraform)
	}
	var rejected []string
	// Either name may be either product: OpenTofu is often installed as terraform.
	for _, command := range []string{"terraform", "tofu"} {
		for _, path := range onPath(need.Env, command) {
			program, err := f.identify(ctx, dir, path, need)
			if err == nil {
				err = need.accepts(program)
			}
			if err == nil {
				return program, nil
			}
			rejected = append(rejected, err.Error())
		}
		if len(rejected) > 0 && need.Tofu == "" {
			break // a Terraform of the wrong version is no reason to switch products
		}
	}
	why := strings.Join(rejected, "; ")
	if need.Tofu != "" {
		return Program{}, fmt.Errorf("%s says that this root uses OpenTofu, and no fitting tofu is on PATH (%s). "+
			"Install it, or name it in TFSTAGE_TERRAFORM", need.Tofu, cmp.Or(why, "none was found"))
	}
	program, err := f.Installer.Ensure(ctx, need.constraints())
	if err != nil {
		return program, fmt.Errorf("%s, and %w. Install Terraform or OpenTofu, or name it in TFSTAGE_TERRAFORM",
			cmp.Or(why, "neither terraform nor tofu is on PATH"), err)
	}
	return program, nil
}

func (f *Finder) named(ctx context.Context, dir string, need Need) (Program, error) {
	paths := onPath(need.Env, need.Named)
	if len(paths) == 0 {
		if need.Named == "terraform" {
			if program, err := f.Installer.Ensure(ctx, need.constraints()); err == nil {
				return program, nil
			}
		}
		return Program{}, fmt.Errorf("%s names %q, which was not found or is not executable", need.NamedBy, need.Named)
	}
	program, err := f.identify(ctx, dir, paths[0], need)
	if err == nil && !program.Tofu && need.TofuOnly != "" {
		err = fmt.Errorf("%s names Terraform, which would ignore %s and plan to destroy what it declares", need.NamedBy,
			need.TofuOnly)
	}
	if err != nil {
		return program, err
	}
	if err = fits(program, need.Versions); err != nil && need.Named == "terraform" && !program.Tofu {
		if installed, installErr := f.Installer.Ensure(ctx, need.constraints()); installErr == nil {
			return installed, nil
		}
	}
	return program, err
}

func fits(program Program, constraints []Constraint) error {
	for _, constraint := range constraints {
		if !constraint.allows(program.Version) {
			return fmt.Errorf("%s is %s %s, and %s asks for %q", program.Path, program.Name(), program.Version, constraint.Place,
				constraint.Text)
		}
	}
	return nil
}

// Supported reports whether tfstage can stage with a program.
func Supported(program Program) error {
	if !program.AtLeast("1.5.0", "1.9.0") {
		return fmt.Errorf("%s is %s %s, and tfstage needs Terraform 1.5 or OpenTofu 1.9, or later", program.Path,
			program.Name(), program.Version)
	}
	return nil
}

// onPath lists every executable of a name, except copies of tfstage.
func onPath(env environ.Env, command string) []string {
	places := []string{command}
	if filepath.Base(command) == command {
		places = nil
		for _, dir := range filepath.SplitList(env.Get("PATH")) {
			if filepath.IsAbs(dir) {
				places = append(places, filepath.Join(dir, command))
			}
		}
	}
	var paths []string
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil && !isTfstage(path) {
			absolute, _ := filepath.Abs(path)
			paths = append(paths, absolute)
		}
	}
	return paths
}

func isTfstage(path string) bool {
	theirs, err := buildinfo.ReadFile(path)
	ours, known := debug.ReadBuildInfo()
	return err == nil && known && theirs.Path == ours.Path
}

var versionLine = regexp.MustCompile(`(?m)^(Terraform|OpenTofu) v(\S+)`)

// identify asks a binary what it is. A version manager's shim answers by the folder and the
// environment, so an answer is used again only where the same ones apply, and never to reject one.
func (f *Finder) identify(ctx context.Context, dir, path string, need Need) (Program, error) {
	// Every root has variables of its own for Terraform and tfstage, which no manager reads.
	id := fmt.Sprint(path, managerFiles(source.Resolve(dir, need.Chdir)), need.Env.Without("TF_").Without("TFSTAGE_"))
	for _, required := range need.Required { // tfenv and tenv read these too
		id += required.Text
	}
	if program, seen := f.programs[id]; seen && need.accepts(program) == nil {
		return program, nil
	}
	program := Program{Path: path}
	if inner := wrappedBy(need.Env, path); inner != "" {
		program.Path, program.Wrapper = inner, path
	}
	args := []string{"version"}
	if need.Chdir != "" {
		args = []string{"-chdir=" + need.Chdir, "version"}
	}
	cmd := exec.CommandContext(ctx, program.Path, args...)
	cmd.Dir = dir
	cmd.Env = need.Env.Without("TF_CLI_ARGS").Without("TF_LOG").With("CHECKPOINT_DISABLE", "1").With(probeVariable, "1")
	output, err := cmd.CombinedOutput()
	match := versionLine.FindSubmatch(output)
	if match == nil {
		// A shim may give its reason only after the first line.
		return Program{}, errors.Join(fmt.Errorf("%s is neither Terraform nor OpenTofu: `version` printed %.500q", path,
			bytes.TrimSpace(output)), err)
	}
	program.Tofu = string(match[1]) == "OpenTofu"
	if program.Version, err = version.NewVersion(string(match[2])); err != nil {
		return Program{}, fmt.Errorf("%s: %w", path, err)
	}
	if f.programs == nil {
		f.programs = map[string]Program{}
	}
	f.programs[id] = program
	return program, nil
}

// wrappedBy returns the real binary behind the wrapper of setup-terraform or setup-opentofu.
// That wrapper passes on neither input nor signals, and copies all that Terraform prints,
// a state or a plan's JSON too, into the step's outputs.
func wrappedBy(env environ.Env, path string) string {
	for command, variable := range map[string]string{"terraform": "TERRAFORM_CLI_PATH", "tofu": "TOFU_CLI_PATH"} {
		if dir := env.Get(variable); dir != "" && filepath.Join(dir, command) == path {
			if inner, err := exec.LookPath(path + "-bin"); err == nil {
				return inner
			}
		}
	}
	return ""
}

var managerFile = regexp.MustCompile(`(?i)^\.|version|\.(toml|ya?ml|nix)$|^(devbox|package)\.json$`)

// managerFiles lists what a version manager may read for a folder: the hidden files
// and settings files there and above. Folders with the same list get the same answer.
func managerFiles(dir string) []string {
	var paths []string
	for _, dir := range disk.Above(dir, "") {
		entries, _ := os.ReadDir(dir) // nor could the manager list it
		for _, entry := range entries {
			name := entry.Name()
			isTerraforms := tfconfig.IsCode(name) || name == ".terraform" || strings.HasPrefix(name, ".terraform.")
			if managerFile.MatchString(name) && !isTerraforms {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}
