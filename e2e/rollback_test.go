package e2e_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

type operatorReport struct {
	Results []struct {
		Target, App, Action, Commit, Who, Why, Outcome string
		Done                                           bool
	}
	Unreachable []string
}

func TestRollbackNeedsNeitherGitNorSyncer(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	bad := c.ship(files{ordersHCL: plainApp("orders 2")})
	c.syncer.Stop(syscall.SIGTERM)
	gitDir := c.work.Dir + "/.git"
	testkit.Must(t, os.Rename(gitDir, gitDir+"-away"))

	c.shell.resound("rollback", "orders", "--target", "prod").exits(2, "--reason")
	c.shell.resound("rollback", "orders", "--reason", "slow").exits(2, "--target")
	c.shell.resound("rollback", "orders", "--target", "prod", "--dry-run").exits(0, "would be pinned")
	c.requireFile("orders", appFile, "orders 2")
	began := time.Now()
	c.shell.resound("rollback", "orders", "--target", "prod", "--reason", "pool exhausted").exits(0, "prod/bj", "prod/sh", "pinned; 2/2 hosts written")
	t.Logf("the rollback took %s, from starting the command to the last host's echo", time.Since(began))
	c.requireFile("orders", appFile, "orders 1")

	// Everything restarts, and every etcd comes back empty.
	testkit.Must(t, os.Rename(gitDir+"-away", gitDir))
	for _, h := range c.hosts {
		h.Kill()
	}
	for _, d := range c.idcs {
		d.kill()
		testkit.Must(t, os.RemoveAll(d.etcdData))
	}
	c.syncer.Start()
	for _, d := range c.idcs {
		d.start()
	}
	for _, h := range c.hosts {
		h.Start()
	}
	c.ship(files{billingHCL: plainApp("billing 2")})
	c.requireFile("billing", appFile, "billing 2")
	c.awaitStatus(c.forge.merge("Try again", files{ordersHCL: plainApp("orders 3")}), whole, schema.Error, "pinned to", "pool exhausted")
	c.requireFile("orders", appFile, "orders 1")
	c.shell.resound("pins").exits(0, "prod/bj", "prod/sh", "orders", "pool exhausted")
	c.shell.resound("history", "orders", "--target", "*/bj").exits(0, "rollback", "pool exhausted", bad.Short(), "confirmed")

	c.ship(files{ordersHCL: plainApp("orders 1")})
	if pins := decode[operatorReport](c.shell.resound("pins", "--json").exits(0)); len(pins.Results) != 0 {
		t.Fatalf("the revert left %+v", pins)
	}
	c.ship(files{ordersHCL: plainApp("orders 4")})
	c.requireFile("orders", appFile, "orders 4")
}

func TestRollbackOfACommitNamesTheIDCThatItMissed(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	bad := c.ship(files{ordersHCL: plainApp("orders 2"), billingHCL: plainApp("billing 2")})
	rollback := []string{"rollback", "--commit", bad.Short(), "--reason", "wrong database"}
	c.idcs[1].kill()
	c.shell.resound(rollback...).exits(1, "billing", "orders", "cannot reach prod/sh")
	testkit.Must(t, holds(c.hosts[0].path("orders", appFile), "orders 1"))
	for _, args := range [][]string{{"pins"}, {"history", "orders"}, {"pause", "gateway", "--target", "*/sh"}, {"host", "forget", "sh-9"}} {
		c.shell.resound(args...).exits(1, "cannot reach prod/sh")
	}

	// Running it again reaches sh, and takes bj no further back.
	c.idcs[1].start()
	c.shell.resound(rollback...).exits(0, "already pinned", "pinned; 2/2 hosts written")
	c.requireFile("orders", appFile, "orders 1")
	c.requireFile("billing", appFile, "billing 1")
	c.shell.resound("rollback", "--commit", "0000", "--reason", "typo").exits(1, "no change by commit 0000")

	c.shell.resound("unpin", "orders", "--target", "*").exits(0, "unpinned")
	for _, h := range c.hostsOf("orders") {
		h.Await(func() error { return holds(h.path("orders", appFile), "orders 2") })
	}
	c.requireFile("billing", appFile, "billing 1")
	c.shell.resound("unpin", "orders", "--target", "*").exits(1, "is not pinned")
}

