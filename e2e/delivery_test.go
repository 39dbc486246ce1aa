package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

func TestMergeReachesTheRightHosts(t *testing.T)   { mergeReachesTheRightHosts(t, local) }
func TestFrozenHostIsNamed(t *testing.T)           { frozenHostIsNamed(t, local) }
func TestBrokenAppHoldsUpNoOther(t *testing.T)     { brokenAppHoldsUpNoOther(t, local) }
func TestHostsRestartWithoutTheirIDC(t *testing.T) { hostsRestartWithoutTheirIDC(t, local) }

func TestSourceLandsByteForByte(t *testing.T) {
	sourceLandsByteForByte(t, local, "\ufeff$host ${x} %{ if } \\n e\u0301 \u212b\r\n\x00\xff\t \n\nno final newline")
}

func mergeReachesTheRightHosts(t *testing.T, r rig) {
	t.Parallel()
	c := newShop(t, r)
	billingUntouched, gatewayUntouched := c.untouched("billing"), c.untouched("gateway")
	const orders = `file "app.yaml" {
  values = { site = idc, node = host.name, pool = 10 }
  when "prod/sh" { values = { pool = %d } }
}
`
	check := func(pool map[string]int) {
		t.Helper()
		for _, h := range c.hosts {
			if slices.Contains(h.apps, "orders") {
				want := fmt.Sprintf("site: %s\nnode: %q\npool: %d\n", h.idc.name, h.Name, pool[h.idc.name])
				testkit.Must(t, holds(h.path("orders", "app.yaml"), want))
			} else if _, err := os.Lstat(h.path("orders", "")); err == nil {
				t.Errorf("%s got orders, which it does not run", h.Name)
			}
		}
	}

	both := c.forge.merge("Move orders to YAML", files{ordersHCL: fmt.Sprintf(orders, 20)})
	c.awaitStatus(both, whole, schema.Success, "orders: 4/4 hosts written")
	check(map[string]int{"bj": 10, "sh": 20})
	c.awaitStatus(both, inBJ, schema.Success, "orders: 2/2 hosts written")
	c.awaitStatus(both, inSH, schema.Success, "orders: 2/2 hosts written")

	one := c.forge.merge("Widen the pool in sh", files{ordersHCL: fmt.Sprintf(orders, 30)})
	c.awaitStatus(one, whole, schema.Success, "orders: 2/2 hosts written")
	check(map[string]int{"bj": 10, "sh": 30})
	c.awaitStatus(one, inSH, schema.Success)
	if s, ok := c.forge.statuses(one)[inBJ]; ok {
		t.Errorf("bj did not change, but has the status %v", s)
	}

	c.awaitStatus(c.forge.merge("Add a README", files{"README.md": "Config\n"}), whole, schema.Success, "nothing changed")
	billingUntouched()
	gatewayUntouched()
}

func frozenHostIsNamed(t *testing.T, r rig) {
	t.Parallel()
	c := newShop(t, r)
	frozen := c.hosts[1]
	frozen.Freeze()
	commit := c.forge.merge("Change orders", files{ordersHCL: "rollout = \"hasty\"\n" + plainApp("orders 2")})
	c.awaitStatus(commit, inSH, schema.Success)
	c.awaitStatus(commit, inBJ, schema.Error, "no echo from bj-2")
	c.awaitStatus(commit, whole, schema.Error, "no echo from bj-2")
	testkit.Must(t, holds(frozen.path("orders", appFile), "orders 1"))

	frozen.Thaw()
	c.awaitStatus(commit, inBJ, schema.Success, "2/2 hosts")
	c.awaitStatus(commit, whole, schema.Success, "4/4 hosts")
	c.requireFile("orders", appFile, "orders 2")
}

func brokenAppHoldsUpNoOther(t *testing.T, r rig) {
	t.Parallel()
	c := newShop(t, r)
	ordersUntouched := c.untouched("orders")
	commit := c.forge.merge("Change two apps", files{ordersHCL: plainApp("${local.typo}"), billingHCL: plainApp("billing 2")})
	c.awaitStatus(commit, whole, schema.Failure, ordersHCL+":2:")
	for _, h := range c.hostsOf("billing") {
		h.Await(func() error { return holds(h.path("billing", appFile), "billing 2") })
	}
	// The hosts of orders have had their chance once they confirm a later commit.
	later := c.forge.merge("Change the gateway", files{gatewayHCL: plainApp("gateway 2")})
	for _, h := range c.hosts {
		h.Await(func() error { return holds(h.path("gateway", appFile), "gateway 2") })
	}
	c.awaitStatus(later, inBJ, schema.Success)
	ordersUntouched()
	c.requireFile("orders", appFile, "orders 1")

	c.ship(files{ordersHCL: plainApp("orders 2")})
	c.requireFile("orders", appFile, "orders 2")
	c.awaitStatus(commit, whole, schema.Failure)
}

func sourceLandsByteForByte(t *testing.T, r rig, content string) {
	t.Parallel()
	c := newShop(t, r)
	c.ship(files{gatewayHCL: `file "nginx.conf" { source = "nginx.conf" }`, "apps/gateway/nginx.conf": content})
	c.requireFile("gateway", "nginx.conf", content)
}

func hostsRestartWithoutTheirIDC(t *testing.T, r rig) {
	t.Parallel()
	c := newShop(t, r)
	c.shell.seal("db", "orders", "opened again")
	c.ship(files{ordersHCL: plainApp(`${secret("db")}`)})
	want := map[string]string{"orders": "opened again", "billing": "billing 1"}
	gatewayUntouched := c.untouched("gateway")
	for _, d := range c.idcs {
		d.kill()
	}
	for i, h := range c.hosts {
		if i%2 == 0 {
			h.Stop(syscall.SIGTERM)
		} else {
			h.Kill()
		}
		erase(t, h.path(h.apps[0], appFile))
		h.Start()
	}
	for _, h := range c.hosts {
		h.Await(func() error { return holds(h.path(h.apps[0], appFile), want[h.apps[0]]) })
		h.Await(func() error {
			log := h.Log()
			if !strings.Contains(log[strings.LastIndex(log, "agent started"):], `the files stay" app=gateway`) {
				return fmt.Errorf("%s has not yet missed etcd", h.Name)
			}
			return nil
		})
	}
	gatewayUntouched()

	for _, d := range c.idcs {
		d.start()
	}
	c.ship(files{gatewayHCL: plainApp("gateway 2")})
	c.requireFile("gateway", appFile, "gateway 2")
}
