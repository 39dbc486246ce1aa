// Package client gives a Go program its Resound config live, and confirms to the
// commit that the program runs it.
//
// [Open] decodes the app's remote block into a struct of yours and keeps it up to
// date. Each version that [Options.OnChange] accepts is reported as in use. One
// that it refuses turns the commit red, and the program goes on with the last.
package client

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/resound/resound/agent/local"
	"github.com/resound/resound/schema/api"
)

// Options are all optional.
type Options[T any] struct {
	// Defaults returns the value over which each version is decoded, by the rules of
	// encoding/json. It must make its maps, slices and pointers anew each time.
	Defaults func() T
	// OnChange sees each version before [Config.Get] does, the first with a nil old.
	// An error or a panic refuses the version, and its text goes into the commit
	// status, so check everything before you apply anything. Calls never overlap.
	OnChange func(old, next *Snapshot[T]) error

	// Source takes the place of the agent. Package kube has one for Kubernetes.
	Source Source
	// Socket is the path of the agent's socket, or else Addr its TCP address. With
	// neither, the agent's own variables say where it is: RESOUND_SOCKET, else
	// RESOUND_STATE, else RESOUND_LISTEN, else /var/lib/resound/agent.sock.
	Socket, Addr string
	// Root is the agent's --root, which holds the token for Addr and the files to
	// start from while the agent is down. It defaults to RESOUND_ROOT, and then to
	// /etc/resound/apps.
	Root string
	// TokenFile is a pod's projected service account token, for the node agent at
	// Addr. It is read for each call, and defaults to RESOUND_TOKEN_FILE.
	TokenFile string
	// Log hears of refusals and of a lost agent. It defaults to [slog.Default].
	Log *slog.Logger
}

func (o Options[T]) address() local.Address {
	a := local.Address{Socket: o.Socket, Listen: o.Addr, Root: cmp.Or(o.Root, os.Getenv("RESOUND_ROOT"))}
	a.TokenFile = cmp.Or(o.TokenFile, os.Getenv("RESOUND_TOKEN_FILE"))
	if o.Socket == "" && o.Addr == "" {
		a.Socket, a.State, a.Listen = os.Getenv("RESOUND_SOCKET"), os.Getenv("RESOUND_STATE"), os.Getenv("RESOUND_LISTEN")
	}
	return a
}

// A Snapshot is one version of an app's config. Once OnChange has returned it is
// shared, and must not be changed.
type Snapshot[T any] struct {
	Version string
	// Values is the remote block, over the defaults.
	Values T
	// Files has the content of the app's files, by name.
	Files map[string][]byte
	// Source is where the agent got this version: "memory", "disk", "etcd" or
	// "proxy". It is "files" for a start without the agent, and "kubernetes" from there.
	Source string
	// CurrentAt is when the agent, as it sent this version, had last known it to be
	// the newest. It is zero if that is not known.
	CurrentAt time.Time
}

// A Config follows one app. Its methods are safe for concurrent use.
type Config[T any] struct {
	current atomic.Pointer[Snapshot[T]]
	health  atomic.Pointer[error]
	// healthChanged has room for one.
	healthChanged chan struct{}
	restart       chan struct{}
	stop          func()
}

// Open returns once the app has a config. That comes from the installed files if
// the agent has none to give, and with neither Open waits until ctx ends. It fails
// at once if access is denied or the first version is refused.
//
// After that ctx plays no part: the Config follows the agent, through any outage,
// until it is closed.
func Open[T any](ctx context.Context, app string, o Options[T]) (*Config[T], error) {
	conn, err := o.dial(app)
	if err != nil {
		return nil, fmt.Errorf("open config: %w", err)
	}
	c := &Config[T]{healthChanged: make(chan struct{}, 1), restart: make(chan struct{})}
	c.health.Store(new(error))
	o.Log = cmp.Or(o.Log, slog.Default()).With("app", app)
	f := &follower[T]{Config: c, Options: o, conn: conn, latest: make(chan *api.AppConfig, 1)}
	if err := f.start(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("open the config of %s: %w", app, err)
	}

	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { conn.Watch(ctx, local.App, f.latest, o.Log) })
	wg.Go(func() { f.run(ctx) })
	c.stop = func() {
		cancel()
		wg.Wait()
		conn.Close()
	}
	return c, nil
}

// Get returns the values in use, which must not be changed. It takes no lock and
// allocates nothing, so call it for each request instead of keeping the result.
func (c *Config[T]) Get() *T { return &c.current.Load().Values }

// Snapshot is [Config.Get] with the version and the files that go with the values.
func (c *Config[T]) Snapshot() *Snapshot[T] { return c.current.Load() }

// Level returns a log level that follows one key. A field of type [slog.Level]
// decodes from "debug", "info", "warn" or "error", and refuses other words.
func (c *Config[T]) Level(key func(*T) slog.Level) slog.Leveler {
	return levelFunc(func() slog.Level { return key(c.Get()) })
}

type levelFunc func() slog.Level

func (f levelFunc) Level() slog.Level { return f() }

// SetHealth reports trouble that shows only after a version was accepted, which
// fails a release that is still baking. It holds for later versions too, until
// SetHealth is called with nil. OnChange may call it.
func (c *Config[T]) SetHealth(problem error) {
	c.health.Store(&problem)
	select {
	case c.healthChanged <- struct{}{}:
	default:
	}
}

// Restart is closed when the program should exit for its supervisor to start it
// again: an operator ordered it, its variables or arguments changed, or its files
// did under the strategy "restart" or "shutdown". Such a version is confirmed only
// by a new process. The channel stays open if the agent's hook or resound-agent
// exec does the restart.
func (c *Config[T]) Restart() <-chan struct{} { return c.restart }

// Close stops following, and waits for an OnChange in progress, which therefore
// must not call it. The last values stay readable.
func (c *Config[T]) Close() { c.stop() }
