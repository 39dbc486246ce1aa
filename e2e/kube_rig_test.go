//go:build real

package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/agent/client"
	"github.com/resound/resound/agent/client/kube"
	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/kubetest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/trust"
)

const (
	ordersConfigMap = "/api/v1/namespaces/shop/configmaps/orders"
	ordersSecret    = "/api/v1/namespaces/shop/secrets/orders"
	mirroredInShop  = "kubernetes { namespace = \"shop\" }\n"
)

// A mirrorRig has resound-kube in prod/bj, with a host's certificate and only
// the rights that the shipped manifests give it.
type mirrorRig struct {
	*cluster
	api    *kubetest.Server
	mirror *proc.Process
}

func newMirrorRig(t *testing.T) *mirrorRig {
	m := &mirrorRig{cluster: newCluster(t, rig{forge: newLocalForge, tls: true}), api: kubetest.New(t)}
	for _, name := range []string{"proxy", "syncer", "resound-kube", "shop"} {
		m.api.ApplyFile("../examples/kubernetes/" + name + ".yaml")
	}
	d := m.idcs[0]
	m.mirror = m.daemon(trust.Identity{Role: trust.Host, Target: schema.Target{Env: "prod", IDC: "bj"}, Name: "kubernetes"}, "resound-kube",
		"--env", "prod", "--idc", "bj", "--etcd", m.url(d.etcdAddr), "--proxy", d.proxyAddr, "--identity", m.identity, "--poll", "300ms",
		"--kubeconfig", m.api.Kubeconfig(m.api.Token("resound", "resound-kube"))).Start()
	m.mirror.AwaitLog("watching for apps")
	m.forge.merge("Start", files{"resound.hcl": m.fleet()})
	return m
}

func ordersInBJ(text string) files { return files{ordersHCL: "targets = [\"prod/bj\"]\n" + text} }

// A stored object has the data of a ConfigMap as text, and that of a Secret in base64.
type storedObject struct {
	Metadata struct {
		Labels, Annotations map[string]string
		Generation          int
	}
	Data, BinaryData map[string]string
}

func (m *mirrorRig) stored(path string) (o storedObject) {
	m.t.Helper()
	testkit.Must(m.t, m.api.Call(http.MethodGet, path, "", &o))
	return o
}

func (m *mirrorRig) patch(path, body string) {
	m.t.Helper()
	testkit.Must(m.t, m.api.Call(http.MethodPatch, path, body, nil))
}

// awaitHosts takes the roster of orders as "HOST LEVEL" pairs.
func (m *mirrorRig) awaitHosts(want string) {
	m.t.Helper()
	testkit.Eventually(m.t, func() error {
		var got []string
		for _, target := range decode[statusReport](m.shell.resound("status", "--json")).Targets {
			for _, app := range target.Apps {
				for _, h := range app.Hosts {
					got = append(got, h.Host+" "+h.Level)
				}
			}
		}
		if strings.Join(got, ", ") != want {
			return fmt.Errorf("the roster is %q, not %s", got, want)
		}
		return nil
	})
}

type podSettings struct {
	Pool     int
	Password string
}

// openPod is an SDK app under the account orders.
func (m *mirrorRig) openPod(changes kube.Detection) *client.Config[podSettings] {
	m.t.Helper()
	source := kube.Source{Namespace: "shop", Kubeconfig: m.api.Kubeconfig(m.api.Token("shop", "orders")), ConfigMapChanges: changes, Interval: time.Hour}
	if changes == kube.Poll {
		source.Interval = 100 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(m.t.Context(), testkit.Patience)
	defer cancel()
	config, err := client.Open(ctx, "orders", client.Options[podSettings]{Source: source, Log: testkit.Logger(m.t)})
	testkit.Must(m.t, err)
	m.t.Cleanup(config.Close)
	return config
}

func awaitSettings(t testing.TB, want podSettings, pods ...*client.Config[podSettings]) {
	t.Helper()
	testkit.Eventually(t, func() error {
		for i, pod := range pods {
			if got := *pod.Get(); got != want {
				return fmt.Errorf("pod %d has %+v, not %+v", i, got, want)
			}
		}
		return nil
	})
}
