package eval

import (
	"iter"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema/format"
)

func (c *Compiler) list(e *hclsyntax.TupleConsExpr, at format.Pos) node {
	items := c.compileAll(e.Exprs)
	return node{needs: needsOf(items...), run: func(s *Scope) *Value {
		values, ok := evalAll(s, items, at)
		if !ok {
			return Failed
		}
		return listValue(values, at)
	}}
}

// An entry is one key of an object as it is written.
type entry struct {
	key, value node
	// name is set where the key is a bare word.
	name string
}

func (c *Compiler) entry(item hclsyntax.ObjectConsItem) entry {
	e := entry{value: c.compile(item.ValueExpr)}
	key := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr)
	at := syntax.At(key.Range())
	_, dotted := key.Wrapped.(*hclsyntax.ScopeTraversalExpr)
	switch e.name = hcl.ExprAsKeyword(key.Wrapped); {
	case key.ForceNonLiteral:
		e.name, e.key = "", c.compile(key.Wrapped)
	case e.name != "":
		e.key = node{at: at, needs: needsNothing}
	case dotted:
		e.key = c.fault(at, "a key with dots is ambiguous; write %q for that very key, or (%[1]s) for the value it refers to", key.Range().SliceBytes(c.src))
	default:
		e.key = c.compile(key.Wrapped)
	}
	return e
}

func (c *Compiler) object(e *hclsyntax.ObjectConsExpr, at format.Pos) node {
	entries, needs := make([]entry, len(e.Items)), needsNothing
	for i, item := range e.Items {
		entries[i] = c.entry(item)
		needs = min(needs, entries[i].key.needs, entries[i].value.needs)
	}
	if distinctWords(entries) {
		return node{needs: needs, run: func(s *Scope) *Value { return s.buildPlainObject(entries, at) }}
	}
	return node{needs: needs, run: func(s *Scope) *Value { return s.buildObject(entries, at) }}
}

func distinctWords(entries []entry) bool {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name
	}
	slices.Sort(names)
	return !slices.Contains(names, "") && len(slices.Compact(names)) == len(entries)
}

// buildPlainObject spares each target the search for a repeated key.
func (s *Scope) buildPlainObject(entries []entry, at format.Pos) *Value {
	if !s.Spend(len(entries), at) {
		return Failed
	}
	fields := make([]format.Field, len(entries))
	for i := range entries {
		fields[i] = format.Field{Key: entries[i].name, Value: entries[i].value.eval(s)}
	}
	return &Value{Kind: format.Object, Fields: fields, Pos: at}
}

func (s *Scope) buildObject(entries []entry, at format.Pos) *Value {
	if !s.Spend(len(entries), at) {
		return Failed
	}
	o := object{fields: make([]format.Field, 0, len(entries))}
	from := make([]int, 0, 64) // the entry behind each field
	whole := true
	for i := range entries {
		e := &entries[i]
		key, ok := e.name, true
		if key == "" {
			key, ok = s.Known(e.key.eval(s), "a key", e.key.at)
		}
		v := e.value.eval(s)
		if !ok {
			whole = false
		} else if first := o.find(key); first >= 0 {
			s.Abort(e.key.at, "the key %q is already set at %s; remove one of the two", key, entries[from[first]].key.at)
		} else {
			o.add(key, v)
			from = append(from, i)
		}
	}
	if !whole {
		return Failed
	}
	return o.value(at)
}

// A loop is a compiled for expression. It has a key if it builds an object.
type loop struct {
	over, value, test node
	key               *node
	group             bool
	// keyed means that it names a variable for the key of each member.
	keyed bool
	at    format.Pos
}

// bind compiles body with these loop variables in reach, and returns what the
// body needs apart from them.
func (c *Compiler) bind(names []string, body func() (needs int)) int {
	outer := len(c.loop)
	c.loop = append(c.loop, names...)
	needs := body()
	c.loop = c.loop[:outer]
	if needs > outer {
		return needsNothing
	}
	return needs
}

func (c *Compiler) forExpr(e *hclsyntax.ForExpr, at format.Pos) node {
	l := &loop{over: c.compile(e.CollExpr), test: constant(boolValue(true, at)), group: e.Group, keyed: e.KeyVar != "", at: at}
	needs := c.bind([]string{e.KeyVar, e.ValVar}, func() int {
		l.value = c.compile(e.ValExpr)
		if e.CondExpr != nil {
			l.test = c.compile(e.CondExpr)
		}
		if e.KeyExpr == nil {
			return needsOf(l.value, l.test)
		}
		l.key = new(c.compile(e.KeyExpr))
		return needsOf(l.value, l.test, *l.key)
	})
	return node{needs: min(needs, l.over.needs), run: l.run}
}

// members yields nil for each key unless keyed, as making one is most of the
// work of a loop's turn.
func members(v *Value, keyed bool) iter.Seq2[*Value, *Value] {
	return func(yield func(key, value *Value) bool) {
		var key *Value
		for i, item := range v.Items {
			if keyed {
				key = intValue(i, item.Pos)
			}
			if !yield(key, item) {
				return
			}
		}
		for _, f := range v.Fields {
			if keyed {
				key = stringValue(f.Key, f.Value.Pos)
			}
			if !yield(key, f.Value) {
				return
			}
		}
	}
}

func (l *loop) run(s *Scope) *Value {
	over := l.over.eval(s)
	if over.Kind != format.List && over.Kind != format.Object {
		return s.mismatch(over, "what a loop goes over", "a list or an object", l.over.at)
	}
	outer, mistakes := len(s.loop), s.mistakes()
	defer func() { s.loop = s.loop[:outer] }()
	var items []*Value
	var o object
	for key, value := range members(over, l.keyed) {
		s.loop = append(s.loop[:outer], key, value)
		keep, ok := s.truth(&l.test, "a condition")
		if keep && l.key == nil {
			items = append(items, l.value.eval(s))
		} else if keep {
			ok = l.addField(s, &o)
		}
		// Later turns would repeat a mistake.
		if !ok || s.mistakes() > mistakes || !s.Spend(1, l.at) {
			return Failed
		}
	}
	if l.key == nil {
		return listValue(items, l.at)
	}
	return o.value(l.at)
}

func (l *loop) addField(s *Scope, o *object) bool {
	key, ok := s.Known(l.key.eval(s), "a key", l.key.at)
	if !ok {
		return false
	}
	switch v, i := l.value.eval(s), o.find(key); {
	case i < 0 && l.group:
		o.add(key, listValue([]*Value{v}, l.at))
	case i < 0:
		o.add(key, v)
	case l.group:
		group := o.fields[i].Value
		group.Items = append(group.Items, v)
	default:
		s.Fail(l.key.at, "the loop gives the key %.200q twice; make it unique, or put ... after the value to group", key)
		return false
	}
	return true
}

// splatItem is not an identifier, so no variable can hide it.
const splatItem = "*"

func (c *Compiler) splat(e *hclsyntax.SplatExpr, at format.Pos) node {
	source := c.compile(e.Source)
	l := &loop{test: constant(boolValue(true, at)), at: at}
	l.over = node{at: at, run: func(s *Scope) *Value {
		switch v := source.eval(s); v.Kind {
		case format.List, failed:
			return v
		case format.Null:
			return listValue(nil, at)
		default:
			return listValue([]*Value{v}, at)
		}
	}}
	needs := c.bind([]string{"", splatItem}, func() int {
		l.value = c.compile(e.Each)
		return l.value.needs
	})
	return node{needs: min(needs, source.needs), run: l.run}
}
