package record

import (
	"encoding/json"
	"errors"
	"fmt"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
)

const version = 1

type (
	fileV1 struct {
		FormatVersion int      `json:"format_version"`
		Roots         []rootV1 `json:"reviewed_roots"`
	}
	rootV1 struct {
		ID         string         `json:"id"`
		State      string         `json:"state"`
		Mode       string         `json:"mode"`
		Unreviewed []string       `json:"unreviewed"`
		Changes    []changeV1     `json:"changes"`
		Deferred   []addr.Address `json:"deferred,omitempty"`
		Repeats    []addr.Address `json:"repeats,omitempty"`
	}
	changeV1 struct {
		Address addr.Address   `json:"address"`
		Actions []string       `json:"actions"`
		Values  map[string]any `json:"values,omitempty"`
		Open    map[string]any `json:"open,omitempty"`
		Pool    string         `json:"pool,omitempty"`
		Deposed bool           `json:"deposed,omitempty"`
	}
)

// MarshalJSON writes the newest format.
func (r Record) MarshalJSON() ([]byte, error) {
	return json.Marshal(fileV1{version, lists.Map(r, func(root Root) rootV1 {
		changes := lists.Map(root.Approval.Sealed, func(s review.Sealed) changeV1 {
			return changeV1{s.Address, s.Verbs, s.Values, s.Open, string(s.Pool), s.Deposed}
		})
		return rootV1{
			root.ID, root.State, string(root.Mode), root.Permit, changes, root.Approval.Deferred, root.Approval.Repeats,
		}
	})})
}

// UnmarshalJSON reads any format.
func (r *Record) UnmarshalJSON(document []byte) error {
	var file fileV1
	if err := json.Unmarshal(document, &file); err != nil {
		return err
	} else if file.FormatVersion > version {
		return fmt.Errorf("its format version is %d, and this tfstage reads %d", file.FormatVersion, version)
	} else if file.FormatVersion < 1 || file.Roots == nil {
		return errors.New("`tfstage plan -record` did not write it")
	}
	*r = lists.Map(file.Roots, func(root rootV1) Root {
		sealed := lists.Map(root.Changes, func(c changeV1) review.Sealed {
			values, _ := withDigests(c.Values).(map[string]any)
			return review.Sealed{
				Address: c.Address, Verbs: c.Actions, Deposed: c.Deposed, Values: values, Open: c.Open, Pool: review.Digest(c.Pool),
			}
		})
		return Root{root.ID, root.State, stage.Mode(root.Mode), root.Unreviewed, review.Approval{
			IsRecord: true, Sealed: sealed, Deferred: root.Deferred, Repeats: root.Repeats,
		}}
	})
	return nil
}

func withDigests(value any) any {
	switch value := value.(type) {
	case string:
		return review.Digest(value)
	case []any:
		return lists.Map(value, withDigests)
	case map[string]any:
		for name := range value {
			value[name] = withDigests(value[name])
		}
	}
	return value
}
