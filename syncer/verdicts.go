package syncer

import (
	"context"
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
)

// progressEvery spaces out the copies of a verdict in which no state has changed.
// One lists every changed app of every target, and etcd keeps each copy until it
// is compacted: at the pace of echoes, a large rollout would fill its quota.
const progressEvery = 2 * time.Second

// storeVerdicts keeps the target's copies of the verdicts current.
func (s *site) storeVerdicts(ctx context.Context, session *proxy.Session, stored verdicts) {
	var progressDue time.Time
	for {
		var retry <-chan time.Time
		newer := s.ledger.Newer(stored)
		if len(newer) > 0 && time.Now().Before(progressDue) {
			newer = slices.DeleteFunc(newer, func(v schema.Verdict) bool { return onlyProgress(stored[v.Commit], v) })
			retry = at(progressDue)
		}
		if len(newer) > 0 {
			err := session.PutVerdict(newer[0])
			if err == nil {
				stored[newer[0].Commit], progressDue = newer[0], time.Now().Add(progressEvery)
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

// onlyProgress reports whether nothing but the text of pending statuses differs.
func onlyProgress(old, v schema.Verdict) bool {
	return old.Done == v.Done && old.Judged.Equal(v.Judged) && slices.EqualFunc(old.Statuses(), v.Statuses(), func(a, b schema.Status) bool {
		return a == b || a.Context == b.Context && a.State == schema.Pending && b.State == schema.Pending
	})
}
