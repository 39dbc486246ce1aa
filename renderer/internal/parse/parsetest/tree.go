// Package parsetest has random value trees, and readers of every format that
// this project did not write.
package parsetest

import (
	"fmt"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/schema/format"
)

// Formats are those that hold values.
var Formats = []format.Format{format.YAML, format.JSON, format.TOML, format.Properties, format.Dotenv, format.INI}

// echo opens a secret to its name after a marker, so that any value can be one.
type echo struct{}

func (echo) Secret(name string) ([]byte, error) { return []byte(name[1:]), nil }
func (echo) Host(key string) ([]byte, error)    { return []byte(key), nil }

// Secret returns a piece that Write opens to value.
func Secret(value string) format.Piece { return format.Piece{Secret: "=" + value} }

// Write returns the file that a host would get.
func Write(f format.Format, v *format.Value) ([]byte, error) {
	text, err := f.Encode(v, 1<<20)
	if err != nil {
		return nil, err
	}
	return text.Join(echo{})
}

var (
	awkward = rapid.OneOf(
		rapid.String(),
		rapid.StringOf(rapid.RuneFrom([]rune("ay:=#;! -.[]\"'`\\$%{}~\n\r\t\f\x00\x1c\u0085\u00a0\u2028\ufeff\u0301\u212b🚀?&"))),
		rapid.StringOfN(rapid.RuneFrom([]rune("ab$%{}\\\"' \n")), 0, 8, -1),
		rapid.StringMatching(`([a-z#$%{}]{1,4}( [a-z]{1,3})?\n{1,2}){2,3}`),
		rapid.SampledFrom([]string{"", "<<", "~", "null", "NO", "1e3", "0123", "2022:22", "2031-04-09", "a: b", "a #b", "for", `\u00`, "${HOME}", strings.Repeat("k", 1100)}),
	)
	name    = rapid.StringMatching(`[a-c][a-cA_0-9]{0,3}`)
	numbers = rapid.SampledFrom([]string{"0", "-7", "2", "2.0", "0.1", "1.10", "25000000", "9007199254740995", "123456789012345678901234567890"})
)

// Tree draws a value with secrets and host numbers in it. Most have a shape that f can hold.
func Tree(f format.Format) *rapid.Generator[*format.Value] {
	return rapid.Custom(func(t *rapid.T) *format.Value {
		if rare(t) {
			return anyValue(t, 3)
		}
		switch f {
		case format.Dotenv:
			return object(t, scalar)
		case format.INI:
			return object(t, func(t *rapid.T) *format.Value { return object(t, scalar) })
		default:
			return object(t, func(t *rapid.T) *format.Value { return anyValue(t, 3) })
		}
	})
}

func rare(t *rapid.T) bool { return rapid.IntRange(0, 7).Draw(t, "rare") == 5 }

func anyValue(t *rapid.T, depth int) *format.Value {
	child := func(t *rapid.T) *format.Value { return anyValue(t, depth-1) }
	switch kind := rapid.IntRange(0, 3).Draw(t, "shape"); {
	case depth > 0 && kind == 1:
		return object(t, child)
	case depth > 0 && kind == 2:
		return &format.Value{Kind: format.List, Items: rapid.SliceOfN(rapid.Custom(child), 0, 3).Draw(t, "items")}
	case rare(t):
		return &format.Value{}
	default:
		return scalar(t)
	}
}

func object(t *rapid.T, child func(*rapid.T) *format.Value) *format.Value {
	v := &format.Value{Kind: format.Object}
	for range 3 - rapid.IntRange(0, 3).Draw(t, "fewer") {
		keys := name
		if rare(t) {
			keys = awkward
		}
		if key := keys.Draw(t, "key"); key != "" && v.Get(key) == nil {
			v.Fields = append(v.Fields, format.Field{Key: key, Value: child(t)})
		}
	}
	return v
}

func scalar(t *rapid.T) *format.Value {
	switch rapid.IntRange(0, 6).Draw(t, "kind") {
	case 0, 1:
		return &format.Value{Kind: format.String, Text: format.Literal([]byte(awkward.Draw(t, "string")))}
	case 2:
		return &format.Value{Kind: format.Number, Scalar: numbers.Draw(t, "number")}
	case 3:
		return &format.Value{Kind: format.Bool, Scalar: "true"}
	case 4:
		return new(format.DeferredNumber(format.Text{{Host: numbers.Draw(t, "host")}}))
	default:
		around := rapid.OneOf(rapid.Just(""), awkward)
		return &format.Value{Kind: format.String, Text: format.Text{
			{Literal: []byte(around.Draw(t, "before"))}, Secret(awkward.Draw(t, "secret")), {Literal: []byte(around.Draw(t, "after"))},
		}}
	}
}

// A Meaning is a tree of map[string]any, []any and strings. A string starts
// with its type, as in "str:on" or "int:2".
type Meaning = any

// Want returns what v should mean once written as f.
func Want(f format.Format, v *format.Value) Meaning {
	if f != format.Properties {
		return meaning(v, f == format.Dotenv || f == format.INI)
	}
	flat := map[string]any{}
	var flatten func(string, *format.Value)
	flatten = func(key string, v *format.Value) {
		for i, item := range v.Items {
			flatten(fmt.Sprintf("%s[%d]", key, i), item)
		}
		for _, field := range v.Fields {
			dot := "."
			if key == "" || strings.HasPrefix(field.Key, "[") {
				dot = ""
			}
			flatten(key+dot+field.Key, field.Value)
		}
		if v.Kind == format.List && len(v.Items) == 0 {
			flat["str:"+key] = "str:"
		} else if v.Kind != format.List && v.Kind != format.Object {
			flat["str:"+key] = meaning(v, true)
		}
	}
	flatten("", v)
	return flat
}

func meaning(v *format.Value, untyped bool) Meaning {
	list, fields := []any{}, map[string]any{}
	for _, item := range v.Items {
		list = append(list, meaning(item, untyped))
	}
	for _, f := range v.Fields {
		fields["str:"+f.Key] = meaning(f.Value, untyped)
	}
	text, _ := v.Text.Join(echo{}) // echo never fails
	kind := v.Kind
	if untyped && kind != format.List && kind != format.Object {
		kind = format.String
	}
	return pick(kind, v.Scalar+string(text), list, fields)
}

// Of returns the meaning of a node.
func Of(n *parse.Node) Meaning {
	list, fields := []any{}, map[string]any{}
	for _, child := range n.Children {
		m := Of(child)
		list, fields["str:"+child.Key] = append(list, m), m
	}
	return pick(n.Kind, n.Scalar, list, fields)
}

func pick(kind format.Kind, scalar string, list []any, fields map[string]any) Meaning {
	switch kind {
	case format.List:
		return list
	case format.Object:
		return fields
	case format.Null:
		return "null:"
	case format.Bool:
		return "bool:" + scalar
	case format.String:
		return "str:" + scalar
	}
	if !strings.Contains(scalar, ".") {
		return "int:" + scalar
	}
	f, _ := strconv.ParseFloat(scalar, 64) // plain digits
	return fmt.Sprintf("float:%.17g", f)
}
