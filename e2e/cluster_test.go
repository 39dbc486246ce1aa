package e2e_test

import (
	"crypto/tls"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/trust"
)

// A rig chooses the parts that a cluster is made of.
type rig struct {
	forge func(testing.TB, *gittest.Repo) forge
	// etcd makes an IDC's etcd; nil is the proxy's embedded one.
	etcd func(*cluster, *idc) *proc.Process
	tls  bool
}

// local needs nothing but Go and git.
var local = rig{forge: newLocalForge}

// A cluster is the env prod in the IDCs bj and sh, with one syncer.
type cluster struct {
	t     testing.TB
	forge forge
	work  *gittest.Repo
	// shell is in the work tree, with the connection's variables set.
	shell shell
	// ca is nil for plaintext.
	ca                  *authority
	identity, recipient string

	syncer      *proc.Process
	syncerState string
	idcs        []*idc
	hosts       []*host
}

type idc struct {
	name                 string
	proxyAddr, etcdAddr  string
	proxyState, etcdData string
	// etcd is nil where the proxy embeds it.
	proxy, etcd *proc.Process
}

type host struct {
	*proc.Process
	idc         *idc
	apps        []string
	root, state string
}

func (h *host) path(app, file string) string { return filepath.Join(h.root, app, file) }

// newCluster has its IDCs up, but no host, syncer or commit yet.
func newCluster(t testing.TB, r rig) *cluster {
	t.Helper()
	c := &cluster{t: t, work: gittest.New(t)}
	if r.tls {
		c.ca = newAuthority(t)
	}
	c.forge = r.forge(t, c.work)
	c.shell = shell{t: t, dir: c.work.Dir}.with(trustVariables(c.credentials(as(trust.Operator, "on-call")))...)
	c.identity, c.recipient = c.shell.keygen()
	for _, name := range []string{"bj", "sh"} {
		d := c.addIDC(name, r)
		d.start()
		if r.tls && d.etcd != nil {
			admin := c.shell.with(trustVariables(c.credentials(as(trust.Admin, "admin")))...)
			for range 2 {
				admin.resound("pki", "etcd", "--etcd", c.url(d.etcdAddr), "--target", "prod/"+name).exits(0, "resound-host/prod/"+name)
			}
		}
	}
	return c
}

func (c *cluster) credentials(id trust.Identity) trust.Files {
	if c.ca == nil {
		return trust.Files{Insecure: true}
	}
	return c.ca.issue(id)
}

func (c *cluster) clientTLS() *tls.Config {
	config, err := c.credentials(as(trust.Admin, "test")).TLS()
	testkit.Must(c.t, err)
	return config
}

func (c *cluster) url(addr string) string {
	if c.ca == nil {
		return "http://" + addr
	}
	return "https://" + addr
}

func (c *cluster) daemon(id trust.Identity, prog string, args ...string) *proc.Process {
	return proc.New(c.t, id.Name, slices.Concat([]string{proc.Program(c.t, prog)}, args, trustFlags(c.credentials(id)))...)
}

func (c *cluster) addIDC(name string, r rig) *idc {
	d := &idc{name: name, proxyAddr: testkit.FreeAddr(c.t), etcdAddr: testkit.FreeAddr(c.t), proxyState: c.t.TempDir()}
	d.etcdData = filepath.Join(d.proxyState, "etcd")
	etcd := "--embed-etcd=" + d.etcdAddr
	if r.etcd != nil {
		d.etcdData = c.t.TempDir()
		d.etcd = r.etcd(c, d)
		etcd = "--etcd=" + c.url(d.etcdAddr)
	}
	d.proxy = c.daemon(as(trust.Proxy, "proxy-"+name), "resound", "proxy", "--listen", d.proxyAddr, "--state", d.proxyState, etcd)
	c.idcs = append(c.idcs, d)
	return d
}

func (d *idc) start() {
	if d.etcd != nil {
		d.etcd.Start().AwaitListening(d.etcdAddr)
	}
	d.proxy.Start().AwaitListening(d.proxyAddr)
}

func (d *idc) kill() {
	d.proxy.Kill()
	if d.etcd != nil {
		d.etcd.Kill()
	}
}

// addHost returns an agent that has yet to be started.
func (c *cluster) addHost(d *idc, name string, apps ...string) *host {
	h := &host{idc: d, apps: apps, root: c.t.TempDir(), state: c.t.TempDir()}
	h.Process = c.daemon(trust.Identity{Role: trust.Host, Target: schema.Target{Env: "prod", IDC: d.name}, Name: name}, "resound-agent", "--env", "prod", "--idc", d.name, "--host", name,
		"--app", strings.Join(apps, ","), "--etcd", c.url(d.etcdAddr), "--proxy", d.proxyAddr,
		"--root", h.root, "--state", h.state, "--identity", c.identity)
	c.hosts = append(c.hosts, h)
	return h
}

// startSyncer waits for every host to join the roster, so that the first
// release is not confirmed by whichever was quickest.
func (c *cluster) startSyncer() {
	c.t.Helper()
	want := 0
	for _, h := range c.hosts {
		want += len(h.apps)
	}
	testkit.Eventually(c.t, func() error {
		r := c.shell.resound("status", "--json")
		if got := decode[statusReport](r).echoes(); got != want {
			return fmt.Errorf("the rosters have %d entries of %d: %s", got, want, r)
		}
		return nil
	})
	addr := testkit.FreeAddr(c.t)
	c.syncerState = c.t.TempDir()
	args := append([]string{"syncer", "--state", c.syncerState, "--listen", addr}, c.forge.syncerFlags(addr)...)
	c.syncer = c.daemon(as(trust.Syncer, "syncer"), "resound", args...).Start()
	c.syncer.AwaitListening(addr)
}

// fleet is the start of resound.hcl, which leaves the rollouts to the test.
func (c *cluster) fleet() string {
	text := fmt.Sprintf("recipient \"ops\" { key = %q }\nenv \"prod\" {\n  recipients = [\"ops\"]\n", c.recipient)
	for _, d := range c.idcs {
		text += fmt.Sprintf("  idc %q { proxies = [%q] }\n", d.name, d.proxyAddr)
	}
	return text + "}\n"
}

func (c *cluster) hostsOf(app string) []*host {
	return slices.DeleteFunc(slices.Clone(c.hosts), func(h *host) bool { return !slices.Contains(h.apps, app) })
}

func (c *cluster) processes() []*proc.Process {
	all := []*proc.Process{c.syncer}
	for _, d := range c.idcs {
		all = append(all, d.proxy, d.etcd)
	}
	for _, h := range c.hosts {
		all = append(all, h.Process)
	}
	return slices.DeleteFunc(all, func(p *proc.Process) bool { return p == nil })
}
