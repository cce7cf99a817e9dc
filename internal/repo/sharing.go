package repo

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// stateName tells one state from another before backend_inputs have values.
type stateName struct {
	// Location has a star for what those give, and inputs has them. It is empty if they play no part.
	backend.Location
	inputs string
}

// nameState returns nil where something other than backend_inputs is unknown.
func (l *Root) nameState() *stateName {
	config, err := l.Backend()
	stars := map[string]cty.Value{}
	for _, input := range l.BackendInputs {
		stars[input.Variable.Value] = cty.StringVal("*")
	}
	workspace := l.CurrentWorkspace()
	location, unknown := config.With(stars).Locate(workspace, l.Dir, l.Env.Get)
	if err != nil || unknown != nil {
		return nil
	} else if len(stars) > 0 && location != config.Sketch(workspace, l.Dir, l.Env.Get) {
		return &stateName{location, l.backendInputsText()}
	}
	return &stateName{Location: location}
}

func (l *Root) backendInputsText() string {
	return strings.Join(lists.Sorted(lists.Map(l.BackendInputs, settings.Input.String)), ";")
}

// sharesState reports whether the files show that. Different inputs may have one value, which only a run can see.
func (l *Root) sharesState(other *Root) bool {
	return l.state != nil && other.state != nil && l.state.inputs == other.state.inputs && l.state.Is(other.state.Location)
}

// findSharers makes one fault of the roots that write each state.
func (r *Repo) findSharers() {
	var firsts []*Root
	alike, sharers := map[string][]*Root{}, map[*Root][]*Root{}
	for _, member := range lists.Where(r.Roots, func(l *Root) bool { return l.state != nil }) {
		id := member.state.inputs + member.state.Key
		if i := slices.IndexFunc(alike[id], member.sharesState); i >= 0 {
			firsts, sharers[alike[id][i]] = append(firsts, alike[id][i]), append(sharers[alike[id][i]], member)
		}
		alike[id] = append(alike[id], member)
	}
	for _, first := range lists.Distinct(firsts) {
		all := append([]*Root{first}, sharers[first]...)
		text := SameState(first, all[1], first.SketchedLocation())
		if len(all) > 2 {
			text += ". So do " + lists.Some(Names(all[2:]))
		}
		r.faults = append(r.faults, fault{note{"same state", first.Name, text}, all, anySelected(all)})
	}
}

// SameState says that two roots write one state.
func SameState(a, b *Root, state backend.Location) string {
	text := fmt.Sprintf("the roots %s (%s) and %s (%s) both write the state %s, so each would destroy what the other "+
		"creates. Give each a workspace or backend_config in stages.yaml, as `tfstage adopt` may",
		a.Name, a.backendPlace(), b.Name, b.backendPlace(), sketch.Show(state.String()))
	if a.ExportCommand+b.ExportCommand != "" && state.Server == "" {
		text += ". If export_command gives each its own server, name that in export too, without secrets"
	}
	return text
}

func (l *Root) backendPlace() string {
	switch block := l.Graph.Root.Backend; {
	case l.Entry != nil && l.Entry.Path.Place != "":
		return l.Entry.Name.Place
	case block != nil:
		return path.Join(l.Path, tfconfig.Place(block.Header))
	}
	return l.Path
}
