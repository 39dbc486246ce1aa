package e2e_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

func TestDevRunsHooksOnlyWhenLive(t *testing.T) {
	t.Parallel()
	repo, ran := gittest.New(t), writeFile(t, filepath.Join(t.TempDir(), "ran"), "")
	hooks := fmt.Sprintf("reload { command = [\"sh\", \"-c\", \"cat app.conf >>%s\"] }\n", ran)
	repo.Commit("Start", files{"resound.hcl": devFleet(testkit.FreeAddr(t), "bj"), ordersHCL: plainApp("1") + hooks + `confirm { by = "app" }`})
	d := newDev(t, repo.Dir, "--hosts", "1")
	d.up()
	d.waitForHead().exits(0, "1/1 hosts in use")
	d.AwaitLog("stand in for the apps")
	d.Stop(syscall.SIGINT)
	testkit.Must(t, holds(ran, ""))

	d.Argv = append(d.Argv, "--live")
	d.up()
	repo.Commit("Change", files{ordersHCL: plainApp("2") + hooks})
	d.waitForHead().exits(0, "1/1 hosts reloaded")
	testkit.Must(t, holds(ran, "2"))
}

func TestAgentServesMetricsAndReadiness(t *testing.T) {
	t.Parallel()
	c, h := newAppHost(t, "orders")
	addr := testkit.FreeAddr(t)
	h.Argv = append(h.Argv, "--metrics-listen", addr)
	h.Start().AwaitListening(addr)
	get := func(path string) string { return fetch(t, "http://"+addr+path, "") }
	requireText(t, get("/healthz"), "200 ok")
	requireText(t, get("/readyz"), "503 no config yet for orders")
	c.awaitStatus(c.launch(files{ordersHCL: plainApp("1")}), whole, schema.Success)
	requireText(t, get("/readyz"), "200 ok")
	requireText(t, get("/metrics"), `resound_agent_installs_total{app="orders"} 1`, `resound_agent_echo{app="orders",level="written"`, "go_goroutines")
	if answer := get("/v1/apps/orders"); !strings.HasPrefix(answer, fmt.Sprint(http.StatusNotFound)) {
		t.Errorf("the metrics address answers for the API: %s", answer)
	}
}
