package eval

import (
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/resound/resound/renderer/internal/budget"
)

// affordSearch pays for compiling a pattern, and for finding its first match
// or all of them, each of which costs perMatch besides.
func (c call) affordSearch(pattern, text string, all bool, perMatch int) bool {
	perChar, ok := budget.Pattern(pattern, func(steps int) bool { return c.Spend(steps, c.at) })
	switch {
	case !ok || perChar == 0:
		return ok
	case all:
		return c.rehearse(pattern, text, float64(perChar), perMatch)
	default:
		return c.afford(float64(perChar) * float64(len(text)))
	}
}

// rehearse finds all matches while it pays for each character read. A search
// can read to the end of the text and then match one character, so all of them
// take between linear and quadratic time, and only running them tells which.
func (c call) rehearse(pattern, text string, perChar float64, perMatch int) bool {
	re, err := regexp.Compile(pattern)
	// A later search starts a character early, so that ^ and \b see what they will.
	later, laterErr := regexp.Compile(`(?s:.)(?:` + pattern + `)`)
	if err != nil || laterErr != nil {
		// Such as for a \Q that swallows the bracket.
		return c.afford(float64(len(text)+1) * (perChar*float64(len(text)) + float64(perMatch)))
	}
	for rest := text; ; re = later {
		match := re.FindReaderIndex(&paidReader{c, rest, int(perChar)})
		if match == nil || !c.Spend(perMatch+re.NumSubexp(), c.at) {
			return !c.spent
		}
		_, width := utf8.DecodeLastRuneInString(rest[:match[1]])
		if next := match[1] - width; next > 0 || re != later {
			rest = rest[next:]
		} else {
			rest = rest[width:] // past an empty match
		}
	}
}

// A paidReader ends early when the steps do.
type paidReader struct {
	call
	rest    string
	perChar int
}

func (r *paidReader) ReadRune() (rune, int, error) {
	if r.rest == "" || !r.Spend(r.perChar, r.at) {
		return 0, 0, io.EOF
	}
	char, width := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[width:]
	return char, width, nil
}
