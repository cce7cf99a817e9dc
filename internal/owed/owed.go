// Package owed keeps, between runs, the replacements that were asked for and not yet made.
package owed

import (
	"cmp"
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
	// left has each object's fingerprint as the run left it, by address. An older file has none.
	left map[string]string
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
	Left    string        `json:"left,omitempty"`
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
	list := List{Lineage: file.Lineage, left: map[string]string{}}
	for _, r := range file.Replacements {
		list.Replacements = append(list.Replacements,
			stage.Replacement{Address: r.Address, Trigger: r.Trigger, Before: r.Before})
		list.left[r.Address.String()] = r.Left
	}
	return list, nil
}

// Write removes the file when nothing is owed.
func (l List) Write(path string) error {
	if len(l.Replacements) == 0 {
		return disk.Remove(path)
	}
	stored := func(r stage.Replacement) replacementV1 {
		return replacementV1{r.Address, r.Trigger, r.Before, l.left[r.Address.String()]}
	}
	text, _ := json.MarshalIndent(fileV1{version, l.Lineage, lists.Map(l.Replacements, stored)}, "",
		"  ") // it is all text
	return disk.Publish(path, text, disk.Private)
}

// Leave notes the objects as a state has them, so that Due can tell when another run has been at one.
func (l *List) Leave(state *tfstate.State) {
	objects := currentIn(state)
	l.left = map[string]string{}
	for _, r := range l.Replacements {
		l.left[r.Address.String()] = fingerprint(objects[r.Address.String()])
	}
}

// Due returns the replacements that still stand in a state, at their present addresses. An object that has
// changed since is lapsed: it may have been replaced already, which its id does not show where that is a name.
func (l List) Due(state *tfstate.State) (due, lapsed []stage.Replacement) {
	if l.Lineage != "" && l.Lineage != state.Lineage {
		return nil, nil
	}
	objects := currentIn(state)
	for _, r := range l.Replacements {
		object, left := objects[r.Address.String()], l.left[r.Address.String()]
		switch {
		case object == nil, !r.IsCertain() && fingerprint(objects[r.Trigger.String()]) == r.Before:
		case left == "" || left == object.Fingerprint():
			due = append(due, stage.Replacement{Address: object.Address})
		default:
			lapsed = append(lapsed, stage.Replacement{Address: object.Address})
		}
	}
	return due, lapsed
}

// currentIn finds an object by the address that it has, or else by the one that a pending move takes it from.
func currentIn(state *tfstate.State) map[string]*tfstate.Object {
	objects := map[string]*tfstate.Object{}
	for _, object := range lists.Except(state.Objects, func(o *tfstate.Object) bool { return o.Deposed }) {
		objects[object.Stored.String()] = cmp.Or(objects[object.Stored.String()], object)
		objects[object.Address.String()] = object
	}
	return objects
}

func fingerprint(object *tfstate.Object) string {
	if object == nil {
		return ""
	}
	return object.Fingerprint()
}
