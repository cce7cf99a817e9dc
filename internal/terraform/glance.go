package terraform

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/protobuf/encoding/protowire"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Glance is what a plan file tells without starting Terraform and every provider. The
// file's layout is Terraform's own business, so any surprise gives the zero value,
// which vouches for nothing.
type Glance struct {
	// Idle is set when the plan surely changes no resource or output, and runs no action.
	Idle bool
	// Drifted is set when its refresh found a difference, and FoundGone when that may be an object that is gone.
	Drifted, FoundGone bool
	// Start is the version of the state that it was made from, where that is known.
	Start *tfstate.Version

	plan      message
	refreshed *snapshot
	// objects has those of the refreshed state, by block.
	objects func() map[string][]*tfstate.Object
}

type snapshot struct {
	tfstate.Version
	Outputs, Resources any
	CheckResults       any `json:"check_results"`
}

func parseSnapshot(document []byte) *snapshot {
	var s snapshot
	if tfplan.Decode(document, &s) != nil || s.Resources == nil {
		return nil
	}
	// Terraform writes these two lists in any order.
	for _, resource := range tfplan.AsList(s.Resources) {
		for _, instance := range tfplan.AsList(tfplan.Part(resource, "instances")) {
			sortList(tfplan.Part(instance, "sensitive_attributes"))
		}
	}
	sortList(s.CheckResults)
	return &s
}

func sortList(value any) {
	slices.SortFunc(tfplan.AsList(value), func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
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
	drift, mayBeGone := fields[fieldDrift], func(entry []byte) bool { return decode(entry).resourceAction() == "" }
	g := Glance{
		Idle: isIdle(fields), Drifted: len(drift) > 0, FoundGone: slices.ContainsFunc(drift, mayBeGone),
		plan: fields, refreshed: parseSnapshot(state),
	}
	g.objects = sync.OnceValue(func() map[string][]*tfstate.Object {
		parsed, err := tfstate.Parse(state)
		if err != nil {
			return nil
		}
		return lists.Group(parsed.Objects, func(o *tfstate.Object) string { return o.Address.Block().String() })
	})
	if g.refreshed != nil {
		g.Start = &g.refreshed.Version
	}
	return g
}

// answers is the plan's own, also where that has not been read as JSON.
func (g Glance) answers(plan *tfplan.Plan, block addr.Address) map[string]any {
	if g.refreshed == nil || g.objects() == nil {
		return plan.Answers(block)
	}
	answers := map[string]any{}
	for _, object := range g.objects()[block.String()] {
		answers[object.Address.String()] = object.Values()
	}
	return answers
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
	fieldOutputName, fieldOutputChange       = 1, 2
	fieldValues, fieldMsgpack                = 2, 1
	fieldDrift, fieldApplyable               = 18, 25
	fieldDeposed, fieldAction                = 7, 1
	knownVersion                             = "\x03"
)

// The fields of a plan, and of one change, that do nothing by being there. The others hold
// an error, an action, an import or deferred work, or come from a later release.
var (
	inertInPlan   = []protowire.Number{1, 2, 3, 4, 5, 6, 13, 14, 15, 16, 17, 18, 19, 21, 22, 26, 28}
	inertInChange = []protowire.Number{fieldAction, fieldValues, 3, 4, 7, 8}
)

func isIdle(plan message) bool {
	acts := func(entry []byte) bool { return decode(entry).resourceAction() != tfjson.ActionNoop }
	changes := func(entry []byte) bool { return decode(entry).action(fieldOutputChange) != tfjson.ActionNoop }
	return plan.hasOnly(inertInPlan) && plan.text(fieldVersion) == knownVersion &&
		!slices.ContainsFunc(plan[fieldResource], acts) && !slices.ContainsFunc(plan[fieldOutput], changes)
}

// outlined has the actions that an outline may hold, by their number in the file. Protobuf leaves out a 0.
var outlined = map[string]tfjson.Action{"": tfjson.ActionNoop, "\x01": tfjson.ActionCreate, "\x03": tfjson.ActionUpdate}

// Outline lists what a plan creates and updates. It is nil if the plan does anything else, or finds anything gone.
func (g Glance) Outline() *tfplan.Plan {
	known := append(slices.Clip(inertInPlan), fieldApplyable)
	if g.FoundGone || !g.plan.hasOnly(known) || g.plan.text(fieldVersion) != knownVersion {
		return nil
	}
	var changes []tfplan.Change
	for _, entry := range g.plan[fieldResource] {
		resource := decode(entry)
		action := resource.resourceAction()
		address, err := addr.Parse(resource.text(fieldAddress))
		if action == "" || err != nil {
			return nil
		}
		if action != tfjson.ActionNoop {
			changes = append(changes, tfplan.Outlined(address, action))
		}
	}
	plan := tfplan.Of(changes...)
	plan.IsOutline, plan.Acts, plan.Drifted = true, !g.Idle, g.Drifted
	return plan
}

// addOutputTypes gives a plan the types of its partly unknown outputs, which its JSON leaves out.
func (g Glance) addOutputTypes(plan *tfplan.Plan) {
	for _, entry := range g.plan[fieldOutput] {
		fields := decode(entry)
		name, values := fields.text(fieldOutputName), decode([]byte(fields.text(fieldOutputChange)))[fieldValues]
		output, planned := plan.Outputs[name]
		if !planned || output.Type != nil || len(values) == 0 {
			continue
		}
		after := decode(values[len(values)-1]).text(fieldMsgpack)
		if value, err := msgpack.Unmarshal([]byte(after), cty.DynamicPseudoType); err == nil {
			output.Type, _ = ctyjson.MarshalType(value.Type()) // only a capsule fails
			plan.Outputs[name] = output
		}
	}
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

// action is that of the change in a field. It is empty unless an outline may hold it.
func (m message) action(field protowire.Number) tfjson.Action {
	if change := decode([]byte(m.text(field))); len(m[field]) == 1 && change.hasOnly(inertInChange) {
		return outlined[change.text(fieldAction)]
	}
	return ""
}

// resourceAction is empty for an object that is deposed or moves, too.
func (m message) resourceAction() tfjson.Action {
	if address := m.text(fieldAddress); m.text(fieldDeposed) != "" || cmp.Or(m.text(fieldPrevious), address) != address {
		return ""
	}
	return m.action(fieldChange)
}
