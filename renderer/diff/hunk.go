package diff

import (
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const contextLines = 2

func hunks(id partID, old, next part) []Hunk {
	a, b := slices.Collect(strings.Lines(old.text)), slices.Collect(strings.Lines(next.text))
	// A missing last line break is worth a word only where it is the change.
	markEnd := old.present && next.present && strings.HasSuffix(old.text, "\n") != strings.HasSuffix(next.text, "\n")
	show := func(lines []string) (shown []string) {
		for _, line := range lines {
			text, ended := strings.CutSuffix(line, "\n")
			if markEnd && !ended {
				text += " <no line break>"
			}
			shown = append(shown, printable(text))
		}
		return shown
	}
	var all []Hunk
	outline := outlineOf(id)
	runs, shownTo := differences(a, b, 20), 0
	for i, run := range runs {
		removed, added := a[run.Start:run.End], b[run.ReplStart:run.ReplEnd]
		first := added
		if len(first) == 0 {
			first = removed
		}
		until := len(b)
		if i+1 < len(runs) {
			until = runs[i+1].ReplStart
		}
		above := run.ReplStart - linesAbove(b[shownTo:run.ReplStart], indent(first[0]))
		below := run.ReplEnd + linesBelow(b[run.ReplEnd:until], indent(first[0]))
		all = append(all, Hunk{
			Under: printable(outline.under(b[:run.ReplStart], first[0])), Line: run.ReplStart + 1, joined: i > 0 && above == shownTo,
			Above: show(b[above:run.ReplStart]), Removed: show(removed), Added: show(added), Below: show(b[run.ReplEnd:below]),
		})
		shownTo = below
	}
	return all
}

// linesAbove counts the context before a line of this depth. It ends with the
// line's parent, since what is above that belongs to another key.
func linesAbove(lines []string, depth int) (n int) {
	for n < min(contextLines, len(lines)) {
		if n++; indent(lines[len(lines)-n]) < depth {
			break
		}
	}
	return n
}

func linesBelow(lines []string, depth int) (n int) {
	for n < min(contextLines, len(lines)) && indent(lines[n]) >= depth {
		n++
	}
	return n
}

// differences looks again into the longest run, because lcs stops after a
// hundred edits and returns all that lies between them as one.
func differences(a, b []string, rounds int) []lcs.Diff {
	runs := lcs.DiffLines(a, b)
	if rounds == 0 || len(runs) < 2 {
		return runs
	}
	long := slices.MaxFunc(runs, func(x, y lcs.Diff) int { return (x.End - x.Start) - (y.End - y.Start) })
	inner := differences(a[long.Start:long.End], b[long.ReplStart:long.ReplEnd], rounds-1)
	for i, run := range inner {
		inner[i] = lcs.Diff{Start: run.Start + long.Start, End: run.End + long.Start, ReplStart: run.ReplStart + long.ReplStart, ReplEnd: run.ReplEnd + long.ReplStart}
	}
	at := slices.Index(runs, long)
	return slices.Replace(runs, at, at+1, inner...)
}

// An outline follows the nesting of a text from top to bottom: by indentation,
// or by [section] in the formats that have those.
type outline struct {
	sections bool
	read     int
	open     []string
}

func outlineOf(id partID) *outline {
	return &outline{sections: slices.Contains([]string{".toml", ".ini", ".cnf"}, strings.ToLower(path.Ext(id.file)))}
}

// under names what encloses line, which follows above. above only ever grows.
func (o *outline) under(above []string, line string) string {
	const maxDepth, maxName = 8, 40
	for _, earlier := range above[o.read:] {
		if o.sections && strings.HasPrefix(earlier, "[") {
			o.open = []string{earlier}
		} else if !o.sections && strings.TrimSpace(earlier) != "" {
			o.open = append(o.enclosing(earlier), earlier)
		}
	}
	o.read = len(above)
	parents := o.open
	if !o.sections {
		parents = o.enclosing(line)
	}
	var names []string
	for _, parent := range parents[max(0, len(parents)-maxDepth):] {
		if name := strings.Trim(parent, " \t\r\n\":{[]-"); name != "" {
			names = append(names, clip(name, maxName))
		}
	}
	return strings.Join(names, " > ")
}

func (o *outline) enclosing(line string) []string {
	n, depth := len(o.open), indent(line)
	for n > 0 && indent(o.open[n-1]) >= depth {
		n--
	}
	return o.open[:n]
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// Lines writes a change as a unified diff does.
func (c Change) Lines() (lines []string) {
	if c.Hunks == nil {
		return []string{"@@ left out, as the whole diff is too large @@"}
	}
	for i, h := range c.Hunks {
		if heading := c.heading(h); c.Kind == changed && !h.joined && (i > 0 || heading != "") {
			lines = append(lines, strings.TrimSpace("@@ "+heading)+" @@")
		}
		for k, group := range [][]string{h.Above, h.Removed, h.Added, h.Below} {
			for _, line := range group {
				lines = append(lines, " -+ "[k:k+1]+line)
			}
		}
	}
	return lines
}

func (c Change) heading(h Hunk) string {
	if c.File != "" && h.Under == "" && h.Line > len(h.Above)+1 {
		return "line " + number(h.Line)
	}
	return h.Under
}
