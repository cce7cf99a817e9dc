package homes

import (
	"iter"
	"strings"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfstate"
)

// sort is a home without its name. Only an object has a backend.
type sort struct {
	kind    Kind
	backend string
}

func (h Home) sort() sort   { return sort{h.Kind, h.backend()} }
func (m maker) sort() sort  { return sort{kind: m.kind} }
func (w writer) sort() sort { return sort{Object, w.backend} }

// row is an entry of makers or writers.
type row interface{ sort() sort }

// Sorts has the sorts of home that are in use. What can only name others is not evaluated or
// decoded: a root may have megabytes of manifests.
type Sorts map[sort]bool

// SortsOf returns those of some homes.
func SortsOf(homes iter.Seq[Home]) Sorts {
	sorts := Sorts{}
	for home := range homes {
		sorts[home.sort()] = true
	}
	return sorts
}

// IsMadeBy reports whether a provider, by the type in its source address, can make the home.
func (h Home) IsMadeBy(provider string) bool {
	return offers(makers, provider, h.sort()) || offers(writers, provider, h.sort())
}

func offers[Row row](types map[string]Row, provider string, wanted sort) bool {
	for resourceType, how := range types {
		if how.sort() == wanted && strings.HasPrefix(resourceType, provider+"_") {
			return true
		}
	}
	return false
}

// Held returns the homes of these sorts that a root's state has, and the objects that its code is about to manage.
// Names from the code may be known only in part.
func (s Sorts) Held(g *graph.Graph, values *eval.Module, state *tfstate.State) (held []Home) {
	for _, stored := range state.Managed() {
		resourceType := stored.Address.Type
		if s[makers[resourceType].sort()] {
			if home, is := Of(resourceType, stored.Attributes); is {
				held = append(held, home)
			}
		}
		if how, writes := writers[resourceType]; writes && s[how.sort()] {
			held = append(held, how.objects(resourceType, how.parts(stored.Values()))...)
		}
	}
	for _, written := range WrittenBy(g, values, s) {
		if len(written.Node.Imports) > 0 { // the import may name another
			written.Home = writers[written.Node.Address.Type].anyObject()
		}
		held = append(held, written.Home)
	}
	return held
}
