//go:build real

package kube_test

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/resound/resound/agent/client"
	"github.com/resound/resound/agent/client/kube"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/kubetest"
)

func TestRealObjectsAreLayeredAndFollowed(t *testing.T) {
	server := kubetest.New(t)
	put := func(kind, namespace, name, labels, data string) {
		field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
		server.Apply(fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {namespace: %s, name: %s, labels: {%s}}, %s: {%s}}", kind, namespace, name, labels, field, data))
	}
	remove := func(name string) {
		testkit.Must(t, server.Call(http.MethodDelete, "/api/v1/namespaces/shop/configmaps/"+name, "", nil))
	}
	server.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: all}}")
	put("ConfigMap", "all", "common", "", `x.yaml: "{limit: 1, db: {host: h, port: 1}}"`)
	put("ConfigMap", "shop", "shop", "", `limit: "2"`)
	put("ConfigMap", "shop", "shop-eu", "", `x.properties: "limit=3"`)
	put("Secret", "shop", "db", "", `db.port: "5"`)
	put("Secret", "shop", "b", "team: shop", "password: b")
	put("Secret", "shop", "a", "team: shop", "password: a")
	put("Secret", "shop", "z", "team: other", "password: z")
	source := kube.Source{
		Kubeconfig: server.Kubeconfig(server.AdminToken), Namespace: "shop", Profiles: []string{"eu", "absent"},
		ConfigMaps: []kube.Ref{{Namespace: "all", Name: "common"}, {Name: "shop"}}, Secrets: []kube.Ref{{Name: "db"}, {Selector: "team=shop"}},
	}
	watching := open(t, source)
	if got, want := *watching.Get(), (settings{Limit: 3, Password: "b", DB: &database{"h", 5}}); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	source.ConfigMapChanges, source.SecretChanges = kube.Poll, kube.Never
	polling := open(t, source)

	put("Secret", "shop", "c", "team: shop", "password: c")
	testkit.Eventually(t, func() error {
		if got := watching.Get().Password; got != "c" {
			return fmt.Errorf("the password is %q", got)
		}
		return nil
	})
	remove("shop-eu")
	watching.awaitLimit(2)
	if polling.awaitLimit(2); polling.Get().Password != "b" {
		t.Error("a Secret was read again under Never")
	}
	remove("shop")
	for _, a := range []app{watching, polling} {
		a.keeps(2, "not found")
	}
	put("ConfigMap", "shop", "shop", "", `limit: "4"`)
	watching.awaitLimit(4)
	polling.awaitLimit(4)

	server.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: stranger}}")
	source.Kubeconfig = server.Kubeconfig(server.Token("shop", "stranger"))
	if _, err := client.Open(t.Context(), "shop", client.Options[settings]{Source: source}); err == nil || !strings.Contains(err.Error(), "forbidden") {
		t.Errorf("an account without access gets %v", err)
	}
}
