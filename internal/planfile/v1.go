package planfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// The manifest, version 1. Fields may be added to it, and none may change.
type (
	fileV1 struct {
		FormatVersion int       `json:"format_version"`
		Layered       bool      `json:"layered,omitempty"`
		Unreviewed    []string  `json:"unreviewed"`
		Roots         []*rootV1 `json:"roots"`
	}
	rootV1 struct {
		Name         string                     `json:"name"`
		Path         string                     `json:"path"`
		Kind         string                     `json:"kind"`
		Workspace    string                     `json:"workspace"`
		Backend      backendV1                  `json:"backend"`
		BackendRules int                        `json:"backend_rules,omitempty"`
		StatePath    string                     `json:"state_path,omitempty"`
		Lineage      string                     `json:"lineage,omitempty"`
		Serial       uint64                     `json:"serial,omitempty"`
		Awaits       []awaitedV1                `json:"awaits,omitempty"`
		Files        map[string]string          `json:"files,omitempty"`
		Options      optionsV1                  `json:"options"`
		Stage        *stageV1                   `json:"stage"`
		Variables    map[string]json.RawMessage `json:"variables,omitempty"`
		Shown        []shownV1                  `json:"shown,omitempty"`
		Rendering    string                     `json:"rendering,omitempty"`
	}
	backendV1 struct {
		Type   string `json:"type"`
		Server string `json:"server,omitempty"`
		Zone   string `json:"zone,omitempty"`
		Key    string `json:"key"`
	}
	awaitedV1 struct {
		Root    string `json:"root"`
		Lineage string `json:"lineage,omitempty"`
		Serial  uint64 `json:"serial,omitempty"`
	}
	optionsV1 struct {
		Mode      string         `json:"mode"`
		Targets   []addr.Address `json:"targets,omitempty"`
		Excludes  []addr.Address `json:"excludes,omitempty"`
		NoRefresh bool           `json:"no_refresh,omitempty"`
		Minimal   bool           `json:"minimal,omitempty"`
	}
	stageV1 struct {
		Kind       string         `json:"kind"`
		Final      bool           `json:"final"`
		HasChanges bool           `json:"has_changes"`
		Waits      []waitV1       `json:"waits,omitempty"`
		Notes      []string       `json:"notes,omitempty"`
		Warnings   []string       `json:"warnings,omitempty"`
		Repeats    []addr.Address `json:"repeats,omitempty"`
		Owed       []owedV1       `json:"owed,omitempty"`
	}
	waitV1 struct {
		Reason   string         `json:"reason"`
		Deferred []addr.Address `json:"deferred"`
	}
	owedV1 struct {
		Address addr.Address  `json:"address"`
		Trigger *addr.Address `json:"trigger,omitempty"`
		Before  string        `json:"before,omitempty"`
	}
	// shownV1 has the form of an entry in Terraform's resource_changes, where deposed would be a key.
	shownV1 struct {
		Address addr.Address   `json:"address"`
		Mode    string         `json:"mode"`
		Type    string         `json:"type"`
		Name    string         `json:"name"`
		Verbs   []string       `json:"verbs"`
		Deposed bool           `json:"is_deposed,omitempty"`
		Change  *tfjson.Change `json:"change"`
	}
)

const version, backendRules = 1, 2

var errIncomplete = errors.New("its manifest is incomplete")

func toV1(f *File) fileV1 {
	return fileV1{version, f.Layered, f.Unreviewed, lists.Map(f.Roots, func(r *Root) *rootV1 {
		s, o := r.Stage, r.Selection
		stored := &rootV1{
			Name: r.Name, Path: r.Path, Kind: string(r.Kind), Workspace: r.Workspace, StatePath: r.StatePath,
			Backend: backendV1(r.Backend), Lineage: r.State.Lineage, Serial: r.State.Serial,
			Awaits: lists.Map(r.Awaits, func(a Awaited) awaitedV1 { return awaitedV1{a.Root, a.State.Lineage, a.State.Serial} }),
			Files:  r.Files, Variables: r.Variables, Shown: lists.Map(r.Shown, toShownV1), Rendering: r.Rendering,
			Options: optionsV1{string(o.Mode), o.Targets, o.Excludes, o.NoRefresh, r.Minimal},
			Stage: &stageV1{
				Kind: string(s.Kind), Final: s.Final, HasChanges: s.HasChanges, Notes: s.Notes, Warnings: s.Warnings,
				Repeats: s.Repeats,
				Waits: lists.Map(s.Waits, func(w stage.Wait) waitV1 {
					return waitV1{w.Reason, append([]addr.Address{}, w.Deferred...)}
				}),
				Owed: lists.Map(s.Owed, func(r stage.Replacement) owedV1 { return owedV1(r) }),
			},
		}
		if !r.FirstNaming {
			stored.BackendRules = backendRules
		}
		return stored
	})}
}

