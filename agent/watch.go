package agent

import (
	"context"
	"sync"
	"time"

	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/schema"
)

const (
	// How soon a call to etcd that failed is made again.
	retryEtcd = 500 * time.Millisecond
	// A call to an etcd that is away takes seconds to fail, and a boot should not
	// wait for that.
	etcdHeadStart = time.Second
	// How often the proxies are asked while etcd is away.
	pollProxies = 2 * time.Second
	// How long an echo stands before it is repeated to an IDC that is behind.
	repeatAfter = 5 * time.Second
)

// A sighting is etcd's latest answer about an app: a stack, none, or an error.
type sighting struct {
	stack *schema.Stack
	err   error
}

// offer keeps only the newest value in latest, which has room for one and one
// sender. A worker that was busy therefore skips what was overtaken meanwhile.
func offer[T any](latest chan T, value T) {
	select {
	case <-latest:
	default:
	}
	latest <- value
}

// watch follows an app in etcd and, whenever that yields no stack, at the proxies.
func (h *host) watch(ctx context.Context, app string, fromEtcd chan sighting, fromProxy chan schema.Stack) {
	var wg sync.WaitGroup
	defer wg.Wait()
	seen := make(chan sighting, 1)
	wg.Go(func() { h.fallBack(ctx, app, seen, fromProxy) })
	tell := func(s sighting) {
		offer(fromEtcd, s)
		offer(seen, s)
	}
	for {
		err := h.store.WatchStack(ctx, h.Target, app, h.Poll, func(s *schema.Stack) { tell(sighting{stack: s}) })
		if ctx.Err() != nil {
			return
		}
		tell(sighting{err: err})
		if hook.Sleep(ctx, retryEtcd) != nil {
			return
		}
	}
}

func (h *host) fallBack(ctx context.Context, app string, seen <-chan sighting, found chan schema.Stack) {
	again := time.After(etcdHeadStart)
	for {
		select {
		case s := <-seen:
			if again = nil; s.stack != nil {
				continue
			} else if s.err != nil {
				again = time.After(min(pollProxies, h.Poll))
			}
		case <-again:
			again = time.After(min(pollProxies, h.Poll))
		case <-ctx.Done():
			return
		}
		// The echo sender logs a proxy that is away.
		if stack, err := h.proxies.Stack(ctx, app); err == nil {
			offer(found, stack)
		}
	}
}
