package renderer

import (
	"io/fs"

	"github.com/resound/resound/renderer/internal/lang"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema"
)

// LoadFleet reads resound.hcl alone. The fleet is nil if that is missing or broken.
func LoadFleet(fsys fs.FS) (*Fleet, Diagnostics, error) {
	reader := &tree.Reader{FS: fsys}
	source, diagnostics := lang.LoadFleet(reader)
	if reader.Err != nil {
		return nil, nil, reader.Err
	}
	if source == nil {
		return nil, diagnostics, nil
	}
	f := &Fleet{source: source, warnings: diagnostics}
	for _, s := range source.Sites {
		f.Sites = append(f.Sites, Site{Target: s.Target, Proxies: s.Proxies, Gate: s.Gate, Recipients: source.Recipients(s)})
	}
	return f, diagnostics, nil
}

// Selector parses prod, */bj or prod/bj, and refuses an env or IDC that the
// fleet does not have.
func (f *Fleet) Selector(text string) (schema.Selector, error) { return f.source.Selector(text) }

// Keys returns, sorted, the public keys of all the targets that sel matches:
// those to which a secret for them is sealed.
func (f *Fleet) Keys(sel schema.Selector) []string { return f.source.Keys(sel) }