func TestRollbackMidRolloutTakesNoTargetTooFar(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	c.ship(files{ordersHCL: plainApp("orders 2")})
	c.shell.resound("pause", "orders", "--target", "prod/bj").exits(0)
	bad := c.forge.merge("Change", files{ordersHCL: plainApp("orders 3")})
	c.awaitStatus(bad, inSH, schema.Success)
	c.shell.resound("wait", string(bad)).exits(1)
	c.syncer.Kill()

	// bj has yet to get the commit, and must not get it when the syncer is back.
	c.shell.resound("rollback", "orders", "--target", "prod", "--reason", "slow").exits(0)
	c.shell.resound("resume", "orders", "--target", "prod/bj").exits(0)
	c.syncer.Start()
	c.awaitStatus(bad, inBJ, schema.Error, "pinned")
	c.requireFile("orders", appFile, "orders 2")
	c.ship(files{ordersHCL: plainApp("orders 2")})
	if pins := decode[operatorReport](c.shell.resound("pins", "--json").exits(0)); len(pins.Results) != 0 {
		t.Fatalf("the revert left %+v", pins)
	}
}

func TestRollbackOfACommitThatWasNeverTheTip(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	c.syncer.Stop(syscall.SIGTERM)
	bad := c.forge.merge("Change", files{ordersHCL: plainApp("orders 2"), billingHCL: plainApp("billing 2")})
	next := c.forge.merge("Build on it", files{billingHCL: plainApp("billing 3")})
	c.syncer.Start()
	c.shell.resound("wait", string(next)).exits(0)
	c.shell.resound("wait", string(bad)).exits(1, "superseded")
	c.shell.resound("rollback", "--commit", bad.Short(), "--reason", "slow").exits(0)
	c.requireFile("orders", appFile, "orders 1")
	c.requireFile("billing", appFile, "billing 1")
}

func TestPauseRetryAndForget(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	c.shell.resound("pause", "orders", "--target", "prod/sh", "--reason", "sale").exits(0, "paused")
	commit := c.forge.merge("Change", files{ordersHCL: plainApp("orders 2")})
	c.awaitStatus(commit, inBJ, schema.Success)
	c.awaitStatus(commit, whole, schema.Error, "paused by", "sale")
	c.shell.resound("resume", "orders", "--target", "prod").exits(0, "resumed", "is not paused")
	c.awaitStatus(commit, whole, schema.Success)

	// No host has the variable that this release needs.
	commit = c.forge.merge("Use a host value", files{billingHCL: plainApp("rack ${host.var.rack}")})
	c.awaitStatus(commit, inBJ, schema.Failure, "rolled back")
	c.awaitStatus(commit, inSH, schema.Failure, "rolled back")
	c.shell.resound("status", "billing").exits(0, "commit "+commit.Short()+": open failed", "went back after: open failed")
	for _, h := range c.hostsOf("billing") {
		h.Stop(syscall.SIGTERM)
		h.Argv = append(h.Argv, "--var", "rack=7")
		h.Start()
	}
	c.shell.resound("retry", "billing", "--target", "prod").exits(0, "tried again")
	c.awaitStatus(commit, whole, schema.Success)
	c.requireFile("billing", appFile, "rack 7")

	c.hosts[0].Kill()
	commit = c.forge.merge("Change", files{ordersHCL: plainApp("orders 3")})
	c.awaitStatus(commit, whole, schema.Pending, "waiting for bj-1")
	testkit.Eventually(t, func() error {
		if r := c.shell.resound("status"); !strings.Contains(r.String(), "not connected since") {
			return errors.New(r.String())
		}
		return nil
	})
	c.shell.resound("host", "forget", "bj-1").exits(0, "forgotten by gateway, orders")
	c.awaitStatus(commit, whole, schema.Success, "3/3 hosts")
	c.shell.resound("host", "forget", "bj-1").exits(1, `no roster has a host "bj-1"`)
}
