package eval

import (
	"slices"

	"github.com/resound/resound/schema/format"
)

// Merge lays upper over lower, which is nil or an earlier result of Merge.
// Objects merge deeply, append extends a list, unset removes a key, and all
// else replaces. The result has no append or unset left in it.
func (s *Scope) Merge(lower, upper *Value) *Value {
	if upper == Failed || !s.Spend(1, upper.Pos) {
		return Failed
	}
	switch upper.Kind {
	case format.Object:
		if lower == Failed {
			s.mergeObject(nil, upper)
			return Failed
		}
		return s.mergeObject(lower, upper)
	case format.List:
		return s.settleList(upper)
	case appended:
		return s.appendTo(lower, s.settleList(listValue(upper.Items, upper.Pos)))
	case unset:
		return s.Fail(upper.Pos, "unset can only be the value of a key; leave this out instead")
	default:
		return upper
	}
}

func (s *Scope) mergeObject(lower, upper *Value) *Value {
	if lower == nil || lower.Kind != format.Object {
		return s.settleObject(upper)
	}
	if !s.Spend(len(lower.Fields), upper.Pos) {
		return Failed
	}
	o := object{fields: slices.Clone(lower.Fields)}
	for _, f := range upper.Fields {
		switch i := o.find(f.Key); {
		case f.Value.Kind == unset:
			o.set(f.Key, f.Value)
		case i >= 0:
			o.fields[i].Value = s.Merge(o.fields[i].Value, f.Value)
		default:
			o.add(f.Key, s.Merge(nil, f.Value))
		}
	}
	o.fields = slices.DeleteFunc(o.fields, isUnset)
	return o.value(lower.Pos)
}

func isUnset(f format.Field) bool { return f.Value.Kind == unset }

// settleObject and settleList copy only what changes, which is seldom anything.
func (s *Scope) settleObject(v *Value) *Value {
	var fields []format.Field
	for i, f := range v.Fields {
		if !isUnset(f) {
			if f.Value = s.Merge(nil, f.Value); f == v.Fields[i] {
				continue
			}
		}
		if s.spent {
			return Failed
		}
		if fields == nil {
			fields = slices.Clone(v.Fields)
		}
		fields[i] = f
	}
	if fields == nil {
		return v
	}
	return &Value{Kind: format.Object, Fields: slices.DeleteFunc(fields, isUnset), Pos: v.Pos}
}

func (s *Scope) settleList(v *Value) *Value {
	out := v
	for i, item := range v.Items {
		settled := s.Merge(nil, item)
		if settled == item {
			continue
		}
		if s.spent {
			return Failed
		}
		if out == v {
			out = listValue(slices.Clone(v.Items), v.Pos)
		}
		out.Items[i] = settled
	}
	return out
}

func (s *Scope) appendTo(lower, more *Value) *Value {
	switch {
	case lower == nil || lower.Kind == format.Null || more == Failed:
		return more
	case !s.Is(lower, format.List, "the value that append extends", more.Pos) || !s.Spend(len(lower.Items), more.Pos):
		return Failed
	default:
		return listValue(slices.Concat(lower.Items, more.Items), more.Pos)
	}
}
