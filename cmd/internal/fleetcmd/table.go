package fleetcmd

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/schema"
)

// A table aligns rows before they are coloured.
type table struct{ rows []line }

func (t *table) add(state schema.State, cells ...string) {
	for i, c := range cells {
		cells[i] = cli.OneLine(c)
	}
	t.rows = append(t.rows, line{state, strings.Join(cells, "\t")})
}

func orDash(cell string) string { return cmp.Or(cell, "-") }

func (t *table) lines() []line {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, r := range t.rows {
		_, _ = fmt.Fprintln(w, r.text)
	}
	_ = w.Flush() // a Builder takes everything
	lines := make([]line, 0, len(t.rows))
	for text := range strings.Lines(b.String()) {
		lines = append(lines, line{t.rows[len(lines)].state, strings.TrimRight(text, " \n")})
	}
	return lines
}
