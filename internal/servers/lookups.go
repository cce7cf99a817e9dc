package servers

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/naming"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// AskOfLookups is Ask for the servers that only data sources name, such as those of another root. It finds the
// providers whose address the state has, and a plan no longer got. One that waits counts too, since the stage
// would store the empty answer. A user who gives targets is taken to know.
func AskOfLookups(q Question, d *stage.Draft) error {
	if len(q.Targets) > 0 {
		return nil
	}
	var cases []*Case
	for _, gate := range q.Gates {
		reads := addressLookups(q, gate)
		had, found := lists.Find(reads, func(read graph.Read) bool {
			return slices.ContainsFunc(q.Covered(read), func(o *tfstate.Object) bool { return gives(o.Values(), read.Path) })
		})
		if !found || slices.ContainsFunc(reads, func(r graph.Read) bool { return mayGive(d, r) }) {
			continue
		}
		// A written address may be a mere placeholder, so it counts only while all the objects stay.
		objects := q.ObjectsOn(gate)
		isMeant := slices.ContainsFunc(written(q, gate, reads), isAddress) && allStay(q, objects)
		if len(objects) > 0 && !isMeant {
			cases = append(cases, storedCase(q, gate, blank, had.String(), objects))
		}
	}
	return judge(q, cases, &Answer{})
}

// addressLookups returns the reads that give a provider its address, if data sources give all of it.
func addressLookups(q Question, gate *graph.Gate) []graph.Read {
	reads := lists.Where(gate.Reads, func(read graph.Read) bool {
		return read.Locates() && naming.IsLocation(read.Setting) && !isArgument(read) && !isUnset(q, read)
	})
	isOwn := func(setting graph.Setting) bool {
		return naming.IsLocation(setting.Name) &&
			!slices.ContainsFunc(reads, func(read graph.Read) bool { return read.Setting == setting.Name })
	}
	if slices.ContainsFunc(reads, func(read graph.Read) bool { return read.Node.Kind != graph.Data }) ||
		slices.ContainsFunc(gate.Node.Settings(), isOwn) || len(gate.Servers()) > 0 {
		return nil
	}
	return reads
}

func allStay(q Question, objects []*tfstate.Object) bool {
	return q.Mode != stage.Destroy && lists.All(objects, func(o *tfstate.Object) bool {
		return q.PresenceOf(o.Address, true) == inventory.Configured
	})
}

func isAddress(value cty.Value) bool {
	text, _ := eval.Text(value)
	return text != ""
}

// isUnset reports whether a read is of a variable, or a part of one, that is null or empty.
func isUnset(q Question, read graph.Read) bool {
	if read.Node.Kind != graph.Variable {
		return false
	}
	document, err := eval.ToJSON(q.Values.Of(read.Node))
	return err == nil && isEmptyAt(tfplan.Decoded(document), read.Path)
}

// isArgument tells what a data source is given from what it gives.
func isArgument(read graph.Read) bool {
	return slices.ContainsFunc(read.Via, (*graph.Node).IsTargetable)
}

// mayGive also holds for a data source that the plan leaves for the apply to read.
func mayGive(d *stage.Draft, read graph.Read) bool {
	for instance, values := range d.Answers(read.Node.Address) {
		if address, err := addr.Parse(instance); err != nil || (read.Covers(address) && gives(values, read.Path)) {
			return true
		}
	}
	return slices.ContainsFunc(d.Plan.Covered(read), func(c tfplan.Change) bool { return c.Actions.Read() })
}

// gives reports whether a part of an object is neither missing, null nor empty.
func gives(values any, path graph.Path) bool {
	// A state stores an attribute that may have any type along with its type.
	if len(path) > 0 && slices.Equal(tfplan.Names(tfplan.Part(values, path[0])), []string{"type", "value"}) {
		path = slices.Concat(path[:1], graph.Path{"value"}, path[1:])
	}
	return !isEmptyAt(values, path)
}

func isEmptyAt(value any, path graph.Path) bool {
	return len(tfplan.Leaves(tfplan.Select(value, path))) == 0
}
