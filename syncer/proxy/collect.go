package proxy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/store"
)

// linger keeps the echo of a host that has left the roster until no syncer can
// still be planning with that host.
const linger = time.Hour

// expired reports whether nothing needs e any more.
func expired(e schema.Echo, head schema.Head, now time.Time) bool {
	if head.Rollout != nil {
		if _, awaited := slices.BinarySearch(head.Rollout.Hosts, e.Host); awaited {
			return false
		}
	}
	if e.Level == schema.Left {
		return now.Sub(e.At) > linger
	}
	return !e.Gone.IsZero() && now.Sub(e.Gone) > cmp.Or(head.Policy.ForgetAfter, schema.DefaultPolicy().ForgetAfter)+linger
}

// A collector removes what was already unused at its previous round.
type collector struct {
	*server
	compact  bool
	last     time.Time
	revision int64
}

func (c *collector) collect(ctx context.Context) error {
	if c.mirror.ready(ctx) != nil {
		return nil //nolint:nilerr // the keeper has said why
	}
	last, revision := c.last, c.revision
	c.last = time.Now()
	old := map[store.Key][]byte{}
	c.mirror.read(func(targets map[schema.Target]State) {
		c.revision = c.mirror.revision
		for t, state := range targets {
			state.addExpired(old, t, c.last)
		}
	})
	_, err := c.store.Put(ctx, old)
	err = errors.Join(err, c.bundles.collect(ctx, last))
	// A restored etcd may not have reached that revision yet.
	if c.compact && 0 < revision && revision <= c.revision {
		err = errors.Join(err, c.store.Compact(ctx, revision))
	}
	return err
}

func (s State) addExpired(old map[store.Key][]byte, t schema.Target, now time.Time) {
	for app, echoes := range s.Echoes {
		for host, e := range echoes {
			if expired(e, s.Heads[app], now) {
				old[store.EchoKey(t, app, host)] = nil
			}
		}
	}
	newest := slices.SortedFunc(maps.Values(s.Verdicts), func(a, b schema.Verdict) int { return b.Judged.Compare(a.Judged) })
	for _, v := range newest[min(len(newest), schema.MaxVerdicts):] {
		old[store.Key{Target: t, Kind: store.Verdicts, Name: string(v.Commit)}] = nil
	}
}
