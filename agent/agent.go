// Package agent is the host side of Resound. It follows each app's stack in
// etcd, opens the bundle meant for this host, installs its files, reads them
// back and echoes how far it got.
package agent

import (
	"context"
	"sync"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/echo"
	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
	"github.com/resound/resound/schema/store"
)

// An Agent serves one host in one target.
type Agent struct {
	cfg  Config
	keys *sealed.Keyring

	mu    sync.Mutex
	apps  map[string]bool
	added chan struct{}
}

// New checks cfg and loads the keys. It neither writes nor dials.
func New(cfg Config) (*Agent, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	keys, err := sealed.LoadIdentities(cfg.Identities)
	if err != nil {
		return nil, err
	}
	a := &Agent{cfg: cfg, keys: keys, apps: map[string]bool{}, added: make(chan struct{}, 1)}
	for _, app := range cfg.Apps {
		a.apps[app] = true
	}
	return a, nil
}

// Add follows one more app, before or during Run. Adding one twice does nothing.
func (a *Agent) Add(app string) error {
	if err := schema.CheckName("app", app); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.apps[app] = true
	select {
	case a.added <- struct{}{}:
	default:
	}
	return nil
}

// host is what the workers of one run share.
type host struct {
	Config
	keys      *sealed.Keyring
	store     *store.Store
	cache     *cache.Cache
	installer *install.Installer
	echoes    *echo.Sender
}

// Run works until ctx ends, and then returns nil. It returns an error only if
// it cannot start: no outage and no bundle stops it.
func (a *Agent) Run(ctx context.Context) error {
	h := &host{Config: a.cfg, keys: a.keys}
	var err error
	if h.cache, err = cache.Open(h.State, h.Target); err != nil {
		return err
	}
	defer h.cache.Close()
	if h.installer, err = install.New(h.Root, h.AllowPaths, h.State); err != nil {
		return err
	}
	if h.store, err = store.Open(h.Etcd, h.TLS); err != nil {
		return err
	}
	defer func() { _ = h.store.Close() }() // it only reads, so nothing is left to flush
	if h.echoes, err = echo.Dial(h.Target, h.Proxies, h.TLS, h.Log); err != nil {
		return err
	}
	h.Log.Info("agent started", "target", h.Target, "host", h.Host, "root", h.Root)

	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { h.echoes.Run(ctx) })
	for started := map[string]bool{}; ; {
		a.mu.Lock()
		for app := range a.apps {
			if !started[app] {
				started[app] = true
				wg.Go(func() { newWorker(h, app).run(ctx) })
			}
		}
		a.mu.Unlock()
		select {
		case <-a.added:
		case <-ctx.Done():
			return nil
		}
	}
}
