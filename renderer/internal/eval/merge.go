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
		s.Trace.replace(lower, upper)
		return s.settleList(upper)
	case appended:
		return s.appendTo(lower, s.settleList(listValue(upper.Items, upper.Pos)))
	case unset:
		return s.Fail(upper.Pos, "unset can only be the value of a key; leave this out instead")
	default:
		s.Trace.replace(lower, upper)
		return upper
	}
}

func (s *Scope) mergeObject(lower, upper *Value) *Value {
	if lower == nil || lower.Kind != format.Object {
		return s.settleObject(upper)
	}
	if !s.Spend(fieldSteps(lower.Fields)+fieldSteps(upper.Fields), upper.Pos) {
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

// Fill gives an object the keys that it lacks, at any depth, after its own. It
// returns v itself if that lacks none.
func (s *Scope) Fill(v, defaults *Value) *Value {
	if v.Kind != format.Object || defaults.Kind != format.Object || !s.Spend(fieldSteps(v.Fields)+fieldSteps(defaults.Fields), v.Pos) {
		return v
	}
	o := object{fields: slices.Clone(v.Fields)}
	for _, f := range defaults.Fields {
		if i := o.find(f.Key); i < 0 {
			o.add(f.Key, s.Merge(nil, f.Value)) // which pays for its size
		} else {
			o.fields[i].Value = s.Fill(o.fields[i].Value, f.Value)
		}
	}
	if slices.Equal(o.fields, v.Fields) {
		return v
	}
	return o.value(v.Pos)
}

// IsUnset reports whether v is the word unset.
func IsUnset(v *Value) bool { return v.Kind == unset }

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

// HoldsFailed reports whether any part of a result of Merge is Failed.
func HoldsFailed(v *Value) bool {
	return v == Failed || slices.ContainsFunc(v.Items, HoldsFailed) ||
		slices.ContainsFunc(v.Fields, func(f format.Field) bool { return HoldsFailed(f.Value) })
}
