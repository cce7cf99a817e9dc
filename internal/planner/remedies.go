package planner

import (
	"cmp"
	"regexp"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// Trouble is a plan or an apply that failed.
type Trouble struct {
	Snapshot
	Errors []*tfdiag.Diagnostic
	// Applying is nil where a plan failed.
	Applying *stage.Stage
	// Tried has the remedies that this stage has had so far.
	Tried map[RemedyKind]int
	// Attempts and Patterns are those of `retry` in stages.yaml.
	Attempts int
	Patterns []*regexp.Regexp
}

// RemedyKind says what to do before the stage is planned again.
type RemedyKind string

// The kinds, as the report spells them.
const (
	NewToken   RemedyKind = "token"
	OneProcess RemedyKind = "tunnel"
	Await      RemedyKind = "wait"
	Retry      RemedyKind = "retry"
)

// Remedy is what may help.
type Remedy struct {
	Kind RemedyKind
	// Awaited is set for Await.
	stage.Awaited
	// Cause is a phrase of tfstage's or a pattern of the user's, and so holds no secret.
	Cause string
}

// Cure returns a remedy if every error has one, and else nil.
func Cure(t Trouble) *Remedy {
	var first *Remedy
	for _, d := range t.Errors {
		var found *Remedy
		for i := 0; found == nil && i < len(remedies); i++ {
			found = remedies[i](t, d)
		}
		if found == nil {
			return nil
		}
		first = cmp.Or(first, found)
	}
	return first
}

// suspects returns the providers that an error may come from.
func suspects(g *graph.Graph, d *tfdiag.Diagnostic) []*graph.Node {
	if node := atFault(g, d); node != nil {
		return []*graph.Node{node.Provider}
	}
	if blocks := lists.Where(g.Providers(), graph.SetOf(g.At(d.File, d.Line)...).Has); len(blocks) > 0 {
		return blocks
	}
	return g.Providers()
}

func lookupsBehind(t Trouble, d *tfdiag.Diagnostic) []graph.Read {
	return lists.FlatMap(lists.FlatMap(suspects(t.Graph, d), (*graph.Node).Gates), (*graph.Gate).Lookups)
}

// expiredToken is for a token that a data source gave the plan, and that did not last until the apply.
func expiredToken(t Trouble, d *tfdiag.Diagnostic) *Remedy {
	if t.Applying == nil || t.Tried[NewToken] > 0 || !d.Is(tfdiag.Denied) ||
		lists.All(lookupsBehind(t, d), graph.Read.Locates) {
		return nil
	}
	return &Remedy{Kind: NewToken, Cause: d.Phrase(tfdiag.Denied)}
}

// closedTunnel is for an address from a data source that served the plan and not the apply.
// With a new server that is more likely a slow start, unless the data source opens a tunnel or runs a program.
// A known tunnel gets here when its provider has no change, which Terraform configures all the same.
func closedTunnel(t Trouble, d *tfdiag.Diagnostic) *Remedy {
	isNew := serverStarting(t, d) != nil
	if t.Applying == nil || t.Applying.InOneProcess || t.Tried[OneProcess] > 0 || !d.Is(tfdiag.Unreachable) ||
		!slices.ContainsFunc(lookupsBehind(t, d), func(read graph.Read) bool {
			return read.Locates() && (!isNew || isTunnel(read) || read.Node.Address.Type == "external")
		}) {
		return nil
	}
	return &Remedy{Kind: OneProcess, Cause: d.Phrase(tfdiag.Unreachable)}
}

func serverStarting(t Trouble, d *tfdiag.Diagnostic) *Remedy {
	if !d.Is(tfdiag.Unreachable) || d.Is(tfdiag.Denied) {
		return nil
	}
	for _, server := range awaited(t.Snapshot) {
		if slices.Contains(suspects(t.Graph, d), server.Provider) {
			return &Remedy{Kind: Await, Awaited: server, Cause: d.Phrase(tfdiag.Unreachable)}
		}
	}
	return nil
}

func passingFailure(t Trouble, d *tfdiag.Diagnostic) *Remedy {
	cause := d.Phrase(tfdiag.Passing)
	if i := slices.IndexFunc(t.Patterns, d.Matches); i >= 0 {
		cause = t.Patterns[i].String()
	}
	if cause == "" || t.Tried[Retry]+1 >= t.Attempts {
		return nil
	}
	return &Remedy{Kind: Retry, Cause: cause}
}

// awaited lists the providers whose servers this run has made or changed, in this root or one before it.
func awaited(s Snapshot) []stage.Awaited {
	var found []stage.Awaited
	for _, provider := range s.Graph.Providers() {
		if len(s.Applied)+len(s.Fresh) == 0 || provider.Policy.ReadyTimeout == 0 || !provider.HasAddress() {
			continue
		}
		gate := provider.Gates()[0]
		changed := lists.Where(graph.NodesOf(gate.Sources()), s.wasApplied)
		i := slices.IndexFunc(s.Fresh, func(u stage.Upstream) bool {
			return u.Node == nil || slices.ContainsFunc(gate.Reads, func(read graph.Read) bool { return u.Meets(read, nil) })
		})
		if len(changed) > 0 {
			found = append(found, stage.Awaited{Provider: provider, Server: addr.Listed(graph.AddressesOf(changed))})
		} else if i >= 0 {
			found = append(found, stage.Awaited{Provider: provider, Server: "the server of root " + s.Fresh[i].Root})
		}
	}
	return found
}

// awaitedBy keeps those that a draft is going to configure.
func awaitedBy(s *search, d *draft) []stage.Awaited {
	return lists.Where(awaited(s.Snapshot), func(a stage.Awaited) bool {
		isTargeted := func(target addr.Address) bool { return graph.Upstream(s.Graph.Select(target)...)[a.Provider] }
		return !s.deferred[a.Provider] && s.Mode == stage.Normal &&
			(len(d.request.Targets) == 0 || slices.ContainsFunc(d.request.Targets, isTargeted))
	})
}
