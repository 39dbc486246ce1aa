package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/resound/resound/agent/internal/echo"
	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/agent/internal/upstream"
	"github.com/resound/resound/schema/audit"
	"github.com/resound/resound/schema/statedir"
	"github.com/resound/resound/schema/store"
)

// hooksFolder is in the root, not in the state, because output may hold secrets.
const hooksFolder = ".hooks"

// host is what the workers of one run share.
type host struct {
	Config
	*Agent
	store     *store.Store
	proxies   *upstream.Proxies
	echoes    *echo.Sender
	installer *install.Installer
	hooks     *hook.Runner
}

// dial writes nothing, and waits for nobody.
func (a *Agent) dial() (h *host, err error) {
	h = &host{Config: a.cfg, Agent: a}
	h.installer = install.New(h.Root, h.AllowPaths, h.State)
	h.hooks = &hook.Runner{
		Policy: hook.Policy{Exec: h.AllowExec, Units: h.AllowUnits, Folders: append([]string{h.Root}, h.AllowPaths...), Shipped: h.installer.Shipped},
		Bus:    h.Bus, Scratch: filepath.Join(h.Root, hooksFolder), StayUp: h.StayUp,
	}
	if h.proxies, err = upstream.Dial(h.Target, h.Proxies, h.TLS); err != nil {
		return nil, err
	}
	if h.store, err = store.Open(h.Etcd, h.TLS, h.EtcdLogin); err != nil {
		h.proxies.Close()
		return nil, err
	}
	h.echoes = echo.New(h.proxies, h.Log)
	return h, nil
}

func (h *host) hangUp() {
	h.proxies.Close()
	_ = h.store.Close() // it only reads, so nothing is left to flush
}

func (h *host) run(ctx context.Context) (err error) {
	var listeners []net.Listener
	if !h.Observe {
		unlock, err := statedir.Open(h.State)
		if err != nil {
			return err
		}
		defer unlock()
		if err := h.openAudit(); err != nil {
			return err
		}
		if err := h.installer.MakeRoot(); err != nil {
			return err
		}
		if listeners, err = h.listenOnSocket(ctx); err != nil {
			return err
		}
	}
	if h.Listen != "" {
		l, err := new(net.ListenConfig).Listen(ctx, "tcp", h.Listen)
		if err != nil {
			for _, l := range listeners {
				_ = l.Close() // it never served
			}
			return fmt.Errorf("--listen: %w", err)
		}
		listeners = append(listeners, l)
	}
	h.Log.Info("agent started", "target", h.Target, "host", h.Host, "root", h.Root)
	defer h.Log.Info("agent stopped")

	// The API and the echoes outlast the workers, whose last hooks may need them.
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return h.hub.Serve(lasting, h.Routes, listeners...) })
	stored := make(chan struct{})
	g.Go(func() error { h.echoes.Run(lasting); close(stored); return nil })
	g.Go(func() error { h.leaveDropped(ctx); return nil })
	h.work(ctx)
	if h.LeaveOnExit {
		err = h.leave(stored)
	}
	stop()
	return cmp.Or(g.Wait(), err)
}

func (h *host) openAudit() (err error) {
	h.hub.Audit, err = audit.Open(cmp.Or(h.AuditLog, filepath.Join(h.State, "audit.log")), h.Log)
	return err
}

func (h *host) listenOnSocket(ctx context.Context) ([]net.Listener, error) {
	l, err := serve.ListenSocket(ctx, h.Socket, h.State)
	if h.Socket == "" && errors.Is(err, serve.ErrLongPath) {
		level := slog.LevelWarn
		if h.StandIn {
			level = slog.LevelDebug
		}
		h.Log.Log(ctx, level, "apps have no socket", "error", err)
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("open the socket: %w", err)
	}
	return []net.Listener{l}, nil
}

// work gives each app a worker, until ctx ends and they have all stopped.
func (h *host) work(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for started := map[string]bool{}; ; {
		for app := range h.snapshot() {
			if !started[app] {
				started[app] = true
				wg.Go(func() { newWorker(h, app).run(ctx) })
			}
		}
		select {
		case <-h.added:
		case <-ctx.Done():
			return
		}
	}
}
