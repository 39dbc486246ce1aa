//go:build real

package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/kubetest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/trust"
)

const nodeManifest = "../examples/kubernetes/node-agent.yaml"

// A nodeRig is one IDC over TLS, whose only host is the agent of node-1 under the
// shipped RBAC. The test plays the kubelet.
type nodeRig struct {
	*cluster
	kube        *kubetest.Server
	agent       *proc.Process
	addr, state string
}

func newNodeRig(t *testing.T) *nodeRig {
	t.Parallel()
	n := &nodeRig{cluster: newCluster(t, rig{forge: newLocalForge, tls: true}), kube: kubetest.New(t), addr: testkit.FreeAddr(t), state: t.TempDir()}
	n.idcs[1].kill()
	n.idcs = n.idcs[:1]
	n.kube.ApplyFile(nodeManifest)
	n.kube.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	own := writeFile(t, filepath.Join(t.TempDir(), "token"), n.kube.Token("resound", "resound-node-agent"))
	d := n.idcs[0]
	// Every path and address of the manifest is overridden here.
	n.agent = n.daemon(trust.Identity{Role: trust.Host, Target: schema.Target{Env: "prod", IDC: "bj"}, Name: "node-1"}, "resound-agent",
		"--host", "node-1", "--etcd", n.url(d.etcdAddr), "--proxy", d.proxyAddr, "--state", n.state, "--identity", n.identity, "--listen", n.addr,
		"--kube-api", n.kube.URL, "--kube-ca", n.kube.CAFile, "--kube-token-file", own, "--poll", "300ms")
	for _, m := range regexp.MustCompile(`name: (RESOUND_\w+), value: "?([^"}]+)`).FindAllStringSubmatch(readFile(t, nodeManifest), -1) {
		n.agent.Env = append(n.agent.Env, m[1]+"="+m[2])
	}
	n.agent.Start().AwaitListening(n.addr)
	n.work.Commit("Name the fleet", files{"resound.hcl": n.fleet()})
	return n
}

// pod creates one in shop, and returns its token.
func (n *nodeRig) pod(name, account, node string) string {
	n.kube.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: %s}}`, account))
	testkit.Eventually(n.t, func() error { // admission may not know the account yet
		return n.kube.Call(http.MethodPost, "/api/v1/namespaces/shop/pods", fmt.Sprintf(
			`{"metadata": {"name": %q}, "spec": {"nodeName": %q, "serviceAccountName": %q, "containers": [{"name": "app", "image": "app"}]}}`,
			name, node, account), nil)
	})
	return n.token(name, account, "resound")
}

func (n *nodeRig) token(pod, account, audience string) string {
	return n.kube.TokenFor("shop", account, fmt.Sprintf(`{"audiences": [%q], "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": %q}}`, audience, pod))
}

func (n *nodeRig) deletePod(name string) {
	testkit.Must(n.t, n.kube.Call(http.MethodDelete, "/api/v1/namespaces/shop/pods/"+name+"?gracePeriodSeconds=0", "", nil))
}

func (n *nodeRig) get(token, path string) string {
	return fetch(n.t.(*testing.T), "http://"+n.addr+path, token)
}

func (n *nodeRig) awaitAnswer(token, path string, texts ...string) {
	n.t.Helper()
	n.agent.Await(func() error {
		if got := n.get(token, path); !containsAll(got, texts) {
			return fmt.Errorf("%s gives %s, want %q", path, got, texts)
		}
		return nil
	})
}

// awaitRoster takes the level of every "APP INSTANCE".
func (n *nodeRig) awaitRoster(want map[string]string) {
	n.t.Helper()
	n.agent.Await(func() error {
		got := map[string]string{}
		for _, app := range decode[statusReport](n.shell.resound("status", "--json")).Targets[0].Apps {
			for _, h := range app.Hosts {
				got[app.App+" "+h.Host] = h.Level
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the rosters have %v, want %v", got, want)
		}
		return nil
	})
}

func boundTo(account string) string {
	return fmt.Sprintf("kubernetes {\n  namespace = \"shop\"\n  mirror = false\n  service_accounts = [%q]\n}\n", account)
}
