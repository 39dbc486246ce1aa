package agent_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

func TestRestartWithEverythingDownRestoresADeletedFile(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	r := d.ship(d.secret("s3"))
	stop()
	d.stopProxy()
	d.etcd.Stop()

	testkit.Must(t, os.Remove(d.conf()))
	d.start()
	d.logs("repaired an edit by hand")
	d.holds("s3")
	d.repairs("s3")

	d.etcd.Start()
	d.startProxy()
	d.echo("orders", func(e schema.Echo) bool { return e.Running == r.Digest && !e.Repaired.IsZero() })
}

func TestCutCacheIsFetchedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		halves      int
		spareRecord bool
	}{"all to half": {1, false}, "all to nothing": {0, false}, "bundle to half": {1, true}} {
		t.Run(name, func(t *testing.T) {
			d := newIDC(t)
			stop := d.start()
			r := d.ship(plain("orders", "good"))
			stop()
			set := d.set()
			d.eachStateFile(func(path string, content []byte) {
				if !c.spareRecord || filepath.Base(path) != "record" {
					testkit.Must(t, os.Truncate(path, int64(len(content)*c.halves/2)))
				}
			})
			restarted := time.Now()
			d.start()
			d.echo("orders", func(e schema.Echo) bool { return e.Level == schema.Written && e.At.After(restarted) })
			// Files that need no write are echoed before the cache is saved.
			testkit.Eventually(t, func() error {
				cached, err := os.ReadFile(filepath.Join(d.cfg.State, "cache/prod/bj/orders", string(r.Digest)))
				if err == nil && schema.DigestOf(cached) != r.Digest {
					err = fmt.Errorf("the cache holds %q", cached)
				}
				return err
			})
			if d.set() != set {
				t.Errorf("the set went from %s to %s", set, d.set())
			}
		})
	}
}

func TestNoCacheAndNoEtcdIsUnavailableAndKeepsTheFiles(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	d.ship(plain("orders", "good"))
	stop()
	testkit.Must(t, os.RemoveAll(d.cfg.State))
	d.cfg.Etcd, d.cfg.Proxies = []string{"http://" + testkit.FreeAddr(t)}, []string{testkit.FreeAddr(t)}
	a := d.newAgent()
	testkit.Background(t, a.Run)
	d.logs("msg=unavailable")
	if code, body := d.ask(http.MethodGet, "/v1/apps/orders", ""); code != http.StatusServiceUnavailable || a.Ready() == nil {
		t.Errorf("the API answered %d %s, and readiness is %v", code, body, a.Ready())
	}
	d.holds("good")
}

func TestHostWithoutEtcdFollowsTheProxy(t *testing.T) {
	d := newIDC(t)
	d.cfg.Etcd = []string{"http://" + testkit.FreeAddr(t)}
	d.start()
	d.ship(plain("orders", "1"))
	d.ship(plain("orders", "2"))
	d.holds("2")
	if _, body := d.ask(http.MethodGet, "/v1/apps/orders", ""); !strings.Contains(body, `"proxy"`) {
		t.Errorf("the API answered %s", body)
	}
}

func TestCacheOfAnotherTargetIsNotUsed(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	d.ship(plain("orders", "for bj"))
	stop()
	testkit.Must(t, os.RemoveAll(d.cfg.Root))
	d.cfg.Target.IDC, d.log = "sh", logBuffer{}
	d.start()
	d.logs("waiting for the first release")
	if _, err := os.Stat(d.conf()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the other target's file was installed: %v", err)
	}
}

func TestStateFolderInUseOrNewerIsRefused(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	d.logs("agent started")
	if err := d.newAgent().Run(t.Context()); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second agent got %v", err)
	}
	stop()
	testkit.Must(t, os.WriteFile(filepath.Join(d.cfg.State, "format"), []byte("2\n"), 0o600))
	if err := d.newAgent().Run(t.Context()); !errors.Is(err, schema.ErrNewerFormat) {
		t.Errorf("a newer format got %v", err)
	}
}
