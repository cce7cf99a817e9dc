package planner

import (
	"errors"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/stage"
)

func TestHomes(t *testing.T) {
	const bucket, code = "aws_s3_bucket.b", "resource \"aws_s3_bucket\" \"b\" {}\nresource \"s_x\" \"rest\" {}\n"
	const deleted, created = "plan => " + bucket + ` delete "before": {"bucket": "n"}`, ` create "after": {"bucket": "n"}`
	housing := func(housed stage.Housed, empty bool, more ...func(*Snapshot)) func(*Snapshot) {
		return func(s *Snapshot) {
			housed.IsEmpty = func() (bool, error) { return empty, nil }
			s.Name, s.Homes = "own", map[homes.Home][]stage.Housed{{Kind: homes.S3Bucket, Name: "n"}: {housed}}
			for _, set := range more {
				set(s)
			}
		}
	}
	own, other, refused := stage.Housed{Root: "own"}, stage.Housed{Root: "other"}, "refused: holds a state"
	outside := func(s *Snapshot) { s.Outside, s.Targets = "s3:n/k", sample.Addresses(bucket) }
	stray := func(housed stage.Housed, name string, err error) stage.Housed {
		housed.StrayWorkspace = func() (string, error) { return name, err }
		return housed
	}
	removed := steps("destroy " + bucket + " => " + bucket + ` delete "before": {"bucket": "n"}`)
	destroy := func(s *Snapshot) { s.Mode, s.Targets = stage.Destroy, sample.Addresses(bucket) }
	remade := steps("plan => " + bucket + created + "; " + bucket + " vanished")
	play(t, map[string]scene{
		"own":            {code: code, with: housing(own, false), steps: steps(deleted), want: refused, says: "-bootstrap"},
		"another root's": {code: code, with: housing(other, false), steps: steps(deleted), want: refused, says: "root other"},
		"emptied":        {code: code, with: housing(other, true), steps: steps(deleted), want: "final:"},
		"another workspace": {
			code: code, with: housing(stray(other, "prod", nil), true), steps: steps(deleted), want: refused,
			says: `workspace "prod" of root other`,
		},
		"another workspace, in the plan of a destroy": {
			code: code, with: housing(stray(other, "prod", nil), false, destroy), steps: removed, want: refused, says: `"prod"`,
		},
		"another workspace of its own": {
			code: code, with: housing(stray(own, "prod", nil), true, outside, destroy), steps: removed, want: refused,
			says: `workspace "prod" of root own`,
		},
		"workspaces unreadable": {
			code: code, with: housing(stray(other, "", errors.New("denied")), true), steps: steps(deleted), want: refused,
			says: "denied",
		},
		"workspaces emptied": {code: code, with: housing(stray(other, "", nil), true), steps: steps(deleted), want: "final:"},
		"a namesake": {
			code: code, with: housing(stage.Housed{Root: "other", Maker: "third"}, false), steps: steps(deleted), want: "final:",
		},
		"vanished": {code: code, with: housing(other, false), steps: remade, want: refused, says: "may be lost"},
		"made again": {
			code: code, with: housing(other, false, func(s *Snapshot) { s.MayBootstrap = true }), steps: remade, want: "final:",
		},
		"first stage": {
			code: code, with: housing(own, true, outside), steps: steps("plan " + bucket + " => " + bucket + created),
			want: "bootstrap: s_x.rest",
		},
		"the backend goes last": {
			code: code, steps: steps("destroy s_x.rest => s_x.rest delete"), want: "bootstrap:", says: "goes last",
			with: housing(own, false, func(s *Snapshot) {
				s.KeepsBackend, s.Mode, s.Targets = true, stage.Destroy, sample.Addresses("s_x.rest")
			}),
		},
		"another name": {
			code: code, with: housing(own, true, outside), want: refused,
			steps: steps("plan " + bucket + " => " + bucket + ` create "after": {"bucket": "x"}`),
		},
	})
}

