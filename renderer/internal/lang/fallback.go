package lang

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema/format"
)

var fallbackShape = shapeOf("a fallback block", valuesAttr, "paths")

// A fallback is kept as a resource with no name, which no expression can reach.
func fallbackID(kind string) resourceID { return resourceID{kind: kind} }

func (f *Fleet) fallback(d *document, b *hclsyntax.Block) *resource {
	res := &resource{id: fallbackID(b.Labels[0]), at: syntax.At(b.TypeRange)}
	d.report, d.origin = &res.mistakes, eval.Origin{Kind: eval.OwnerFallback, Name: res.id.kind}
	if res.id.kind == "" {
		res.mistakes.Errorf(res.at, `the label is empty; write fallback "TYPE"`)
	}
	for _, w := range d.words(b.Body, "paths") {
		keys := strings.Split(w.text, ".")
		if slices.ContainsFunc(keys, func(key string) bool { return key == "" || key != "*" && strings.Contains(key, "*") }) {
			res.mistakes.Errorf(w.at, `%q is not a key path; join keys with dots, and write * for any one key, as in "*.mysql"`, w.text)
		}
		res.paths = append(res.paths, keys)
	}
	res.layers = f.layers(d, b, fallbackShape)
	return res
}

var (
	fallbackStart = regexp.MustCompile(`(?m)^\W*fallback\s+"([^"\n]+)"`)
	pathsList     = regexp.MustCompile(`\bpaths\s*=\s*\[([^\]]*)`)
	quotedText    = regexp.MustCompile(`"([^"\n]*)"`)
)

// lostFallbacks are those that a file seems to hold, though it does not parse.
// They fail whatever they would have filled, which must not ship without them.
func lostFallbacks(raw []byte, mistakes diag.List) []*resource {
	var lost []*resource
	text := string(raw)
	starts := fallbackStart.FindAllStringSubmatchIndex(text, maxListItems)
	for i, m := range starts {
		res, rest := &resource{id: fallbackID(text[m[2]:m[3]]), mistakes: mistakes}, text[m[1]:]
		if i+1 < len(starts) {
			rest = text[m[1]:starts[i+1][0]]
		}
		if list := pathsList.FindStringSubmatch(rest); list != nil {
			for _, path := range quotedText.FindAllStringSubmatch(list[1], maxListItems) {
				res.paths = append(res.paths, strings.Split(path[1], "."))
			}
		}
		lost = append(lost, res)
	}
	return lost
}

// fill applies the fallback of a resource type, if there is one, to an object.
func (c *Catalogue) fill(s *eval.Scope, v *eval.Value, kind string) *eval.Value {
	id := fallbackID(kind)
	if v.Kind != format.Object || c.blocks[id] == nil {
		return v
	}
	o := c.evaluate(id, s.Target)
	s.Report(o.mistakes)
	return s.Fill(v, o.value)
}

// fillPaths applies each fallback to the objects at its paths in an app's values.
func (c *Catalogue) fillPaths(s *eval.Scope, v *eval.Value) *eval.Value {
	for _, fallback := range c.fallbacks {
		for _, path := range fallback.paths {
			v = c.fillAt(s, v, path, fallback.id.kind)
		}
	}
	return v
}

func (c *Catalogue) fillAt(s *eval.Scope, v *eval.Value, path []string, kind string) *eval.Value {
	if len(path) == 0 {
		return c.fill(s, v, kind)
	}
	if !s.Spend(1+len(v.Fields)/16, v.Pos) {
		return v
	}
	out := v
	for i, f := range v.Fields {
		if f.Value.Kind != format.Object || path[0] != "*" && path[0] != f.Key {
			continue
		}
		if filled := c.fillAt(s, f.Value, path[1:], kind); filled != f.Value {
			if out == v {
				out = &eval.Value{Kind: format.Object, Fields: slices.Clone(v.Fields), Pos: v.Pos}
			}
			out.Fields[i].Value = filled
		}
	}
	return out
}
