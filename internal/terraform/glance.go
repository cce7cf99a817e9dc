package terraform

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"google.golang.org/protobuf/encoding/protowire"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Glance is what a plan file tells without starting Terraform and every provider. The
// file's layout is Terraform's own business, so any surprise gives the zero value,
// which vouches for nothing.
type Glance struct {
	// Idle is set when the plan surely changes no resource or output, and runs no action.
	Idle bool
	// Drifted is set when its refresh found a difference.
	Drifted bool
	plan    message

	refreshed *snapshot
}

type snapshot struct {
	Lineage            string
	Serial             uint64
	Outputs, Resources any
	CheckResults       any `json:"check_results"`
}

func parseSnapshot(document []byte) *snapshot {
	var s snapshot
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if decoder.Decode(&s) != nil || s.Resources == nil {
		return nil
	}
	// Terraform writes these two lists in any order.
	for _, resource := range asList(s.Resources) {
		for _, instance := range asList(tfplan.Part(resource, "instances")) {
			sortList(tfplan.Part(instance, "sensitive_attributes"))
		}
	}
	sortList(s.CheckResults)
	return &s
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

func sortList(value any) {
	slices.SortFunc(asList(value), func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}

// GlanceAt looks into a plan file.
func GlanceAt(planFile string) Glance {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return Glance{}
	}
	defer func() { _ = archive.Close() }()
	plan, planErr := fs.ReadFile(archive, "tfplan")
	state, stateErr := fs.ReadFile(archive, "tfstate")
	if planErr != nil || stateErr != nil {
		return Glance{}
	}
	fields := decode(plan)
	return Glance{isIdle(plan), len(fields[fieldDrift]) > 0, fields, parseSnapshot(state)}
}

// Start returns the version of the state that the plan was made from, where that is known.
func (g Glance) Start() (tfstate.Version, bool) {
	if g.refreshed == nil {
		return tfstate.Version{}, false
	}
	return tfstate.Version{Lineage: g.refreshed.Lineage, Serial: g.refreshed.Serial}, true
}

// Keeps reports whether applying the plan would surely leave a stored state as it is. Even
// an idle plan saves refreshed values, upgraded schemas and each resource's provider.
func (g Glance) Keeps(state []byte) bool {
	return g.Idle && g.refreshed != nil && g.refreshed.Lineage != "" &&
		reflect.DeepEqual(g.refreshed, parseSnapshot(state))
}

// Field numbers in planfile.proto, which Terraform and OpenTofu share.
const (
	fieldVersion, fieldResource, fieldOutput = 1, 3, 4
	fieldChange, fieldAddress, fieldPrevious = 9, 13, 14
	fieldOutputChange                        = 2
	fieldDrift, fieldApplyable               = 18, 25
	fieldDeposed, fieldAction                = 7, 1
	knownVersion                             = 3
)

// The fields of a plan, and of one change, that do nothing by being there. The others hold
// an error, an action, an import or deferred work, or come from a later release.
var (
	inertInPlan   = []protowire.Number{1, 2, 3, 4, 5, 6, 13, 14, 15, 16, 17, 18, 19, 21, 22, 26, 28}
	inertInChange = []protowire.Number{2, 3, 4, 7, 8}
)

func isIdle(document []byte) bool {
	plan := decode(document)
	if !plan.hasOnly(inertInPlan) || plan.text(fieldVersion) != string(rune(knownVersion)) {
		return false
	}
	for _, entry := range plan[fieldResource] {
		resource := decode(entry)
		previous := resource.text(fieldPrevious)
		if !resource.isNoOp(fieldChange) || (previous != "" && previous != resource.text(fieldAddress)) {
			return false
		}
	}
	return !slices.ContainsFunc(plan[fieldOutput], func(entry []byte) bool {
		return !decode(entry).isNoOp(fieldOutputChange)
	})
}

// outlined has the actions that an outline may hold, by their number in the file.
var outlined = map[string]tfjson.Action{"": tfjson.ActionNoop, "\x01": tfjson.ActionCreate, "\x03": tfjson.ActionUpdate}

// Outline lists what a plan creates and updates. It is nil if the plan does anything else, or finds anything gone.
func (g Glance) Outline() *tfplan.Plan {
	if !g.plan.hasOnly(append([]protowire.Number{fieldApplyable}, inertInPlan...)) ||
		g.plan.text(fieldVersion) != string(rune(knownVersion)) {
		return nil
	}
	var changes []tfplan.Change
	for i, entry := range slices.Concat(g.plan[fieldResource], g.plan[fieldDrift]) {
		resource := decode(entry)
		change, previous := decode([]byte(resource.text(fieldChange))), resource.text(fieldPrevious)
		action, isPlain := outlined[change.text(fieldAction)]
		address, err := addr.Parse(resource.text(fieldAddress))
		if !isPlain || err != nil || !change.hasOnly(append([]protowire.Number{fieldAction}, inertInChange...)) ||
			len(resource[fieldChange]) != 1 || resource.text(fieldDeposed) != "" ||
			(previous != "" && previous != resource.text(fieldAddress)) {
			return nil
		}
		if i < len(g.plan[fieldResource]) && action != tfjson.ActionNoop {
			changes = append(changes, tfplan.Change{Address: address, Change: &tfjson.Change{Actions: tfjson.Actions{action}}})
		}
	}
	plan := tfplan.Of(changes...)
	plan.IsOutline, plan.Acts, plan.Drifted = true, !g.Idle, g.Drifted
	return plan
}

// message is a protobuf message's values by field. It is nil for one that is damaged.
type message map[protowire.Number][][]byte

func decode(document []byte) message {
	fields := message{}
	for len(document) > 0 {
		number, kind, length := protowire.ConsumeField(document)
		if length < 0 {
			return nil
		}
		value := document[protowire.SizeTag(number):length]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		fields[number], document = append(fields[number], value), document[length:]
	}
	return fields
}

func (m message) text(field protowire.Number) string { return string(bytes.Join(m[field], nil)) }

func (m message) hasOnly(fields []protowire.Number) bool {
	for field := range m {
		if !slices.Contains(fields, field) {
			return false
		}
	}
	return m != nil
}

// isNoOp relies on protobuf leaving out an action of 0, which is no-op.
func (m message) isNoOp(field protowire.Number) bool {
	return len(m[field]) == 1 && decode(m[field][0]).hasOnly(inertInChange)
}
