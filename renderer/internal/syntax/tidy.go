package syntax

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/resound/resound/renderer/internal/diag"
)

// Tidy lays a file out in the standard way, and returns one that is not valid
// as it is. A BOM and CRLF stay where they were: an editor or git would only
// put them back.
func Tidy(name string, raw []byte, report *diag.List) []byte {
	body, src := Parse(name, raw, nil, report)
	if body == nil || len(bytes.TrimSpace(src)) == 0 {
		return raw
	}
	tidy := hclwrite.Format(src)
	if first, _, _ := bytes.Cut(raw, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		tidy = bytes.ReplaceAll(tidy, []byte("\n"), []byte("\r\n"))
	} else {
		// A CR that is content must not turn into half of a line end.
		tidy = bytes.ReplaceAll(tidy, []byte("\r\n"), []byte("\r\r\n"))
	}
	if bytes.HasPrefix(raw, bom) {
		tidy = append(bytes.Clone(bom), tidy...)
	}
	return tidy
}
