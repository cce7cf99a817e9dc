package planner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// simulation is a Terraform with a cloud of its own. Each resource has an unknown url until
// it is made, and is replaced when its version or its input changes.
type simulation struct {
	t         *testing.T
	graph     *graph.Graph
	resources []*simulated
	// drafts has the plans that may be applied.
	drafts map[string]*tfplan.Plan
}

type simulated struct {
	address string
	line    int
	// input, server and counted are what its argument, its provider and its count read.
	input, server, counted *simulated
	// version is what the files ask for, and stored what the state has. It is 0 for none.
	version, stored int
	// made counts its creations, and on those of its server and input when it was last made.
	made int
	on   [2]int
}

func (r *simulated) basis() (counts [2]int) {
	for i, source := range []*simulated{r.server, r.input} {
		if source != nil {
			counts[i] = source.made
		}
	}
	return counts
}

// mayWait reports whether a gate can defer it.
func (r *simulated) mayWait() bool {
	return r != nil && (r.server != nil || r.counted != nil || r.input.mayWait())
}

func (r *simulated) instance() string {
	if r.counted != nil {
		return r.address + "[0]"
	}
	return r.address
}

func simulate(t *testing.T, random *rand.Rand) *simulation {
	s, code := &simulation{t: t, drafts: map[string]*tfplan.Plan{}}, ""
	earlier := func(oneIn int) *simulated {
		if len(s.resources) == 0 || random.IntN(oneIn) > 0 {
			return nil
		}
		return s.resources[random.IntN(len(s.resources))]
	}
	for i := range 2 + random.IntN(8) {
		r := &simulated{
			address: fmt.Sprint("s_x.r", i), input: earlier(2), server: earlier(2), counted: earlier(4), version: 1,
		}
		body := ""
		if r.server != nil {
			code += fmt.Sprintf("provider \"s\" {\nalias = \"r%d\"\nhost = %s.url\n}\n", i, r.server.instance())
			body += fmt.Sprintf("provider = s.r%d\n", i)
		}
		if r.input != nil {
			body += "in = " + r.input.instance() + ".url\n"
		}
		if r.counted != nil {
			body = "count = length(" + r.counted.instance() + ".url)\n" + body
		}
		r.line, s.resources = strings.Count(code, "\n")+2, append(s.resources, r)
		code += fmt.Sprintf("resource \"s_x\" \"r%d\" {\n%s}\n", i, body)
	}
	t.Log(code)
	s.graph = sample.Graph(t, code)
	return s
}

func (*simulation) Console(string) json.RawMessage   { return nil }
func (*simulation) HasSettings(tfconfig.Source) bool { return true }

func (s *simulation) State() (*tfstate.State, error) {
	stored := ""
	for _, r := range s.resources {
		if r.stored > 0 {
			stored += r.instance() + " "
		}
	}
	return sample.State(s.graph, stored), nil
}

func (s *simulation) Plan(request stage.Request) (*stage.Draft, error) {
	if len(s.drafts) > 500 {
		s.t.Fatal("the run does not end")
	}
	var targets []*graph.Node
	for _, target := range request.Targets {
		targets = append(targets, s.graph.Select(target)...)
	}
	d, included := &stage.Draft{File: fmt.Sprint(len(s.drafts))}, graph.Upstream(targets...)
	changes, pending, skipped := "", map[*simulated]bool{}, map[*simulated]bool{}
	for _, r := range s.resources {
		action := "no-op"
		switch {
		case len(request.Targets) > 0 && !included[s.graph.Root.Node(r.address)], skipped[r.input], skipped[r.server],
			skipped[r.counted]:
			skipped[r] = true
			continue
		case pending[r.server]:
			s.t.Fatalf("%s: the provider of %s is configured with an unknown host", requestText(request), r.address)
		case pending[r.counted]:
			skipped[r], d.Failed = true, true
			d.Trailer = append(d.Trailer, failure(fmt.Sprint(r.line, " - Invalid count argument", unknown)))
			continue
		case r.stored == 0, r.on[0] != r.basis()[0] && !request.NoRefresh: // it went with its server
			action = "create ?"
		case r.stored != r.version || pending[r.input] || r.on[1] != r.basis()[1]:
			action = "delete,create ?"
		}
		changes, pending[r] = changes+r.instance()+" "+action+";", action != "no-op"
	}
	d.Plan = sample.Plan(changes)
	if d.HasChanges, s.drafts[d.File] = d.Plan.Acts, nil; !d.Failed && !request.Guard {
		s.drafts[d.File] = d.Plan
	}
	return d, nil
}

// run applies every stage, and holds each against the first, as a saved plan would be.
func (s *simulation) run(minimal bool) {
	snapshot := Snapshot{Graph: s.graph, Values: eval.Root(s.graph, eval.Inputs{}), Minimal: minimal}
	snapshot.Mode = stage.Normal
	var first *stage.Stage
	for final := false; !final; {
		next, err := Next(snapshot, s)
		if fixture.Error(s.t, err, ""); s.drafts[next.PlanFile] != next.Plan {
			s.t.Fatal("the stage is a guard plan, a failed plan, or not the plan in its file")
		}
		if first = cmp.Or(first, next); next != first {
			everything := review.Permit{review.Create, review.Update, review.Delete}
			fixture.Error(s.t, review.Approval{Deferred: first.Deferred()}.Admit(next.Plan, everything, nil), "")
		}
		for _, r := range s.resources {
			if !next.Plan.Alters(sample.Addresses(r.address)[0]) {
				if r.stored > 0 && r.on != r.basis() && !r.mayWait() {
					s.t.Fatalf("%s is held back, and outlives %s, which it uses", r.address, r.input.address)
				}
				continue
			}
			if snapshot.Applied[r.address] || slices.Contains(addr.Strings(next.Deferred()), r.address) {
				s.t.Fatalf("%s is made twice, or although it is deferred", r.address)
			}
			r.made, r.stored, r.on = r.made+1, r.version, r.basis()
		}
		snapshot.Record(next)
		final = next.Final
	}
	fixture.Equal(s.t, fixture.Must(s.Plan(stage.Request{})).HasChanges, false)
}

// TestRandomRuns checks that every run ends settled, that no provider gets unknown settings,
// that deletions keep their order, that nothing happens twice, and that nothing is applied which was
// neither shown nor deferred.
func TestRandomRuns(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := simulate(t, random)
			for range 3 {
				s.run(random.IntN(2) == 0)
				for range 1 + random.IntN(2) {
					s.resources[random.IntN(len(s.resources))].version++
				}
			}
		})
	}
}
