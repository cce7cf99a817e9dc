package repo

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
)

// Transfer is all that moves from one root to another.
type Transfer struct {
	From, To *Root
	Moves    []settings.Move
}

// linkMoves lets a name without an environment stand for each, where both ends have it.
func (r *Repo) linkMoves() error {
	r.Transfers = nil
	byStem, pairs := map[string][]*Root{}, map[[2]*Root]*Transfer{}
	for _, member := range r.Roots {
		if byStem[member.Name] = []*Root{member}; member.Described().Stem != member.Name {
			byStem[member.Described().Stem] = append(byStem[member.Described().Stem], member)
		}
	}
	for _, move := range r.Settings.Moves {
		for _, name := range []string{move.From.Root, move.To.Root} {
			if byStem[name] == nil {
				return fmt.Errorf("%s: %w If it has gone since the move was made, remove the entry", move.Place,
					noRoot(name, Names(r.Roots)))
			}
		}
		for _, from := range byStem[move.From.Root] {
			to := byStem[move.To.Root]
			if len(to)+len(byStem[move.From.Root]) > 2 {
				to = lists.Where(to, func(l *Root) bool { return l.Environment() == from.Environment() })
			}
			if len(to) != 1 {
				return fmt.Errorf("%s: %s is not one root in the environment of %s. Name both with theirs", move.Place,
					move.To.Root, from.Name)
			}
			pair := [2]*Root{from, to[0]}
			if pairs[pair] == nil {
				pairs[pair] = &Transfer{From: from, To: to[0]}
				r.Transfers = append(r.Transfers, pairs[pair])
			}
			pairs[pair].Moves = append(pairs[pair].Moves, move)
		}
	}
	return nil
}

// Around opens all the roots near the working folder, and selects that folder's. Dir is then the
// place for a stages.yaml that covers it and another folder: its own, the top of git, or the folder above both.
func Around(options Options, other string) (*Repo, error) {
	near, err := newRepo(options)
	if err != nil {
		return nil, err
	}
	top, err := near.Top()
	for err != nil && other != "" && !disk.Holds(top, other) && top != filepath.Dir(top) {
		top = filepath.Dir(top)
	}
	options.Chdir, options.Selection, options.Variables = cmp.Or(near.Settings.Dir, top), Selection{All: true}, nil
	r, err := Open(options)
	if err != nil {
		return nil, err
	}
	for _, member := range r.Roots {
		if member.Selected = member.Dir == near.Dir; member.Selected && member.broken == nil {
			member.Variables = near.options.Variables
			member.broken = cmp.Or(member.Reload(), member.BadVariables)
		}
		if member.Selected {
			err = cmp.Or(err, member.broken)
		}
	}
	if len(r.Selection()) == 0 {
		return nil, errors.New("this folder is no root. Run the command in one, or put -chdir=DIR before it")
	}
	return r, err
}
