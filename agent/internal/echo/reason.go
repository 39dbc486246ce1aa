package echo

import (
	"strings"
	"unicode"

	"github.com/resound/resound/schema"
)

// Reason makes one line that a proxy accepts; it drops the stream, with every
// other app's echoes, for one that is too long.
func Reason(text string) string {
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	return strings.ToValidUTF8(line[:min(len(line), schema.MaxReasonBytes)], "")
}
