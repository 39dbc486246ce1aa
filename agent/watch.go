package agent

import (
	"context"
	"time"

	"github.com/resound/resound/schema"
)

// How soon a call to etcd that failed is made again.
const retryEtcd = 500 * time.Millisecond

// A sighting is etcd's latest answer about an app: a stack, none, or an error.
type sighting struct {
	stack *schema.Stack
	err   error
}

// watch keeps the newest sighting in latest, which has room for one. A worker
// that was busy therefore skips the releases that were overtaken meanwhile.
func (h *host) watch(ctx context.Context, app string, latest chan sighting) {
	offer := func(s sighting) {
		select {
		case <-latest:
		default:
		}
		latest <- s
	}
	for {
		err := h.store.WatchStack(ctx, h.Target, app, h.Poll, func(s *schema.Stack) { offer(sighting{stack: s}) })
		if ctx.Err() != nil {
			return
		}
		offer(sighting{err: err})
		select {
		case <-time.After(retryEtcd):
		case <-ctx.Done():
			return
		}
	}
}
