package lang

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/resound/resound/renderer/internal/address"
	"github.com/resound/resound/renderer/internal/budget"
	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

// maxChain bounds a chain of resources that refer to each other, and with it
// how deep a value can be.
const maxChain = 16

// A Catalogue is every resource and fallback, evaluated for every target. Once
// loaded it does not change, so all apps share it.
type Catalogue struct {
	Diagnostics diag.List
	Cost        budget.Cost
	// Broken means that no app can be rendered against it.
	Broken bool

	files  map[string]*resourceFile
	unread diag.List
	// ids are those of the resources, sorted.
	ids []resourceID
	// blocks has more than one for an ID only by mistake.
	blocks    map[resourceID][]*resource
	fallbacks []*resource
	outcomes  map[outcomeID]*outcome
	// holdings are by host.
	holdings map[string][]holding

	// These serve while outcomes are made. evaluating are those in progress, outermost first.
	evaluating []*outcome
	meter      *budget.Meter
	trace      *eval.Trace
}

type outcomeID struct {
	id     resourceID
	target schema.Target
}

// An outcome is a resource in one target. Its value is nil while in progress.
type outcome struct {
	value    *eval.Value
	mistakes diag.List
	chain    int
	// uses are the resources that it refers to, at any remove.
	uses      map[resourceID][]schema.Target
	addresses []address.Address
}

// An outcome is kept, which costs more than the steps that made it.
const stepsPerOutcome = 20

// LoadCatalogue reads the resource files. It takes from old, which may be nil,
// those that the changes do not reach. r must have a meter.
func (f *Fleet) LoadCatalogue(r *tree.Reader, old *Catalogue, changes tree.Changes) *Catalogue {
	c := &Catalogue{
		files: map[string]*resourceFile{}, blocks: map[resourceID][]*resource{}, outcomes: map[outcomeID]*outcome{},
		holdings: map[string][]holding{}, meter: r.Meter, Broken: true,
	}
	guard(format.Pos{File: ResourceDir}, &c.Diagnostics, func() {
		err := c.read(f, r, old, changes)
		if err == nil {
			c.evaluateAll(f.Sites)
		}
		if !r.Meter.Spend(0) {
			err = fmt.Errorf("takes more than %d steps over all targets; use smaller loops and values", budget.CatalogueSteps)
		}
		// What was not reached may be a fallback that any app needs.
		if c.Broken = err != nil; c.Broken {
			c.Diagnostics = nil
			c.Diagnostics.Errorf(format.Pos{File: ResourceDir}, "this %v", err)
		}
	})
	c.Cost, c.meter = r.Meter.Settle(), nil
	return c
}

func (c *Catalogue) read(f *Fleet, r *tree.Reader, old *Catalogue, changes tree.Changes) error {
	names, err := r.Files(ResourceDir)
	for _, name := range names {
		switch {
		case !isResourceFile(name):
		case old != nil && old.files[name] != nil && !changes.Reach(name):
			r.Meter.Spend(old.files[name].steps)
			c.add(name, old.files[name])
		default:
			before := r.Meter.Settle().Steps
			file := f.loadResourceFile(r, name)
			file.unread = diag.Limit(diag.Merge(file.unread), maxAppDiagnostics)
			file.steps = r.Meter.Settle().Steps - before
			c.add(name, file)
		}
	}
	c.unread = diag.Limit(diag.Merge(c.unread), maxAppDiagnostics)
	slices.SortFunc(c.ids, func(a, b resourceID) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	})
	return err
}

func (c *Catalogue) add(name string, file *resourceFile) {
	c.files[name] = file
	c.unread = append(c.unread, file.unread...)
	c.Diagnostics = append(c.Diagnostics, diag.Limit(file.notes, maxAppDiagnostics)...)
	for _, res := range file.resources {
		if res.id == fallbackID(res.id.kind) {
			c.fallbacks = append(c.fallbacks, res)
		} else if c.blocks[res.id] == nil {
			c.ids = append(c.ids, res.id)
		}
		c.blocks[res.id] = append(c.blocks[res.id], res)
	}
}

func (c *Catalogue) evaluateAll(sites []Site) {
	var ids []resourceID
	for _, fallback := range c.fallbacks {
		ids = append(ids, fallback.id)
	}
	var mistakes diag.List
	for _, id := range append(ids, c.ids...) {
		for _, site := range sites {
			if !c.meter.Spend(stepsPerOutcome) {
				return
			}
			o := c.evaluate(id, site.Target)
			mistakes = append(mistakes, diag.In(site.Target, o.mistakes)...)
			for _, a := range o.addresses {
				c.holdings[a.Host] = append(c.holdings[a.Host], holding{a, outcomeID{id, site.Target}})
			}
		}
	}
	c.Diagnostics = diag.Limit(everywhere(diag.Merge(c.Diagnostics, c.unread, mistakes), len(sites), ""), MaxDiagnostics)
}

// traced returns a catalogue for one goroutine, which evaluates afresh what it is asked for.
func (c *Catalogue) traced(trace *eval.Trace, meter *budget.Meter) *Catalogue {
	fresh := *c
	fresh.outcomes, fresh.evaluating, fresh.trace, fresh.meter = map[outcomeID]*outcome{}, nil, trace, meter
	return &fresh
}

func (c *Catalogue) evaluate(id resourceID, t schema.Target) *outcome {
	if o, ok := c.outcomes[outcomeID{id, t}]; ok {
		return o
	}
	o := &outcome{}
	c.outcomes[outcomeID{id, t}] = o
	c.evaluating = append(c.evaluating, o)
	res, reader := c.blocks[id][0], &resourceReader{Catalogue: c}
	s := &eval.Scope{Target: t, Locals: &locals{layers: res.locals}, Meter: c.meter, Trace: c.trace}
	title, isFallback := "fallback "+id.kind, id == fallbackID(id.kind)
	if !isFallback {
		title, s.Resources = "resource "+id.String(), reader
	}
	for _, again := range c.blocks[id][1:] {
		s.Fail(again.at, "%s is already defined at %s; join or rename the two", title, res.at)
		s.Report(again.mistakes)
	}
	s.Report(res.mistakes)
	value := cmp.Or(res.layers.values(s), &eval.Value{Kind: format.Object, Pos: res.at})
	if s.Is(value, format.Object, "the values of "+title, value.Pos) && !isFallback {
		value = s.Place(c.fill(s, value, id.kind), res.layers[0].id)
		o.addresses = addressesOf(s, value)
	}
	c.evaluating = c.evaluating[:len(c.evaluating)-1]
	o.value, o.mistakes, o.uses = value, diag.Limit(diag.Merge(s.Drain()), maxAppDiagnostics), reader.used.ids
	if len(o.mistakes.Errors()) > 0 {
		o.value = eval.Failed
	}
	return o
}
