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

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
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
	live := func(r replacementV1) stage.Replacement { return stage.Replacement(r) }
	return List{file.Lineage, lists.Map(file.Replacements, live)}, nil
}

// Write removes the file when nothing is owed.
func (l List) Write(path string) error {
	if len(l.Replacements) == 0 {
		return disk.Remove(path)
	}
	stored := func(r stage.Replacement) replacementV1 { return replacementV1(r) }
	text, _ := json.MarshalIndent(fileV1{version, l.Lineage, lists.Map(l.Replacements, stored)}, "",
		"  ") // it is all text
	return disk.Publish(path, text, disk.Private)
}

// Due returns the replacements that still stand in a state, at their present addresses.
func (l List) Due(state *tfstate.State) []stage.Replacement {
	var due []stage.Replacement
	for _, r := range l.Replacements {
		fired := r.IsCertain() || tfstate.FingerprintAt(state.Objects, *r.Trigger) != r.Before
		object, exists := lists.Find(state.Objects, func(o *tfstate.Object) bool {
			return o.Address.Equal(r.Address) || o.Stored.Equal(r.Address)
		})
		if fired && exists && (l.Lineage == "" || l.Lineage == state.Lineage) {
			due = append(due, stage.Replacement{Address: object.Address})
		}
	}
	return due
}
