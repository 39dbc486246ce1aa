package syncer

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
)

const (
	reconnectEvery  = 300 * time.Millisecond
	seekBetterEvery = 3 * time.Second
)

// A site drives one target. Sites share nothing but the ledger, so one that
// hangs delays no other.
type site struct {
	*Syncer
	route proxy.Route
	stop  context.CancelFunc
	// replan says that the wants may have changed, and store that verdicts have.
	replan, store signal
	// failing is since when each app could not be published.
	failing map[string]time.Time

	// view guards state, which only the site's own goroutine changes. It is nil
	// while the target is out of reach.
	view  sync.RWMutex
	state *proxy.State
}

func (s *Syncer) route(fs renderer.Site) proxy.Route {
	r := proxy.Route{Target: fs.Target, Proxies: fs.Proxies, TLS: s.cfg.TLS}
	if s.cfg.Proxies != nil {
		r.Proxies = s.cfg.Proxies
	}
	return r
}

// setSites runs a site for each target of fleet. A nil fleet keeps the last.
func (s *Syncer) setSites(ctx context.Context, fleet *renderer.Fleet) {
	if fleet == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	gone := maps.Clone(s.sites)
	for _, fs := range fleet.Sites {
		route := s.route(fs)
		if old := s.sites[fs.Target]; old != nil && slices.Equal(old.route.Proxies, route.Proxies) {
			delete(gone, fs.Target)
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		started := &site{Syncer: s, route: route, stop: stop, replan: newSignal(), store: newSignal(), failing: map[string]time.Time{}}
		s.sites[fs.Target] = started
		s.tasks.Go(func() { started.run(ctx) })
	}
	for t, old := range gone {
		old.stop()
		if s.sites[t] == old {
			delete(s.sites, t)
		}
	}
}

func (s *Syncer) eachSite(do func(*site)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, site := range s.sites {
		do(site)
	}
}

func (s *Syncer) wakeSites() { s.eachSite(func(site *site) { site.replan.raise() }) }

// inspect shows look the state of t, which it must neither change nor keep.
func (s *Syncer) inspect(t schema.Target, look func(proxy.State)) (reachable bool) {
	s.mu.Lock()
	site := s.sites[t]
	s.mu.Unlock()
	if site == nil {
		return false
	}
	site.view.RLock()
	defer site.view.RUnlock()
	if site.state != nil {
		look(*site.state)
	}
	return site.state != nil
}

func (s *site) show(state *proxy.State) {
	s.view.Lock()
	defer s.view.Unlock()
	s.state = state
}

func (s *site) run(ctx context.Context) {
	for {
		session, err := s.route.Open(ctx)
		for session != nil {
			session, err = s.serve(ctx, session)
		}
		s.show(nil)
		if ctx.Err() != nil {
			return
		}
		if s.ledger.Unreachable(s.route.Target, err, time.Now()) {
			s.log.Warn("target unreachable", "target", s.route.Target, "error", err)
			s.judge.raise()
			s.wakeSites()
		}
		if !sleep(ctx, reconnectEvery) {
			return
		}
	}
}

// serve works through session until it breaks, or until a proxy that comes
// earlier in the route works again; it then returns a session with that one.
func (s *site) serve(ctx context.Context, session *proxy.Session) (*proxy.Session, error) {
	s.log.Info("connected", "target", s.route.Target, "proxy", session.Addr)
	defer session.Close()
	s.show(&session.State)
	s.found(session.State.Verdicts)
	for _, v := range session.State.Verdicts {
		s.ledger.Adopt(v)
	}

	serving, stop := context.WithCancel(ctx)
	defer stop()
	stored := maps.Clone(session.State.Verdicts)
	s.tasks.Go(func() { s.storeVerdicts(serving, session, stored) })
	better := make(chan *proxy.Session)
	s.tasks.Go(func() { s.seekBetter(ctx, serving, session.Addr, better) })
	return newDriver(s, session).run(better)
}

func (s *site) seekBetter(ctx, serving context.Context, current string, found chan<- *proxy.Session) {
	earlier := s.route
	earlier.Proxies = earlier.Proxies[:slices.Index(earlier.Proxies, current)]
	for len(earlier.Proxies) > 0 && sleep(serving, seekBetterEvery) {
		session, err := earlier.Open(ctx)
		if err != nil {
			continue
		}
		select {
		case found <- session:
		case <-serving.Done():
			session.Close()
		}
		return
	}
}
