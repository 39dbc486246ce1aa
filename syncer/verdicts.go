package syncer

import (
	"context"
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
)

// A verdict lists every changed app of every target, and etcd keeps each copy until
// it is compacted: at the pace of echoes, a large rollout would fill its quota. So
// copies are spaced out while only targets end, and more while none does.
const targetsEvery, progressEvery = 250 * time.Millisecond, 2 * time.Second

// storeVerdicts keeps the target's copies of the verdicts current.
func (s *site) storeVerdicts(ctx context.Context, session *proxy.Session, stored verdicts) {
	var last time.Time
	for {
		var soonest time.Time
		newer := slices.DeleteFunc(s.ledger.Newer(stored), func(v schema.Verdict) bool {
			due := last.Add(spacing(stored[v.Commit], v))
			if soonest.IsZero() || due.Before(soonest) {
				soonest = due
			}
			return time.Now().Before(due)
		})
		retry := at(soonest)
		if len(newer) > 0 {
			err := session.PutVerdict(newer[0])
			if err == nil {
				stored[newer[0].Commit], last = newer[0], time.Now()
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

// spacing is how long after the last write v may replace old.
func spacing(old, v schema.Verdict) time.Duration {
	alike := func(a, b schema.Status) bool {
		return a == b || a.Context == b.Context && a.State == schema.Pending && b.State == schema.Pending
	}
	switch {
	case old.Done != v.Done || !old.Judged.Equal(v.Judged) || !alike(old.Whole, v.Whole):
		return 0
	case !slices.EqualFunc(old.Targets, v.Targets, alike):
		return targetsEvery
	}
	return progressEvery
}
