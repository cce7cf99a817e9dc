// Package owed keeps, between runs, the replacements that were asked for and not yet made.
package owed

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/scratch"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

// List is what one state is owed.
type List struct {
	Lineage      string
	Replacements []stage.Replacement
}

// fileV1 is the stored format.
type fileV1 struct {
	FormatVersion int             `json:"format_version"`
	Lineage       string          `json:"lineage"`
	Replacements  []replacementV1 `json:"replacements"`
}

type replacementV1 struct {
	Address addr.Address  `json:"address"`
	Trigger *addr.Address `json:"trigger,omitempty"`
	Before  string        `json:"before,omitempty"`
}

const version = 1

// Path names the file in a data folder, for a workspace and the value of -state.
func Path(dataDir, workspace, statePath string) string {
	id := sha256.Sum256([]byte(workspace + "\x00" + statePath))
	return filepath.Join(dataDir, "tfstage", fmt.Sprintf("owed-%x.json", id[:6]))
}

// Read returns an empty list where there is no file.
func Read(path string) (List, error) {
	var file fileV1
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return List{}, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err == nil && file.FormatVersion != version {
		err = fmt.Errorf("its format version is %d, and this tfstage reads %d", file.FormatVersion, version)
	}
	if err != nil {
		return List{}, fmt.Errorf("%s lists replacements that are still owed, and cannot be read: %w", path, err)
	}
	list := List{Lineage: file.Lineage}
	for _, r := range file.Replacements {
		list.Replacements = append(list.Replacements,
			stage.Replacement{Address: r.Address, Trigger: r.Trigger, Before: r.Before})
	}
	return list, nil
}

// Write removes the file when nothing is owed.
func (l List) Write(path string) error {
	if len(l.Replacements) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	file := fileV1{FormatVersion: version, Lineage: l.Lineage}
	for _, r := range l.Replacements {
		file.Replacements = append(file.Replacements, replacementV1{r.Address, r.Trigger, r.Before})
	}
	text, err := json.MarshalIndent(file, "", "  ")
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o750)); err != nil {
		return err
	}
	return scratch.Publish(path, text)
}

// Due returns the replacements that still stand in a state, at their present addresses.
func (l List) Due(state *tfstate.State) []stage.Replacement {
	var due []stage.Replacement
	for _, r := range l.Replacements {
		fired := r.Trigger == nil || tfstate.FingerprintAt(state.Objects, *r.Trigger) != r.Before
		i := slices.IndexFunc(state.Objects, func(o *tfstate.Object) bool {
			return o.Address.Equal(r.Address) || o.Stored.Equal(r.Address)
		})
		if fired && i >= 0 && (l.Lineage == "" || l.Lineage == state.Lineage) {
			due = append(due, stage.Replacement{Address: state.Objects[i].Address})
		}
	}
	return due
}
