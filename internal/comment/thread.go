package comment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"tfstage.internal/tfstage/internal/forge"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/record"
	"tfstage.internal/tfstage/internal/report"
)

// Thread is the comment of one request.
type Thread struct {
	forge   forge.Forge
	request forge.Request
	// commit is the one that the job plans, or whose review it applies.
	commit string
	// Settle is how long another job may take between reading the comment and writing it.
	Settle time.Duration
}

const settle, mostTries = 2 * time.Second, 12

// OfOpen is for a job that plans a request.
func OfOpen(ctx context.Context, f forge.Forge) (*Thread, error) {
	request, commit, err := f.Open(ctx)
	return &Thread{f, request, commit, settle}, err
}

// OfMerged is for a job that applies one.
func OfMerged(ctx context.Context, f forge.Forge) (*Thread, error) {
	request, err := f.Merged(ctx)
	return &Thread{f, request, request.Head, settle}, err
}

// found is the comment as it stands. Where it does not count, content is nil and why says so.
type found struct {
	forge.Comment
	content *contentV1
	why     string
	// extra has those that other jobs made at the same moment.
	extra []forge.Comment
}

func (t *Thread) read(ctx context.Context) (f found, err error) {
	for range mostTries {
		if f, err = t.readOnce(ctx); !errors.Is(err, forge.ErrChanged) {
			break
		}
	}
	return f, err
}

func (t *Thread) readOnce(ctx context.Context) (found, error) {
	all, err := t.forge.Comments(ctx, t.request.Number)
	all = lists.Where(all, func(c forge.Comment) bool { return strings.HasPrefix(c.Body, opening) })
	if err != nil || len(all) == 0 {
		return found{why: "has no comment that tfstage wrote"}, err
	}
	slices.SortFunc(all, func(a, b forge.Comment) int { return cmp.Compare(a.ID, b.ID) })
	f := found{Comment: all[0], extra: all[1:]}
	editor, err := t.forge.OtherEditor(ctx, f.Comment)
	switch content, damage := parse(f.Body); {
	case editor != "":
		f.why = "has a comment of tfstage's that " + editor + " has edited"
	case damage != nil:
		f.why = fmt.Sprintf("has a comment of tfstage's that cannot be read (%v)", damage)
	case content.Commit != t.commit:
		f.why = fmt.Sprintf("was last planned at commit %.12s, and ended at %.12s", content.Commit, t.commit)
	default:
		f.content = content
	}
	return f, err
}

// Reviewed returns the record of the request's last commit.
func (t *Thread) Reviewed(ctx context.Context) (record.Record, error) {
	f, err := t.read(ctx)
	if err != nil {
		return nil, err
	} else if f.content == nil {
		return nil, fmt.Errorf("request %d %s, so nothing is approved. Nothing was changed", t.request.Number, f.why)
	}
	return f.content.Record, nil
}

// ErrSuperseded says that a newer commit has its own job.
var ErrSuperseded = errors.New("the request has a newer commit")

// Publish puts a plan's roots in the comment, beside those of other jobs for the same commit.
func (t *Thread) Publish(ctx context.Context, sections []report.Section, reviewed record.Record) error {
	isOwn := func(id string) bool {
		return slices.ContainsFunc(sections, func(s report.Section) bool { return s.Name == id })
	}
	return t.update(ctx, func(f found) (*contentV1, error) {
		if now, _, err := t.forge.Open(ctx); err != nil || now.Head != t.commit {
			return nil, cmp.Or(err, ErrSuperseded)
		} else if f.ID == 0 && len(sections) == 0 {
			return nil, nil
		}
		c := cmp.Or(f.content, &contentV1{FormatVersion: version, Commit: t.commit})
		c.Roots = append(lists.Except(c.Roots, func(r rootV1) bool { return isOwn(r.ID) }), lists.Map(sections, rootOf)...)
		c.Record = append(lists.Except(c.Record, func(r record.Root) bool { return isOwn(r.ID) }), reviewed...)
		slices.SortFunc(c.Roots, func(a, b rootV1) int { return strings.Compare(a.ID, b.ID) })
		slices.SortFunc(c.Record, func(a, b record.Root) int { return strings.Compare(a.ID, b.ID) })
		return c, nil
	})
}

// AddResults says in the comment how each root's apply ended.
func (t *Thread) AddResults(ctx context.Context, roots []report.Root) error {
	return t.update(ctx, func(f found) (*contentV1, error) {
		if f.content == nil {
			return nil, nil
		}
		for _, root := range roots {
			i := slices.IndexFunc(f.content.Roots, func(r rootV1) bool { return r.ID == root.Name })
			if i < 0 && !root.Status.Succeeded() {
				i, f.content.Roots = len(f.content.Roots), append(f.content.Roots, rootV1{ID: root.Name})
			}
			if i >= 0 && (!f.content.Roots[i].Quiet || !root.Status.Succeeded()) {
				f.content.Roots[i].Quiet = false
				f.content.Roots[i].Result = strings.TrimSuffix(
					fmt.Sprintf("**%s**: %s", root.Label(), report.Escaped(fmt.Sprintf("%.300s", root.Reason))), ": ")
			}
		}
		return f.content, nil
	})
}

// update writes until its edit has lasted. No forge has a conditional write, so another job may
// write over it from what it read just before. A root that is lost all the same is not approved.
func (t *Thread) update(ctx context.Context, edit func(found) (*contentV1, error)) error {
	for tries := range mostTries {
		f, err := t.read(ctx)
		if err != nil {
			return err
		}
		for _, extra := range f.extra {
			_ = t.forge.Delete(ctx, t.request.Number, extra.ID) // the job that made it may have been first
		}
		before := f.content.fingerprint()
		content, err := edit(f)
		if err != nil || content == nil || (content.fingerprint() == before && tries > 0) {
			return err
		}
		if f.Body, err = content.render(t.forge.MaxComment()); err == nil {
			err = t.forge.Write(ctx, t.request.Number, f.Comment)
		}
		if err != nil {
			return err
		}
		select {
		case <-time.After(t.Settle + rand.N(t.Settle*time.Duration(tries)+1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.New("other jobs keep writing over the comment")
}

// fingerprint is the same however the comment has been cut to fit.
func (c *contentV1) fingerprint() string {
	if c == nil {
		return ""
	}
	document, _ := json.Marshal([]any{c.Roots, c.Record.Pooled()}) // both have been JSON, or are about to be
	return string(document)
}
