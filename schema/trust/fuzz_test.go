package trust_test

import (
	"crypto/x509"
	"net/url"
	"testing"

	"github.com/resound/resound/schema/trust"
)

func FuzzIdentities(f *testing.F) {
	for _, seed := range []string{"operator/a@example.com", "host/prod/bj/web-1", "host/prod/web", "host/prod/bj/../sh/x", "viewer/a/b", "x@syncer:1/a?b#c", "host/prod%2Fbj/w"} {
		f.Add("resound://" + seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		uri, err := url.Parse(text)
		if err != nil {
			return
		}
		id, err := trust.IdentityOf(&x509.Certificate{URIs: []*url.URL{uri}})
		if err != nil {
			return
		}
		if own := id.URI(); own.Host != uri.Host || own.Path != uri.Path || (id.Role == trust.Host) != (id.Target.Validate() == nil) {
			t.Errorf("%q passes for %s", text, own)
		}
	})
}
