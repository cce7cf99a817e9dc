// Package planfile reads and writes saved plans.
//
// The plan of one root is Terraform's own file with a manifest added, so every
// tool still reads it. The plans of several roots are a zip of the manifest and
// those files.
package planfile

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// MaxSize bounds a plan file, and all that is unpacked from it.
const MaxSize = 1 << 30

const (
	manifestEntry = "tfstage.json"
	manifestKey   = "tfstage"
	// nativeEntry is in every plan file of Terraform's.
	nativeEntry = "tfplan"
)

// File is a saved plan.
type File struct {
	// Layered is set when the roots were chosen by name.
	Layered    bool
	Unreviewed review.Permit
	Roots      []*Root
	// Foreign is set for a file of plain Terraform's, which has no manifest.
	Foreign bool
}

// Root is one root's part of a saved plan.
type Root struct {
	Name, Path           string
	Kind                 stage.Exactness
	Workspace, StatePath string
	Backend              backend.Location
	// FirstNaming is set where Backend is named as the first release named it.
	FirstNaming bool
	// State is set where several roots must all be checked before the first is applied.
	State  tfstate.Version
	Awaits []Awaited
	// Files has the digest of everything that later stages are planned from.
	Files     map[string]string
	Selection stage.Selection
	Minimal   bool
	Stage     *stage.Stage

	// Variables is set for a root that was chosen by name, or whose init reads variables.
	Variables map[string]json.RawMessage
	// Shown and Rendering stand in for the plan of a root that has none.
	Shown     []tfplan.Change
	Rendering string
	// Plan is Terraform's file.
	Plan []byte
}

// Awaited is a root outside the file whose changes a preview assumes, with its state before them.
type Awaited struct {
	Root  string
	State tfstate.Version
}

// Approval is what the reviewer was told of the stages that are still to be planned.
func (r *Root) Approval() review.Approval {
	if r.Stage == nil {
		return review.Approval{}
	}
	return review.Approval{Shown: r.Shown, Deferred: r.Stage.Deferred(), Repeats: r.Stage.Repeats}
}

// IsNative reports whether Terraform itself can read the file.
func (f *File) IsNative() bool { return len(f.Roots) == 1 && f.Roots[0].Kind == stage.Exact }

func planEntry(i int) string { return fmt.Sprintf("roots/%d.tfplan", i) }

// Write saves the file so that only its owner can read it.
func (f *File) Write(path string) error {
	content, err := f.Encode()
	if err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o600) // such as /dev/null, which must not be replaced
	}
	return disk.Publish(path, content, disk.Private)
}

// Encode returns the file's bytes.
func (f *File) Encode() ([]byte, error) {
	manifest, err := json.Marshal(toV1(f))
	if err != nil {
		return nil, err
	}
	if f.IsNative() && isJSON(f.Roots[0].Plan) {
		var envelope map[string]json.RawMessage
		if err := json.Unmarshal(f.Roots[0].Plan, &envelope); err != nil {
			return nil, err
		}
		envelope[manifestKey] = manifest
		return json.Marshal(envelope)
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	add := func(name string, content []byte) error {
		entry, err := archive.Create(name)
		if err == nil {
			_, err = entry.Write(content)
		}
		return err
	}
	for i, root := range f.Roots {
		if f.IsNative() {
			err = copyEntries(archive, root.Plan)
		} else if root.Kind == stage.Exact {
			err = errors.Join(err, add(planEntry(i), root.Plan))
		}
	}
	err = errors.Join(err, add(manifestEntry, manifest), archive.Close())
	return out.Bytes(), err
}

// isJSON recognises an encrypted OpenTofu plan.
func isJSON(content []byte) bool { return bytes.HasPrefix(content, []byte("{")) }

func copyEntries(to *zip.Writer, plan []byte) error {
	from, err := zip.NewReader(bytes.NewReader(plan), int64(len(plan)))
	if err != nil {
		return err
	}
	for _, entry := range from.File {
		if err := to.Copy(entry); err != nil {
			return err
		}
	}
	return nil
}

// Read opens a saved plan, tfstage's or Terraform's.
func Read(path string) (*File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("the plan file cannot be read: %w", err)
	} else if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder, not a plan file; to run in a folder, put -chdir=DIR before the command", path)
	}
	content, err := disk.ReadUpTo(MaxSize, path, "the plan file "+path)
	if err != nil {
		return nil, err
	}
	file, err := Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s is not a usable plan file: %w", path, err)
	}
	return file, nil
}

// Decode is Read for the file's bytes.
func Decode(content []byte) (*File, error) {
	foreign := &File{Foreign: true, Roots: []*Root{{Kind: stage.Exact, Plan: content}}}
	if isJSON(content) {
		var envelope map[string]json.RawMessage
		if err := json.Unmarshal(content, &envelope); err != nil || envelope["encrypted_data"] == nil {
			return nil, errors.New("it is neither a zip archive nor an encrypted OpenTofu plan")
		}
		if envelope[manifestKey] == nil {
			return foreign, nil
		}
		return assemble(envelope[manifestKey], content, nil)
	}
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	var unpacked uint64
	for _, entry := range archive.File {
		if unpacked += min(entry.UncompressedSize64, MaxSize+1); unpacked > MaxSize {
			return nil, fmt.Errorf("it unpacks to more than the limit of %d MiB", MaxSize>>20)
		}
	}
	manifest, err := fs.ReadFile(archive, manifestEntry) // the library holds it to its declared size
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := fs.Stat(archive, nativeEntry); err != nil {
			return nil, errors.New("it is a zip archive with no plan in it")
		}
		return foreign, nil
	} else if err != nil {
		return nil, err
	}
	return assemble(manifest, content, archive)
}

// manifestError is a fault in the part of a file that is tfstage's.
type manifestError struct{ error }

// IsOwn reports whether Read failed on a file that is tfstage's, as opposed to one
// that Terraform may know what to do with.
func IsOwn(err error) bool { return errors.As(err, new(manifestError)) }

func assemble(manifest, content []byte, archive fs.FS) (*File, error) {
	file, err := parseManifest(manifest)
	switch {
	case err != nil:
		return nil, manifestError{err}
	case file.IsNative():
		file.Roots[0].Plan = content
		return file, nil
	case archive == nil || (!file.Layered && len(file.Roots) > 1):
		return nil, manifestError{errIncomplete}
	}
	for i, root := range file.Roots {
		if root.Plan, err = fs.ReadFile(archive, planEntry(i)); err != nil && root.Kind == stage.Exact {
			return nil, manifestError{fmt.Errorf("the plan of root %s is missing or damaged: %w", root.Name, err)}
		}
	}
	return file, nil
}
