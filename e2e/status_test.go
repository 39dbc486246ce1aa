package e2e_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

// The reports are spelt out again here, because scripts rely on their names.
type statusReport struct {
	Latest  commitReport
	Targets []struct {
		Target, Error string
		Apps          []struct {
			App, Commit, Version, State string
			Hosts                       []struct {
				Host, Level, Version string
				Confirmed            bool
			}
		}
	}
}

type commitReport struct {
	Commit      schema.Commit
	State       schema.State
	Description string
	Statuses    []struct{ Context, State, Description string }
}

func (r statusReport) echoes() (n int) {
	for _, t := range r.Targets {
		for _, a := range t.Apps {
			n += len(a.Hosts)
		}
	}
	return n
}

func TestStatusShowsWhatHostsRun(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	commit := c.ship(files{ordersHCL: plainApp("orders 2")})
	c.shell.resound("wait", "HEAD").exits(0)
	c.shell.resound("status").exits(0, "Latest commit "+commit.Short()+": success", "prod/bj", "prod/sh", "billing", "3/3 hosts written")
	c.shell.resound("status", "billing").exits(0, "bj-3", "sh-3")
	c.shell.resound("status", "nonesuch").exits(1, `no target has an app "nonesuch"`)
	c.shell.resound("status", "--target", "prod/gz").exits(2, "prod/bj, prod/sh")

	r := c.shell.resound("status", "orders", "--target", "*/bj", "--json").exits(0)
	report := decode[statusReport](r)
	if report.Latest.Commit != commit || len(report.Targets) != 1 || report.echoes() != 2 {
		t.Fatal(r)
	}
	app, installed := report.Targets[0].Apps[0], strings.TrimSpace(readFile(t, c.hosts[0].path("orders", ".version")))
	if h := app.Hosts[0]; app.Commit != string(commit) || app.Version != installed || h.Host != "bj-1" || h.Version != installed || h.Level != "written" || !h.Confirmed {
		t.Errorf("bj-1 runs %s, but %s", installed, r)
	}

	bj, sh := c.idcs[0], c.idcs[1]
	elsewhere := shell{t: t, dir: t.TempDir()}.with("RESOUND_INSECURE=1", "RESOUND_PROXY="+sh.proxyAddr)
	for want, args := range map[string][]string{"prod/sh": nil, "prod/bj": {"--proxy", bj.proxyAddr}} {
		r := elsewhere.resound(append([]string{"status", "--json"}, args...)...).exits(0)
		if got := decode[statusReport](r).Targets; len(got) != 1 || got[0].Target != want {
			t.Errorf("want only %s, but %s", want, r)
		}
	}
	elsewhere.resound("-C", c.work.Dir, "wait", "HEAD").exits(0)
	elsewhere.resound("wait", commit.Short()).exits(0, string(commit)+" resound success")

	sh.proxy.Stop(syscall.SIGTERM)
	c.shell.resound("status").exits(1, "IDC unreachable", "cannot reach prod/sh", "3/3 hosts written")
	r = c.shell.resound("status", "--json").exits(1)
	if got := decode[statusReport](r).Targets; got[0].Error != "" || got[1].Error == "" {
		t.Error(r)
	}
	c.shell.resound("wait", "HEAD").exits(0)
	elsewhere.resound("status").exits(1, sh.proxyAddr)
	elsewhere.resound("wait", commit.Short()).exits(1, sh.proxyAddr)
}

func TestWaitEndsAsTheCommitDoes(t *testing.T) {
	t.Parallel()
	c := newShop(t, local)
	c.hosts[0].Freeze()
	commit := c.forge.merge("Change orders", files{ordersHCL: plainApp("orders 2")})
	waiting := proc.New(t, "wait", proc.Program(t, "resound"), "-C", c.work.Dir, "wait", "HEAD", "--insecure").Start()
	waiting.AwaitLog(inBJ + " pending")
	c.shell.resound("wait", "HEAD", "--timeout", "300ms").exits(1, "gave up waiting for "+commit.Short())
	c.shell.resound("status").exits(0, "bj-1", "has not confirmed")
	c.hosts[0].Thaw()
	if code := waiting.Wait(); code != 0 || !strings.HasSuffix(waiting.Log(), " resound success orders: 4/4 hosts written\n") {
		t.Errorf("wait exited %d", code)
	}

	broken := c.forge.merge("Break orders", files{ordersHCL: plainApp("${local.typo}")})
	c.shell.resound("wait", "main").exits(1, "failure", ordersHCL+":2:")
	for name, want := range map[string]struct {
		commit schema.Commit
		state  schema.State
		code   int
	}{
		"HEAD":                          {broken, schema.Failure, 1},
		"HEAD~1":                        {commit, schema.Success, 0},
		strings.ToUpper(commit.Short()): {commit, schema.Success, 0},
	} {
		r := c.shell.resound("wait", name, "--json").exits(want.code)
		if got := decode[commitReport](r); got.Commit != want.commit || got.State != want.state || len(got.Statuses) == 0 {
			t.Error(r)
		}
	}
	c.shell.resound("wait", strings.Repeat("0", 40), "--timeout", "300ms").exits(1, "no syncer has judged it")
}

func TestWrongUseExitsTwo(t *testing.T) {
	t.Parallel()
	addr := testkit.FreeAddr(t)
	sh := shell{t: t, dir: gittest.New(t).Dir}
	syncer := []string{"syncer", "--repo", ".", "--state", "s", "--listen", addr, "--insecure"}
	for hint, args := range map[string][]string{
		"1 arg":                {"wait"},
		"names no commit":      {"wait", "nonesuch", "--insecure"},
		"must be a duration":   {"wait", "abcdef0", "--timeout", "soon"},
		"--timeout cannot":     {"wait", "abcdef0", "--timeout", "-1s", "--insecure", "--proxy", addr},
		"or --insecure":        {"status", "--proxy", addr},
		"cannot be combined":   {"status", "--proxy", addr, "--insecure", "--tls-ca", "ca"},
		"--dev or --proxy":     {"status", "--proxy", addr, "--dev", "d"},
		"watch":                {"status", "--watch", "--json"},
		"--hosts must be":      {"dev", "--hosts", "0"},
		"embed-etcd":           {"proxy", "--listen", addr, "--state", "s", "--insecure"},
		"--poll must be":       slices.Concat(syncer, []string{"--poll", "0"}),
		"needs --forge-token-": slices.Concat(syncer, []string{"--forge-repo", "a/b"}),
	} {
		sh.resound(args...).exits(2, hint, "--help")
	}
	sh.with("RESOUND_INSECURE=perhaps").resound("status").exits(2, "RESOUND_INSECURE")
	sh.resound("status", "--insecure").exits(1, "give --proxy or --dev")
	// A flag outranks the other's variable.
	sh.with("RESOUND_DEV=d").resound("status", "--insecure", "--proxy", addr).exits(1, addr)
	sh.with("RESOUND_PROXY="+addr).resound("status", "--dev", "d").exits(1, "no 'resound dev' is running")
}
