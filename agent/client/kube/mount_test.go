package kube_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/resound/resound/agent/client"
	"github.com/resound/resound/agent/client/kube"
	"github.com/resound/resound/internal/testkit"
)

type files = map[string]string

type settings struct {
	Limit    int
	On       bool
	Password string
	Level    slog.Level
	Wait     client.Duration
	Tags     []string
	Weights  map[string]int
	DB       *database `json:"db"`
	Replicas []database
}

type database struct {
	Host string
	Port int
}

// mount replaces the folder's content as the kubelet does.
func mount(t *testing.T, dir string, content files) string {
	set := ".." + rand.Text()
	testkit.Must(t, os.Mkdir(filepath.Join(dir, set), 0o700))
	for name, text := range content {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, set, name), []byte(text), 0o600))
	}
	testkit.Must(t, os.Symlink(set, filepath.Join(dir, "..next")))
	testkit.Must(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
	return dir
}

// An app keeps its log in a file, for tests to wait on.
type app struct {
	*client.Config[settings]
	t   *testing.T
	log string
}

func open(t *testing.T, source kube.Source) app {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	source.Interval = 10 * time.Millisecond
	config, err := client.Open(ctx, "shop", client.Options[settings]{Source: source, Log: slog.New(slog.NewTextHandler(log, nil))})
	testkit.Must(t, err)
	t.Cleanup(func() { config.Close(); log.Close() })
	return app{config, t, log.Name()}
}

func (a app) awaitLimit(want int) {
	a.t.Helper()
	testkit.Eventually(a.t, func() error {
		if got := a.Get().Limit; got != want {
			return fmt.Errorf("the limit is %d, not %d", got, want)
		}
		return nil
	})
}

// keeps waits for the log to show that the app met some trouble.
func (a app) keeps(limit int, trouble string) {
	a.t.Helper()
	testkit.Eventually(a.t, func() error {
		if log, _ := os.ReadFile(a.log); !strings.Contains(string(log), trouble) {
			return fmt.Errorf("no %q in the log:\n%s", trouble, log)
		}
		return nil
	})
	if got := a.Get().Limit; got != limit {
		a.t.Fatalf("after %q the limit is %d, not %d", trouble, got, limit)
	}
}

func TestEntriesAreParsedAndLayered(t *testing.T) {
	for name, c := range map[string]struct {
		content files
		want    settings
	}{
		"a lone entry": {files{"any.yml": "\ufefflimit: 1\r\ndb.port: 2\r\n"}, settings{Limit: 1, DB: &database{Port: 2}}},
		"properties": {
			files{"shop.properties": "limit=1\non = TRUE\npassword=007\nlevel=warn\nwait=2s\ntags=a, \\ud83d\\ude00${b}\nweights.a.example=3\nreplicas[1].host=y\nreplicas[0].port=4\n"},
			settings{
				Limit: 1, On: true, Password: "007", Level: slog.LevelWarn, Wait: client.Duration{Duration: 2 * time.Second},
				Tags: []string{"a", "😀${b}"}, Weights: map[string]int{"a.example": 3}, Replicas: []database{{Port: 4}, {Host: "y"}},
			},
		},
		"profiles": {
			files{"application.yaml": "{limit: 1, db: {host: h, port: 1}}", "shop-eu.yaml": "DB: {port: 2}", "shop-us.yaml": "limit: 3", "other.yaml": "limit: 4"},
			settings{Limit: 1, DB: &database{"h", 2}},
		},
		"documents": {
			files{"shop.yaml": "limit: 1\n---\nspring.config.activate.on-profile: eu\nlimit: 2\n---\nspring: {config: {activate: {on-profile: us}}}\nlimit: 3\n"},
			settings{Limit: 2},
		},
		"plain keys, then remote": {
			files{"shop.yaml": "{limit: 1, password: a}", "password": "12\n", "limit": "2", ".remote.json": `{"limit": 9007199254740995}`},
			settings{Limit: 9007199254740995, Password: "12"},
		},
	} {
		a := open(t, kube.Source{Paths: []string{mount(t, t.TempDir(), c.content)}, Profiles: []string{"eu"}})
		if got := *a.Get(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestFailedReadIsNotAnEmptyConfig(t *testing.T) {
	dir := mount(t, t.TempDir(), files{"limit": "1"})
	a := open(t, kube.Source{Paths: []string{dir}})
	for trouble, content := range map[string]files{
		"is empty": {}, "shop.yaml is not a YAML mapping": {"shop.yaml": "password: *hunter2"}, "does not fit a Go int": {"limit": "many"},
	} {
		mount(t, dir, content)
		a.keeps(1, trouble)
	}
	mount(t, dir, files{"limit": "2"})
	a.awaitLimit(2)
	if log, _ := os.ReadFile(a.log); strings.Contains(string(log), "hunter2") {
		t.Errorf("the log quotes a value:\n%s", log)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := client.Open(ctx, "shop", client.Options[settings]{Source: kube.Source{Paths: []string{filepath.Join(dir, "none")}}, Log: testkit.Logger(t)})
	if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("opening a missing path gives %v", err)
	}
}

func await[T any](t *testing.T, what string, c <-chan T) {
	t.Helper()
	select {
	case <-c:
	case <-time.After(testkit.Patience):
		t.Fatalf("no %s", what)
	}
}

func TestRestartAndShutdownKeepTheOldValues(t *testing.T) {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	defer signal.Stop(terminated)
	for _, strategy := range []kube.Strategy{kube.Restart, kube.Shutdown} {
		dir := mount(t, t.TempDir(), files{"password": "a", ".remote.json": `{"limit": 1}`})
		a := open(t, kube.Source{Paths: []string{dir}, Strategy: strategy, Jitter: 20 * time.Millisecond})
		mount(t, dir, files{"password": "a", ".remote.json": `{"limit": 2}`})
		a.awaitLimit(2)
		if len(terminated) > 0 {
			t.Fatalf("%s: SIGTERM before a file changed", strategy)
		}
		if mount(t, dir, files{"password": "b", ".remote.json": `{"limit": 2}`}); strategy == kube.Restart {
			await(t, "restart", a.Restart())
		} else {
			await(t, "SIGTERM", terminated)
		}
		if got := a.Get().Password; got != "a" {
			t.Errorf("%s: the running app took %q", strategy, got)
		}
	}
}

func TestSourceThatCannotBeMeantIsRefused(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "kubeconfig")
	testkit.Must(t, os.WriteFile(empty, nil, 0o600))
	for want, source := range map[string]kube.Source{
		"a Name or a Selector":  {Secrets: []kube.Ref{{}}},
		`selector "a=(b"`:       {Secrets: []kube.Ref{{Selector: "a=(b"}}},
		`"shop-EU" cannot name`: {Profiles: []string{"EU"}},
		"unknown strategy":      {Strategy: "reboot"},
		"kubeconfig " + empty:   {},
	} {
		source.Kubeconfig = empty
		if _, err := client.Open(t.Context(), "shop", client.Options[settings]{Source: source}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyOtherContentIsAChange(t *testing.T) {
	same, other := mount(t, t.TempDir(), files{"limit": "1"}), mount(t, t.TempDir(), files{".remote.json": `{}`})
	a := open(t, kube.Source{Paths: []string{same, other}, Strategy: kube.Restart, Jitter: 1})
	mount(t, same, files{"limit": "1"})
	mount(t, other, files{".remote.json": `{"limit": 2}`})
	a.awaitLimit(2)
	if got := a.Snapshot().Version; got != "mounted.mounted+1" {
		t.Errorf("the version after one change is %q", got)
	}
}
