package settings

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"tfstage.internal/tfstage/internal/addr"
)

// Move takes objects from one root's state to another's.
type Move struct {
	From, To End
	Place    string
}

// End is an address in a root.
type End struct {
	Root    string
	Address addr.Address
}

func (e End) String() string { return e.Root + ":" + e.Address.String() }

// String is the move as an entry of the list.
func (m Move) String() string {
	return fmt.Sprintf("{ from: %q, to: %q }", m.From, m.To)
}

func (p *parser) move(node *yaml.Node) Move {
	move, before := Move{Place: p.place(node)}, len(p.problems)
	p.object(node, fields{"from": into(&move.From, p.end), "to": into(&move.To, p.end)})
	switch from, to := move.From.Address, move.To.Address; {
	case len(p.problems) > before:
	case move.From.Root == "" || move.To.Root == "":
		p.fail(node, "a move has from and to")
	case move.From.Root == move.To.Root:
		p.fail(node, "both ends are in root %s; within one root, use a moved block", move.To.Root)
	case from.IsModule() != to.IsModule() || from.Type != to.Type || from.Mode != addr.Managed || to.Mode != addr.Managed:
		p.fail(node, "a move is between two modules, or two resources of one type")
	}
	return move
}

// end tries each colon, since a root's name and a key may both hold one.
func (p *parser) end(node *yaml.Node) End {
	text := p.word(node)
	for i, letter := range text {
		if letter == ':' && i > 0 {
			if address, err := addr.Parse(text[i+1:]); err == nil {
				return End{text[:i], address}
			}
		}
	}
	p.fail(node, "an end of a move is written ROOT:ADDRESS, not %q", text)
	return End{}
}