func toShownV1(c tfplan.Change) shownV1 {
	change := *c.Change
	change.Importing = nil // its id may be a secret
	return shownV1{c.Address, "managed", c.Address.Type, c.Address.Name, c.Verbs(), c.Deposed, &change}
}

// Preview returns what was shown as a plan, whose JSON has only resource_changes.
func (r *Root) Preview() *tfplan.Plan {
	plan := tfplan.Of(r.Shown...)
	// It was read from JSON, so it can be written.
	plan.JSON, _ = json.Marshal(map[string]any{"applyable": false, "resource_changes": lists.Map(r.Shown, toShownV1)})
	return plan
}

func parseManifest(manifest []byte) (*File, error) {
	var header struct {
		FormatVersion int `json:"format_version"`
	}
	if err := json.Unmarshal(manifest, &header); err == nil && header.FormatVersion != version {
		return nil, fmt.Errorf("its format version is %d, and this tfstage reads version %d", header.FormatVersion, version)
	}
	var stored fileV1
	if err := tfplan.Decode(manifest, &stored); err != nil {
		return nil, fmt.Errorf("its manifest is damaged: %w", err)
	}
	isBroken := func(r *rootV1) bool {
		kinds := []stage.Exactness{stage.Exact, stage.Preview, stage.Waiting}
		return r == nil || r.Stage == nil || !slices.Contains(kinds, stage.Exactness(r.Kind)) ||
			slices.ContainsFunc(r.Shown, func(s shownV1) bool { return s.Change == nil })
	}
	if len(stored.Roots) == 0 || slices.ContainsFunc(stored.Roots, isBroken) {
		return nil, errIncomplete
	}
	roots := lists.Map(stored.Roots, (*rootV1).live)
	return &File{Layered: stored.Layered, Unreviewed: stored.Unreviewed, Roots: roots}, nil
}

func (r *rootV1) live() *Root {
	s, o := r.Stage, r.Options
	return &Root{
		Name: r.Name, Path: r.Path, Kind: stage.Exactness(r.Kind), Workspace: r.Workspace, StatePath: r.StatePath,
		Backend: backend.Location(r.Backend), FirstNaming: r.BackendRules == 0,
		State: tfstate.Version{Lineage: r.Lineage, Serial: r.Serial},
		Awaits: lists.Map(r.Awaits, func(a awaitedV1) Awaited {
			return Awaited{a.Root, tfstate.Version{Lineage: a.Lineage, Serial: a.Serial}}
		}),
		Files: r.Files, Variables: r.Variables, Shown: lists.Map(r.Shown, shownV1.live), Rendering: r.Rendering,
		Minimal: o.Minimal,
		Selection: stage.Selection{
			Mode: stage.Mode(o.Mode), Targets: o.Targets, Excludes: o.Excludes, NoRefresh: o.NoRefresh,
		},
		Stage: &stage.Stage{
			Kind: stage.Kind(s.Kind), Final: s.Final, HasChanges: s.HasChanges, Notes: s.Notes, Warnings: s.Warnings,
			Repeats: s.Repeats,
			Waits:   lists.Map(s.Waits, func(w waitV1) stage.Wait { return stage.Wait(w) }),
			Owed:    lists.Map(s.Owed, func(r owedV1) stage.Replacement { return stage.Replacement(r) }),
		},
	}
}

func (s shownV1) live() tfplan.Change {
	if slices.Contains(s.Verbs, tfplan.Import) {
		s.Change.Importing = &tfjson.Importing{}
	}
	return tfplan.Change{
		Address: s.Address, Moved: slices.Contains(s.Verbs, tfplan.Move), Deposed: s.Deposed, Change: s.Change,
	}
}
