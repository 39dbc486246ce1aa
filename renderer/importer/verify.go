package importer

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

// settle tries b as values. If that changes its meaning, profiles become files
// of their own, and a lone file becomes a source.
func (s *session) settle(ctx context.Context, b *block) ([]*block, error) {
	if b.form() != Values {
		return []*block{b}, nil
	}
	text, room := s.draft(b), syntax.MaxBytes/4*3-s.size
	if len(text) < room {
		text = layOut(text)
	}
	difference := "as values it would make app.hcl too large"
	if len(text) < room {
		var err error
		if difference, err = s.verify(ctx, []Write{s.extend(text)}, []*block{b}); err != nil {
			return nil, err
		}
	}
	switch {
	case difference == "":
		s.size += len(text)
		return []*block{b}, nil
	case len(b.layers) == 0:
		b.base.reason = difference
		return []*block{b}, nil
	}
	var blocks []*block
	for _, f := range b.files() {
		if f.env != "" {
			f.env, f.apart = "", difference
		}
		settled, err := s.settle(ctx, &block{name: f.Name, base: f})
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, settled...)
	}
	return blocks, nil
}

// verify renders the app, and says how a block's file then differs from its inputs.
func (s *session) verify(ctx context.Context, writes []Write, blocks []*block) (difference string, _ error) {
	bundles, mistakes, err := s.render(ctx, writes)
	if err != nil {
		return "", err
	} else if len(mistakes) > 0 {
		return mistakes[0].Message, nil
	}
	plain := s.plaintexts()
	for _, bundle := range bundles {
		for _, b := range blocks {
			if difference := s.compare(b, bundle, plain); difference != "" {
				return difference, nil
			}
		}
	}
	return "", nil
}

func (s *session) compare(b *block, bundle schema.Bundle, plain plaintexts) string {
	env := bundle.Target.Env
	if b.only != nil && !slices.Contains(b.only, env) || b.base == nil && b.layer(env) == nil {
		return ""
	}
	i := slices.IndexFunc(bundle.Files, func(f schema.File) bool { return f.Name == b.name })
	if i < 0 {
		return fmt.Sprintf("%s would be missing in %s", b.name, bundle.Target)
	}
	rendered, err := bundle.Files[i].Content.Join(plain)
	switch {
	case err != nil:
		return err.Error()
	case b.form() == Values:
		got, err := parse.Read(b.files()[0].format, rendered)
		if err != nil {
			return "the rendered file would not read back: " + err.Error()
		}
		return s.differ("", b.values(env), got.Root)
	case !bytes.Equal(rendered, b.base.Data):
		return b.name + " would change"
	}
	return ""
}

// differ leaves the order of keys aside: TOML has to put tables last.
func (s *session) differ(path string, want, got *parse.Node) string {
	if got == nil || want.Kind != got.Kind || want.Scalar != got.Scalar || want.Kind == format.List && len(want.Children) != len(got.Children) {
		return fmt.Sprintf("line %d: the value of %q would change", want.Line, path)
	}
	for i, child := range want.Children {
		twin := got.Get(child.Key)
		if want.Kind == format.List {
			twin = got.Children[i]
		}
		if difference := s.differ(want.Path(path, i), child, twin); difference != "" {
			return difference
		}
	}
	for i, child := range got.Children {
		if got.Kind == format.Object && want.Get(child.Key) == nil && !s.Fallbacks {
			return fmt.Sprintf("a fallback block would add the key %q; import with --fallbacks to accept that", got.Path(path, i))
		}
	}
	return ""
}

// plaintexts stands in for a host, with the values that are being sealed.
type plaintexts map[string][]byte

func (s *session) plaintexts() plaintexts {
	plain := plaintexts{}
	for _, f := range s.files {
		for _, found := range f.secrets {
			plain[found.name] = f.plaintext(found)
		}
	}
	return plain
}

// Any other secret or host value comes from a fallback block. Every format can
// hold this in its place, as a string or as a number.
var standIn = []byte("0")

func (p plaintexts) Secret(name string) ([]byte, error) {
	if value, ok := p[name]; ok {
		return value, nil
	}
	return standIn, nil
}

func (plaintexts) Host(string) ([]byte, error) { return standIn, nil }
