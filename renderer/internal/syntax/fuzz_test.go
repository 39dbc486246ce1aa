package syntax

import (
	"strings"
	"testing"

	"github.com/resound/resound/renderer/internal/diag"
)

// Padding takes a file past the size below which it is not scanned, and must not
// change whether it is valid.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{"a = [[-!(1 ? b[*] : {c = 2})]]", "a = <<E \r\n%{if b}${c}%{endif}\r\nE", "a = \"${[", "%{", "}])\"", "\ufeffb \"c\" {\n}"} {
		f.Add(seed)
	}
	padding := "/*" + strings.Repeat(" ", harmlessBytes) + "*/\n"
	f.Fuzz(func(t *testing.T, text string) {
		var bare, padded, template diag.List
		small, _ := Parse("f", []byte("\n"+text), nil, &bare)
		large, _ := Parse("f", []byte(padding+text), nil, &padded)
		expr, _ := ParseTemplate("f", []byte(padding+text), nil, &template)
		if (small == nil) != (len(bare) > 0) || (large == nil) != (len(padded) > 0) || (expr == nil) != (len(template) > 0) {
			t.Errorf("the results and the diagnostics disagree: %v, %v, %v", bare, padded, template)
		}
		if len(text) <= MaxDigits && (small == nil) != (large == nil) {
			t.Errorf("the scan changes the answer from %v to %v", bare, padded)
		}
	})
}
