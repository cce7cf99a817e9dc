package eval

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"tfstage.internal/tfstage/internal/lists"
)

// pure has the functions that give what Terraform's give. Any other is unknown.
var pure = map[string]function.Function{
	"abs": stdlib.AbsoluteFunc, "can": tryfunc.CanFunc, "ceil": stdlib.CeilFunc, "chomp": stdlib.ChompFunc,
	"chunklist": stdlib.ChunklistFunc, "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
	"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "csvdecode": stdlib.CSVDecodeFunc,
	"distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc,
	"floor": stdlib.FloorFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc,
	"join": stdlib.JoinFunc, "jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc,
	"keys": stdlib.KeysFunc, "lower": stdlib.LowerFunc, "max": stdlib.MaxFunc, "merge": stdlib.MergeFunc,
	"min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "range": stdlib.RangeFunc, "regex": stdlib.RegexFunc,
	"regexall": stdlib.RegexAllFunc, "reverse": stdlib.ReverseListFunc, "setintersection": stdlib.SetIntersectionFunc,
	"setproduct": stdlib.SetProductFunc, "setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc,
	"slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc,
	"title": stdlib.TitleFunc, "trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc,
	"trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc, "try": tryfunc.TryFunc,
	"upper": stdlib.UpperFunc, "values": stdlib.ValuesFunc, "yamldecode": ctyyaml.YAMLDecodeFunc,
	"zipmap": stdlib.ZipmapFunc,

	"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": toString,
	"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
	"tomap":  stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	"toset":  stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),

	"coalesce": loose(1, coalesce), "length": loose(1, length), "lookup": loose(2, lookup), "one": loose(1, one),
	"replace": OnText(3, replace), "sensitive": loose(1, first), "nonsensitive": loose(1, first),

	"basename": Mapping(filepath.Base), "dirname": Mapping(filepath.Dir),
	"startswith": predicate(strings.HasPrefix), "endswith": predicate(strings.HasSuffix),
	"strcontains": predicate(strings.Contains),
}

var toString = stdlib.MakeToFunc(cty.String)

var unknownFunction = loose(0, func([]cty.Value) (cty.Value, error) { return cty.DynamicVal, nil })

// OnText makes a function of a number of strings.
func OnText(count int, impl func([]string) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		Params: slices.Repeat([]function.Parameter{{Type: cty.String}}, count),
		Type:   function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return impl(lists.Map(args, cty.Value.AsString))
		},
	})
}

// Mapping makes a function from one string to another.
func Mapping(convert func(string) string) function.Function {
	return OnText(1, func(s []string) (cty.Value, error) { return cty.StringVal(convert(s[0])), nil })
}

func predicate(test func(text, part string) bool) function.Function {
	return OnText(2, func(s []string) (cty.Value, error) { return cty.BoolVal(test(s[0], s[1])), nil })
}

// loose makes a function of values of any type. It is unknown if an argument is.
func loose(atLeast int, impl func([]cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if len(args) < atLeast {
				return cty.NilVal, errors.New("too few arguments")
			}
			return impl(args)
		},
	})
}

func first(args []cty.Value) (cty.Value, error) { return args[0], nil }

// coalesce skips empty strings too, unlike the library's.
func coalesce(args []cty.Value) (cty.Value, error) {
	return stdlib.Coalesce(lists.Map(args, func(arg cty.Value) cty.Value {
		if arg.RawEquals(cty.StringVal("")) {
			return cty.NullVal(cty.String)
		}
		return arg
	})...)
}

func length(args []cty.Value) (cty.Value, error) {
	switch value := args[0]; {
	case value.Type() == cty.String:
		return stdlib.Strlen(value)
	case value.Type().IsObjectType():
		return cty.NumberIntVal(int64(len(value.Type().AttributeTypes()))), nil
	default:
		return stdlib.Length(value)
	}
}

// lookup allows a null default, or none, unlike the library's.
func lookup(args []cty.Value) (cty.Value, error) {
	if len(args) > 3 || !IsMap(args[0].Type()) {
		return cty.NilVal, errors.New("not a map, a key and a default")
	}
	key, err := toString.Call(args[1:2])
	if kind := args[0].Type(); err == nil && len(args) == 3 && kind.IsMapType() {
		args[2], err = convert.Convert(args[2], kind.ElementType())
	}
	if err != nil {
		return cty.NilVal, err
	}
	if value, found := args[0].AsValueMap()[key.AsString()]; found {
		return value, nil
	}
	if len(args) < 3 {
		return cty.NilVal, errors.New("no such key")
	}
	return args[2], nil
}

func one(args []cty.Value) (cty.Value, error) {
	switch elements := args[0].AsValueSlice(); {
	case IsMap(args[0].Type()):
		return cty.NilVal, errors.New("not a list")
	case !args[0].Length().IsKnown():
		return cty.DynamicVal, nil
	case len(elements) == 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	case len(elements) == 1:
		return elements[0], nil
	}
	return cty.NilVal, errors.New("more than one element")
}

// replace takes a search text between slashes as a regular expression.
func replace(s []string) (cty.Value, error) {
	if search := s[1]; len(search) > 1 && search[0] == '/' && search[len(search)-1] == '/' {
		return stdlib.RegexReplace(cty.StringVal(s[0]), cty.StringVal(search[1:len(search)-1]), cty.StringVal(s[2]))
	}
	return cty.StringVal(strings.ReplaceAll(s[0], s[1], s[2])), nil
}
