package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

// newAppHost is a cluster with one host, whose folders any user can reach and
// whose default socket has a short path. Nothing is started on the host yet.
func newAppHost(t *testing.T, apps ...string) (*cluster, *host) {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "resound-")
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(dir)) })
	testkit.Must(t, os.Chmod(dir, 0o755))

	c := newCluster(t, local)
	c.idcs[1].kill()
	c.idcs = c.idcs[:1]
	h := c.addHost(c.idcs[0], "web-1", apps...)
	h.root, h.state = filepath.Join(dir, "apps"), filepath.Join(dir, "state")
	h.Argv = append(h.Argv, "--root", h.root, "--state", h.state)
	return c, h
}

// launch starts the syncer on a first commit of these files.
func (c *cluster) launch(apps files) schema.Commit {
	c.t.Helper()
	apps["resound.hcl"] = c.fleet()
	first := c.forge.merge("Start", apps)
	c.startSyncer()
	return first
}

// app is a process that finds h's agent by the agent's own variables.
func (h *host) app(name string, argv ...string) *proc.Process {
	p := proc.New(h.T, name, argv...)
	p.Env = append(p.Env, "RESOUND_ROOT="+h.root, "RESOUND_STATE="+h.state)
	return p
}

// fetch returns "STATUS BODY", or the error.
func fetch(t *testing.T, url, token string) string {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	testkit.Must(t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testkit.Must(t, err)
	return fmt.Sprintf("%d %s", resp.StatusCode, body)
}

func requireText(t *testing.T, got string, texts ...string) {
	t.Helper()
	if !containsAll(got, texts) {
		t.Fatalf("want %q in:\n%s", texts, got)
	}
}

func TestServiceTakesValuesLiveAndRefusesABadOne(t *testing.T) {
	t.Parallel()
	c, h := newAppHost(t, "checkout")
	h.Start()
	addr := testkit.FreeAddr(t)
	service := h.app("checkout", proc.Program(t, "checkout"), "--listen", addr).Start()
	remote := func(values string) files {
		return files{"apps/checkout/app.hcl": "remote { values = { " + values + " } }\nconfirm { by = \"app\" }\n"}
	}
	cart := func(customer string) string { return fetch(t, "http://"+addr+"/cart/"+customer, "") }

	c.awaitStatus(c.launch(remote(`log_level = "info", rate_limit = 1`)), whole, schema.Success, "checkout: 1/1 hosts in use")
	service.AwaitListening(addr)
	requireText(t, cart("ann"), "200 ", `"layout":"classic"`)
	service.Await(func() error {
		if got := cart("ann"); !strings.HasPrefix(got, "429 ") {
			return fmt.Errorf("not limited: %s", got)
		}
		return nil
	})

	const good = `log_level = "debug", new_cart = true, rate_limit = 1000`
	c.awaitStatus(c.forge.merge("Open up", remote(good)), whole, schema.Success, "checkout: 1/1 hosts in use")
	for range 20 {
		requireText(t, cart("bob"), "200 ", `"layout":"new"`)
	}
	if log := service.Log(); strings.Contains(log, "customer=ann") || !strings.Contains(log, "customer=bob") {
		t.Errorf("only bob came while the level was debug:\n%s", log)
	}

	bad := c.forge.merge("Read ahead of the writes", remote(`migration = { read_new = 1.0, write_new = 0.1 }`))
	c.awaitStatus(bad, whole, schema.Failure, "read_new 1 is above write_new 0.1")
	requireText(t, cart("bob"), "200 ", `"layout":"new"`, `"database":"old"`)
	if strings.Count(service.Log(), "msg=serving") != 1 {
		t.Error("the service was started again")
	}

	// The refused values leave the disk too, so a start without the agent is safe.
	h.Await(func() error {
		if !strings.Contains(readFile(t, h.path("checkout", ".remote.json")), "new_cart") {
			return fmt.Errorf("the refused values are still installed")
		}
		return nil
	})
	h.Kill()
	service.Stop(syscall.SIGTERM)
	service.Start().AwaitListening(addr)
	requireText(t, cart("bob"), "200 ", `"layout":"new"`)
}

func TestOneAppCannotReadAnothers(t *testing.T) {
	t.Parallel()
	c, h := newAppHost(t, "orders", "billing")
	addr := testkit.FreeAddr(t)
	h.Argv = append(h.Argv, "--listen", addr)
	h.Start().AwaitListening(addr)
	url := "http://" + addr + "/v1/apps/"
	requireText(t, fetch(t, url+"orders", ""), "503 ", "unavailable")

	const ordersUID, billingUID = 60001, 60002
	apps := files{ordersHCL: plainApp("orders 1"), billingHCL: plainApp("billing 1")}
	if os.Geteuid() == 0 {
		apps[ordersHCL] += fmt.Sprintf("owner = \"%d\"\n", ordersUID)
		apps[billingHCL] += fmt.Sprintf("owner = \"%d\"\n", billingUID)
	}
	c.awaitStatus(c.launch(apps), whole, schema.Success)

	token := readFile(t, h.path("orders", ".token"))
	requireText(t, fetch(t, url+"orders", token), "200 ", "orders 1")
	requireText(t, fetch(t, url+"billing", token), "401 ", fetch(t, url+"nothing", token))
	if os.Geteuid() != 0 {
		return
	}

	agent := filepath.Join(filepath.Dir(h.root), "resound-agent")
	// A copy by another process, since one that this process has open for writing cannot be run.
	testkit.Must(t, exec.CommandContext(t.Context(), "install", "-m", "755", proc.Program(t, "resound-agent"), agent).Run())
	asOrders := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), agent, append([]string{"get", "--root", h.root}, args...)...)
		cmd.Dir, cmd.Env = "/", proc.Env()
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordersUID, Gid: ordersUID}}
		out, err := cmd.CombinedOutput()
		return fmt.Sprint(string(out), err)
	}
	for _, way := range []string{"--state=" + h.state, "--listen=" + addr} {
		if own := asOrders(way, "--app=orders"); !strings.Contains(own, "orders 1") || strings.Contains(own, "installed files") {
			t.Errorf("orders got no answer from the agent by %s: %s", way, own)
		}
		requireText(t, asOrders(way, "--app=billing"), "access denied", "exit status 1")
	}
}