func TestErasedState(t *testing.T) {
	update := func(before, after, want string) scene {
		return scene{
			code: `resource "consul_key_prefix" "p" {}`, want: want,
			with: func(s *Snapshot) {
				s.Homes = map[homes.Home][]stage.Housed{{Kind: homes.ConsulKey, Name: "s/app"}: {{Root: "app"}}}
			},
			steps: steps(`plan => consul_key_prefix.p update "before": {"path_prefix": "s/", "subkeys": {` + before +
				`}}, "after": {"path_prefix": "s/", "subkeys": {` + after + `}}`),
		}
	}
	const refused = "refused: holds a state"
	play(t, map[string]scene{
		"removed":       update(`"app": "x"`, ``, refused),
		"overwritten":   update(`"app": "x"`, `"app": "y"`, refused),
		"a workspace's": update(`"app-env:prod": "x"`, ``, refused),
		"another key":   update(`"apple": "x"`, ``, "final:"),
		"written again": update(`"app": "x", "apple": "x"`, `"app": "x"`, refused),
	})
}

func TestOverwrittenState(t *testing.T) {
	const name, refused = `{"bucket": "b", "key": "app"}`, "refused: holds a state"
	const created, deleted = `create "after": ` + name, `delete "before": ` + name
	const tagged = `update "before": ` + name + `, "after": ` + name
	const uploaded = tagged + `, "after_unknown": {"version_id": true}`
	stateOf := func(root string, empty bool, err error) func(*Snapshot) {
		return func(s *Snapshot) {
			s.Name, s.MayHoldHome = "own", true
			s.Homes = map[homes.Home][]stage.Housed{{Kind: homes.Object, Name: "s3:b/app"}: {
				{Root: root, IsEmpty: func() (bool, error) { return empty, err }},
			}}
		}
	}
	own, other := stateOf("own", false, nil), stateOf("other", false, nil)
	selected := func(beside string, applies bool) func(*Snapshot) {
		return func(s *Snapshot) {
			stateOf("other", true, nil)(s)
			for _, housed := range s.Homes {
				housed[0].RunsBeside = func(root string) bool { return root == beside }
			}
			s.Applies = applies
		}
	}
	planned := func(with func(*Snapshot), change, want, says string) scene {
		return scene{
			code: `resource "aws_s3_object" "o" {}`, with: with, steps: steps("plan => aws_s3_object.o " + change),
			want: want, says: says,
		}
	}
	unattended := func(key, more, want string, asked []string) scene {
		return scene{
			code: "resource \"aws_s3_object\" \"o\" {\nbucket = s_x.a.id\nkey = " + key + "\n}\n" +
				"resource \"s_x\" \"a\" {}\n" + more,
			with: func(s *Snapshot) { other(s); s.Execution = InOneProcess }, steps: asked, want: want,
		}
	}
	looks := steps("plan => aws_s3_object.o " + created)
	const imported = "import {\nto = aws_s3_object.o\nid = \"b/app\"\n}"
	play(t, map[string]scene{
		"created":       planned(other, created, refused, "root other, which is not empty"),
		"uploaded":      planned(other, uploaded, refused, "would be updated"),
		"deleted":       planned(other, deleted, refused, "`removed` block"),
		"tagged":        planned(other, tagged, "final:", ""),
		"forgotten":     planned(other, `forget "before": `+name, "final:", ""),
		"empty":         planned(stateOf("other", true, nil), deleted, "final:", ""),
		"side by side":  planned(selected("own", true), created, refused, "at the same time"),
		"in order":      planned(selected("third", true), created, "final:", ""),
		"only planned":  planned(selected("own", false), created, "final:", ""),
		"unreadable":    planned(stateOf("other", true, errors.New("denied")), created, refused, "denied"),
		"own, uploaded": planned(own, uploaded, refused, "own state"),
		"own, replaced": planned(own, `delete,create "before": `+name, refused, "own state"),
		"own, created":  planned(own, created, "final:", ""),
		"own, deleted":  planned(own, deleted, "final:", ""),
		"own, on Consul": {
			code: `resource "consul_keys" "k" {}`, want: refused, says: "own state",
			steps: steps(`plan => consul_keys.k create "after": {"key": [{"path": "app"}]}`),
			with: func(s *Snapshot) {
				s.Name, s.Homes = "own", map[homes.Home][]stage.Housed{{Kind: homes.Object, Name: "consul:app"}: {{Root: "own"}}}
			},
		},
		"the key fits":   unattended(`"app"`, "", refused, looks),
		"it may fit":     unattended("s_x.a.id", "", refused, looks),
		"it is imported": unattended(`"index.html"`, imported, refused, looks),
		"another key":    unattended(`"index.html"`, "", "unplanned:", nil),
	})
}

