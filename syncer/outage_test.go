package syncer_test

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
)

func TestAnIDCThatIsDownDelaysNoOther(t *testing.T) {
	w := newWorld(t)
	w.sh.stopProxy()
	c := w.repo.Commit("Change", files{orders: app("2"), "resound.hcl": w.fleet(`timeout = "1s"`)})
	w.status(c, "resound/prod/bj", schema.Success, "")
	w.status(c, "resound", schema.Error, "^prod/sh: orders: IDC unreachable")
	w.sh.runs("orders", "1")

	w.sh.startProxy()
	w.status(c, "resound", schema.Success, "")
	w.sh.runs("orders", "2")
	w.sh.confirmed(c)
}

func TestAWipedEtcdIsFilledAgain(t *testing.T) {
	w := newWorld(t)
	c := w.ship(files{orders: app("2")})
	w.sh.etcd.Wipe()
	w.sh.await("both apps to be confirmed again", func(s proxy.State) bool {
		return s.Echoes["orders"]["sh-1"].Confirms(s.Heads["orders"].Top()) && s.Echoes["search"]["sh-1"].Confirms(s.Heads["search"].Top())
	})
	w.sh.confirmed(c)
	w.runs("orders", "2")
	w.ship(files{orders: app("3")})
	w.runs("orders", "3")
}

func TestALostBundleIsPublishedAgainForANewHost(t *testing.T) {
	w := newWorld(t)
	w.sh.stopHost()
	w.sh.stopProxy()
	_, err := w.sh.etcd.Client().Delete(t.Context(), "/resound/v1/prod/sh/bundles/", clientv3.WithPrefix())
	testkit.Must(t, err)
	w.sh.proxyDir = t.TempDir() // or the proxy would put it back
	w.sh.startProxy()
	before := w.sh.state().Echoes["orders"]["sh-1"].At
	w.sh.dir = t.TempDir()
	w.sh.startHost()
	w.sh.await("the host to install orders", func(s proxy.State) bool {
		e := s.Echoes["orders"]["sh-1"]
		return e.At.After(before) && e.Level == schema.Written
	})
	w.sh.runs("orders", "1")
}
