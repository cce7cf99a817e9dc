package settings

import (
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/suggest"
)

type parser struct {
	name     string
	problems []error
}

type fields map[string]func(*yaml.Node)

func (p *parser) place(node *yaml.Node) string { return fmt.Sprintf("%s:%d", p.name, node.Line) }

func (p *parser) fail(node *yaml.Node, format string, args ...any) {
	p.problems = append(p.problems, Text{Place: p.place(node)}.Errorf(format, args...))
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries visits a mapping's own keys, then those that "<<" merges into it.
func (p *parser) entries(node *yaml.Node, each func(key, value *yaml.Node)) {
	seen := map[string]bool{}
	for pending := []*yaml.Node{node}; len(pending) > 0; pending = pending[1:] {
		mapping := resolved(pending[0])
		if mapping.Kind != yaml.MappingNode {
			if mapping.Tag != "!!null" {
				p.fail(mapping, "expected keys and values here")
			}
			continue
		}
		own := map[string]bool{}
		for pair := range slices.Chunk(mapping.Content, 2) {
			key, value := pair[0], resolved(pair[1])
			switch {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				pending = append(pending, value.Content...)
			case key.Tag == "!!merge":
				pending = append(pending, value)
			case own[key.Value]:
				p.fail(key, "%q is given twice", key.Value)
			case !seen[key.Value]:
				each(key, value)
			}
			own[key.Value], seen[key.Value] = true, true
		}
	}
}

func (p *parser) object(node *yaml.Node, known fields) {
	p.entries(node, func(key, value *yaml.Node) {
		if read, ok := known[key.Value]; !ok {
			p.fail(key, "unknown key %q.%s", key.Value, suggest.Nearest(key.Value, lists.Keys(known)))
		} else if value.Tag != "!!null" {
			read(value)
		}
	})
}

// text takes a scalar as it was typed, so that version: 1.10 stays "1.10".
func (p *parser) text(node *yaml.Node) Text {
	if node = resolved(node); node.Kind != yaml.ScalarNode || node.Tag == "!!null" || node.Value == "" {
		p.fail(node, "expected one value here")
	}
	return Text{node.Value, p.place(node)}
}

func (p *parser) word(node *yaml.Node) string { return p.text(node).Value }

func (p *parser) list(node *yaml.Node) []Text { return p.texts(node, nil) }

func (p *parser) texts(node *yaml.Node, check func(string) error) []Text {
	if node.Kind != yaml.SequenceNode {
		p.fail(node, "expected a list here, such as [a, b]")
		return nil
	}
	texts := make([]Text, len(node.Content))
	for i, item := range node.Content {
		if texts[i] = p.text(item); check != nil && texts[i].Value != "" {
			if err := check(texts[i].Value); err != nil {
				p.fail(item, "%v", err)
			}
		}
	}
	return texts
}

func (p *parser) flag(node *yaml.Node, name string) (value *bool) {
	if node.Decode(&value) != nil {
		p.fail(node, "%s must be true or false", name)
	}
	return value
}

func (p *parser) duration(node *yaml.Node) time.Duration {
	text := p.word(node)
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		p.fail(node, "%q is not a duration such as 30s or 10m", text)
	}
	return duration
}

// asList lets one value stand for a list of it.
func asList(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
}

// into is the field that reads a value and stores it.
func into[T any](target *T, read func(*yaml.Node) T) func(*yaml.Node) {
	return func(n *yaml.Node) { *target = read(n) }
}
