package homes

import (
	"iter"
	"strings"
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

// Sorts has the sorts of home that are in use. Code that can only name others is not evaluated:
// a root may have megabytes of manifests.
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
