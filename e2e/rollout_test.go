package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

// newFarm runs orders on n hosts of bj, under a default rollout with this body.
func newFarm(t *testing.T, n int, rollout, orders string, flags ...string) *cluster {
	c := newCluster(t, local)
	for i := range n {
		h := c.addHost(c.idcs[0], fmt.Sprint("web-", i+1), "orders")
		h.Argv = append(h.Argv, flags...)
		h.Start()
	}
	first := c.forge.merge("Start", files{
		"resound.hcl": c.fleet() + "rollout \"default\" {\n" + rollout + "\n}\n", ordersHCL: onlyBJ + orders,
	})
	c.startSyncer()
	c.awaitStatus(first, whole, schema.Success, fmt.Sprintf("%d/%d hosts", n, n))
	return c
}

const onlyBJ = "targets = [\"prod/bj\"]\n"

// journal is a hook that appends the app's file, as a line, to a file in dir
// that is named after the host's root.
func journal(dir, strategy string) string {
	script := `printf '%s\n' "$(cat app.conf)" >> "$0/$(basename "$(dirname "$PWD")")"`
	return fmt.Sprintf("reload {\n  strategy = %q\n  command = [\"sh\", \"-c\", %q, %q]\n}\n", strategy, script, dir)
}

// journals returns what each host's hook saw, in order.
func (c *cluster) journals(dir string) map[string][]string {
	all := map[string][]string{}
	for _, h := range c.hosts {
		if b, err := os.ReadFile(filepath.Join(dir, filepath.Base(h.root))); err == nil {
			all[h.Name] = strings.Fields(string(b))
		}
	}
	return all
}

func TestAnUnhealthyConfigTouchesOneHostOfTwenty(t *testing.T) {
	t.Parallel()
	// The service is unhealthy while any host has the bad file.
	var mu sync.Mutex
	var hosts []*host
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		for _, h := range hosts {
			if holds(h.path("orders", appFile), "bad") == nil {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
		}
	}))
	defer service.Close()
	dir := t.TempDir()
	hooks := journal(dir, "refresh") + fmt.Sprintf("confirm {\n  by = \"reload\"\n  health_url = %q\n  timeout = \"3s\"\n}\n", service.URL)
	c := newFarm(t, 20, `steps = [1, "25%", "100%"]`, plainApp("good")+hooks, "--allow-exec")
	mu.Lock()
	hosts = c.hosts
	mu.Unlock()

	bad := c.forge.merge("Break", files{ordersHCL: onlyBJ + plainApp("bad") + hooks})
	c.awaitStatus(bad, whole, schema.Failure, "health failed on web-", "rolled back")
	c.requireFile("orders", appFile, "good")
	var touched []string
	for name, seen := range c.journals(dir) {
		if strings.Contains(strings.Join(seen, " "), "bad") {
			touched = append(touched, name)
		}
	}
	if len(touched) != 1 {
		t.Fatalf("the bad config reached %v", touched)
	}
}

func TestSyncersThatDieOrOverlapMoveNoHostBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := func(n int) files {
		return files{ordersHCL: onlyBJ + plainApp(strconv.Itoa(n)) + journal(dir, "refresh")}
	}
	c := newFarm(t, 4, "steps = [1, 2]", plainApp("0")+journal(dir, "refresh"), "--allow-exec")

	// With all hosts frozen, one at a time is thawed until the first step is done.
	for _, h := range c.hosts {
		h.Freeze()
	}
	commit := c.forge.merge("Change", source(1))
	c.awaitStatus(commit, whole, schema.Pending, "step 1/3", "waiting for")
	canary := c.hosts[slices.IndexFunc(c.hosts, func(h *host) bool {
		return strings.HasSuffix(c.forge.statuses(commit)[whole].Description, h.Name)
	})]
	canary.Thaw()
	c.awaitStatus(commit, whole, schema.Pending, "step 2/3, 1/4")
	c.syncer.Kill()
	testkit.Must(t, os.RemoveAll(c.syncerState))
	first := c.syncer.Start()
	for _, h := range c.hosts {
		h.Thaw()
	}
	c.awaitStatus(commit, whole, schema.Success, "4/4 hosts")
	if r := c.shell.resound("history", "orders", "--json").exits(0); len(decode[operatorReport](r).Results) != 2 {
		t.Fatalf("the release was begun again: %s", r)
	}

	c.startSyncer()
	for n := 2; n < 8; n++ {
		if n == 4 {
			first.Freeze()
		}
		c.shell.resound("wait", string(c.forge.merge("Change", source(n)))).exits(0)
		if n == 5 {
			first.Thaw()
		}
	}
	for name, seen := range c.journals(dir) {
		if got := strings.Join(seen, ""); got != "01234567" {
			t.Errorf("%s ran %s", name, got)
		}
	}
}

func TestRestartRollsWithoutASyncer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := newFarm(t, 3, "steps = [1]", plainApp("run")+journal(dir, "restart"), "--allow-exec")
	c.syncer.Kill()
	unchanged := c.untouched("orders")
	c.shell.resound("restart", "orders", "--target", "prod/bj", "--reason", "leak").exits(0, "3/3 hosts reloaded")
	unchanged()
	seen := c.journals(dir)
	for _, h := range c.hosts {
		if len(seen[h.Name]) != 2 {
			t.Errorf("%s started the app %d times, want once more than at first", h.Name, len(seen[h.Name]))
		}
	}
	c.shell.resound("history", "orders").exits(0, "restart", "leak")
}
