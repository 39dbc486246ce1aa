package syncer

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/syncer/proxy"
)

const reconnectEvery = 300 * time.Millisecond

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

func (s *site) run(ctx context.Context) {
	for {
		session, err := s.route.Open(ctx)
		if err == nil {
			err = s.serve(ctx, session)
		}
		if ctx.Err() != nil {
			return
		}
		if s.ledger.Unreachable(s.route.Target, err, time.Now()) {
			s.log.Warn("target unreachable", "target", s.route.Target, "error", err)
			s.judge.raise()
		}
		if !sleep(ctx, reconnectEvery) {
			return
		}
	}
}

func (s *site) serve(ctx context.Context, session *proxy.Session) error {
	s.log.Info("connected", "target", s.route.Target, "proxy", session.Addr)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer session.Close()
	d := newDriver(s, session)
	s.found(session.State.Verdicts)
	stored := maps.Clone(session.State.Verdicts)
	s.tasks.Go(func() { s.storeVerdicts(ctx, session, stored) })
	return d.run()
}

// storeVerdicts keeps the target's copies of the verdicts current.
func (s *site) storeVerdicts(ctx context.Context, session *proxy.Session, stored verdicts) {
	for {
		var retry <-chan time.Time
		if newer := s.ledger.Newer(stored); len(newer) > 0 {
			err := session.PutVerdict(newer[0])
			if err == nil {
				stored[newer[0].Commit] = newer[0]
				continue
			}
			if session.Err() == nil {
				s.log.Warn("cannot store a verdict", "target", s.route.Target, "error", err)
			}
			retry = time.After(retryEvery)
		}
		select {
		case <-s.store:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}
