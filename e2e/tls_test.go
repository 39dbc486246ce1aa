package e2e_test

import (
	"context"
	"crypto/tls"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema/api"
)

func TestEveryLinkNeedsACertificate(t *testing.T) { everyLinkNeedsACertificate(t, local) }

func everyLinkNeedsACertificate(t *testing.T, r rig) {
	t.Parallel()
	r.tls = true
	c := newShop(t, r)
	commit := c.ship(files{ordersHCL: plainApp("orders 2")})
	c.requireFile("orders", appFile, "orders 2")
	c.shell.resound("wait", string(commit)).exits(0)
	shell{t: t, dir: c.work.Dir}.resound("status", "--insecure").exits(1, "cannot reach prod/bj")

	foreign := newAuthority(t).issue("stranger")
	foreign.CA = c.ca.file
	stranger, err := foreign.TLS()
	testkit.Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	for name, client := range map[string]struct {
		credentials.TransportCredentials
		admitted bool
	}{
		"our certificate":          {credentials.NewTLS(c.clientTLS()), true},
		"no certificate":           {credentials.NewTLS(&tls.Config{RootCAs: stranger.RootCAs}), false},
		"another CA's certificate": {credentials.NewTLS(stranger), false},
		"plaintext":                {insecure.NewCredentials(), false},
	} {
		dial := func(addr string) *grpc.ClientConn {
			conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(client))
			testkit.Must(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			return conn
		}
		_, proxyErr := api.NewProxyClient(dial(c.idcs[0].proxyAddr)).Targets(ctx, &api.TargetsRequest{})
		_, etcdErr := etcdserverpb.NewKVClient(dial(c.idcs[0].etcdAddr)).Range(ctx, &etcdserverpb.RangeRequest{Key: []byte("/")})
		if (proxyErr == nil) != client.admitted || (etcdErr == nil) != client.admitted {
			t.Errorf("with %s, the proxy answered %v and etcd %v", name, proxyErr, etcdErr)
		}
	}
}
