package e2e_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/e2e/internal/page"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

// A keyedShop runs orders on bj-1, bj-2 and sh-1, each with only its IDC's key.
// The file of orders is its password, which each reload notes.
type keyedShop struct {
	*cluster
	home, reloads string
}

func newKeyedShop(t *testing.T) keyedShop {
	s := keyedShop{newCluster(t, local), t.TempDir(), t.TempDir()}
	s.shell = s.shell.with("HOME=" + s.home)
	writeFile(t, filepath.Join(s.home, "ops.key"), readFile(t, s.identity))
	recipients, env := fmt.Sprintf("recipient \"ops\" { key = %q }\n", s.recipient), "env \"prod\" {\n  recipients = [\"ops\"]\n"
	for i, d := range s.idcs {
		identity, recipient := s.shell.keygen()
		recipients += fmt.Sprintf("recipient \"prod-%s\" { key = %q }\n", d.name, recipient)
		env += fmt.Sprintf("  idc %q {\n    recipients = [\"prod-%[1]s\"]\n    proxies = [%q]\n  }\n", d.name, d.proxyAddr)
		for n := range 2 - i {
			s.addHost(d, fmt.Sprint(d.name, "-", n+1), "orders").holding(identity).Start()
		}
	}
	writeFile(t, filepath.Join(s.work.Dir, "resound.hcl"), recipients+env+"}\n")
	s.shell.seal("mysql.orders", "orders", "first")
	start := s.forge.merge("Start", files{ordersHCL: plainApp(`${secret("mysql.orders")}`) + journal(s.reloads, "refresh")})
	s.startSyncer()
	s.awaitStatus(start, whole, schema.Success, "3/3 hosts reloaded")
	return s
}

// holding gives the agent just these keys at its next start, and lets it run commands.
func (h *host) holding(identities ...string) *host {
	h.Argv = append(h.Argv[:slices.Index(h.Argv, "--identity")], "--identity", strings.Join(identities, ","), "--insecure", "--allow-exec")
	return h
}

func (h *host) identity() string { return h.Argv[slices.Index(h.Argv, "--identity")+1] }

func (h *host) restartHolding(identities ...string) {
	h.Stop(syscall.SIGTERM)
	h.holding(identities...).Start()
}

// awaitScript repeats a block of the manual until it ends as wanted.
func (s keyedShop) awaitScript(text string, code int, texts ...string) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		if r := s.shell.script(text); r.code != code || !containsAll(r.stdout+r.stderr, texts) {
			return fmt.Errorf("want exit %d and %q, but %s", code, texts, r)
		}
		return nil
	})
}

// unmoved returns a check that no host has written its file or run its hook since.
func (s keyedShop) unmoved() func() {
	untouched, before := s.untouched("orders"), s.journals(s.reloads)
	return func() {
		s.t.Helper()
		untouched()
		if now := s.journals(s.reloads); len(now) != len(s.hosts) || !reflect.DeepEqual(now, before) {
			s.t.Errorf("the reloads went from %v to %v", before, now)
		}
	}
}

type secretReport struct {
	Safe      bool
	Current   int
	Obstacles []struct{ Target, App, Host, Secret, Kind string }
	Kept      []struct {
		Target string
		Keys   []string
	}
}

