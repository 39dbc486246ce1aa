package cli

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/resound/resound/schema"
)

// OneLine keeps text from a host or a repository from steering the terminal, or
// from passing as another line of output.
func OneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

// StatusLine is how a commit status is printed.
func StatusLine(c schema.Commit, s schema.Status) string {
	return OneLine(fmt.Sprintf("%s %s %s %s", c, s.Context, s.State, s.Description))
}
