package address_test

import (
	"strings"
	"testing"

	"github.com/resound/resound/renderer/internal/address"
)

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"mysql://u:p@DB.example:3306/x", "u:p@tcp(10.0.0.1:3306)", "[2001:db8::1]:53, a.b", "12:30 1.2.3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, a := range address.Find(text) {
			if back := address.Parse(a.String()); back.Host != a.Host || back.Port != a.Port || !strings.EqualFold(text[a.Offset:][:len(a.Host)], a.Host) {
				t.Errorf("found %+v, which reads back as %+v", a, back)
			}
		}
	})
}
