package planner

import (
	"regexp"
	"testing"
	"time"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/review"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
)

const withToken = `resource "s_server" "main" {}
data "s_login" "main" {}
provider "p" {
  host  = s_server.main.url
  token = data.s_login.main.token
}
resource "p_object" "web" {}
`

func TestTies(t *testing.T) {
	const code = `resource "local_file" "f" {}
provider "p" { config_path = "f" }
resource "p_object" "web" {}`
	const stored, look = "local_file.f p_object.web", "guard local_file.f => local_file.f "
	tied := func(mode stage.Mode) func(*Snapshot) {
		return func(s *Snapshot) {
			s.Mode = mode
			file := s.Graph.Root.Node("local_file.f")
			s.Graph.Root.Node("p_object.web").Provider.Tie(&graph.Tie{Kind: graph.ByFile, Resource: file})
		}
	}
	missing := look + "create; local_file.f vanished"
	reviewed := func(s *Snapshot) { tied(stage.Destroy)(s); s.KeptPermit = review.DefaultPermit() }
	const standIn = "guard stand-in local_file.f => local_file.f vanished"
	const noStandIn = "guard stand-in local_file.f => no stand-in"
	const moved, old = code + "\nmoved {\nfrom = p_object.old\nto = p_object.web\n}", "local_file.f p_object.old"
	play(t, map[string]scene{
		"file first": {
			code: code, with: tied(stage.Normal), steps: steps("plan local_file.f => local_file.f create"),
			want: "ordinary: p_object.web",
		},
		"restored for a destroy": {
			code: code, stored: stored, with: tied(stage.Destroy), want: "restoring: local_file.f p_object.web",
			steps: steps(missing, "plan local_file.f => local_file.f create"),
		},
		"a refresh looks for it before the provider does": {
			code: code, stored: stored, with: tied(stage.RefreshOnly), want: "final: p_object.web",
			steps: steps(look+"vanished", "refresh-only local_file.f => local_file.f vanished"),
		},
		"and goes on where it is there": {
			code: code, stored: stored, with: tied(stage.RefreshOnly), want: "final:",
			steps: steps("guard local_file.f =>", "refresh-only =>"),
		},
		"only a refresh writes it again": {
			code: code + "\n" + `resource "s_x" "other" {}`, stored: stored, want: "ordinary: p_object.web s_x.other",
			with:  func(s *Snapshot) { tied(stage.Normal)(s); s.NoRefresh = true },
			steps: steps(missing, "plan local_file.f => local_file.f create"),
		},
		"restoring changes nothing else": {
			code: code + "\nresource \"s_x\" \"a\" {}", stored: stored, with: tied(stage.Destroy), want: "refused: missing file",
			steps: steps(missing, "plan local_file.f => local_file.f create; s_x.a create"),
		},
		"a review is told of the deletions after it is restored": {
			code: code, stored: stored, with: reviewed, want: "restoring: local_file.f p_object.web", says: "half done",
			steps: steps(missing, "plan local_file.f => local_file.f create"),
		},
		"and after the objects": {
			code: code, stored: stored, with: reviewed, want: "emptying: local_file.f", says: "half done",
			steps: steps(look+"no-op", "destroy => local_file.f delete; p_object.web delete",
				"destroy p_object.web => p_object.web delete"),
		},
		"no move is recorded without it": {
			code: moved, stored: old, with: tied(stage.Normal), steps: steps(standIn + "; local_file.f create"),
			want: "refused: unrecorded move",
		},
		"nor by a refresh": {
			code: moved, stored: old, with: tied(stage.RefreshOnly), steps: steps(standIn), want: "refused: unrecorded move",
		},
		"a refresh that only looks leaves the moved object out": {
			code: moved, stored: old, with: func(s *Snapshot) { tied(stage.RefreshOnly)(s); s.OnlyLooks = true },
			steps: steps(standIn, "refresh-only stand-in local_file.f => local_file.f vanished"), want: "final: p_object.web",
		},
		"with no stand-in, the record of a move looks for it": {
			code: moved, stored: old, with: tied(stage.Normal), want: "refused: unrecorded move",
			steps: steps(noStandIn, "refresh-only local_file.f p_object.old p_object.web => local_file.f vanished"),
		},
		"and so does a whole refresh": {
			code: moved, stored: old, with: tied(stage.RefreshOnly), want: "refused: unrecorded move",
			steps: steps(noStandIn, "refresh-only => local_file.f vanished"),
		},
		"which goes on where it is there": {
			code: moved, stored: old, with: tied(stage.RefreshOnly), steps: steps(noStandIn, "refresh-only =>"), want: "final:",
		},
		"another's move is recorded before it is restored": {
			code: code + "\nresource \"s_x\" \"new\" {}\nmoved {\nfrom = s_x.old\nto = s_x.new\n}", stored: stored + " s_x.old",
			with: tied(stage.Destroy), steps: steps(standIn+"; local_file.f create", "refresh-only s_x.new s_x.old =>"),
			want: "moves: p_object.web local_file.f s_x.new",
		},
		"objects go first": {
			code: code, stored: stored, with: tied(stage.Destroy), want: "emptying: local_file.f",
			steps: steps(look+"no-op", "destroy => local_file.f delete; p_object.web delete",
				"destroy p_object.web => p_object.web delete"),
		},
	})
}

