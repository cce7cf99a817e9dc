package stage

import (
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
)

// diagnose sorts a failed plan's errors into blocks, which a stage may cure, and
// errors that none can.
func (r *round) diagnose(trailer []runner.Message, plan *tfplan.Plan) (blocks []block, fatal []runner.Message, err error) {
	for _, message := range trailer {
		if !message.IsError() {
			continue
		}
		var found []block
		if kind, isGate := gateKindOf(message.Diagnostic); isGate {
			if found, err = r.failedGates(kind, message.Diagnostic, plan); err != nil {
				return nil, nil, err
			}
		} else if mayLackDependency(message.Diagnostic) {
			found = r.failedResources(message.Diagnostic, plan)
		}
		for i := range found {
			if _, isGate := gateKindOf(message.Diagnostic); !isGate || isMissingFile(message.Diagnostic) {
				found[i].guess = &message
			}
		}
		if blocks = append(blocks, found...); len(found) == 0 {
			fatal = append(fatal, message)
		}
	}
	return blocks, fatal, nil
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// gateKindOf recognises Terraform's own words for a value that is unknown. The
// same summaries are used for sensitive and for invalid values.
func gateKindOf(d *runner.Diagnostic) (graph.GateKind, bool) {
	unknown := containsAny(d.Detail, "cannot be determined until apply", "known only after apply", "known until apply", "known until the apply", "must be known")
	switch summary := strings.ToLower(d.Summary); {
	case isMissingFile(d):
		return graph.FileGate, true
	case !unknown:
		return "", false
	case summary == "invalid count argument":
		return graph.CountGate, true
	case summary == "invalid enabled argument":
		return graph.EnabledGate, true
	case summary == "invalid for_each argument", summary == "invalid for_each set argument":
		return graph.ForEachGate, true
	default:
		return graph.ImportGate, strings.Contains(summary, "import")
	}
}

func isMissingFile(d *runner.Diagnostic) bool {
	return containsAny(d.Summary, "Invalid function argument", "Error in function call") &&
		containsAny(d.Detail, "no file exists", "no such file", "cannot find the file", "cannot find the path")
}

// failedGates finds the gates that an error is about. It has a place and no
// address, so every call of a module is a suspect.
func (r *round) failedGates(kind graph.GateKind, d *runner.Diagnostic, plan *tfplan.Plan) ([]block, error) {
	var unplanned, partlyPlanned, untraced []block
	var unsettled error
	for _, node := range r.graph.At(d.File, d.Line) {
		for _, gate := range node.Gates() {
			sameKind := gate.Kind == kind || (gate.Kind == graph.ImportGate && kind == graph.ForEachGate)
			atLine := gate.Range.Filename == d.File && gate.Range.Start.Line <= d.Line && d.Line <= gate.Range.End.Line
			if !sameKind || !atLine || r.blocked[node] || !r.isWithin(node) || (gate.FreshUnknown != "" && kind != graph.FileGate) {
				continue
			}
			b, found, err := r.pendingSources(gate, plan)
			switch {
			case err != nil:
				unsettled = err
			case found && r.wasPlanned(node, plan):
				partlyPlanned = append(partlyPlanned, b)
			case found:
				unplanned = append(unplanned, b)
			default:
				untraced = append(untraced, r.pendingBehind(gate, plan)...)
			}
		}
	}
	// Should that clear one too many, the next plan fails again and names it.
	for _, blocks := range [][]block{unplanned, partlyPlanned} {
		if len(blocks) > 0 {
			return blocks, nil
		}
	}
	if unsettled != nil {
		return nil, unsettled
	}
	return untraced, nil
}

// pendingBehind is the last resort for a gate whose reads are all known. A function
// or a type conversion can make a whole value unknown for the sake of one part.
func (r *round) pendingBehind(gate *graph.Gate, plan *tfplan.Plan) []block {
	needs := slices.DeleteFunc(gate.Behind(), func(node *graph.Node) bool {
		return node == gate.Node || r.wasApplied(node) || !slices.ContainsFunc(plan.For(node.Address), func(c tfplan.Change) bool { return tfplan.UnknownAt(c.Change, nil) })
	})
	if len(needs) > 0 && gate.Fresh == "" {
		return []block{{node: gate.Node, needs: needs, reason: fmt.Sprintf("%s is known once %s is applied.", gate, listed(nodeAddresses(needs)))}}
	}
	if awaited, ok := r.upstreamAbove(gate.Node); ok {
		return []block{{node: gate.Node, reason: fmt.Sprintf("%s is known once %s.", gate, awaited)}}
	}
	return nil
}

// upstreamAbove says which other root's change a node of a preview depends on, if any.
func (r *round) upstreamAbove(node *graph.Node) (string, bool) {
	above := graph.Upstream(node)
	for _, upstream := range r.Upstream {
		if above[upstream.Node] {
			return fmt.Sprintf("root %s is applied, which changes its output %q", upstream.Root, upstream.Output), true
		}
	}
	return "", false
}

func (r *round) wasPlanned(node *graph.Node, plan *tfplan.Plan) bool {
	if node.Kind != graph.Call && !node.IsTargetable() {
		return false
	}
	return slices.ContainsFunc(r.graph.Select(node.Address), func(n *graph.Node) bool { return len(plan.For(n.Address)) > 0 })
}

// pendingSources returns the block for a gate that reads something about to change.
func (r *round) pendingSources(gate *graph.Gate, plan *tfplan.Plan) (b block, found bool, err error) {
	if reason, waits := r.awaitsUpstream(gate, tfplan.UnknownAt); waits {
		return block{node: gate.Node, reason: reason}, true, nil
	}
	b.node = gate.Node
	var unknownFound bool
	for _, read := range gate.Sources() {
		for _, change := range plan.For(read.Node.Address) {
			if !change.Alters() || !read.Covers(change.Address) {
				continue
			}
			unknown := read.Role == graph.Postpones || tfplan.UnknownAt(change.Change, read.Path)
			if r.applied[change.Address.String()] || isReplacedEveryRun(read.Node, change) {
				if unknown {
					err = neverSettles(gate, read, change)
				}
				continue
			}
			if !unknown && gate.Kind != graph.FileGate {
				continue
			}
			if !unknownFound {
				b.reason = reasonFor(gate, read, change.Address.String(), verb(change), unknown)
			}
			unknownFound, b.needs = true, append(b.needs, read.Node)
		}
	}
	if unknownFound {
		return b, true, nil
	}
	// A data source may be put off for a reason that its reads do not show.
	for _, read := range gate.Reads {
		if read.Node.Kind == graph.Data && err == nil && slices.ContainsFunc(plan.For(read.Node.Address), func(c tfplan.Change) bool { return c.Actions.Read() }) {
			b.needs = slices.DeleteFunc(pendingAbove(read.Node, plan), r.wasApplied)
			b.reason = fmt.Sprintf("%s reads %s, which cannot be read until what it depends on is applied.", gate, read)
			return b, len(b.needs) > 0 || len(r.Upstream) > 0, nil
		}
	}
	return b, false, err
}

// mayLackDependency reports whether an error may come from a provider that did not
// find something on its server. Terraform's own rules never do.
func mayLackDependency(d *runner.Diagnostic) bool {
	return (d.Address != "" || d.File == "") && !containsAny(strings.ToLower(d.Summary),
		"cannot be destroyed", "condition failed", "invalid", "unsupported", "missing required", "conflicting", "cycle", "moved resource", "state lock")
}

// failedResources finds the resources that an error is about, if each has a
// dependency that is still to be applied.
func (r *round) failedResources(d *runner.Diagnostic, plan *tfplan.Plan) []block {
	var suspects []*graph.Node
	if address, err := addr.Parse(d.Address); err == nil && r.graph.Resource(address) != nil {
		node := r.graph.Resource(address)
		// An error that points at one argument says that the argument is wrong.
		if header := node.Range(); d.File == "" || (d.File == header.Filename && d.Line == header.Start.Line) {
			suspects = append(suspects, node)
		}
	} else if d.Address == "" {
		suspects = r.frontier(plan)
	}
	var blocks []block
	for _, node := range suspects {
		needs := slices.DeleteFunc(r.pendingDependencies(node, plan), r.wasApplied)
		awaited, _ := r.upstreamAbove(node)
		if len(needs) > 0 {
			awaited = listed(nodeAddresses(needs)) + " is applied"
		}
		if awaited == "" || graph.IsLogical(node.Provider.Source) && node.Kind == graph.Managed {
			return nil
		}
		reason := fmt.Sprintf("%s (%s) cannot be planned yet, and is tried again once %s.", node, tfconfig.Place(node.Range()), awaited)
		blocks = append(blocks, block{node: node, reason: reason, needs: needs})
	}
	return blocks
}

// pendingDependencies leaves out what only a node's provider depends on: a server
// that has an unrelated update pending is no reason to expect a cure.
func (r *round) pendingDependencies(node *graph.Node, plan *tfplan.Plan) []*graph.Node {
	own := graph.Reach(node.Deps, func(dep *graph.Node) []*graph.Node {
		if dep.Kind == graph.Provider {
			return nil
		}
		return dep.Deps
	})
	return slices.DeleteFunc(pendingAbove(node, plan), func(above *graph.Node) bool { return !own[above] })
}

// frontier returns the resources where a failed plan stopped: those that it lacks
// although it has everything that they depend on.
func (r *round) frontier(plan *tfplan.Plan) []*graph.Node {
	missing := slices.DeleteFunc(r.ready().Sorted(), func(node *graph.Node) bool {
		return node.Kind != graph.Managed || node.IsOrphan() || len(plan.For(node.Address)) > 0 || r.isSwitchedOff(node)
	})
	var users []*graph.Node
	for _, node := range missing {
		users = append(users, node.Users...)
	}
	behind := graph.Downstream(users...)
	return slices.DeleteFunc(missing, func(node *graph.Node) bool { return behind[node] })
}

func nodeAddresses(nodes []*graph.Node) []addr.Address {
	addresses := make([]addr.Address, len(nodes))
	for i, node := range nodes {
		addresses[i] = node.Address
	}
	return addresses
}

// listed names a few addresses in a sentence.
func listed(addresses []addr.Address) string {
	const most = 5
	text := strings.Join(addr.Strings(addresses[:min(len(addresses), most)]), ", ")
	if len(addresses) > most {
		text += fmt.Sprintf(" and %d more", len(addresses)-most)
	}
	return text
}
