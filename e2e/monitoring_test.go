package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

// awaitPage waits until the process serves path on addr with this code and texts.
func (p *process) awaitPage(addr, path string, code int, texts ...string) {
	p.t.Helper()
	p.await(func() error {
		req, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, "http://"+addr+path, nil)
		testkit.Must(p.t, err)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if body, err := io.ReadAll(resp.Body); err != nil || resp.StatusCode != code || !containsAll(string(body), texts) {
			return fmt.Errorf("%s gave %s, want %d with %q: %s", path, resp.Status, code, texts, body)
		}
		return nil
	})
}

func TestProxyAndSyncerCanBeMonitored(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	proxy, proxyAddr := c.idcs[0].proxy, testkit.FreeAddr(t)
	syncerAddr := c.syncer.argv[slices.Index(c.syncer.argv, "--listen")+1]
	proxy.stop(syscall.SIGTERM)
	c.syncer.awaitPage(syncerAddr, "/metrics", http.StatusOK, `resound_syncer_target_up{target="prod/bj"} 0`, `resound_syncer_target_up{target="prod/sh"} 1`)

	proxy.argv = append(proxy.argv, "--metrics-listen", proxyAddr, "--log-format", "json")
	before := proxy.log()
	proxy.start()
	proxy.awaitPage(proxyAddr, "/readyz", http.StatusOK)
	proxy.awaitPage(proxyAddr, "/metrics", http.StatusOK, "resound_proxy_etcd_up 1", "resound_proxy_connected 6", `resound_proxy_echoes{level="written",target="prod/bj"} 6`)
	c.syncer.awaitPage(syncerAddr, "/readyz", http.StatusOK)
	c.syncer.awaitPage(syncerAddr, "/metrics", http.StatusOK, `resound_syncer_apps{state="success",target="prod/bj"} 3`)
	proxy.stop(syscall.SIGTERM)
	for line := range strings.Lines(strings.TrimPrefix(proxy.log(), before)) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has %q", line)
		}
	}

	// Alive, but not ready: nothing listens where this etcd should be.
	orphan := newProcess(t, "orphan", program(t, "resound"), "proxy", "--insecure", "--state", t.TempDir(),
		"--listen", testkit.FreeAddr(t), "--etcd", "http://"+testkit.FreeAddr(t), "--metrics-listen", proxyAddr).start()
	orphan.awaitPage(proxyAddr, "/healthz", http.StatusOK)
	orphan.awaitPage(proxyAddr, "/readyz", http.StatusServiceUnavailable, "etcd")
}
