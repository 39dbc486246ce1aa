package e2e_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/etcdtest"
	"github.com/resound/resound/schema"
)

// A tappedCluster has one host in each IDC, and records every link between its parts.
type tappedCluster struct {
	*cluster
	taps map[string]*testkit.Link
	// pages are the addresses that serve /metrics, and api that of the host's API.
	pages []string
	api   string
}

func newTappedCluster(t *testing.T, app string) *tappedCluster {
	c := &tappedCluster{taps: map[string]*testkit.Link{}, api: testkit.FreeAddr(t)}
	tap := func(name, addr string) string {
		c.taps[name] = testkit.NewLink(t, strings.TrimPrefix(addr, "http://"))
		c.taps[name].Record()
		return c.taps[name].Addr
	}
	c.cluster = newCluster(t, rig{forge: newLocalForge, etcd: func(_ *cluster, d *idc) *proc.Process {
		d.etcdAddr, d.etcdData = tap("etcd in "+d.name, etcdtest.New(t).URL()), d.proxyState
		return nil
	}})
	github := c.forge.(localForge).github
	github.URL = "http://" + tap("the forge", github.URL)
	for _, d := range c.idcs {
		d.proxy.Kill()
		c.pages = append(c.pages, testkit.FreeAddr(t), testkit.FreeAddr(t))
		d.proxy.Argv = append(d.proxy.Argv, "--log-level=debug", "--metrics-listen", c.pages[len(c.pages)-2])
		d.start()
		d.proxyAddr = tap("the proxy in "+d.name, d.proxyAddr)
		h := c.addHost(d, d.name+"-1", app)
		h.Argv = append(h.Argv, "--log-level=debug", "--allow-exec", "--metrics-listen", c.pages[len(c.pages)-1])
	}
	c.hosts[0].Argv = append(c.hosts[0].Argv, "--listen", c.api)
	for _, h := range c.hosts {
		h.Start()
	}
	return c
}

// places adds the recordings, and what the programs say when asked.
func (c *tappedCluster) places(t *testing.T, app string, commits []schema.Commit) map[string]place {
	keep := func(text string) place { return place{writeFile(t, filepath.Join(t.TempDir(), "kept"), text)} }
	syncer := c.syncer.Argv[slices.Index(c.syncer.Argv, "--listen")+1]
	var metrics, pages string
	for _, addr := range append(c.pages, syncer) {
		page := fetch(t, "http://"+addr+"/metrics", "")
		requireText(t, page, "resound_")
		metrics += page
	}
	for _, commit := range commits {
		pages += fetch(t, "http://"+syncer+"/commits/"+string(commit), "")
	}
	all := c.cluster.places()
	all["metrics"], all["the syncer's pages"] = keep(metrics), keep(pages)
	for _, args := range [][]string{{"status"}, {"history", app}, {"secret", "status"}} {
		all["resound "+args[0]] = keep(c.shell.resound(append(args, "--json")...).String())
	}
	all["the host's audit log"] = place{filepath.Join(c.hosts[0].state, "audit.log")}
	all["the proxy's audit log"] = place{filepath.Join(c.idcs[0].proxyState, "audit.log")}
	all["the proxy's copy"] = place{filepath.Join(c.idcs[0].proxyState, "copy.db")}
	for name, tap := range c.taps {
		all["the traffic of "+name] = keep(string(tap.Recorded()))
	}
	return all
}

// The app's name is the planted value. Every value that is sealed holds the
// marker, whose letters and digits no URL encoding or escape changes.
func TestASecretStaysOnItsHostThroughFailures(t *testing.T) {
	t.Parallel()
	marker, app := "s"+rand.Text(), "p"+strings.ToLower(rand.Text())
	value, hcl := `"p/w&`+marker+`$#`, "apps/"+app+"/app.hcl"
	conf := func(n int) string {
		return plainApp(fmt.Sprint(n, ` ${secret("db")} ${urlencode(secret("db"))} ${base64encode(secret("db"))}`)) +
			"env_vars { values = { DB = secret(\"db\") } }\nremote { values = { db = secret(\"db\") } }\n"
	}
	c := newTappedCluster(t, app)
	writeFile(t, filepath.Join(c.work.Dir, "resound.hcl"), c.fleet())
	c.shell.seal("db", app, value)
	c.shell.seal("binary", app, "\xff"+marker)
	commits := []schema.Commit{c.forge.merge("Start", files{hcl: conf(1)})}
	c.startSyncer()
	c.awaitStatus(commits[0], whole, schema.Success, "2/2 hosts")
	want := fmt.Sprint("1 ", value, " ", url.QueryEscape(value), " ", base64.StdEncoding.EncodeToString([]byte(value)))
	c.requireFile(app, appFile, want)
	token := strings.TrimSpace(readFile(t, c.hosts[0].path(app, ".token")))
	requireText(t, fetch(t, "http://"+c.api+"/v1/apps/"+app, token), "200 ", marker)

	const spill = ` { command = ["sh", "-c", "cat app.conf .env_vars; cat app.conf >&2; exit 3"] }`
	for i, failure := range []struct{ block, says string }{
		{"check" + spill, "check failed"},
		{"reload" + spill, "reload failed"},
		{`file "a.json" { values = { key = secret("binary") } }`, "open failed"},
		{`file "a.json" { values = { port = tonumber(secret("db")) } }`, app},
	} {
		commits = append(commits, c.forge.merge("Fail", files{hcl: conf(i+2) + failure.block}))
		for _, context := range []string{inBJ, inSH, whole} {
			c.awaitStatus(commits[i+1], context, schema.Failure, failure.says)
		}
		if strings.HasSuffix(failure.block, spill) {
			logs, _ := filepath.Glob(filepath.Join(c.hosts[0].root, ".*", app+".log"))
			if len(logs) != 1 || !strings.Contains(readFile(t, logs[0]), fmt.Sprint(i+2, " ", value)) {
				t.Errorf("the hook did not print the secret into %v", logs)
			}
		}
	}
	commits = append(commits, c.ship(files{hcl: conf(6)}))

	github := c.forge.(localForge).github
	c.shell.seal("db", app, marker+" again")
	head := propose(c.work, github, 1, files{hcl: conf(7)})
	comment := awaitComment(t, commentsOf(github, 1), "`db` has a new value")
	c.awaitStatus(head, prCheck, schema.Success)
	c.shell.seal("db", app, marker+" not merged")

	places := c.places(t, app, commits)
	places["the comment"] = place{writeFile(t, filepath.Join(t.TempDir(), "comment"), comment)}
	requireAbsent(t, places, marker, app)
}
