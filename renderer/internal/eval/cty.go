package eval

import (
	"math/big"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema/format"
)

// toCty is the only way into cty, and it refuses secrets and host values.
func (s *Scope) toCty(v *Value, what string, at format.Pos) (cty.Value, bool) {
	if !s.Spend(1, at) {
		return cty.NilVal, false
	}
	var ok bool
	switch v.Kind {
	case format.Null:
		return cty.NullVal(cty.DynamicPseudoType), true
	case format.Bool:
		return cty.BoolVal(v.Scalar == "true"), true
	case format.Number:
		return cty.MustParseNumberVal(v.Scalar), true
	case format.String, format.HostNumber:
		text, known := s.Known(v, what, at)
		if known && !utf8.ValidString(text) {
			s.Fail(at, "%s must be UTF-8 text", what)
			return cty.NilVal, false
		}
		return cty.StringVal(text), known
	case format.List:
		items := make([]cty.Value, len(v.Items))
		for i, item := range v.Items {
			if items[i], ok = s.toCty(item, what, at); !ok {
				return cty.NilVal, false
			}
		}
		return cty.TupleVal(items), true
	case format.Object:
		attrs := make(map[string]cty.Value, len(v.Fields))
		for _, f := range v.Fields {
			if attrs[f.Key], ok = s.toCty(f.Value, what, at); !ok {
				return cty.NilVal, false
			}
		}
		return cty.ObjectVal(attrs), true
	default:
		s.mismatch(v, what, "a value", at)
		return cty.NilVal, false
	}
}

func (c call) ctyArgument(arg *Value, want cty.Type) (cty.Value, bool) {
	if want == cty.Number {
		// cty would take a string with any exponent.
		if arg = c.knownNumber(arg); arg == Failed {
			return cty.NilVal, false
		}
	}
	v, ok := c.toCty(arg, c.argument(), c.at)
	if !ok {
		return v, false
	}
	if want.IsListType() {
		// To find the type of a list, cty compares every two items.
		if n := min(len(arg.Items), maxSteps); !c.Spend(n/bytesPerStep*n, c.at) {
			return v, false
		}
	}
	v, err := convert.Convert(v, want)
	if err != nil {
		c.Fail(c.at, "%s is of the wrong kind: %v", c.argument(), err)
	}
	return v, err == nil
}

func (s *Scope) fromCty(v cty.Value, at format.Pos) *Value {
	switch t := v.Type(); {
	case !s.Spend(1, at):
		return Failed
	case !v.IsKnown():
		return s.Fail(at, "the function has no result for these arguments; check them for null")
	case v.IsNull():
		return &Value{Kind: format.Null, Pos: at}
	case t == cty.Bool:
		return boolValue(v.True(), at)
	case t == cty.Number:
		return s.fromFloat(v.AsBigFloat(), at)
	case t == cty.String:
		if size := len(v.AsString()); !s.fits(size, at) || !s.Spend(size/bytesPerStep, at) {
			return Failed
		}
		return stringValue(v.AsString(), at)
	case t.IsObjectType() || t.IsMapType():
		var o object
		for key, value := range v.Elements() {
			o.add(key.AsString(), s.fromCty(value, at))
		}
		return o.value(at)
	default:
		var items []*Value
		for _, item := range v.Elements() {
			items = append(items, s.fromCty(item, at))
		}
		return listValue(items, at)
	}
}

func (s *Scope) fromFloat(f *big.Float, at format.Pos) *Value {
	// Finding the shortest digits is slow, and a small whole number has no others.
	if n, accuracy := f.Int64(); accuracy == big.Exact && n == int64(int32(n)) && f.Prec() >= 32 {
		return intValue(int(n), at)
	}
	const maxBits = 4 * syntax.MaxDigits
	if bits := f.MantExp(nil); f.IsInf() || bits > maxBits || bits < -maxBits {
		return s.Fail(at, "%v", errTooLong)
	}
	return s.numberValue(exact(f.Text('f', -1)), false, at)
}
