// Package record keeps what a review showed: addresses, actions, and digests of the values that were
// known. It holds no secret, nor a digest of one, and nothing that a state's serial outdates.
package record

import (
	"bytes"
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
)

// MaxSize bounds a record.
const MaxSize = 256 << 20

// Root is one root's part.
type Root struct {
	// ID is the root's name, from the top of the git repository.
	ID string
	// State names the workspace and the backend.
	State    string
	Mode     stage.Mode
	Permit   review.Permit
	Approval review.Approval
}

// Record has a part for each root that was planned.
type Record []Root

// Find returns a root's part, or nil.
func (r Record) Find(id string) *Root {
	if i := slices.IndexFunc(r, func(root Root) bool { return root.ID == id }); i >= 0 {
		return &r[i]
	}
	return nil
}

// Pooled returns a record that admits the same in less room.
func (r Record) Pooled() Record {
	return lists.Map(r, func(root Root) Root {
		root.Approval.Sealed = lists.Map(root.Approval.Sealed, review.Sealed.Pooled)
		return root
	})
}

// Read reads a record's file.
func Read(path string) (Record, error) {
	document, err := disk.ReadUpTo(MaxSize, path, "the record "+path)
	if err != nil {
		return nil, err
	}
	var r Record
	if err := r.UnmarshalJSON(bytes.TrimPrefix(document, []byte("\ufeff"))); err != nil {
		return nil, fmt.Errorf("%s is not a usable record of a review: %w", path, err)
	}
	return r, nil
}
