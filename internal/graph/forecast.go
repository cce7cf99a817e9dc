package graph

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/lists"
)

// Forecast is how a first apply is likely to be staged, judged from the files alone.
type Forecast struct {
	// Stages has the resources that can first be planned in each stage.
	Stages [][]*Node
	Gates  []ForecastGate
}

// ForecastGate is a gate that a first apply may meet.
type ForecastGate struct {
	*Gate
	// Stage is the first stage, counted from 1, in which the gate is settled.
	Stage int
	// Certain is false when the value may be known early enough to need no stage.
	Certain bool
	// Causes are the reads that may be unknown.
	Causes []Read
}

// Forecast works out the stages for an empty state. Only certain gates start a
// stage.
func (g *Graph) Forecast() Forecast {
	f := forecaster{gates: map[*Node][]ForecastGate{}, stages: map[*Node]int{}, verdicts: map[string]likelihood{}}
	for _, node := range g.Nodes {
		if node.Kind == Provider && (node.Policy.Tolerant || len(node.Users)+len(g.Uninstalled) == 0) {
			continue
		}
		for _, gate := range node.Gates() {
			if judged := f.judge(gate); len(judged.Causes) > 0 {
				f.gates[node] = append(f.gates[node], judged)
			}
		}
	}
	var forecast Forecast
	for _, node := range g.Nodes {
		stage := f.stageOf(node)
		for _, gate := range f.gates[node] {
			gate.Stage = f.settledIn(gate)
			forecast.Gates = append(forecast.Gates, gate)
		}
		if node.IsTargetable() {
			for len(forecast.Stages) < stage {
				forecast.Stages = append(forecast.Stages, nil)
			}
			forecast.Stages[stage-1] = append(forecast.Stages[stage-1], node)
		}
	}
	return forecast
}

// likelihood says whether a value is unknown during the first plan.
type likelihood int

const (
	known likelihood = iota
	possiblyUnknown
	surelyUnknown
)

type forecaster struct {
	gates    map[*Node][]ForecastGate
	stages   map[*Node]int
	verdicts map[string]likelihood
}

func (f forecaster) judge(gate *Gate) ForecastGate {
	judged := ForecastGate{Gate: gate, Causes: slices.Clone(gate.Unread)} // their outputs may be known or not
	for _, read := range gate.Sources() {
		// A provider waits for its sources whether or not the value is known.
		verdict := surelyUnknown
		switch gate.Kind {
		case ProviderGate:
		case FileGate:
			verdict = possiblyUnknown
		default:
			verdict = f.verdict(read)
		}
		if verdict != known {
			judged.Causes = append(judged.Causes, read)
			judged.Certain = judged.Certain || verdict == surelyUnknown
		}
	}
	return judged
}

func (f forecaster) verdict(read Read) likelihood {
	switch {
	case read.SizeOnly || read.Role == Precedes:
		return known
	case read.Role == Postpones:
		return surelyUnknown
	case len(read.Path) == 0 || IsWild(read.Path[0]):
		return possiblyUnknown
	}
	verdict := f.attribute(read.Node, read.Path[0])
	if read.Loose || read.Chosen {
		verdict = min(verdict, possiblyUnknown)
	}
	return verdict
}

// attribute judges an attribute by the expression that sets it. One that the
// block does not set is taken to be the provider's to compute.
func (f forecaster) attribute(resource *Node, name string) likelihood {
	id := resource.String() + "." + name
	if verdict, seen := f.verdicts[id]; seen {
		return verdict
	}
	f.verdicts[id] = possiblyUnknown // stands while a cycle is followed
	exprs := []hclsyntax.Expression{resource.Block.Expr(name)}
	verdict := known
	switch {
	case resource.Address.Type == "pool_leases":
		exprs = expressionsOf(resource.Block.Body) // it computes everything during plan
	case resource.Address.Type == "aws_acm_certificate" && name == "domain_validation_options":
		verdict = possiblyUnknown // the provider plans their domain names
	case exprs[0] == nil:
		verdict = surelyUnknown
	}
	for _, read := range TraceOf(resource, exprs...).Sources() {
		verdict = max(verdict, min(f.verdict(read), possiblyUnknown))
	}
	f.verdicts[id] = verdict
	return verdict
}

func (f forecaster) stageOf(node *Node) int {
	if stage, seen := f.stages[node]; seen {
		return stage
	}
	f.stages[node] = 1 // stands while a cycle is followed
	stage := 1
	for _, dep := range node.Deps {
		stage = max(stage, f.stageOf(dep))
	}
	for _, gate := range f.gates[node] {
		if gate.Certain {
			stage = max(stage, f.settledIn(gate))
		}
	}
	f.stages[node] = stage
	return stage
}

func (f forecaster) settledIn(gate ForecastGate) int {
	return slices.Max(lists.Map(gate.Causes, func(read Read) int { return f.stageOf(read.Node) })) + 1
}
