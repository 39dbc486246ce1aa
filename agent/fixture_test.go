package agent_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/resound/resound/agent"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/etcdtest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
	"github.com/resound/resound/schema/sealed"
	"github.com/resound/resound/schema/store"
	"github.com/resound/resound/syncer/proxy"
)

var target = schema.Target{Env: "prod", IDC: "bj"}

// An idc is a real etcd and proxy, and the settings of one host.
type idc struct {
	t         *testing.T
	etcd      *etcdtest.Server
	store     *store.Store
	proxyAddr string
	stopProxy func()
	cfg       agent.Config
	key       sealed.Recipient
	log       logBuffer
	// serial is the last one used, and heads has that of each app's stored head.
	serial schema.Serial
	heads  map[string]schema.Serial
}

func newIDC(t *testing.T) *idc {
	t.Parallel()
	d := &idc{t: t, etcd: etcdtest.New(t), proxyAddr: testkit.FreeAddr(t), serial: 100, heads: map[string]schema.Serial{}}
	d.store = d.etcd.Store()
	d.startProxy()
	dir := t.TempDir()
	identity, recipient, err := sealed.GenerateIdentity()
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "key"), []byte(identity), 0o600))
	d.key, err = sealed.ParseRecipient(recipient)
	testkit.Must(t, err)
	short, err := os.MkdirTemp("", "agent") //nolint:usetesting // a test's name makes the path too long for a socket
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(short) })
	d.cfg = agent.Config{
		Socket: filepath.Join(short, "sock"),
		Target: target, Host: "web-1", Apps: []string{"orders"},
		Etcd: []string{d.etcd.URL()}, Proxies: []string{d.proxyAddr},
		Root: filepath.Join(dir, "root"), State: filepath.Join(dir, "state"),
		Identities: []string{filepath.Join(dir, "key")}, Poll: 50 * time.Millisecond, StayUp: 150 * time.Millisecond,
		Log: slog.New(slog.NewTextHandler(io.MultiWriter(&d.log, t.Output()), nil)),
	}
	return d
}

func (d *idc) startProxy() {
	l, err := new(net.ListenConfig).Listen(d.t.Context(), "tcp", d.proxyAddr)
	testkit.Must(d.t, err)
	state := d.t.TempDir()
	d.stopProxy = testkit.Background(d.t, func(ctx context.Context) error {
		return proxy.Serve(ctx, proxy.Config{Listener: l, Store: d.store, State: state, Log: testkit.Logger(d.t)})
	})
}

func (d *idc) newAgent() *agent.Agent {
	a, err := agent.New(d.cfg)
	testkit.Must(d.t, err)
	return a
}

func (d *idc) start() (stop func()) { return testkit.Background(d.t, d.newAgent().Run) }

// plain returns a bundle whose app.conf holds content.
func plain(app, content string) schema.Bundle {
	return schema.Bundle{App: app, Target: target, Files: []schema.File{{Name: "app.conf", Mode: 0o644, Content: format.Literal([]byte(content))}}}
}

// secret returns a bundle of orders whose app.conf holds value, sealed.
func (d *idc) secret(value string) schema.Bundle {
	s, err := sealed.Seal("prod", "db", []byte(value), []sealed.Recipient{d.key})
	testkit.Must(d.t, err)
	b := plain("orders", "")
	b.Secrets, b.Files[0].Content, b.Files[0].Mode = []schema.Secret{s}, format.Text{{Secret: "db"}}, 0o600
	return b
}

// release is b's place in the next stack.
func (d *idc) release(b schema.Bundle) schema.Release {
	p := b.Pack()
	testkit.Eventually(d.t, func() error { return d.store.PutBundle(d.t.Context(), target, b.App, p.Bytes) })
	return schema.Release{Digest: p.Digest, Version: p.Version, Confirm: p.Needs, Assigned: d.serial + 1}
}

func (d *idc) swap(s schema.Stack) {
	d.t.Helper()
	d.serial++
	s.Serial = d.serial
	testkit.Must(d.t, d.store.SwapHead(d.t.Context(), target, d.heads[s.App], schema.Head{Stack: s}))
	d.heads[s.App] = s.Serial
}

func (d *idc) publish(b schema.Bundle) schema.Release {
	d.t.Helper()
	r := d.release(b)
	d.swap(schema.Stack{App: b.App, Stable: r})
	return r
}

// ship publishes b and waits until the host confirms it.
func (d *idc) ship(b schema.Bundle) schema.Release {
	d.t.Helper()
	r := d.publish(b)
	d.reaches(b.App, r, schema.Written)
	return r
}

func (d *idc) reaches(app string, r schema.Release, level schema.Level) schema.Echo {
	d.t.Helper()
	return d.echo(app, func(e schema.Echo) bool { return e.Digest == r.Digest && e.Serial >= r.Assigned && e.Level == level })
}

// echo waits until etcd holds an echo of the app that ok accepts.
func (d *idc) echo(app string, ok func(schema.Echo) bool) (e schema.Echo) {
	d.t.Helper()
	testkit.Eventually(d.t, func() (err error) {
		e, err = d.etcd.Echo(target, app, d.cfg.Host)
		if e.App == "" || !ok(e) {
			return fmt.Errorf("the echo is %+v: %w", e, err)
		}
		return nil
	})
	return e
}

func (d *idc) conf() string { return filepath.Join(d.cfg.Root, "orders", "app.conf") }

func (d *idc) check(want string) error {
	if got, err := os.ReadFile(d.conf()); err != nil || string(got) != want {
		return errors.Join(err, fmt.Errorf("app.conf holds %.40q, want %.40q", got, want))
	}
	return nil
}

func (d *idc) holds(want string) {
	d.t.Helper()
	testkit.Must(d.t, d.check(want))
}

// repairs deletes app.conf and waits for it to come back, which also proves
// that a poll has gone by.
func (d *idc) repairs(want string) {
	d.t.Helper()
	before := d.log.count("repaired an edit")
	testkit.Must(d.t, os.Remove(d.conf()))
	testkit.Eventually(d.t, func() error {
		if d.log.count("repaired an edit") == before {
			return errors.New("no repair was logged")
		}
		return d.check(want)
	})
}

// set names the installed set, which changes with every write.
func (d *idc) set() string {
	name, err := os.Readlink(filepath.Join(d.cfg.Root, "orders", "..data"))
	testkit.Must(d.t, err)
	return name
}

func (d *idc) eachStateFile(visit func(path string, content []byte)) {
	testkit.Must(d.t, filepath.WalkDir(d.cfg.State, func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		visit(path, content)
		return err
	}))
}

func (d *idc) logs(text string) {
	d.t.Helper()
	testkit.Eventually(d.t, func() error {
		if d.log.count(text) == 0 {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), text)
}
