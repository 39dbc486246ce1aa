package e2e_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
)

const devState = ".resound-dev"

// devFleet is the env prod, in which each IDC names the proxy at addr.
func devFleet(addr string, idcs ...string) string {
	text := "env \"prod\" {\n"
	for _, name := range idcs {
		text += fmt.Sprintf("  idc %q { proxies = [%q] }\n", name, addr)
	}
	return text + "}\n"
}

// A dev is `resound dev` on its default state folder.
type dev struct {
	*proc.Process
	shell shell
}

func newDev(t *testing.T, dir string, args ...string) dev {
	p := proc.New(t, "dev", append([]string{proc.Program(t, "resound"), "dev"}, args...)...)
	p.Dir = dir
	return dev{p, shell{t: t, dir: dir}}
}

func (d dev) up() {
	d.T.Helper()
	d.Start().Await(func() error {
		_, err := os.Stat(filepath.Join(d.Dir, devState, "proxy-address"))
		return err
	})
}

func (d dev) waitForHead() result {
	d.T.Helper()
	return d.shell.resound("wait", "HEAD", "--dev", devState)
}

func (d dev) requireFile(idc, host, app, want string) {
	d.T.Helper()
	testkit.Must(d.T, holds(filepath.Join(d.Dir, devState, "hosts/prod", idc, host, app, appFile), want))
}

// requireCalm allows only statuses and dev's own few sentences.
func (d dev) requireCalm() {
	d.T.Helper()
	calm := regexp.MustCompile(`^([0-9a-f]{40} resound\S* (pending|success) |Shipping each commit|The hosts stand in|The console is at|Nothing is committed)`)
	for line := range strings.Lines(d.Log()) {
		if !calm.MatchString(line) {
			d.T.Errorf("dev printed %q", line)
		}
	}
}

func TestDevStartsBeforeTheFirstCommit(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	d := newDev(t, repo.Dir)
	d.shell.resound("dev").exits(1, "resound init")
	d.shell.resound("init").exits(0)
	d.up()
	d.AwaitLog("Nothing is committed")
	commit := repo.Commit("Start", nil)
	d.waitForHead().exits(0)
	d.AwaitLog(string(commit) + " resound success")
	d.shell.with("RESOUND_DEV="+devState).resound("status").exits(0, "hello", "2/2 hosts written")
	d.Stop(syscall.SIGINT)
	d.requireCalm()
	d.shell.resound("status", "--dev", devState).exits(1, "no 'resound dev' is running")
}

func TestDevFollowsASubfolderAsItGrows(t *testing.T) {
	t.Parallel()
	repo, addr := gittest.New(t), testkit.FreeAddr(t)
	repo.Commit("Start", files{"ops/resound.hcl": devFleet(addr, "bj"), "ops/" + ordersHCL: plainApp("${idc} ${host.var.id}")})
	d := newDev(t, filepath.Join(repo.Dir, "ops"), "--var", "id=n{n}")
	d.Env = append(d.Env, "RESOUND_HOSTS=3")
	d.up()
	d.waitForHead().exits(0, "orders: 3/3 hosts")
	d.requireFile("bj", "host-3", "orders", "bj n3")

	repo.Commit("Add an app", files{"ops/" + billingHCL: plainApp("billing 1") + `kubernetes { namespace = "shop" }`})
	d.waitForHead().exits(0, "resound success billing: 3/3 hosts")
	if strings.Contains(d.Log(), "resound-kube") {
		t.Error("dev waited for a mirror, and has none")
	}
	d.requireFile("bj", "host-2", "billing", "billing 1")
	repo.Commit("Add an IDC", files{"ops/resound.hcl": devFleet(addr, "bj", "sh")})
	d.waitForHead().exits(0, "resound success billing, orders: 3/3 hosts")
	d.requireFile("sh", "host-1", "orders", "sh n1")
	d.requireCalm()

	for _, name := range []string{ordersHCL, "resound.hcl"} {
		good := readFile(t, filepath.Join(d.Dir, name))
		repo.Commit("Break", files{"ops/" + name: "\noops = = 1\n"})
		d.waitForHead().exits(1, "failure", name+":2:")
		d.requireFile("sh", "host-1", "orders", "sh n1")
		repo.Commit("Mend", files{"ops/" + name: good})
		d.waitForHead().exits(0)
	}
}

