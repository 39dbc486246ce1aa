package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/pkitest"
	"github.com/resound/resound/schema/store"
	"github.com/resound/resound/schema/store/embedded"
	"github.com/resound/resound/schema/trust"
)

func TestAFailedHandshakeIsNotTakenForAnOutage(t *testing.T) {
	t.Parallel()
	ca, admin := pkitest.New(t), trust.Identity{Role: trust.Admin, Name: "ops"}
	etcd, err := embedded.Start(t.Context(), t.TempDir(), "127.0.0.1:0", ca.Issue(trust.Identity{Role: trust.Proxy, Name: "bj-1"}, time.Hour))
	testkit.Must(t, err)
	t.Cleanup(etcd.Close)
	for want, files := range map[string]trust.Files{
		"signed by unknown authority": pkitest.New(t).Issue(admin, time.Hour),
		"expired":                     ca.Issue(admin, -time.Minute),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			st, err := store.Open([]string{etcd.URL()}, pkitest.Load(t, files), store.Login{})
			testkit.Must(t, err)
			defer st.Close()
			testkit.Eventually(t, func() error {
				_, err := st.SetUpUsers(t.Context(), nil)
				if err == nil {
					t.Fatal("etcd let the certificate in")
				}
				if strings.Contains(err.Error(), want) {
					return nil
				}
				return err
			})
		})
	}
}
