package formats_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/etcdtest"
)

const (
	prefix   = "/resound/v1/prod/bj/"
	hostApps = "orders,pinned,refused,rolling"
	pod      = "cart-0.shop@node-1"
)

// An idc is where a test's programs dial. Until something is started there, nothing answers.
type idc struct {
	t           testing.TB
	etcd, proxy string
	// trust returns the connection flags for a certificate, given by its file's name.
	trust func(name string) []string
}

func newIDC(t testing.TB) idc {
	return idc{t, "http://" + testkit.FreeAddr(t), testkit.FreeAddr(t), func(string) []string { return []string{"--insecure"} }}
}

func (d idc) program(certificate string, argv ...string) *proc.Process {
	argv[0] = proc.Program(d.t, argv[0])
	return proc.New(d.t, certificate, slices.Concat(argv, d.trust(certificate))...)
}

func (d idc) newProxy(state string, flags ...string) *proc.Process {
	return d.program("proxy-bj", append([]string{"resound", "proxy", "--listen", d.proxy, "--state", state}, flags...)...)
}

func (d idc) startProxy(state string, flags ...string) *proc.Process {
	p := d.newProxy(state, flags...).Start()
	p.AwaitListening(d.proxy)
	return p
}

func (d idc) newSyncer(repo, state string) *proc.Process {
	return d.program("syncer-main", "resound", "syncer", "--repo", repo, "--state", state, "--listen", testkit.FreeAddr(d.t), "--poll", "100ms")
}

// newHost is any program that has a place in rosters.
func (d idc) newHost(program, name string, flags ...string) *proc.Process {
	identity, _ := key(d.t)
	return d.program("host-prod-bj-"+name, append([]string{
		program, "--env", "prod", "--idc", "bj", "--host", name, "--etcd", d.etcd, "--proxy", d.proxy, "--identity", identity,
	}, flags...)...)
}

func (d idc) newAgent(name, state, root string) *proc.Process {
	return d.newHost("resound-agent", name, "--app", hostApps, "--state", state, "--root", root, "--var", "shard=7", "--allow-exec")
}

// ask runs an operator's command.
func (d idc) ask(command string) proc.Outcome {
	d.t.Helper()
	return proc.Script(d.t, "", nil, fmt.Sprint("resound ", command, " --proxy ", d.proxy, " ", strings.Join(d.trust("operator-on-call"), " ")))
}

// await repeats the command until it ends as wanted.
func (d idc) await(command string, code int, texts ...string) {
	d.t.Helper()
	testkit.Eventually(d.t, func() error { return d.ask(command).Check(code, texts...) })
}

// records are the sample of etcd: keys and values on alternate lines, as etcdctl prints them.
func (s sample) records() tree {
	all := tree{}
	for pair := range slices.Chunk(strings.Split(strings.TrimSpace(s.read("etcd.txt")), "\n"), 2) {
		all[pair[0]] = pair[1]
	}
	return all
}

// idcWith has an etcd that holds records, and no proxy yet.
func idcWith(t testing.TB, records tree) (idc, *clientv3.Client) {
	d, etcd := newIDC(t), etcdtest.New(t)
	d.etcd = etcd.URL()
	for key, value := range records {
		_, err := etcd.Client().Put(t.Context(), key, value)
		testkit.Must(t, err)
	}
	return d, etcd.Client()
}

func recordsIn(t testing.TB, etcd *clientv3.Client) tree {
	resp, err := etcd.Get(t.Context(), "/resound/", clientv3.WithPrefix())
	testkit.Must(t, err)
	all := tree{}
	for _, kv := range resp.Kvs {
		all[string(kv.Key)] = string(kv.Value)
	}
	return all
}
