package lang

import (
	"sync"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A syntax tree takes up to a few hundred times the size of its text.
const shelfBytes = 256 << 10

// A shelf keeps the bases that one pass has parsed, for the other apps that
// extend them. An app pays the same whether or not it finds one there, so no
// outcome depends on which came first. The zero value is ready.
type shelf struct {
	mu    sync.Mutex
	bases map[string]parsedBase
	bytes int
}

// A parsedBase is shared between goroutines, and never changes.
type parsedBase struct {
	body *hclsyntax.Body
	src  []byte
	// steps are what reading and parsing it cost.
	steps int
}

func (s *shelf) find(path string) (parsedBase, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	base, ok := s.bases[path]
	return base, ok
}

// offer keeps base if there is room.
func (s *shelf) offer(path string, base parsedBase) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bytes+len(base.src) <= shelfBytes {
		once(&s.bases, path, func() parsedBase {
			s.bytes += len(base.src)
			return base
		})
	}
}