func TestDevRestartsOnItsState(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	first := repo.Commit("Start", files{"resound.hcl": devFleet(testkit.FreeAddr(t), "bj"), ordersHCL: plainApp("orders 1")})
	d := newDev(t, repo.Dir, "--hosts", "3")
	d.up()
	d.waitForHead().exits(0)
	d.shell.resound("dev").exits(1, devState)
	d.Stop(syscall.SIGINT)

	repo.Commit("Change", files{ordersHCL: plainApp("orders 2")})
	d.Argv = d.Argv[:2] // without --hosts, it has as many as before
	d.up()
	d.waitForHead().exits(0, "3/3 hosts")
	d.requireFile("bj", "host-3", "orders", "orders 2")
	d.shell.resound("wait", first.Short(), "--dev", devState).exits(0)
	d.Stop(syscall.SIGTERM)

	for _, n := range []string{"1", "3"} {
		repo.Commit("Change", files{ordersHCL: plainApp("for " + n)})
		d.Argv = append(d.Argv[:2], "--hosts", n)
		d.up()
		d.waitForHead().exits(0, n+"/"+n+" hosts")
		d.Stop(syscall.SIGINT)
		if entries, err := os.ReadDir(filepath.Join(d.Dir, devState, "hosts/prod/bj")); fmt.Sprint(len(entries)) != n {
			t.Errorf("%s hosts have the folders %v (%v)", n, entries, err)
		}
	}
	d.requireCalm()
}

func TestDevRetriesAtStartWhatAMissingFlagFailed(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit("Start", files{"resound.hcl": devFleet(testkit.FreeAddr(t), "bj"), ordersHCL: plainApp("orders 1")})
	d := newDev(t, repo.Dir)
	d.up()
	d.waitForHead().exits(0)
	commit := repo.Commit("Use a host value", files{ordersHCL: plainApp("${host.var.id}")})
	d.waitForHead().exits(1, "failure", "--var")
	d.Stop(syscall.SIGINT)

	d.Argv = append(d.Argv, "--var", "id=n{n}")
	d.up()
	d.AwaitLog(string(commit) + " resound success")
	d.requireFile("bj", "host-2", "orders", "n2")
}

func TestDevSaysHowToOpenASecret(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	d := newDev(t, repo.Dir)
	identity, recipient := d.shell.keygen()
	fleet := strings.Replace(devFleet(testkit.FreeAddr(t), "bj"), "\n", "\n  recipients = [\"ops\"]\n", 1)
	writeFile(t, filepath.Join(repo.Dir, "resound.hcl"), fmt.Sprintf("recipient \"ops\" { key = %q }\n%s", recipient, fleet))
	d.shell.seal("db", "orders", "sesame")
	commit := repo.Commit("Start", files{ordersHCL: plainApp(`${secret("db")}`)})
	d.up()
	d.waitForHead().exits(1, "failure", "give --identity")
	d.Stop(syscall.SIGINT)

	d.Argv = append(d.Argv, "--identity", identity)
	d.up()
	d.AwaitLog(string(commit) + " resound success")
	d.requireFile("bj", "host-1", "orders", "sesame")
}

func TestDevKeepsToItself(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	var dialled atomic.Bool
	go func() {
		if conn, err := listener.Accept(); err == nil {
			dialled.Store(true)
			_ = conn.Close()
		}
	}()
	repo, outside := gittest.New(t), t.TempDir()
	repo.Commit("Start", files{
		"resound.hcl": devFleet(listener.Addr().String(), "bj"),
		ordersHCL:     fmt.Sprintf("file %q {\n  content = \"x\"\n  path = %q\n}\n", appFile, filepath.Join(outside, appFile)),
	})
	snapshot := func() (sums string) {
		place{filepath.Join(repo.Dir, ".git")}.read(t, func(path string, data []byte) { sums += path + string(data) })
		return sums
	}
	before := snapshot()
	d := newDev(t, repo.Dir)
	d.Env = append(d.Env, "HOME="+outside, "TMPDIR="+outside, "XDG_CONFIG_HOME="+outside, "XDG_CACHE_HOME="+outside)
	d.up()
	d.waitForHead().exits(0)
	d.requireFile("bj", "host-1", "orders", "x")
	d.Stop(syscall.SIGINT)

	if dialled.Load() {
		t.Error("dev dialled the address in resound.hcl")
	}
	if snapshot() != before {
		t.Error("dev wrote in .git")
	}
	if got := repo.Git("status", "--porcelain", "--ignored"); got != "!! "+devState+"/" {
		t.Errorf("git status shows %q", got)
	}
	requireEmpty(t, outside)
}

func requireEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("%s should be empty: %v, %v", dir, entries, err)
	}
}
