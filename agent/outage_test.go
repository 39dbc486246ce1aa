package agent_test

import (
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

func TestWipedOrRestoredEtcdTakesNoHostBack(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	d.ship(plain("orders", "old"))
	newest := d.ship(plain("orders", "new"))

	d.etcd.Wipe()
	d.reaches("orders", newest, schema.Written)
	d.holds("new")

	stop()
	d.stopProxy() // or it would mend etcd
	d.etcd.Wipe()
	d.serial, d.heads["orders"] = 1, 0
	d.publish(plain("orders", "old"))
	d.startProxy()
	d.log = logBuffer{}
	d.start()
	d.logs("etcd is behind")
	seen := time.Now()
	e := d.echo("orders", func(e schema.Echo) bool { return e.At.After(seen) })
	if e.Digest != newest.Digest || e.Serial != newest.Assigned {
		t.Errorf("echo %+v, want that of %+v", e, newest)
	}
	d.holds("new")

	d.serial = e.Serial
	d.ship(plain("orders", "next"))
	d.holds("next")
}

func TestAStackThatHasMissedAPinOrAReleaseIsRefused(t *testing.T) {
	seen := schema.Lineage{Base: 2, PinSerial: 2, Pinned: true}
	for name, outdated := range map[string]schema.Lineage{"pin": {Base: 3, PinSerial: 1}, "release": {Base: 1, PinSerial: 2}} {
		t.Run(name, func(t *testing.T) {
			d := newIDC(t)
			d.start()
			d.swap(schema.Stack{App: "orders", Lineage: seen, Stable: d.release(plain("orders", "pinned"))})
			d.echo("orders", func(e schema.Echo) bool { return e.Lineage == seen && e.Level == schema.Written })
			d.stopProxy() // or it would put the pin back
			d.swap(schema.Stack{App: "orders", Lineage: outdated, Stable: d.release(plain("orders", "outdated"))})
			d.logs("etcd is behind")
			d.repairs("pinned")
		})
	}
}

func TestCatchesUpAfterCompactionAndARestartOfEtcd(t *testing.T) {
	d := newIDC(t)
	d.cfg.Poll = time.Hour
	stop := d.start()
	d.ship(plain("orders", "1"))
	stop()
	d.publish(plain("orders", "2"))
	r := d.publish(plain("orders", "3"))
	client := d.etcd.Client()
	resp, err := client.Get(t.Context(), "any")
	testkit.Must(t, err)
	_, err = client.Compact(t.Context(), resp.Header.Revision)
	testkit.Must(t, err)
	d.start()
	d.reaches("orders", r, schema.Written)

	d.etcd.Stop()
	d.etcd.Start()
	d.ship(plain("orders", "4"))
	d.holds("4")
}

func TestHalfABundleIsUnavailableUntilItIsWhole(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	old := d.ship(plain("orders", "old"))
	stop()
	d.stopProxy() // or it would keep a whole copy
	big := plain("orders", string(make([]byte, 1<<20)))
	r := d.publish(big)
	_, err := d.etcd.Client().Delete(t.Context(), "/resound/v1/prod/bj/bundles/orders/"+string(r.Digest)+"/0001")
	testkit.Must(t, err)
	d.startProxy()
	d.start()
	if e := d.reaches("orders", r, schema.Unavailable); e.Running != old.Digest {
		t.Errorf("echo %+v", e)
	}
	d.repairs("old")
	d.swap(schema.Stack{App: "orders", Stable: r})
	d.echo("orders", func(e schema.Echo) bool { return e.Level == schema.Unavailable && e.Serial == d.serial })
	d.release(big)
	d.reaches("orders", r, schema.Written)
}

func TestFilesDoNotWaitForTheProxy(t *testing.T) {
	d := newIDC(t)
	d.start()
	d.ship(plain("orders", "1"))
	d.stopProxy()
	r := d.publish(plain("orders", "2"))
	testkit.Eventually(t, func() error { return d.check("2") })
	d.startProxy()
	d.reaches("orders", r, schema.Written)

	// A new stream carries every echo, new or not.
	d.stopProxy()
	restarted := time.Now()
	d.startProxy()
	d.echo("orders", func(e schema.Echo) bool { return e.At.After(restarted) })
}

// stuckProxy takes streams and never reads them.
type stuckProxy struct{ api.UnimplementedProxyServer }

func (stuckProxy) Echo(s grpc.ClientStreamingServer[api.EchoRequest, api.EchoResponse]) error {
	<-s.Context().Done()
	return nil
}

func TestEchoesPassProxiesThatAreDownFrozenOrStuck(t *testing.T) {
	d := newIDC(t)
	listen := func() net.Listener {
		l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		t.Cleanup(func() { _ = l.Close() })
		return l
	}
	frozen, stuck := listen(), listen()
	srv := api.NewServer()
	api.RegisterProxyServer(srv, stuckProxy{})
	go func() { _ = srv.Serve(stuck) }()
	t.Cleanup(srv.Stop)
	d.cfg.Proxies = []string{testkit.FreeAddr(t), frozen.Addr().String(), stuck.Addr().String(), d.proxyAddr}
	d.start()
	d.ship(plain("orders", "x"))
}
