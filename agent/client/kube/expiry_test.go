package kube_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/resound/resound/agent/client/kube"
	"github.com/resound/resound/internal/testkit"
)

// A real API server cannot be made to expire a watch on cue. This one expires
// the first, leaves its stream open, and has the new value only after a second.
func TestAnExpiredWatchIsReopened(t *testing.T) {
	var watches atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Get("watch") == "" {
			if !strings.HasSuffix(r.URL.Path, "/configmaps/shop") {
				http.NotFound(w, r)
				return
			}
			_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shop"}, "data": {"limit": "%d"}}`, min(2, watches.Load()))
			return
		}
		if watches.Add(1) == 1 {
			_, _ = fmt.Fprintln(w, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`)
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	testkit.Must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": %q}}], "contexts": [{"name": "test", "context": {"cluster": "test"}}]}`, server.URL), 0o600))

	open(t, kube.Source{ConfigMaps: []kube.Ref{{Name: "shop"}}, Namespace: "shop", Kubeconfig: kubeconfig}).awaitLimit(2)
}
