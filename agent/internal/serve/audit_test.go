package serve

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/audit"
)

func withSecret(version string) Config {
	return Config{Version: schema.Version(version), Secret: true, Files: map[string][]byte{"application.yaml": []byte("password: hunter2")}}
}

// audited returns the log as lines of "EVENT WHO APP VERSION".
func (f *fixture) audited() (lines []string) {
	text, err := os.ReadFile(f.auditLog)
	testkit.Must(f.t, err)
	for line := range strings.Lines(string(text)) {
		var e audit.Event
		testkit.Must(f.t, json.Unmarshal([]byte(line), &e))
		if e.Call == "" || strings.Contains(line, "hunter2") || strings.Contains(line, f.token("orders")) {
			f.t.Errorf("the log has %s", line)
		}
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.Event, e.Who, e.App, e.Version)), " "))
	}
	return lines
}

// A call asks about orders, and says whether it got through.
type call func(c caller, header string) bool

func (f *fixture) calls() map[string]call {
	all, routes := map[string]call{}, f.hub.routes(nil)
	for _, route := range []string{
		"GET /v1/apps/orders", "GET /v1/apps/orders?after=v", "GET /v1/apps/orders/files/application.yaml", "POST /v1/apps/orders/report",
		"GET /orders/default", "GET /orders/default/main", "GET /orders-default.yml", "GET /main/orders-default.properties",
		"GET /orders/default/main/application.yaml", "GET /orders/default/application.yaml?useDefaultLabel",
	} {
		all[route] = func(c caller, header string) bool {
			method, path, _ := strings.Cut(route, " ")
			ctx := context.WithValue(f.t.Context(), callerKey{}, c)
			r, w := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(`{"version":"v","healthy":true}`)), httptest.NewRecorder()
			r.Header.Set("Authorization", header)
			routes.ServeHTTP(w, identifyRequest(r))
			if w.Code != http.StatusOK && w.Code != http.StatusUnauthorized && w.Code != http.StatusForbidden {
				f.t.Errorf("%s: %d %s", route, w.Code, w.Body)
			}
			return w.Code == http.StatusOK
		}
	}
	tcp, unix := api.NewAgentClient(f.dial(f.addr)), f.agent()
	rpc := func(name string, do func(context.Context, api.AgentClient) error) {
		all[name] = func(c caller, header string) bool {
			err := do(metadata.AppendToOutgoingContext(f.t.Context(), "authorization", header), map[bool]api.AgentClient{false: tcp, true: unix}[c.onSocket])
			if code := status.Code(err); code != codes.OK && code != codes.Unauthenticated {
				f.t.Errorf("%s: %v", name, err)
			}
			return err == nil
		}
	}
	rpc("GetConfig", func(ctx context.Context, agent api.AgentClient) error {
		_, err := agent.GetConfig(ctx, &api.GetConfigRequest{App: "orders"})
		return err
	})
	rpc("Report", func(ctx context.Context, agent api.AgentClient) error {
		_, err := agent.Report(ctx, &api.ReportRequest{App: "orders", Version: "v"})
		return err
	})
	rpc("WatchConfig", func(ctx context.Context, agent api.AgentClient) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := agent.WatchConfig(ctx, &api.WatchConfigRequest{App: "orders"})
		if err == nil {
			_, err = stream.Recv()
		}
		return err
	})
	for _, m := range api.Agent_ServiceDesc.Methods {
		equal(f.t, all[m.MethodName] != nil, true)
	}
	for _, s := range api.Agent_ServiceDesc.Streams {
		equal(f.t, all[s.StreamName] != nil, true)
	}
	return all
}

func TestEveryRouteAgainstEveryCaller(t *testing.T) {
	me := os.Geteuid()
	for name := range newFixture(t).calls() {
		f := newFixture(t)
		f.publish("orders", withSecret("v1"))
		f.publish("billing", withSecret("v1"))
		basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
		own, do := f.token("orders"), f.calls()[name]
		var want []string
		for _, c := range []struct {
			caller
			header, line string
		}{
			{caller{onSocket: true, uid: me}, "", fmt.Sprintf("read uid/%d orders v1", me)},
			{caller{onSocket: true, uid: me + 1}, "Bearer " + own, fmt.Sprintf("refuse uid/%d orders", me+1)},
			{caller{}, "Bearer " + own, "read token/orders orders v1"},
			{caller{}, basic("user:" + own), ""}, // the same reader again
			{caller{}, basic(own + ":"), "refuse orders"},
			{caller{}, "Bearer " + f.token("billing"), "refuse orders"},
			{caller{}, basic("orders:" + f.token("billing")), "refuse orders"},
			{caller{}, "", "refuse orders"},
		} {
			if c.uid > me && !strings.Contains(name, " ") {
				continue // a real socket gives only our own uid
			}
			refused := strings.HasPrefix(c.line, "refuse")
			if do(c.caller, c.header) == refused {
				t.Errorf("%s: want %q", name, c.line)
			}
			if refused || c.line != "" && !strings.HasSuffix(strings.ToLower(name), "report") {
				want = append(want, c.line)
			}
		}
		equal(t, fmt.Sprintf("%s %q", name, f.audited()), fmt.Sprintf("%s %q", name, want))
	}
}

func TestAStreamIsAuditedForEachVersionWithSecrets(t *testing.T) {
	f := newFixture(t)
	f.publish("orders", withSecret("v1"))
	ctx := metadata.AppendToOutgoingContext(t.Context(), "x-config-token", f.token("orders"))
	stream, err := api.NewAgentClient(f.dial(f.addr)).WatchConfig(ctx, &api.WatchConfigRequest{App: "orders"})
	testkit.Must(t, err)
	for _, c := range []Config{withSecret("v1"), {Version: "plain"}, withSecret("v2")} {
		f.publish("orders", c)
		_, err = stream.Recv()
		testkit.Must(t, err)
	}
	equal(t, strings.Join(f.audited(), "; "), "read token/orders orders v1; read token/orders orders v2")
}

func TestSpringGets5xxUntilThereIsAConfigThatParses(t *testing.T) {
	f := newFixture(t)
	requirePrefix(t, f.call("tcp", "", "/orders/default", ""), "503")
	f.publish("orders", Config{Version: "v1", Files: map[string][]byte{"application.yaml": []byte("a: [")}})
	requirePrefix(t, f.call("unix", "", "/orders/default", ""), "500")
	requirePrefix(t, f.call("unix", "", "/orders/default/main/absent", ""), "404")
	for _, path := range []string{"/metrics", "/healthz", "/readyz"} {
		requirePrefix(t, f.call("tcp", "", path, ""), "418")
	}
}