func TestAPasswordRotatesAsTheManualSays(t *testing.T) {
	t.Parallel()
	s, steps := newKeyedShop(t), manual(t, "Rotate a password", 2)
	ship, status := steps[0], steps[1]
	s.shell.with("NEW_PASSWORD=second").script(ship).exits(0, "3/3 hosts reloaded")
	s.requireFile("orders", appFile, "second")
	s.shell.script(status).exits(0, "safe to revoke: 3 of 3")

	// A pinned host still runs the old password.
	back := []string{"rollback", "orders", "--target", "prod/sh", "--reason", "test"}
	s.shell.resound(back...).exits(1, "--old-secrets")
	s.shell.resound(append(back, "--old-secrets")...).exits(0)
	s.shell.script(status).exits(1, "do not revoke yet")
	s.awaitScript(status, 1, "sh-1", "has another value than this folder; pinned by")
	s.shell.resound("secret", "status", "--target", "prod/bj").exits(0)
	s.shell.resound("unpin", "orders", "--target", "prod/sh").exits(0)
	s.awaitScript(status, 0)

	// So does a silent one.
	s.hosts[0].Kill()
	s.shell.seal("mysql.orders", "orders", "third")
	s.shell.script(status).exits(1, "bj-1", "bj-2", "sh-1")
	s.forge.merge("Rotate again", nil)
	s.awaitScript(status, 1, "bj-1", "silent since", "in git: 2.")
	r := s.shell.resound("secret", "status", "--json").exits(1)
	if got := decode[secretReport](r); got.Safe || got.Obstacles[0].Host != "bj-1" || got.Obstacles[0].Kind != "older_value" {
		t.Error(r)
	}
	s.hosts[0].Start()
	s.awaitScript(status, 0)
	s.requireFile("orders", appFile, "third")

	// Nor is an IDC safe that was not heard, or a name that was mistyped.
	s.shell.resound("secret", "status", "mysql.ordres").exits(2)
	s.shell.resound("secret", "status", "--proxy", s.idcs[0].proxyAddr).exits(1, "prod/sh: none of these proxies")
	s.idcs[1].kill()
	s.shell.script(status).exits(1, "cannot reach prod/sh")
}

// startKeyRotation follows the manual up to the reseal, but for handing the key out.
func (s keyedShop) startKeyRotation() (key, reseal, status, retry string) {
	steps := manual(s.t, "Rotate a host key", 5)
	public := regexp.MustCompile(`age1\w+`).FindString(s.shell.script(steps[0]).exits(0).stderr)
	page.Patch(s.t, filepath.Join(s.work.Dir, "resound.hcl"), strings.Replace(steps[1], "age1...", public, 1))
	return filepath.Join(s.home, "prod-bj-2.key"), steps[2], steps[3], steps[4]
}

func TestAHostKeyRotatesAndReloadsNothing(t *testing.T) {
	t.Parallel()
	s := newKeyedShop(t)
	unmoved := s.unmoved()
	key, reseal, status, _ := s.startKeyRotation()
	for _, h := range s.hosts[:2] {
		h.restartHolding(h.identity(), key)
	}
	s.shell.script(status).exits(1, "needs the retired key prod-bj")
	s.shell.script(reseal).exits(0, "added prod-bj-2; dropped prod-bj", "3/3 hosts reloaded")
	s.shell.script(status).exits(0, "NEEDS THE RETIRED KEY", "safe to revoke")
	r := s.shell.resound("secret", "status", "--json").exits(0)
	if kept := decode[secretReport](r).Kept; len(kept) != 1 || kept[0].Target != "prod/bj" || !slices.Equal(kept[0].Keys, []string{"prod-bj"}) {
		t.Error(r)
	}

	// The new key alone will do.
	for _, h := range s.hosts[:2] {
		h.restartHolding(key)
	}
	s.shell.resound("secret", "reseal", "--force", "--identity", key).exits(0)
	s.ship(nil)
	unmoved()
}

func TestAKeyRotationThatLocksHostsOutLeavesThemRunning(t *testing.T) {
	t.Parallel()
	s := newKeyedShop(t)
	unmoved := s.unmoved()
	key, reseal, status, retry := s.startKeyRotation()
	ready, forgotten := s.hosts[0], s.hosts[1]
	ready.restartHolding(ready.identity(), key)
	s.shell.script(reseal).exits(1, "open failed on bj-2")
	commit := schema.Commit(s.work.Git("rev-parse", "HEAD"))
	s.awaitStatus(commit, inBJ, schema.Failure, "open failed on bj-2")
	s.awaitStatus(commit, inSH, schema.Success)
	s.shell.script(status).exits(1, "bj-2", "needs the retired key prod-bj")
	unmoved()

	forgotten.restartHolding(forgotten.identity(), key)
	s.shell.script(retry).exits(0)
	s.awaitScript(status, 0)
	unmoved()
}
