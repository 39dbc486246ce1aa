package parse

import (
	"testing"

	"github.com/resound/resound/schema/format"
)

// The readers start one value short of the limit, to keep this quick.
func TestTheLimitOnValuesHoldsForReadingAndNotForChecking(t *testing.T) {
	for _, f := range []format.Format{format.Dotenv, format.Properties, format.INI} {
		for _, checking := range []bool{false, true} {
			r, _ := newReader([]byte("a=1\nb=2\n"))
			r.nodes, r.checking = maxNodes-1, checking
			if _, err := dialects[f].read(r); checking != (err == nil) || err != nil && err.Line != 2 {
				t.Errorf("%s, checking %v: %v", f, checking, err)
			}
		}
	}
}
