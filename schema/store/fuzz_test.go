package store_test

import (
	"strings"
	"testing"

	"github.com/resound/resound/schema/store"
)

func FuzzKeys(f *testing.F) {
	for _, seed := range []string{"prod/bj/heads/a", "prod/bj/echoes/a/h", "prod/bj/bundles/a/d/0", "prod/bj/bundles//", "prod//x/y", ""} {
		f.Add("/resound/v1/" + seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		k, ok := store.ParseKey(text)
		if ok && (!strings.HasPrefix(text, store.Prefix(k.Target)) || !strings.HasPrefix(text, k.String()) || k.Kind != store.Bundles && k.String() != text) {
			t.Errorf("%q reads as %q", text, k)
		}
	})
}