func TestRecheckKeepsStates(t *testing.T) {
	housed := []stage.Housed{{Root: "app", IsEmpty: func() (bool, error) { return false, nil }}}
	snapshot := Snapshot{Graph: sample.Graph(t, "#")}
	snapshot.Homes = map[homes.Home][]stage.Housed{
		{Kind: homes.S3Bucket, Name: "n"}: housed, {Kind: homes.ConsulKey, Name: "s/app"}: housed,
		{Kind: homes.Object, Name: "s3:n/app"}: housed,
	}
	for plan, want := range map[string]string{
		`aws_s3_bucket.b delete "before": {"bucket": "n"}`:                                    "serves the state of root app",
		`aws_s3_object.o delete "before": {"bucket": "n", "key": "app"}`:                      "holds the state of root app",
		`aws_s3_bucket.b delete "before": {"bucket": "logs"}`:                                 "",
		`consul_key_prefix.p update "before": {"path_prefix": "s/", "subkeys": {"app": "x"}}`: "would erase",
	} {
		fixture.Error(t, Recheck(snapshot, &script{}, &stage.Stage{Plan: sample.Plan(plan)}, nil), want)
	}
}

func TestWorkspacesAreListedOncePerCheck(t *testing.T) {
	listed := 0
	housed := []stage.Housed{{
		Root: "app", IsEmpty: func() (bool, error) { return true, nil },
		StrayWorkspace: func() (string, error) { listed++; return "", nil },
	}}
	snapshot := Snapshot{Graph: sample.Graph(t, "#")}
	snapshot.Homes = map[homes.Home][]stage.Housed{
		{Kind: homes.S3Bucket, Name: "n"}: housed, {Kind: homes.LockTable, Name: "l"}: housed,
	}
	plan := sample.Plan(`aws_s3_bucket.b delete "before": {"bucket": "n"}; ` +
		`aws_dynamodb_table.l delete "before": {"name": "l"}`)
	for _, want := range []int{1, 2} { // a later check does not trust an earlier one
		fixture.Error(t, Recheck(snapshot, &script{}, &stage.Stage{Plan: plan}, nil), "")
		fixture.Equal(t, listed, want)
	}
}

func TestOutlineHidesNoErasure(t *testing.T) {
	inv := sample.Inventory(t, `resource "s_x" "a" {}`, "", stage.Selection{})
	for _, c := range []struct {
		change        string
		housed, taken bool
	}{
		{"aws_s3_object.o create", true, false},
		{"aws_s3_object_copy.o update", true, false},
		{"kubernetes_secret.o update", true, true}, // no state is in a secret
		{"consul_key_prefix.p update", false, true},
		{"consul_key_prefix.p update", true, false},
		{"consul_key_prefix.p create", true, true},
		{"s_x.a update", true, true},
		{"aws_s3_object.o update", false, true},
	} {
		s := &search{inv: inv}
		if s.Graph, s.TakesOutline = inv.Graph, true; c.housed {
			s.Homes = map[homes.Home][]stage.Housed{{Kind: homes.Object, Name: "s3:b/app"}: {{Root: "app"}}}
		}
		fixture.Equal(t, []any{c.change, outlineFor(s, &draft{goal: whole})(sample.Plan(c.change))}, []any{c.change, c.taken})
	}
}
