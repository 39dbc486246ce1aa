package eval

import (
	"slices"
)

// An Owner is the kind of thing that a layer belongs to.
type Owner string

// The owners, from the one that has the last word to the one that has the first.
const (
	OwnerApp      Owner = "app"
	OwnerBase     Owner = "base"
	OwnerResource Owner = "resource"
	OwnerFallback Owner = "fallback"
)

// An Origin is the app, base, resource or fallback that a value comes from.
type Origin struct {
	Kind Owner `json:"kind"`
	// Name is as in "orders", "spring", "mysql.orders" and "mysql".
	Name string `json:"name"`
}

func (o Origin) String() string { return string(o.Kind) + " " + o.Name }

// A Layer is an origin's own attributes, or those of one of its when blocks.
type Layer struct {
	Origin
	// When is the selector of the when block, if it is one.
	When string `json:"when,omitempty"`
}

// A Trace records how values came to be. Values are shared between keys, so a
// traced scope copies each one as a layer places it, and knows the copy by its
// address. Plain rendering has no trace and pays for none of this.
type Trace struct {
	placed   map[*Value]placement
	replaced map[*Value]*Value
	// inputs are what each value was computed from.
	inputs map[*Value][]*Value
	// operands are the results of the expressions inside those in progress.
	operands []*Value
}

type placement struct {
	layer Layer
	from  *Value
}

// NewTrace returns a trace for the scopes of one target.
func NewTrace() *Trace {
	return &Trace{placed: map[*Value]placement{}, replaced: map[*Value]*Value{}, inputs: map[*Value][]*Value{}}
}

// Place returns v as the given layer sets it. A layer with no origin leaves no mark.
func (s *Scope) Place(v *Value, layer Layer) *Value {
	if s.Trace == nil || v == Failed || layer.Kind == "" {
		return v
	}
	if !s.Spend(1, v.Pos) {
		return Failed
	}
	c := *v
	c.Items, c.Fields = slices.Clone(v.Items), slices.Clone(v.Fields)
	for i, item := range c.Items {
		c.Items[i] = s.Place(item, layer)
	}
	for i, f := range c.Fields {
		c.Fields[i].Value = s.Place(f.Value, layer)
	}
	s.Trace.placed[&c] = placement{layer, v}
	return &c
}

func (t *Trace) run(n *node, s *Scope) *Value {
	outer := len(t.operands)
	v := n.run(s)
	if v.Pos == n.at && len(t.operands) > outer {
		t.derive(s, v, slices.Clip(slices.Clone(t.operands[outer:])))
	}
	t.operands = append(t.operands[:outer], v)
	return v
}

// derive marks v, and the members that were made along with it.
func (t *Trace) derive(s *Scope, v *Value, inputs []*Value) {
	if t.inputs[v] != nil || !s.Spend(1+len(v.Items)+len(v.Fields), v.Pos) {
		return
	}
	t.inputs[v] = inputs
	for _, member := range members(v, false) {
		if member.Pos == v.Pos {
			t.derive(s, member, inputs)
		}
	}
}

func (t *Trace) note(v *Value, input *Value) {
	if t != nil {
		t.inputs[v] = append(t.inputs[v], input)
	}
}

func (t *Trace) replace(lower, upper *Value) {
	if t == nil || lower == nil {
		return
	}
	if len(upper.Items) > 0 {
		upper = upper.Items[0] // a list is explained item by item
	}
	t.replaced[upper] = lower
}

// Layers returns those that passed v on, from the last to the one that wrote it.
func (t *Trace) Layers(v *Value) []Layer {
	var layers []Layer
	for p, ok := t.placed[v]; ok; p, ok = t.placed[p.from] {
		layers = append(layers, p.layer)
	}
	return layers
}

// Replaced returns the values that v won over, the latest first.
func (t *Trace) Replaced(v *Value) []*Value {
	var losers []*Value
	seen := map[*Value]bool{}
	var visit func(*Value)
	visit = func(v *Value) {
		for ; v != nil && !seen[v]; v = t.placed[v].from {
			seen[v] = true
			if lower := t.replaced[v]; lower != nil {
				losers = append(losers, lower)
				visit(lower)
			}
		}
	}
	visit(v)
	return losers
}

// Inputs returns up to most of the values that v was computed from, the nearest first.
func (s *Scope) Inputs(v *Value, most int) []*Value {
	found, seen := []*Value{v}, map[*Value]bool{v: true}
	add := func(values ...*Value) {
		for _, in := range values[:min(len(values), most)] {
			if s.Spend(1, v.Pos) && !seen[in] && len(found) <= most {
				seen[in] = true
				found = append(found, in)
			}
		}
	}
	for i := 0; i < len(found) && len(found) <= most && !s.spent; i++ {
		add(found[i].Items...)
		for _, f := range found[i].Fields[:min(len(found[i].Fields), most)] {
			add(f.Value)
		}
		for in := found[i]; in != nil; in = s.Trace.placed[in].from {
			add(s.Trace.inputs[in]...)
		}
	}
	return found[1:]
}
