package addr

import "slices"

// Move is a moved block. Its ends are relative to every instance of the module
// that holds it.
type Move struct {
	// In has the module calls down to the one with the block, without keys.
	In       []Step
	From, To Address
}

// Apply returns where the move takes a resource instance, and whether it does.
func (m Move) Apply(instance Address) (Address, bool) {
	if len(instance.Module) < len(m.In) ||
		!slices.EqualFunc(instance.Module[:len(m.In)], m.In, func(a, b Step) bool { return a.Name == b.Name }) {
		return instance, false
	}
	base := instance.Module[:len(m.In)]
	from, to := m.From.Under(base), m.To.Under(base)
	if from.IsModule() != to.IsModule() || !from.Contains(instance) {
		return instance, false
	}
	// With a key on neither end every instance moves and keeps its key.
	// Otherwise both ends name exactly one instance.
	key := instance.Key
	if from.IsModule() {
		key = instance.Module[len(from.Module)-1].Key
	}
	switch {
	case m.keepsKeys():
	case from.lastKey() == key:
		key = to.lastKey()
	default:
		return instance, false
	}
	if !from.IsModule() {
		to.Key = key
		return to, true
	}
	instance.Module = slices.Concat(to.Module, instance.Module[len(from.Module):])
	instance.Module[len(to.Module)-1].Key = key
	return instance, true
}

func (m Move) keepsKeys() bool { return m.From.lastKey() == NoKey && m.To.lastKey() == NoKey }

func (a Address) lastKey() Key {
	if a.IsModule() {
		return a.Module[len(a.Module)-1].Key
	}
	return a.Key
}
