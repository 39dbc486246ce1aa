package agent_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

// A journal is a file to which hooks add the content of app.conf.
type journal struct {
	d    *idc
	path string
}

// journal allows commands, so call it before the agent starts.
func (d *idc) journal() journal {
	d.cfg.AllowExec = true
	return journal{d, filepath.Join(d.t.TempDir(), "journal")}
}

// hook notes the content, and fails if that holds the word refused.
func (j journal) hook(refused string) []string {
	return []string{"sh", "-c", `echo "$(cat app.conf)" >>"$0"; ! grep "$1" app.conf`, j.path, refused}
}

func (j journal) reloading(b schema.Bundle) schema.Bundle {
	b.Reload = &schema.Reload{Strategy: schema.Refresh, Command: j.hook("bad"), Retries: new(0)}
	return b
}

func (j journal) reads(want string) {
	j.d.t.Helper()
	text, _ := os.ReadFile(j.path)
	if got := strings.Join(strings.Fields(string(text)), " "); got != want {
		j.d.t.Fatalf("the hooks saw %q, want %q", got, want)
	}
}

// attains publishes b and waits for an echo of this level.
func (d *idc) attains(b schema.Bundle, level schema.Level) (schema.Release, schema.Echo) {
	d.t.Helper()
	r := d.publish(b)
	return r, d.reaches(b.App, r, level)
}

// bake gives b to every host, without making it the stable release.
func (d *idc) bake(stable schema.Release, b schema.Bundle) schema.Release {
	r := d.release(b)
	d.swap(schema.Stack{App: b.App, Stable: stable, Layers: []schema.Layer{{Release: r, Cutoff: schema.AllHosts}}})
	return r
}

// ask calls the agent's HTTP API as an app would.
func (d *idc) ask(method, path, body string) (int, string) {
	d.t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", d.cfg.Socket)
	}}}
	req, err := http.NewRequestWithContext(d.t.Context(), method, "http://agent"+path, strings.NewReader(body))
	testkit.Must(d.t, err)
	resp, err := client.Do(req)
	testkit.Must(d.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	testkit.Must(d.t, err)
	return resp.StatusCode, string(answer)
}

// says reports on r, and refuses it if there is a reason.
func (d *idc) says(r schema.Release, reason string) {
	d.t.Helper()
	body := fmt.Sprintf(`{"version": %q, "healthy": %t, "reason": %q}`, r.Version, reason == "", reason)
	if code, answer := d.ask(http.MethodPost, "/v1/apps/orders/report", body); code/100 != 2 {
		d.t.Fatalf("the report got %d %s", code, answer)
	}
}

// A webApp reads its files on POST /refresh, and is unhealthy while they say "sick".
type webApp struct {
	*httptest.Server
	url             string
	content, loaded atomic.Value
	down            atomic.Bool
}

// webApp has yet to be started.
func (d *idc) webApp() (a *webApp, start func()) {
	addr := testkit.FreeAddr(d.t)
	a = &webApp{url: "http://" + addr}
	load := func() {
		content, _ := os.ReadFile(d.conf())
		version, _ := os.ReadFile(filepath.Join(d.cfg.Root, "orders", ".version"))
		a.content.Store(string(content))
		a.loaded.Store(string(version))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /refresh", func(http.ResponseWriter, *http.Request) { load() })
	mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, a.loaded.Load()) })
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		if a.down.Load() || a.content.Load() == "sick" {
			http.Error(w, "no database", http.StatusServiceUnavailable)
		}
	})
	return a, func() {
		load()
		l, err := new(net.ListenConfig).Listen(d.t.Context(), "tcp", addr)
		testkit.Must(d.t, err)
		a.Server = &httptest.Server{Listener: l, Config: &http.Server{Handler: mux}}
		a.Start()
		d.t.Cleanup(a.Close)
	}
}

func (a *webApp) bundle(content string) schema.Bundle {
	b := plain("orders", content)
	b.Reload = &schema.Reload{Strategy: schema.Refresh, URL: a.url + "/refresh"}
	b.Confirm = &schema.Confirm{By: schema.InUse, HealthURL: a.url + "/health", VersionURL: a.url + "/version"}
	return b
}