func TestServesOthers(t *testing.T) {
	const code = "resource \"s_server\" \"main\" {}\noutput \"host\" { value = s_server.main.url }"
	serving := func(objects string) func(*Snapshot) {
		return func(s *Snapshot) {
			s.Served = []stage.Served{{
				Output: "host", Root: "app", Objects: func() ([]addr.Address, error) { return sample.Addresses(objects), nil },
			}}
		}
	}
	replaced := steps("plan => s_server.main delete,create ?")
	play(t, map[string]scene{
		"in use":  {code: code, with: serving("p_object.web"), steps: replaced, want: "refused: serves another root"},
		"empty":   {code: code, with: serving(""), steps: replaced, want: "final:"},
		"updated": {code: code, with: serving("p_object.web"), steps: steps("plan => s_server.main update"), want: "final:"},
	})
}

func TestCure(t *testing.T) {
	isNew := func(t *Trouble) { after("s_server.main create")(&t.Snapshot) }
	applying := func(t *Trouble) { t.Applying = &stage.Stage{} }
	inOneProcess := func(t *Trouble) { t.Applying = &stage.Stage{InOneProcess: true} }
	tunnel := sample.Graph(t, `resource "s_server" "main" {}
data "s_tunnel" "main" { to = s_server.main.url }
provider "p" { host = data.s_tunnel.main.local_host }
resource "p_object" "web" {}`)
	tunnelled := func(t *Trouble) { t.Graph = tunnel }
	retrying := func(t *Trouble) { t.Attempts, t.Patterns = 2, []*regexp.Regexp{regexp.MustCompile("quota")} }
	tried := func(t *Trouble) { t.Tried = map[RemedyKind]int{NewToken: 1, Retry: 1} }
	type with []func(*Trouble)
	for name, c := range map[string]struct {
		errors []string
		with   with
		want   RemedyKind
	}{
		"new server":       {steps("connection refused"), with{isNew}, Await},
		"untouched server": {steps("connection refused"), with{applying, retrying}, ""},
		"closed tunnel":    {steps("connection refused"), with{tunnelled, isNew, applying}, OneProcess},
		"open tunnel":      {steps("connection refused"), with{tunnelled, isNew, inOneProcess}, Await},
		"wrong password":   {steps("401 Unauthorized"), with{isNew}, ""},
		"old token":        {steps("401 Unauthorized"), with{applying}, NewToken},
		"new token too":    {steps("401 Unauthorized"), with{applying, tried}, ""},
		"not asked for":    {steps("429 Too Many Requests"), nil, ""},
		"throttled":        {steps("429 Too Many Requests"), with{retrying}, Retry},
		"user's pattern":   {steps("over quota"), with{retrying}, Retry},
		"out of attempts":  {steps("over quota"), with{retrying, tried}, ""},
		"one lasting":      {steps("over quota", "bad name"), with{retrying}, ""},
	} {
		trouble := Trouble{Snapshot: Snapshot{Graph: sample.Graph(t, withToken)}}
		for _, provider := range append(trouble.Graph.Providers(), tunnel.Providers()...) {
			provider.Policy.ReadyTimeout = time.Minute
		}
		for _, text := range c.errors {
			trouble.Errors = append(trouble.Errors, &tfdiag.Diagnostic{Error: true, Address: "p_object.web", Summary: text})
		}
		for _, change := range c.with {
			change(&trouble)
		}
		var got RemedyKind
		if remedy := Cure(trouble); remedy != nil {
			got = remedy.Kind
		}
		fixture.Equal(t, name+": "+string(got), name+": "+string(c.want))
	}
}
