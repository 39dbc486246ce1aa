package lang

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

// Selector parses a selector that names only envs and IDCs of this fleet.
func (f *Fleet) Selector(text string) (schema.Selector, error) {
	// Names are checked against the fleet first: that gives the better fix.
	env, idc, hasIDC := strings.Cut(text, "/")
	var envs, idcs []string
	for _, site := range f.Sites {
		envs = append(envs, site.Target.Env)
		if env == "*" || env == site.Target.Env {
			idcs = append(idcs, site.Target.IDC)
		}
	}
	var none schema.Selector
	switch {
	case len(idcs) == 0 && !hasIDC && slices.ContainsFunc(f.Sites, func(s Site) bool { return s.Target.IDC == env }):
		return none, fmt.Errorf("%q is an IDC, not an env; did you mean %q?", env, "*/"+env)
	case len(idcs) == 0:
		return none, fmt.Errorf("unknown env %q; %s", env, diag.Suggest(env, envs))
	case !hasIDC || idc == "*" || slices.Contains(idcs, idc):
		return schema.ParseSelector(text)
	case env == "*":
		return none, fmt.Errorf("unknown IDC %q; %s", idc, diag.Suggest(idc, idcs))
	default:
		return none, fmt.Errorf("unknown IDC %q in env %q; %s", idc, env, diag.Suggest(idc, idcs))
	}
}

func (f *Fleet) selector(w word, report *diag.List) (schema.Selector, bool) {
	sel, err := f.Selector(w.text)
	if err != nil {
		report.Errorf(w.at, "%v", err)
	}
	return sel, err == nil
}

// A layer is a block's own attributes, or those of one of its when blocks.
type layer struct {
	selector schema.Selector
	attrs    map[string]*eval.Expr
}

// rank orders layers: */idc, then env, then env/idc.
func (l layer) rank() int {
	rank := 0
	if l.selector.IDC != "" {
		rank++
	}
	if l.selector.Env != "" {
		rank += 2
	}
	return rank
}

// layers are in the order in which they apply.
type layers []layer

var whenBlocks = map[string][]string{"when": {"SELECTOR"}}

// layers compiles a block of the given shape. Its when blocks may set the
// attributes named in layered.
func (f *Fleet) layers(d *document, b *hclsyntax.Block, shape syntax.Shape, layered []string) layers {
	compile := func(sel schema.Selector, body *hclsyntax.Body) layer {
		l := layer{sel, make(map[string]*eval.Expr, len(body.Attributes))}
		for _, name := range layered {
			if attr, ok := body.Attributes[name]; ok {
				l.attrs[name] = d.compiler.Compile(attr.Expr)
			}
		}
		return l
	}
	all := layers{compile(schema.Selector{}, b.Body)}
	seen := map[schema.Selector]format.Pos{}
	for _, when := range shape.Check(b.Body, d.report) {
		syntax.Shape{Name: "a when block", Attrs: layered}.Check(when.Body, d.report)
		written := label(when, 0)
		sel, ok := f.selector(written, d.report)
		if first, repeated := seen[sel]; ok && repeated {
			d.report.Errorf(written.at, "%q selects the same as the when block at %s; join the two", written.text, first)
		} else if ok {
			seen[sel] = written.at
			all = append(all, compile(sel, when.Body))
		}
	}
	slices.SortStableFunc(all, func(a, b layer) int { return cmp.Compare(a.rank(), b.rank()) })
	return all
}

// last returns whichever of the named attributes is set last for t, or nil.
func (ls layers) last(t schema.Target, names ...string) (string, *eval.Expr) {
	for _, l := range slices.Backward(ls) {
		if !l.selector.Matches(t) {
			continue
		}
		for _, name := range names {
			if e, ok := l.attrs[name]; ok {
				return name, e
			}
		}
	}
	return "", nil
}

// values merges the values of the layers that apply, and is nil if none has any.
func (ls layers) values(s *eval.Scope) *eval.Value {
	var merged *eval.Value
	for _, l := range ls {
		if e, ok := l.attrs["values"]; ok && l.selector.Matches(s.Target) {
			merged = s.Merge(merged, s.Eval(e))
		}
	}
	return merged
}
