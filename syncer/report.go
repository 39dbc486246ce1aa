package syncer

import (
	"context"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/resound/resound/schema"
)

// judgeEvery bounds the work that a storm of echoes makes. A small commit is over
// within the burst, and so never waits.
const judgeEvery, judgeBurst = 20 * time.Millisecond, 10

// report turns the ledger's news into statuses. Nothing waits for it.
func (s *Syncer) report(ctx context.Context) {
	pace := rate.NewLimiter(rate.Every(judgeEvery), judgeBurst)
	for {
		updates, wake := s.ledger.Judge(time.Now())
		for _, u := range updates {
			s.announce(u.Commit, u.Status)
		}
		done := s.ledger.Finish(func(c schema.Commit) bool { return s.poster == nil || s.poster.Idle(c) }, time.Now())
		if s.poster != nil {
			for _, c := range done {
				s.poster.Forget(c)
			}
		}
		if len(updates)+len(done) > 0 {
			s.eachSite(func(site *site) { site.store.raise() })
		}
		if len(updates) > 0 && pace.Wait(ctx) != nil {
			return
		}
		select {
		case <-s.judge:
		case <-at(wake):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Syncer) announce(c schema.Commit, status schema.Status) {
	if status.State != schema.Pending {
		s.log.Info("status", "commit", c.Short(), "context", status.Context, "state", status.State, "description", status.Description)
	}
	if s.poster != nil {
		s.poster.Post(c, status, s.link("commits", c))
	}
	if s.bot != nil {
		s.bot.Judged()
	}
	if s.cfg.Report != nil {
		s.cfg.Report(c, status)
	}
}

// link leads to the page of this kind about c, and is empty without a public URL.
func (s *Syncer) link(kind string, c schema.Commit) string {
	if s.cfg.PublicURL == "" {
		return ""
	}
	return strings.TrimSuffix(s.cfg.PublicURL, "/") + "/" + kind + "/" + string(c)
}
