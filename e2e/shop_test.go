package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

const (
	whole = "resound"
	inBJ  = "resound/prod/bj"
	inSH  = "resound/prod/sh"

	ordersHCL  = "apps/orders/app.hcl"
	billingHCL = "apps/billing/app.hcl"
	gatewayHCL = "apps/gateway/app.hcl"
	// appFile is the one file of an app made by plainApp.
	appFile = "app.conf"
)

// plainApp makes appFile from the text of an HCL string.
func plainApp(content string) string {
	return fmt.Sprintf("file %q {\n  content = \"%s\"\n}\n", appFile, content)
}

// newShop is a cluster whose first commit is green. In each IDC, hosts 1 and 2
// run orders and host 3 runs billing; all run gateway. Each appFile is "APP 1".
func newShop(t testing.TB, r rig) *cluster {
	t.Helper()
	c := newCluster(t, r)
	for _, d := range c.idcs {
		for i, app := range []string{"orders", "orders", "billing"} {
			c.addHost(d, fmt.Sprintf("%s-%d", d.name, i+1), app, "gateway").Start()
		}
	}
	first := c.forge.merge("Start", files{
		"resound.hcl": c.fleet() + "rollout \"hasty\" { timeout = \"1s\" }\n",
		ordersHCL:     plainApp("orders 1"), billingHCL: plainApp("billing 1"), gatewayHCL: plainApp("gateway 1"),
	})
	c.startSyncer()
	c.awaitStatus(first, whole, schema.Success, "6/6 hosts written")
	return c
}

// awaitStatus waits until the forge shows state, with each text in the description.
func (c *cluster) awaitStatus(commit schema.Commit, context string, state schema.State, texts ...string) {
	c.t.Helper()
	c.syncer.Await(func() error {
		all := c.forge.statuses(commit)
		if s := all[context]; s.State != state || !containsAll(s.Description, texts) {
			return fmt.Errorf("want %s to be %s with %q; the forge shows %v", context, state, texts, all)
		}
		return nil
	})
}

// ship merges change, and waits until it is green.
func (c *cluster) ship(change files) schema.Commit {
	c.t.Helper()
	commit := c.forge.merge("Change", change)
	c.awaitStatus(commit, whole, schema.Success)
	return commit
}

// requireFile does not wait: once a status is green, the files must be there.
func (c *cluster) requireFile(app, file, want string) {
	c.t.Helper()
	hosts := c.hostsOf(app)
	if len(hosts) == 0 {
		c.t.Fatalf("no host runs %s", app)
	}
	for _, h := range hosts {
		testkit.Must(c.t, holds(h.path(app, file), want))
	}
}

// untouched returns a check that no host has written app's file again.
func (c *cluster) untouched(app string) func() {
	before := map[string]os.FileInfo{}
	for _, h := range c.hostsOf(app) {
		info, err := os.Stat(h.path(app, appFile))
		testkit.Must(c.t, err)
		before[h.path(app, appFile)] = info
	}
	return func() {
		c.t.Helper()
		for path, old := range before {
			if now, err := os.Stat(path); err != nil || !os.SameFile(old, now) || !old.ModTime().Equal(now.ModTime()) {
				c.t.Errorf("%s was replaced or removed (%v)", path, err)
			}
		}
	}
}

// erase removes both the link and the file behind it.
func erase(t testing.TB, link string) {
	t.Helper()
	file, err := filepath.EvalSymlinks(link)
	testkit.Must(t, err)
	testkit.Must(t, os.Remove(file))
	testkit.Must(t, os.Remove(link))
}
