//go:build real

package formats_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/agent/client"
	"github.com/resound/resound/agent/client/kube"
	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/kubetest"
	"github.com/resound/resound/schema"
)

var mirrored = []string{"configmaps", "secrets"}

func inShop(resource string) string { return "/api/v1/namespaces/shop/" + resource }

func newShop(t testing.TB) *kubetest.Server {
	api := kubetest.New(t)
	api.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: cart}}")
	return api
}

func (d idc) newMirror(api *kubetest.Server) *proc.Process {
	return d.newHost("resound-kube", "kubernetes", "--kubeconfig", api.Kubeconfig(api.AdminToken))
}

func stored(t testing.TB, api *kubetest.Server) tree {
	all := tree{}
	for _, resource := range mirrored {
		var object json.RawMessage
		testkit.Must(t, api.Call(http.MethodGet, inShop(resource+"/cart"), "", &object))
		all[resource] = string(object)
	}
	return all
}

type cluster struct {
	*kubetest.Server
	mirror, node *proc.Process
	nodeAddr     string
}

func (w *writer) startKubernetes() cluster {
	c := cluster{Server: newShop(w), nodeAddr: testkit.FreeAddr(w)}
	writeFile(w, w.at("node-token"), c.AdminToken)
	c.node = w.idc.newHost("resound-agent", "node-1", "--kubernetes", "--state", w.at("node"), "--listen", c.nodeAddr,
		"--kube-api", c.URL, "--kube-ca", c.CAFile, "--kube-token-file", w.at("node-token")).Start()
	c.mirror = w.idc.newMirror(c.Server).Start()
	c.mirror.AwaitLog("watching for apps")
	return c
}

// saveKubernetes also has a pod join the roster.
func (w *writer) saveKubernetes(c cluster) {
	testkit.Eventually(w, func() error { // admission may not know the account yet
		return c.Call(http.MethodPost, inShop("pods"), `{"metadata": {"name": "cart-0"},
			"spec": {"nodeName": "node-1", "serviceAccountName": "cart", "containers": [{"name": "app", "image": "app"}]}}`, nil)
	})
	writeFile(w, w.at("pod-token"), c.TokenFor("shop", "cart", `{"audiences": ["resound"], "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "cart-0"}}`))
	env := []string{"RESOUND_LISTEN=" + c.nodeAddr, "RESOUND_TOKEN_FILE=" + w.at("pod-token"), "RESOUND_ROOT=" + w.TempDir()}
	c.node.Await(func() error {
		return proc.Script(w, "", env, "resound-agent get --app cart password").Check(0, password)
	})
	w.awaitEcho("cart", pod, "")
	for resource, object := range stored(w, c.Server) {
		writeFile(w, w.path(filepath.Join("kubernetes", resource+".json")), object+"\n")
	}
}

// restore creates the sample's objects, with the field managers that they had.
func (s sample) restore(api *kubetest.Server) {
	for _, resource := range mirrored {
		var object map[string]json.RawMessage
		var metadata map[string]json.RawMessage
		testkit.Must(s, json.Unmarshal([]byte(s.read("kubernetes/"+resource+".json")), &object))
		testkit.Must(s, json.Unmarshal(object["metadata"], &metadata))
		delete(metadata, "resourceVersion")
		object["metadata"], _ = json.Marshal(metadata) // it was JSON a moment ago
		body, _ := json.Marshal(object)
		testkit.Must(s, api.Call(http.MethodPost, inShop(resource), string(body), nil))
	}
}

type cartSettings struct {
	Pool     int
	Password string
}

func openCart(t testing.TB, api *kubetest.Server) (cartSettings, error) {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	source := kube.Source{Namespace: "shop", Kubeconfig: api.Kubeconfig(api.AdminToken)}
	config, err := client.Open(ctx, "cart", client.Options[cartSettings]{Source: source, Log: testkit.Logger(t)})
	if err != nil {
		return cartSettings{}, err
	}
	defer config.Close()
	return *config.Get(), nil
}

func TestRealMirroredObjectsAreReadAndKeptAndNewerOnesRefused(t *testing.T) {
	eachFormat(t, func(s sample) {
		api := newShop(s)
		s.restore(api)
		if got, err := openCart(s, api); got != (cartSettings{10, password}) {
			s.Errorf("the SDK reads %+v, %v", got, err)
		}
		records := s.records()
		delete(records, prefix+"echoes/cart/kubernetes")
		d, etcd := idcWith(s, records)
		d.startProxy(s.TempDir(), "--etcd", d.etcd)
		mirror := d.newMirror(api)
		changesNothing := func(level schema.Level, reason string) {
			before := stored(s, api)
			mirror.Start().Await(func() error {
				e, err := schema.Decode[schema.Echo]([]byte(recordsIn(s, etcd)[prefix+"echoes/cart/kubernetes"]))
				if err == nil && (e.Level != level || !strings.Contains(e.Reason, reason)) {
					err = fmt.Errorf("the echo is %+v", e)
				}
				return err
			})
			mirror.Stop(syscall.SIGTERM)
			testkit.Must(s, before.differs(stored(s, api)))
		}
		changesNothing(schema.Written, "")

		testkit.Must(s, api.Call(http.MethodPatch, inShop("configmaps/cart"), `{"metadata": {"annotations": {"resound/format": "99"}}, "data": {"more": ""}}`, nil))
		changesNothing(schema.Failed, "shop/cart was "+upgrade)
		if _, err := openCart(s, api); !errors.Is(err, schema.ErrNewerFormat) || !strings.Contains(err.Error(), "cart") {
			s.Errorf("on a newer object the SDK says: %v", err)
		}
	})
}
