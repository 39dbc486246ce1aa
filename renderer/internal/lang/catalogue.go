package lang

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

// maxChain bounds a chain of resources that refer to each other, and with it
// how deep a value can be.
const maxChain = 16

// A Catalogue is every resource, evaluated for every target. Once loaded it
// does not change, so all apps share it.
type Catalogue struct {
	Diagnostics diag.List

	files  map[string]*resourceFile
	unread diag.List
	// ids are sorted.
	ids     []resourceID
	entries map[resourceID]*entry
	// evaluating are the outcomes in progress while loading, outermost first.
	evaluating []*outcome
}

type entry struct {
	// blocks has more than one only by mistake.
	blocks   []*resource
	outcomes map[schema.Target]*outcome
}

// An outcome is a resource in one target. Its value is nil while in progress.
type outcome struct {
	value    *eval.Value
	mistakes diag.List
	chain    int
}

// LoadCatalogue reads the resource files. It takes from old, which may be nil,
// those that the changes do not reach.
func (f *Fleet) LoadCatalogue(r *tree.Reader, old *Catalogue, changes tree.Changes) *Catalogue {
	c := &Catalogue{files: map[string]*resourceFile{}, entries: map[resourceID]*entry{}}
	names, err := r.Files(ResourceDir)
	if err != nil {
		c.unread.Errorf(format.Pos{File: ResourceDir}, "this %v", err)
	}
	for _, name := range names {
		switch {
		case !isResourceFile(name):
		case old != nil && old.files[name] != nil && !changes.Reach(name):
			c.add(name, old.files[name])
		default:
			c.add(name, f.loadResourceFile(r, name))
		}
	}
	c.unread = diag.Merge(c.unread)
	c.ids = slices.SortedFunc(maps.Keys(c.entries), func(a, b resourceID) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	})
	var mistakes diag.List
	for _, site := range f.Sites {
		for _, id := range c.ids {
			mistakes = append(mistakes, diag.In(site.Target, c.evaluate(c.entries[id], site.Target).mistakes)...)
		}
	}
	c.Diagnostics = everywhere(diag.Merge(c.unread, mistakes), len(f.Sites), "")
	return c
}

func (c *Catalogue) add(name string, file *resourceFile) {
	c.files[name] = file
	c.unread = append(c.unread, file.unread...)
	for _, res := range file.resources {
		if c.entries[res.id] == nil {
			c.entries[res.id] = &entry{outcomes: map[schema.Target]*outcome{}}
		}
		c.entries[res.id].blocks = append(c.entries[res.id].blocks, res)
	}
}

func (c *Catalogue) evaluate(e *entry, t schema.Target) *outcome {
	if o, ok := e.outcomes[t]; ok {
		return o
	}
	o := &outcome{}
	e.outcomes[t] = o
	c.evaluating = append(c.evaluating, o)
	s := &eval.Scope{Target: t, Resources: &resourceReader{Catalogue: c}}
	var value *eval.Value
	for i, res := range e.blocks {
		if i > 0 {
			s.Fail(res.at, "resource %s is already defined at %s; join or rename the two", res.id, e.blocks[0].at)
		}
		s.Report(res.mistakes)
		value = cmp.Or(res.layers.values(s), &eval.Value{Kind: format.Object, Pos: res.at})
		s.Is(value, format.Object, "the values of a resource", value.Pos)
	}
	c.evaluating = c.evaluating[:len(c.evaluating)-1]
	o.value, o.mistakes = value, diag.Merge(s.Drain())
	if len(o.mistakes.Errors()) > 0 {
		o.value = eval.Failed
	}
	return o
}

// A resourceReader answers for the catalogue, and remembers what was asked.
type resourceReader struct {
	*Catalogue
	used resourceUse
}

// A resourceUse is the part of a catalogue that an outcome depends on.
type resourceUse struct {
	ids map[resourceID]bool
	// listed means that it depends on which resources there are.
	listed bool
}

func (r *resourceReader) Resource(s *eval.Scope, kind, name string, at format.Pos) *eval.Value {
	id := resourceID{kind, name}
	if e, ok := r.entries[id]; ok && name != "" {
		return r.one(s, id, e, at)
	}
	r.used.listed = true
	if len(r.unread) > 0 {
		s.Report(r.unread)
		return eval.Failed
	}
	if !s.Spend(len(r.ids), at) {
		return eval.Failed
	}
	var kinds, names []string
	for _, known := range r.ids {
		kinds = append(kinds, known.kind)
		if known.kind == kind {
			names = append(names, known.name)
		}
	}
	switch {
	case len(r.ids) == 0:
		return s.Fail(at, "there are no resources; define this one in a file under %s/", ResourceDir)
	case kind == "":
		return objectOf(slices.Compact(kinds), at, func(kind string) *eval.Value { return r.Resource(s, kind, "", at) })
	case len(names) == 0:
		return s.Fail(at, "unknown resource type %q; %s", kind, diag.Suggest(kind, kinds))
	case name == "":
		return objectOf(names, at, func(name string) *eval.Value { return r.Resource(s, kind, name, at) })
	default:
		return s.Fail(at, "unknown resource %s; %s", id, diag.Suggest(name, names))
	}
}

func objectOf(keys []string, at format.Pos, get func(string) *eval.Value) *eval.Value {
	o := &eval.Value{Kind: format.Object, Pos: at}
	for _, key := range keys {
		if key != "" {
			o.Fields = append(o.Fields, format.Field{Key: key, Value: get(key)})
		}
	}
	return o
}

func (r *resourceReader) one(s *eval.Scope, id resourceID, e *entry, at format.Pos) *eval.Value {
	if r.used.ids == nil {
		r.used.ids = map[resourceID]bool{}
	}
	r.used.ids[id] = true
	const tooLong = "more than %d resources refer to each other in a chain; shorten it"
	if len(r.evaluating) > maxChain {
		return s.Abort(at, tooLong, maxChain)
	}
	o := r.evaluate(e, s.Target)
	if o.value == nil {
		return s.Abort(at, "resource %s depends on itself; write one of the values out", id)
	}
	if n := len(r.evaluating); n > 0 {
		asker := r.evaluating[n-1]
		if asker.chain = max(asker.chain, o.chain+1); asker.chain > maxChain && o.value != eval.Failed {
			return s.Abort(at, tooLong, maxChain)
		}
	}
	if !s.Spend(len(o.mistakes), at) {
		return eval.Failed
	}
	s.Report(o.mistakes)
	return o.value
}

// A ResourceChange is how one catalogue differs from another.
type ResourceChange resourceUse

// Since compares outcomes rather than files, so a change to one resource
// reaches the users of that resource, and of those that refer to it.
func (c *Catalogue) Since(old *Catalogue) ResourceChange {
	old = cmp.Or(old, &Catalogue{})
	change := ResourceChange{
		ids:    map[resourceID]bool{},
		listed: !slices.Equal(c.ids, old.ids) || !reflect.DeepEqual(c.unread, old.unread),
	}
	for id, was := range old.entries {
		if now, ok := c.entries[id]; !ok || !reflect.DeepEqual(now.outcomes, was.outcomes) {
			change.ids[id] = true
		}
	}
	return change
}

func (c ResourceChange) reaches(use resourceUse) bool {
	for id := range use.ids {
		if c.ids[id] {
			return true
		}
	}
	return c.listed && use.listed
}
