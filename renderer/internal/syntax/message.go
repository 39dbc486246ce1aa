package syntax

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/schema/format"
)

// translate reports whether there was an error. The parser's guesses after an
// error are mostly echoes of it, so it keeps one a line, and few in all.
func translate(name string, src []byte, diags hcl.Diagnostics, report *diag.List) bool {
	const most = 10
	lines := map[int]bool{}
	for _, d := range diags {
		at := format.Pos{File: name}
		if d.Subject != nil {
			at = At(*d.Subject)
		}
		if lines[at.Line] || len(lines) == most {
			continue
		}
		lines[at.Line] = true
		report.Errorf(at, "%s", message(d, src))
	}
	return len(diags) > 0
}

// HCL reads 3s or 0x1F as a number, and then stumbles over the letters.
var letterAfterDigit = regexp.MustCompile(`^\d[A-Za-z_]`)

// message gives the fix for what people paste from other formats, and HCL's own
// words for the rest.
func message(d *hcl.Diagnostic, src []byte) string {
	var before, from []byte
	if d.Subject != nil {
		start := min(d.Subject.Start.Byte, len(src))
		before, from = src[max(start-1, 0):], src[start:]
	}
	detail := strings.Join(strings.Fields(d.Detail), " ")
	switch {
	case strings.Contains(d.Summary, "interpolation") && bytes.HasPrefix(from, []byte(":")):
		return `an expression cannot have ":" here; to leave "${NAME:default}" for the app to fill in, write "$${NAME:default}"`
	case d.Summary == "Invalid number literal", letterAfterDigit.Match(before):
		return `this is not a number; put text such as "3s", "512m" or "10.0.0.1" in quotes`
	case d.Summary == "Invalid escape sequence":
		detail += ` For a backslash, write \\.`
	case d.Summary == "Invalid template control keyword", d.Summary == "Invalid template directive":
		detail += ` For a literal "%{", write "%%{".`
	case strings.Contains(d.Summary, "interpolation") && !strings.Contains(detail, "$${"):
		detail += ` For a literal "${", write "$${".`
	case d.Summary == "Invalid character" && len(from) > 0:
		// It may be one that nobody can see, such as a pasted no-break space.
		r, _ := utf8.DecodeRune(from)
		detail += fmt.Sprintf(" It is %U.", r)
	}
	return strings.ToLower(d.Summary[:1]) + d.Summary[1:] + ": " + detail
}
