package addr

import (
	"math/big"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Key picks one instance of a block with count or for_each.
type Key struct {
	kind keyKind
	text string
}

type keyKind uint8

const (
	absent keyKind = iota
	counted
	named
)

// NoKey is the key of a block with neither count nor for_each.
var NoKey Key

// IntKey is a count.index.
func IntKey(index int) Key { return Key{counted, strconv.Itoa(index)} }

// StringKey is an each.key.
func StringKey(name string) Key { return Key{named, name} }

// KeyOf converts a known string or whole number.
func KeyOf(value cty.Value) (Key, bool) {
	if !value.IsKnown() || value.IsNull() {
		return NoKey, false
	}
	switch value.Type() {
	case cty.String:
		return StringKey(value.AsString()), true
	case cty.Number:
		index, accuracy := value.AsBigFloat().Int64()
		return IntKey(int(index)), accuracy == big.Exact && index >= 0
	}
	return NoKey, false
}

// Text is the key without brackets or quotes.
func (k Key) Text() string { return k.text }

func (k Key) String() string {
	switch k.kind {
	case counted:
		return "[" + k.text + "]"
	case named:
		return "[" + string(hclwrite.TokensForValue(cty.StringVal(k.text)).Bytes()) + "]"
	default:
		return ""
	}
}
