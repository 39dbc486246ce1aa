package e2e_test

import (
	"context"
	"crypto/tls"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/internal/testkit/pkitest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/trust"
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

	rollback := []string{"rollback", "orders", "--target", "prod", "--reason", "slow"}
	viewer := c.shell.with(trustVariables(c.credentials(as(trust.Viewer, "auditor")))...)
	viewer.resound(rollback...).exits(1, "needs a certificate with the role [operator]")
	c.shell.resound(rollback...).exits(0)
	viewer.resound("history", "orders").exits(0, "on-call", "slow")
	trail := readFile(t, filepath.Join(c.idcs[0].proxyState, "audit.log"))
	if !containsAll(trail, []string{`"publish","who":"syncer/syncer"`, string(commit), `"refuse","who":"viewer/auditor"`, `"rollback","who":"operator/on-call"`}) {
		t.Errorf("the audit log is\n%s", trail)
	}
	c.checkEtcdAccess()
}

func (c *cluster) checkEtcdAccess() {
	bj, sh := schema.Target{Env: "prod", IDC: "bj"}, schema.Target{Env: "prod", IDC: "sh"}
	with := func(id trust.Identity) credentials.TransportCredentials {
		return credentials.NewTLS(pkitest.Load(c.t, c.credentials(id)))
	}
	foreign := pkitest.New(c.t).Issue(as(trust.Proxy, "stranger"), time.Hour)
	foreign.CA = c.ca.file
	stranger := pkitest.Load(c.t, foreign)
	for name, client := range map[string]struct {
		credentials.TransportCredentials
		may []string
	}{
		"a proxy":                  {with(as(trust.Proxy, "other")), []string{"read bj", "watch bj", "read all", "watch all", "write"}},
		"a host of bj":             {with(trust.Identity{Role: trust.Host, Target: bj, Name: "new"}), []string{"read bj", "watch bj"}},
		"a host of sh":             {with(trust.Identity{Role: trust.Host, Target: sh, Name: "new"}), nil},
		"a syncer":                 {with(as(trust.Syncer, "other")), nil},
		"an operator":              {with(as(trust.Operator, "other")), nil},
		"a viewer":                 {with(as(trust.Viewer, "other")), nil},
		"an etcd member":           {with(as(trust.Etcd, "other")), nil},
		"an expired proxy":         {credentials.NewTLS(c.ca.expired(as(trust.Proxy, "old"))), nil},
		"no certificate":           {credentials.NewTLS(&tls.Config{RootCAs: stranger.RootCAs}), nil},
		"another CA's certificate": {credentials.NewTLS(stranger), nil},
		"plaintext":                {insecure.NewCredentials(), nil},
	} {
		conn, err := grpc.NewClient(c.idcs[0].etcdAddr, grpc.WithTransportCredentials(client))
		testkit.Must(c.t, err)
		for call, ok := range etcdCalls(c.t, conn) {
			if ok != slices.Contains(client.may, call) {
				c.t.Errorf("%s in etcd by %s: allowed is %t", call, name, ok)
			}
		}
		testkit.Must(c.t, conn.Close())
	}
}

func etcdCalls(t testing.TB, conn *grpc.ClientConn) map[string]bool {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	kv := etcdserverpb.NewKVClient(conn)
	_, err := kv.Put(ctx, &etcdserverpb.PutRequest{Key: []byte("/resound/v1/prod/bj/probe")})
	worked := map[string]bool{"write": err == nil}
	for name, end := range map[string]string{"bj": "/resound/v1/prod/bj0", "all": "/resound/v10"} {
		key := []byte("/resound/v1/prod/bj/")
		_, err := kv.Range(ctx, &etcdserverpb.RangeRequest{Key: key, RangeEnd: []byte(end)})
		worked["read "+name], worked["watch "+name] = err == nil, false
		if stream, err := etcdserverpb.NewWatchClient(conn).Watch(ctx); err == nil {
			create := &etcdserverpb.WatchRequest_CreateRequest{CreateRequest: &etcdserverpb.WatchCreateRequest{Key: key, RangeEnd: []byte(end)}}
			_ = stream.Send(&etcdserverpb.WatchRequest{RequestUnion: create}) // Recv tells
			resp, err := stream.Recv()
			worked["watch "+name] = err == nil && !resp.GetCanceled()
		}
	}
	return worked
}

func TestTheSyncerSpeaksTLSToTheForgeAndToBrowsers(t *testing.T) {
	t.Parallel()
	a, addr := newAuthority(t), testkit.FreeAddr(t)
	flags := append([]string{"syncer", "--state", t.TempDir(), "--listen", addr}, trustFlags(a.issue(as(trust.Syncer, "main")))...)
	a.shell.resound(append(flags, "--repo", "http://git.example/config.git")...).exits(2, "--repo would cross the network in plaintext")

	web := a.issue(as(trust.Proxy, "web"))
	flags = append(flags, "--repo", gittest.New(t).Dir, "--listen-cert", web.Cert, "--listen-key", web.Key)
	syncer := proc.New(t, "syncer", append([]string{proc.Program(t, "resound")}, flags...)...).Start()
	awaitPage(t, syncer, addr, "/healthz", http.StatusBadRequest, "HTTPS server")
	conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: pkitest.Load(t, web).RootCAs}}).DialContext(t.Context(), "tcp", addr)
	testkit.Must(t, err)
	testkit.Must(t, conn.Close())
}

func TestPKIRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	a := newAuthority(t)
	a.shell.resound("pki", "init").exits(1, "ca.pem exists")
	for args, want := range map[string]string{
		"":                          "give a role and a name",
		"root me":                   "unknown role",
		"host web-1":                "--env and --idc",
		"proxy bj-1":                "--address",
		"viewer ../me":              "cannot be a name",
		"operator me --env prod":    "are for hosts",
		"proxy bj-1 --address a/b":  "neither a DNS name nor an IP",
		"syncer main --address a.b": "nothing dials",
	} {
		a.shell.resound(append([]string{"pki", "issue"}, strings.Fields(args)...)...).exits(2, want)
	}
	a.shell.resound("pki", "issue", "syncer", "main", "--dir", "none").exits(1, "resound pki init")
	a.shell.resound("pki", "issue", "--role", "syncer", "--name", "main", "--request").exits(0, "syncer-main.csr")

	proxy := []string{"proxy", "--listen", "127.0.0.1:0", "--state", t.TempDir(), "--embed-etcd", "127.0.0.1:0"}
	a.shell.resound(proxy...).exits(2, "--insecure")
	a.shell.resound(append(proxy, trustFlags(a.issue(as(trust.Viewer, "me")))...)...).exits(1, "needs the role proxy")
}
