//go:build real

package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"syscall"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

func TestRealMirrorOutlastsAnOutageAndARestore(t *testing.T) {
	t.Parallel()
	m := newMirrorRig(t)
	d, backup := m.idcs[0], t.TempDir()
	hasPool := func(n int) error {
		var got storedObject
		if err := m.api.Call(http.MethodGet, ordersConfigMap, "", &got); err != nil || got.Data["application.yaml"] == fmt.Sprintf("pool: %d\n", n) {
			return err
		}
		return fmt.Errorf("the ConfigMap holds %q, not the pool %d", got.Data, n)
	}
	m.startSyncer()
	m.ship(ordersInBJ(mirroredInShop + pooled(1)))
	d.proxy.Stop(syscall.SIGTERM)
	testkit.Must(t, os.CopyFS(backup, os.DirFS(d.proxyState)))
	testkit.Must(t, m.api.Call(http.MethodDelete, ordersConfigMap, "", nil))
	m.mirror.Await(func() error { return hasPool(1) })
	d.start()
	m.ship(ordersInBJ(mirroredInShop + pooled(2)))

	// Proxy and etcd both go back, and only the cluster remembers.
	m.syncer.Kill()
	m.mirror.Kill()
	d.kill()
	testkit.Must(t, os.RemoveAll(d.proxyState))
	testkit.Must(t, os.CopyFS(d.proxyState, os.DirFS(backup)))
	d.start()
	m.mirror.Start().AwaitLog("is newer than the stack in etcd")
	testkit.Must(t, hasPool(2))

	m.syncer.Start()
	m.ship(ordersInBJ(mirroredInShop + pooled(3)))
	testkit.Must(t, hasPool(3))
}
