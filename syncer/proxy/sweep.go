package proxy

import (
	"context"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/store"
)

// A sweeper marks the hosts that were this proxy's and are gone. It also says again
// what a connected host said, where another proxy wrote over it with older news,
// as one that was frozen does when it thaws.
type sweeper struct {
	*server
	// missing are the echoes, by their time, whose hosts this sweep did not find
	// connected, and missed those of the sweep before.
	missing, missed map[store.Key]time.Time
	// swept is how things stood before the last sweep that left nothing to do.
	swept moment
}

// While the moment is the same, so are the roster and the mirror.
type moment struct {
	changes  int
	revision int64
	listed   time.Time
}

func (s *sweeper) moment() (m moment) {
	s.roster.mu.Lock()
	defer s.roster.mu.Unlock()
	s.mirror.read(func(map[schema.Target]State) { m = moment{s.roster.changes, s.mirror.revision, s.mirror.listed} })
	return m
}

func (s *sweeper) sweep(ctx context.Context) error {
	began, before := time.Now().UTC(), s.moment()
	if before == s.swept || !s.caughtUp(ctx) {
		return nil
	}
	r, now := s.roster, time.Now().UTC()
	writes := map[store.Key]schema.Echo{}
	s.missed, s.missing = s.missing, map[store.Key]time.Time{}
	r.mu.Lock()
	s.mirror.read(func(targets map[schema.Target]State) {
		for key, said := range r.live {
			stored := targets[key.Target].Echoes[said.App][said.Host]
			if said.At.Before(began) && (stored.At.Before(said.At) || !stored.Gone.IsZero()) {
				writes[key] = said.Echo
			}
		}
		for t, state := range targets {
			for app, echoes := range state.Echoes {
				s.markGone(writes, t, app, echoes, now)
			}
		}
	})
	b := r.batcher.add(writes)
	r.mu.Unlock()
	if len(writes)+len(s.missing) == 0 {
		s.swept = before
	}
	return b.wait(ctx)
}

// caughtUp waits for the mirror to show every echo heard so far. To write again
// those that it merely lags behind would make it lag further, without end.
func (s *sweeper) caughtUp(ctx context.Context) bool {
	if s.mirror.ready(ctx) != nil {
		return false // the keeper has said why
	}
	b := s.roster.batcher.add(nil)
	return b.wait(ctx) == nil && s.mirror.await(ctx, func() bool {
		return s.mirror.revision >= b.last.revision || s.mirror.listed.After(b.last.began)
	}) == nil
}

func (s *sweeper) markGone(writes map[store.Key]schema.Echo, t schema.Target, app string, echoes map[string]schema.Echo, now time.Time) {
	for host, e := range echoes {
		if e.Via != s.roster.id || !e.Gone.IsZero() || e.Level == schema.Left {
			continue
		}
		key := store.EchoKey(t, app, host)
		if _, live := s.roster.live[key]; live {
			continue
		}
		// The mirror may still lack the host's last words, so look twice.
		if s.missed[key].Equal(e.At) {
			e.Gone = now
			writes[key] = e
		} else {
			s.missing[key] = e.At
		}
	}
}
