package planner

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfstate"
)

// script is a Terraform that gives set answers to the requests that it expects.
type script struct {
	t     *testing.T
	state *tfstate.State
	// steps are each "REQUEST => CHANGES [! ERROR]...", or "REQUEST => no stand-in".
	steps []string
}

func (s *script) State() (*tfstate.State, error) { return s.state, nil }
func (*script) Console(string) json.RawMessage   { return nil }
func (*script) HasSettings(tfconfig.Source) bool { return true }

func requestText(r stage.Request) string {
	words := []string{strings.Replace(string(r.Mode), "normal", "plan", 1)}
	if r.Guard {
		words[0] = "guard"
	}
	if r.NoRefresh {
		words = append(words, "stale")
	}
	if r.MinimalRefresh {
		words = append(words, "minimal")
	}
	if r.State != nil {
		words = append(words, "stand-in")
	}
	for _, gate := range r.SwitchedOff {
		words = append(words, "without "+gate.Node.String())
	}
	for _, node := range r.CreateFirst {
		words = append(words, "first "+node.String())
	}
	return strings.Join(append(words, addr.Strings(r.Targets)...), " ")
}

func (s *script) Plan(request stage.Request) (*stage.Draft, error) {
	s.t.Helper()
	if len(s.steps) == 0 {
		s.t.Fatalf("one plan too many: %s", requestText(request))
	}
	want, answer, _ := strings.Cut(s.steps[0], " =>")
	if s.steps = s.steps[1:]; requestText(request) != want {
		s.t.Fatalf("asked for %q, want %q", requestText(request), want)
	}
	if answer == " no stand-in" {
		return nil, stage.ErrNoStandIn
	}
	parts := strings.Split(answer, "!")
	d := &stage.Draft{File: "file", Plan: sample.Plan(parts[0]), Failed: len(parts) > 1}
	for _, text := range parts[1:] {
		d.Trailer = append(d.Trailer, failure(text))
	}
	d.HasChanges, d.Answers = d.Plan.Acts, func(block addr.Address) map[string]any {
		answers := map[string]any{}
		for _, object := range s.state.Objects {
			if block.Contains(object.Address) && !slices.ContainsFunc(d.Plan.Vanished, object.Address.Equal) {
				answers[object.Address.String()] = object.Values()
			}
		}
		return answers
	}
	return d, nil
}

// failure reads "LINE ADDRESS SUMMARY", in which 0 and - stand for none.
func failure(text string) tfdiag.Message {
	fields := strings.SplitN(strings.TrimSpace(text), " ", 3)
	d := &tfdiag.Diagnostic{
		Error: true, Line: fixture.Must(strconv.Atoi(fields[0])), Address: strings.Trim(fields[1], "-"),
	}
	if d.Summary, d.Detail, _ = strings.Cut(fields[2], ": "); d.Line > 0 {
		d.File = "main.tf"
	}
	return tfdiag.Message{Diagnostic: d}
}

// scene is one search, and how it ends.
type scene struct {
	code, stored string
	with         func(*Snapshot)
	steps        []string
	// want is "KIND: DEFERRED...", "refused: CAUSE" or "failed: SUMMARY...". says is in its text.
	want, says string
}

func play(t *testing.T, scenes map[string]scene) {
	t.Helper()
	for name, c := range scenes {
		t.Run(name, func(t *testing.T) {
			g := sample.Graph(t, c.code)
			snapshot := Snapshot{Graph: g, Values: eval.Root(g, eval.Inputs{}), Selection: stage.Selection{Mode: stage.Normal}}
			if c.with != nil {
				c.with(&snapshot)
			}
			tf := &script{t, sample.State(g, c.stored), c.steps}
			got, text := ending(Next(snapshot, tf))
			if fixture.Equal(t, []any{got, tf.steps}, []any{c.want, []string{}}); !strings.Contains(text, c.says) {
				t.Errorf("it says %q, want %q in that", text, c.says)
			}
		})
	}
}

func ending(next *stage.Stage, err error) (summary, text string) {
	if refusal := (*stage.Refusal)(nil); errors.As(err, &refusal) {
		return "refused: " + string(refusal.Cause), err.Error()
	}
	if err != nil {
		summary = "failed:"
		for _, d := range tfdiag.FailureIn(err).Errors() {
			summary += " " + d.Summary
		}
		return summary, ""
	}
	kind := string(next.Kind)
	if next.PlanFile == "" {
		kind = "unplanned"
	} else if next.Final {
		kind = "final"
	}
	text = fmt.Sprint(next.Waits, next.Notes, next.Warnings, " stale:", next.Unevaluated)
	return strings.Join(append([]string{kind + ":"}, addr.Strings(next.Deferred())...), " "), text
}

func in(mode stage.Mode) func(*Snapshot) { return func(s *Snapshot) { s.Mode = mode } }
func by(e Execution) func(*Snapshot)     { return func(s *Snapshot) { s.Execution = e } }

func after(changes string) func(*Snapshot) {
	return func(s *Snapshot) { s.Record(&stage.Stage{Kind: stage.Ordinary, Plan: sample.Plan(changes)}) }
}
