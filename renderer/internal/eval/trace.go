package eval

import (
	"slices"

	"github.com/resound/resound/schema/format"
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
	// inputs are what the expression at a place computed its value from.
	inputs map[format.Pos][]*Value
	// operands are the results of the expressions inside those in progress.
	operands []*Value
}

type placement struct {
	layer Layer
	from  *Value
}

// NewTrace returns a trace for the scopes of one target.
func NewTrace() *Trace {
	return &Trace{placed: map[*Value]placement{}, replaced: map[*Value]*Value{}, inputs: map[format.Pos][]*Value{}}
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
	if v.Pos == n.at {
		t.note(v, t.operands[outer:]...)
	}
	t.operands = append(t.operands[:outer], v)
	return v
}

func (t *Trace) note(v *Value, inputs ...*Value) {
	if t != nil {
		t.inputs[v.Pos] = append(t.inputs[v.Pos], inputs...)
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

// Inputs returns the values that v was computed from, at any remove.
func (s *Scope) Inputs(v *Value) []*Value {
	var found []*Value
	seen, asked := map[*Value]bool{v: true}, map[format.Pos]bool{}
	add := func(values ...*Value) {
		s.Spend(len(values), v.Pos)
		for _, in := range values {
			if !seen[in] {
				seen[in] = true
				found = append(found, in)
			}
		}
	}
	asked[v.Pos] = true
	add(s.Trace.inputs[v.Pos]...)
	for i := 0; i < len(found) && !s.spent; i++ {
		in := found[i]
		add(in.Items...)
		for _, f := range in.Fields {
			add(f.Value)
		}
		if !asked[in.Pos] {
			asked[in.Pos] = true
			add(s.Trace.inputs[in.Pos]...)
		}
	}
	return found
}
