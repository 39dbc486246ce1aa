package e2e_test

import (
	"testing"

	"github.com/resound/resound/e2e/internal/page"
	"github.com/resound/resound/e2e/internal/proc"
)

// manual returns the n code blocks under a heading of docs/secrets.md.
func manual(t testing.TB, heading string, n int) []string {
	t.Helper()
	return page.Read(t, "docs/secrets.md").Section(t, heading, n)
}

func (s shell) script(text string) result {
	s.t.Helper()
	o := proc.Script(s.t, s.dir, s.env, text)
	return result{s.t, []string{text}, o.Code, o.Stdout, o.Stderr}
}
