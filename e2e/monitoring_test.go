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

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
)

// awaitPage waits until the process serves path on addr with this code and texts.
func awaitPage(t *testing.T, p *proc.Process, addr, path string, code int, texts ...string) {
	t.Helper()
	p.Await(func() error {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+path, nil)
		testkit.Must(t, err)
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
	syncerAddr := c.syncer.Argv[slices.Index(c.syncer.Argv, "--listen")+1]
	proxy.Stop(syscall.SIGTERM)
	awaitPage(t, c.syncer, syncerAddr, "/metrics", http.StatusOK, `resound_syncer_target_up{target="prod/bj"} 0`, `resound_syncer_target_up{target="prod/sh"} 1`)

	proxy.Argv = append(proxy.Argv, "--metrics-listen", proxyAddr, "--log-format", "json")
	before := proxy.Log()
	proxy.Start()
	awaitPage(t, proxy, proxyAddr, "/readyz", http.StatusOK)
	awaitPage(t, proxy, proxyAddr, "/metrics", http.StatusOK, "resound_proxy_etcd_up 1", "resound_proxy_connected 6", `resound_proxy_echoes{level="written",target="prod/bj"} 6`)
	awaitPage(t, c.syncer, syncerAddr, "/readyz", http.StatusOK)
	awaitPage(t, c.syncer, syncerAddr, "/metrics", http.StatusOK, `resound_syncer_apps{state="success",target="prod/bj"} 3`)
	proxy.Stop(syscall.SIGTERM)
	for line := range strings.Lines(strings.TrimPrefix(proxy.Log(), before)) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has %q", line)
		}
	}

	// Alive, but not ready: nothing listens where this etcd should be.
	orphan := proc.New(t, "orphan", proc.Program(t, "resound"), "proxy", "--insecure", "--state", t.TempDir(),
		"--listen", testkit.FreeAddr(t), "--etcd", "http://"+testkit.FreeAddr(t), "--metrics-listen", proxyAddr).Start()
	awaitPage(t, orphan, proxyAddr, "/healthz", http.StatusOK)
	awaitPage(t, orphan, proxyAddr, "/readyz", http.StatusServiceUnavailable, "etcd")
}
